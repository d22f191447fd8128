"""Sparse linear solvers for policy evaluation."""
