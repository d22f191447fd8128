"""Models of human choice: each combines a learning rule with a choice rule.

The parameters are in a mutable array, so a fit can vary them in the same kernel that simulates.
"""

import inspect
import math
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from tabrl.agents.exploration import Boltzmann, EpsilonGreedy
from tabrl.agents.q_table import Table
from tabrl.agents.schedules import MutableConstant
from tabrl.agents.types import Step, Task
from tabrl.bandits.base import BANDIT_STATE, BanditAgent
from tabrl.runtime.arrays import FloatArray
from tabrl.runtime.components import CompileTimeInt
from tabrl.runtime.random import RandomStream
from tabrl.runtime.state_keys import declare_state
from tabrl.utils.validation import validate_float

NO_ARM = -1

_MAX_DEVIATION = 1e100  # so that a variance is finite
_MIN_NOISE = 1e-100  # so that the denominator of the Kalman gain is positive
_MIN_INVERSE_TEMPERATURE = 1e-300  # so that the temperature is finite


class ParameterSpec(NamedTuple):
    default: float
    minimum: float = -math.inf
    maximum: float = math.inf


# The parameters of all models. The Kalman defaults are those of the `restless` problem.
PARAMETERS = {
    "learning_rate": ParameterSpec(0.3, minimum=0, maximum=1),
    "initial_value": ParameterSpec(0.0),
    "prior_mean": ParameterSpec(50.0),
    "prior_deviation": ParameterSpec(4.0, minimum=0, maximum=_MAX_DEVIATION),
    "decay": ParameterSpec(0.9836, minimum=0, maximum=1),
    "centre": ParameterSpec(50.0),
    "drift": ParameterSpec(2.8, minimum=0, maximum=_MAX_DEVIATION),
    "noise": ParameterSpec(4.0, minimum=_MIN_NOISE, maximum=_MAX_DEVIATION),
    "inverse_temperature": ParameterSpec(0.2, minimum=0),
    "epsilon": ParameterSpec(0.1, minimum=0, maximum=1),
    "bonus": ParameterSpec(1.0),
    "stickiness": ParameterSpec(0.0),
}
PARAMETER_INDICES = {name: index for index, name in enumerate(PARAMETERS)}

# Indices into `ChoiceAgent.parameters`. A kernel can read an int constant, but not a dict.
_LEARNING_RATE = PARAMETER_INDICES["learning_rate"]
_INITIAL_VALUE = PARAMETER_INDICES["initial_value"]
_PRIOR_MEAN = PARAMETER_INDICES["prior_mean"]
_PRIOR_DEVIATION = PARAMETER_INDICES["prior_deviation"]
_DECAY = PARAMETER_INDICES["decay"]
_CENTRE = PARAMETER_INDICES["centre"]
_DRIFT = PARAMETER_INDICES["drift"]
_NOISE = PARAMETER_INDICES["noise"]
_INVERSE_TEMPERATURE = PARAMETER_INDICES["inverse_temperature"]
_EPSILON = PARAMETER_INDICES["epsilon"]
_BONUS = PARAMETER_INDICES["bonus"]
_STICKINESS = PARAMETER_INDICES["stickiness"]


class ChoiceAgent(BanditAgent):
    """Scores an arm as mean + bonus × √variance, plus `stickiness` if it was the last choice.

    A subclass is a learning rule, which maintains `mean` and `variance`. The choice rule is
    ε-greedy if the model has the parameter "epsilon", and otherwise softmax.
    """

    learning_rule_description: ClassVar[str]
    learning_parameter_names: ClassVar[tuple[str, ...]]

    stored_state = declare_state("mean", "variance", exclude=["parameters"])

    def __init__(self, model_name: str, parameter_values: dict[str, float]) -> None:
        """`parameter_values` has every parameter that the model uses, and no other."""
        self.model_name = model_name
        self.parameter_names = list(parameter_values)
        defaults = {name: spec.default for name, spec in PARAMETERS.items()}
        values = defaults | {"bonus": 0.0} | parameter_values
        self.parameters = np.array(
            [
                validate_float(name, values[name], spec.minimum, spec.maximum)
                for name, spec in PARAMETERS.items()
            ]
        )
        self.uses_softmax = CompileTimeInt("epsilon" not in parameter_values)
        self.has_bonus = CompileTimeInt("bonus" in parameter_values)

    def reset(self, task: Task) -> None:
        self.q = Table(task)
        rule_class = Boltzmann if self.uses_softmax else EpsilonGreedy
        self.choice_rule = rule_class(MutableConstant())
        self.mean = np.zeros(task.n_pairs)
        self.variance = np.zeros(task.n_pairs)
        self.start_block()

    def start_block(self) -> None:
        """Reset the estimates, and apply the current `parameters` to the choice rule."""
        if self.uses_softmax:
            inverse_temperature = self.parameters[_INVERSE_TEMPERATURE]
            self.choice_rule.set_randomness_level(
                1 / max(inverse_temperature, _MIN_INVERSE_TEMPERATURE)
            )
        else:
            self.choice_rule.set_randomness_level(self.parameters[_EPSILON])
        self.reset_estimates()
        self.update_scores(NO_ARM)

    def observe(self, step: Step, rng: RandomStream) -> None:
        self.update_estimate(step.pair, step.reward)
        self.advance_time()
        self.update_scores(step.pair)

    def observe_missed_trial(self) -> None:
        """Advance by one trial in which no arm was chosen."""
        self.advance_time()
        self.update_scores(NO_ARM)

    def update_scores(self, previous_arm: int) -> None:
        """Recompute `q` from the estimates. `previous_arm` is the last choice, or `NO_ARM`."""
        for arm in range(len(self.mean)):
            score = self.mean[arm] + self.parameters[_STICKINESS] * (arm == previous_arm)
            if self.has_bonus:
                score += self.parameters[_BONUS] * math.sqrt(self.variance[arm])
            self.q.values[arm] = score
        if not self.uses_softmax:  # Softmax does not read `q.best`.
            self.q.recompute_best(BANDIT_STATE)

    def get_estimates(self) -> FloatArray:
        return self.mean

    def reset_estimates(self) -> None:
        """Set every arm's estimate to its prior."""
        raise NotImplementedError

    def update_estimate(self, arm: int, reward: float) -> None:
        raise NotImplementedError

    def advance_time(self) -> None:
        """Apply one trial's expected drift to every arm's estimate."""

    def _get_spec_name(self) -> str:
        return self.model_name

    def _get_hyperparameters(self) -> dict[str, Any]:
        values = self.parameters.tolist()
        return {name: values[PARAMETER_INDICES[name]] for name in self.parameter_names}


class DeltaRule(ChoiceAgent):
    """mean ← mean + learning_rate × (reward − mean), for the chosen arm."""

    learning_rule_description = "The delta rule (Rescorla and Wagner 1972)"
    learning_parameter_names = ("learning_rate", "initial_value")

    def reset_estimates(self) -> None:
        self.mean[:] = self.parameters[_INITIAL_VALUE]

    def update_estimate(self, arm: int, reward: float) -> None:
        self.mean[arm] += self.parameters[_LEARNING_RATE] * (reward - self.mean[arm])


class KalmanFilter(ChoiceAgent):
    """The posterior of each arm's mean μ, when a reward is Normal(μ, noise²) and each trial sets

    μ ← decay × μ + (1 − decay) × centre + Normal(0, drift²).
    """

    learning_rule_description = "A Kalman filter per arm (Daw et al. 2006)"
    learning_parameter_names = (
        "prior_mean",
        "prior_deviation",
        "decay",
        "centre",
        "drift",
        "noise",
    )

    def reset_estimates(self) -> None:
        self.mean[:] = self.parameters[_PRIOR_MEAN]
        self.variance[:] = self.parameters[_PRIOR_DEVIATION] ** 2

    def update_estimate(self, arm: int, reward: float) -> None:
        kalman_gain = self.variance[arm] / (self.variance[arm] + self.parameters[_NOISE] ** 2)
        self.mean[arm] += kalman_gain * (reward - self.mean[arm])
        self.variance[arm] *= 1 - kalman_gain

    def advance_time(self) -> None:
        decay = self.parameters[_DECAY]
        centre = self.parameters[_CENTRE]
        drift = self.parameters[_DRIFT]
        for arm in range(len(self.mean)):
            self.mean[arm] = decay * self.mean[arm] + (1 - decay) * centre
            self.variance[arm] = decay * decay * self.variance[arm] + drift * drift


class _ChoiceRuleSpec(NamedTuple):
    description: str
    parameter_names: tuple[str, ...]


_SOFTMAX = _ChoiceRuleSpec("softmax choice", ("inverse_temperature",))
_EPSILON_GREEDY = _ChoiceRuleSpec("ε-greedy choice", ("epsilon",))
_SOFTMAX_WITH_BONUS = _ChoiceRuleSpec(
    "softmax and a bonus for uncertainty", ("inverse_temperature", "bonus")
)


def _create_model_factory(
    model_name: str, agent_class: type[ChoiceAgent], choice_rule: _ChoiceRuleSpec
) -> Callable[..., ChoiceAgent]:
    """A factory with the model's own signature and docstring, which specs and `tabrl list` read."""
    names = (*agent_class.learning_parameter_names, *choice_rule.parameter_names, "stickiness")
    defaults = {name: PARAMETERS[name].default for name in names}

    def create_model(**parameter_values: float) -> ChoiceAgent:
        return agent_class(model_name, defaults | parameter_values)

    keywords = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        for name, default in defaults.items()
    ]
    vars(create_model)["__signature__"] = inspect.Signature(keywords)
    create_model.__doc__ = (
        f"{agent_class.learning_rule_description}, with {choice_rule.description}."
    )
    return create_model


CHOICE_MODELS = {
    name: _create_model_factory(name, agent_class, choice_rule)
    for name, agent_class, choice_rule in (
        ("delta-softmax", DeltaRule, _SOFTMAX),
        ("delta-epsilon-greedy", DeltaRule, _EPSILON_GREEDY),
        ("kalman-softmax", KalmanFilter, _SOFTMAX),
        ("kalman-epsilon-greedy", KalmanFilter, _EPSILON_GREEDY),
        ("kalman-bonus", KalmanFilter, _SOFTMAX_WITH_BONUS),
    )
}
