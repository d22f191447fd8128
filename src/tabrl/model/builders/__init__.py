"""Build a raw model from arrays, outcomes, functions, grids and Gymnasium envs."""
