"""The MDP and its builders, labels, state-action index, policies, graph and sampler."""
