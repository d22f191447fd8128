"""Read a table of choices, and raise an error where it allows more than one interpretation."""
