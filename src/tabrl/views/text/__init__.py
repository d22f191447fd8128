"""Summaries of results for terminals and notebooks, in one module per package of results."""
