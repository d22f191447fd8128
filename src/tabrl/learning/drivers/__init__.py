"""The loops that pass steps to an agent: from a model, a live env or a recording."""
