"""What an agent can learn in: one implementation of `base.Environment` per kind of source."""
