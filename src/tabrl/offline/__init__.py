"""Offline reinforcement learning: policies and value estimates from logged steps."""
