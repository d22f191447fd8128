"""Read and write models, policies and tables."""
