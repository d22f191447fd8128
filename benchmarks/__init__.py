"""Benchmarks of tabrl against its peers. Run `python -m benchmarks`."""
