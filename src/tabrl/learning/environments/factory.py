"""Select the `Environment` implementation for a source. No other code inspects its type."""

from __future__ import annotations

from tabrl.errors import InputError
from tabrl.learning.environments.base import Bins, Environment, EnvironmentSource
from tabrl.learning.environments.model import ModelEnvironment
from tabrl.model.mdp import MDP


def create_environment(
    source: EnvironmentSource, bins: Bins | None = None, *, extract_model: bool = True
) -> Environment:
    """Wrap an MDP or a Gymnasium env. Without `extract_model`, an env's model stays unknown."""
    if isinstance(source, MDP):
        if bins is not None:
            raise InputError("bins are for an env with continuous observations, not for a model.")
        return ModelEnvironment(source)
    from tabrl.learning.environments.gymnasium_env import GymnasiumEnvironment  # a slow import

    return GymnasiumEnvironment(source, bins, extract_model)
