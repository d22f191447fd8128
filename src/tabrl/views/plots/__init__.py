"""Matplotlib figures of models and results."""
