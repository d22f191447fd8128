"""Support for compiled code: the compiler, its cache, threads, random numbers and containers."""
