"""Tasks: the interface through which `compare` runs an agent on any kind of problem."""
