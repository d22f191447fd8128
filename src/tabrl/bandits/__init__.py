"""Multi-armed bandits: problems, agents, simulation and online decisions."""
