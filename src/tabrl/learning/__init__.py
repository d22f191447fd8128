"""Train agents in an environment, and measure what they learn."""
