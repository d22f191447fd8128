"""`compare`: its configuration, scheduling, executors, run store and statistics."""
