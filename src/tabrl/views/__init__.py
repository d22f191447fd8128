"""Text summaries, JSON records, plots and reports of results. Start at `registry`."""
