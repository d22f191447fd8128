"""Fit learning models to people's choices by maximum likelihood."""
