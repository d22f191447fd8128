"""Reduce each optimality criterion to problems that the solver loop accepts."""
