"""Optimal policies and policy values for a known model, with proven bounds."""
