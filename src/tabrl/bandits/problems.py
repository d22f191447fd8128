"""Bandit problems: the reward distribution of each arm, and how it changes between trials."""

import copy
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from tabrl.agents.action_selection import best_value
from tabrl.agents.configurable import Configurable
from tabrl.errors import InputError
from tabrl.model.input_conversion import to_float_array
from tabrl.model.validation import MAX_REWARD
from tabrl.runtime.arrays import BoolArray, FloatArray
from tabrl.runtime.components import make_read_only
from tabrl.runtime.random import RandomStream, below, normal, uniform
from tabrl.utils.validation import validate_float, validate_int

MAX_ARMS = 100_000
_MAX_FORMATTED_ARMS = 10
_TIE_TOLERANCE = 1e-14  # relative; equal totals differ by the rounding error of their sums

# The parameters of the restless bandit, from Daw et al. (2006).
_RESTLESS_CENTRE = 50.0
_RESTLESS_DECAY = 0.9836
_RESTLESS_REVERSION = 0.0164  # 1 - decay
_RESTLESS_DRIFT_DEVIATION = 2.8
_RESTLESS_NOISE_DEVIATION = 4.0
_RESTLESS_MIN_PAYOFF = 1.0
_RESTLESS_MAX_PAYOFF = 100.0


class BanditProblem(Configurable):
    """The base class of bandit problems. A trial calls `advance_means` and then `draw_reward`."""

    arm_means: FloatArray  # the expected reward of each arm on the current trial
    best_mean: FloatArray  # of length 1: the baseline for regret on the current trial
    labels: Sequence[Hashable]  # by arm

    default_steps = 1000
    max_steps = 2**62
    min_regret = 0.0

    @property
    def arm_count(self) -> int:
        return len(self.arm_means)

    def _get_hyperparameters(self) -> dict[str, object]:
        """`Configurable` would format a list as the name of its type."""
        return {
            name: _format_arm_values(value) if isinstance(value, list) else value
            for name, value in super()._get_hyperparameters().items()
        }

    def initialize_arms(self, means: FloatArray) -> None:
        validate_int("The number of arms", len(means), maximum=MAX_ARMS)
        self.arm_means = np.array(means, np.float64)
        self.best_mean = np.full(1, max(means))
        self.labels = range(len(means))

    def bind_horizon(self, steps: int) -> "BanditProblem":
        """The problem for a run of `steps` trials. Not for compiled code."""
        return self

    def advance_means(self, trial: int, rng: RandomStream) -> None:
        """Set `arm_means` and `best_mean` for `trial`, independently of the agent's pulls."""

    def draw_reward(self, arm: int, rng: RandomStream) -> float:
        raise NotImplementedError

    def update_best_mean(self) -> None:
        self.best_mean[0] = best_value(self.arm_means, range(len(self.arm_means)))

    def is_best_arm(self, arm: int) -> bool:
        return bool(self.arm_means[arm] == self.best_mean[0])


def _format_arm_values(values: list[float]) -> str:
    items = [repr(value) for value in values[:_MAX_FORMATTED_ARMS]]
    if len(values) > _MAX_FORMATTED_ARMS:
        items.append("...")
    return f"[{', '.join(items)}]"


def _validate_arm_values(
    name: str,
    argument: object,
    *,
    arm_count: int | None = None,
    minimum: float = -MAX_REWARD,
    maximum: float = MAX_REWARD,
) -> FloatArray:
    """One number per arm. If `arm_count` is known, a scalar applies to every arm."""
    values = to_float_array(name, argument)
    if arm_count and values.ndim == 0:
        values = np.full(arm_count, values)
    if values.ndim != 1 or (arm_count and len(values) != arm_count):
        raise InputError(
            f"{name} must be a list with one number for each arm; got shape {values.shape}."
        )
    for value in values.tolist():
        validate_float(f"Each of {name}", value, minimum, maximum)
    return np.array(values)


@dataclass
class Bernoulli(BanditProblem):
    """Each arm returns its payoff with its probability, and otherwise 0."""

    name = "bernoulli"
    probabilities: Sequence[float] = (0.3, 0.5, 0.7)
    payoffs: float | Sequence[float] = 1.0

    def __post_init__(self) -> None:
        self.arm_probabilities = _validate_arm_values(
            "probabilities", self.probabilities, minimum=0, maximum=1
        )
        self.arm_payoffs = _validate_arm_values(
            "payoffs", self.payoffs, arm_count=len(self.arm_probabilities)
        )
        # As lists, the arguments are not copied into each item of a batch.
        self.probabilities = self.arm_probabilities.tolist()
        self.payoffs = self.arm_payoffs.tolist()
        self.initialize_arms(self.arm_probabilities * self.arm_payoffs)

    def draw_reward(self, arm: int, rng: RandomStream) -> float:
        is_success = uniform(rng) < self.arm_probabilities[arm]
        return float(self.arm_payoffs[arm] * is_success)  # A branch would be mispredicted.


@dataclass
class Switching(Bernoulli):
    """Bernoulli arms that are permuted periodically, so that the best arm changes."""

    name = "switching"
    probabilities: Sequence[float] = (0.2, 0.2, 0.2, 0.8)
    every: int = 250

    def __post_init__(self) -> None:
        super().__post_init__()
        self.every = validate_int("every", self.every)

    def advance_means(self, trial: int, rng: RandomStream) -> None:
        if trial > 0 and trial % self.every == 0:
            shift = 1 + below(len(self.arm_means) - 1, rng)  # nonzero, so that every arm moves
            for _ in range(shift):
                self.rotate_arms()

    def rotate_arms(self) -> None:
        """Rotate the arms left by one index, in place."""
        for arm in range(len(self.arm_means) - 1):
            for values in (self.arm_probabilities, self.arm_payoffs, self.arm_means):
                values[arm], values[arm + 1] = values[arm + 1], values[arm]


@dataclass
class Gaussian(BanditProblem):
    """Each arm's reward is normally distributed."""

    name = "gaussian"
    means: Sequence[float] = (0.0, 0.5, 1.0)
    deviations: float | Sequence[float] = 1.0

    def __post_init__(self) -> None:
        self.initialize_arms(_validate_arm_values("means", self.means))
        self.arm_deviations = _validate_arm_values(
            "deviations", self.deviations, arm_count=self.arm_count, minimum=0
        )
        self.means = self.arm_means.tolist()
        self.deviations = self.arm_deviations.tolist()

    def draw_reward(self, arm: int, rng: RandomStream) -> float:
        return float(self.arm_means[arm] + self.arm_deviations[arm] * normal(rng))


@dataclass
class Testbed(BanditProblem):
    """Sutton and Barto's testbed: normal arms, whose means are drawn for each seed."""

    name = "testbed"
    arms: int = 10

    def __post_init__(self) -> None:
        arm_count = validate_int("arms", self.arms, maximum=MAX_ARMS)
        self.initialize_arms(np.zeros(arm_count))

    def advance_means(self, trial: int, rng: RandomStream) -> None:
        if trial == 0:
            for arm in range(len(self.arm_means)):
                self.arm_means[arm] = normal(rng)
            self.update_best_mean()

    def draw_reward(self, arm: int, rng: RandomStream) -> float:
        return float(self.arm_means[arm] + normal(rng))


@dataclass
class Restless(BanditProblem):
    """The task of Daw et al. (2006): means that drift around 50, and payoffs from 1 to 100.

    Each mean is an AR(1) process: mean ← decay · mean + (1 − decay) · centre + N(0, drift²).
    """

    name = "restless"
    arms: int = 4

    def __post_init__(self) -> None:
        arm_count = validate_int("arms", self.arms, maximum=MAX_ARMS)
        self.initialize_arms(np.full(arm_count, _RESTLESS_CENTRE))

    def advance_means(self, trial: int, rng: RandomStream) -> None:
        deviation = _RESTLESS_DRIFT_DEVIATION
        if trial == 0:  # Start from the stationary distribution.
            deviation /= np.sqrt(1 - _RESTLESS_DECAY**2)
        for arm in range(len(self.arm_means)):
            self.arm_means[arm] = (
                _RESTLESS_DECAY * self.arm_means[arm]
                + _RESTLESS_REVERSION * _RESTLESS_CENTRE
                + deviation * normal(rng)
            )
        self.update_best_mean()

    def draw_reward(self, arm: int, rng: RandomStream) -> float:
        payoff = np.rint(self.arm_means[arm] + _RESTLESS_NOISE_DEVIATION * normal(rng))
        return float(min(max(payoff, _RESTLESS_MIN_PAYOFF), _RESTLESS_MAX_PAYOFF))


class RecordedPayoffs(BanditProblem):
    """A fixed payoff for each trial and arm. Regret is relative to the best arm in hindsight."""

    min_regret = -np.inf  # An agent that switches arms can beat every single arm.

    # `bind_horizon` sets these, since they depend on the number of trials.
    best_arm: int
    has_best_total: BoolArray  # by arm

    def __init__(self, title: str, labels: Sequence[Hashable], table: FloatArray) -> None:
        if table.ndim != 2 or table.size == 0 or not np.isfinite(table).all():
            raise InputError(
                "A table of payoffs must contain finite numbers, with a row per trial and a "
                f"column per arm; got shape {table.shape}."
            )
        self.initialize_arms(table[0])
        self.title = title
        self.labels = labels
        self.table = make_read_only(np.array(table, order="C"))
        self.default_steps = len(table)
        self.max_steps = len(table)

    def __str__(self) -> str:
        return self.title

    def bind_horizon(self, steps: int) -> "RecordedPayoffs":
        """A copy whose best arms have the highest total over the first `steps` rows."""
        totals = self.table[:steps].sum(axis=0)
        tolerance = _TIE_TOLERANCE * np.abs(self.table[:steps]).sum(axis=0).max()
        problem = copy.copy(self)
        problem.best_arm = int(totals.argmax())
        problem.has_best_total = make_read_only(totals >= totals.max() - tolerance)
        return problem

    def advance_means(self, trial: int, rng: RandomStream) -> None:
        for arm in range(len(self.arm_means)):
            self.arm_means[arm] = self.table[trial, arm]
        self.best_mean[0] = self.arm_means[self.best_arm]

    def draw_reward(self, arm: int, rng: RandomStream) -> float:
        return float(self.arm_means[arm])

    def is_best_arm(self, arm: int) -> bool:
        return bool(self.has_best_total[arm])


BANDIT_PROBLEMS: dict[str, type[BanditProblem]] = {
    problem_class.name: problem_class
    for problem_class in (Bernoulli, Gaussian, Testbed, Restless, Switching)
}


def is_bandit_spec(source: object) -> bool:
    """Whether `source` is the spec of a built-in bandit problem, such as "testbed(arms=5)"."""
    return isinstance(source, str) and source.partition("(")[0] in BANDIT_PROBLEMS
