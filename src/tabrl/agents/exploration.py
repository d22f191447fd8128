"""Exploration rules: how an agent selects an action from its estimated action values."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias, cast

import numpy as np

from tabrl.agents.action_selection import (
    best_pair,
    compute_greedy_mixture,
    compute_softmax,
    random_pair,
    sample_pair,
)
from tabrl.agents.configurable import Configurable
from tabrl.agents.q_table import Table
from tabrl.agents.schedules import ScheduleField, as_schedule
from tabrl.agents.types import Choice, Task
from tabrl.runtime.arrays import compute_max_segment_length, to_index
from tabrl.runtime.components import CompileTimeInt
from tabrl.runtime.random import RandomStream, uniform
from tabrl.runtime.state_keys import declare_state
from tabrl.utils.specs import create_from_spec
from tabrl.utils.validation import validate_float, validate_int

DEFAULT_EPSILON = cast(ScheduleField, 0.1)
_DEFAULT_TEMPERATURE = cast(ScheduleField, 1.0)
UCB1_COEFFICIENT = math.sqrt(2)

# With these floors, an untried pair's UCB bonus is at least 1e50: dominant, but finite.
_MIN_UCB_TRIES = 1e-300
_MIN_UCB_WIDTH = 1e-100
_UNTRIED_INVERSE_SQRT = 1e150  # 1 / √_MIN_UCB_TRIES


class Exploration(Configurable):
    """The base class of exploration rules.

    A subclass defines `weigh`. It may also override `choose` and `compute_expected_value` with
    faster equivalents. Every method but `reset` is compiled, as `Agent.act` is.

    Attributes
    ----------
    weights : ndarray
        The probabilities that `weigh` last computed. Element k is that of ``choice.pairs[k]``.

    Examples
    --------
    >>> from tabrl.agents import Exploration, QLearning
    >>> class RoundRobin(Exploration):
    ...     def weigh(self, q, choice):
    ...         self.weights[:] = 0.0
    ...         self.weights[choice.visits % len(choice.pairs)] = 1.0
    >>> print(QLearning(exploration=RoundRobin()).exploration)
    RoundRobin
    """

    stored_state = declare_state("weights")

    def reset(self, task: Task) -> None:
        """Allocate the rule's arrays. An override must call this method."""
        self.weights = np.zeros(compute_max_segment_length(task.first))

    def weigh(self, q: Table, choice: Choice) -> None:
        """Write the probability of each of `choice.pairs` to `self.weights`."""
        raise NotImplementedError

    def choose(self, q: Table, choice: Choice, rng: RandomStream) -> int:
        """Draw one of `choice.pairs` with the probabilities of `weigh`."""
        self.weigh(q, choice)
        return sample_pair(self.weights, choice.pairs, rng)

    def compute_expected_value(self, q: Table, choice: Choice) -> float:
        """Σₐ π(a | s) Q(s, a), where π is the distribution of `choose`."""
        self.weigh(q, choice)
        expected_value = 0.0
        for pair in choice.pairs:
            expected_value += self.weights[pair - choice.pairs.start] * q.values[pair]
        return expected_value

    def apply_optimism(self, value: float, tries: float) -> float:
        """The exploration function f(value, tries).

        A model-based agent applies it in every backup, so that the bonus of a rarely tried pair
        propagates to the states that lead there.
        """
        return value

    def choose_from_optimistic_values(self, q: Table, choice: Choice, rng: RandomStream) -> int:
        """As `choose`, when `q` already includes `apply_optimism`."""
        return self.choose(q, choice, rng)

    def set_randomness_level(self, level: float) -> None:
        """Set the rule's ε or temperature, whose schedule must be a `MutableConstant`."""
        raise NotImplementedError


ExplorationLike = str | Exploration

# The annotation of a dataclass field that accepts an `ExplorationLike` and holds an `Exploration`.
if TYPE_CHECKING:
    from tabrl.agents.configurable import ConvertedField

    ExplorationField: TypeAlias = ConvertedField[ExplorationLike, Exploration]
else:
    ExplorationField = ExplorationLike


@dataclass
class Greedy(Exploration):
    """An action with the highest value. Ties are broken at random.

    Examples
    --------
    >>> from tabrl.agents import Greedy, QLearning
    >>> QLearning(exploration=Greedy()) == QLearning(exploration="greedy")
    True
    """

    name = "greedy"

    def weigh(self, q: Table, choice: Choice) -> None:
        compute_greedy_mixture(
            q.values, choice.pairs, greedy_mass=1.0, base_probability=0.0, out=self.weights
        )

    def choose(self, q: Table, choice: Choice, rng: RandomStream) -> int:
        return q.best_pair(choice.state, rng)


@dataclass
class Random(Exploration):
    """A uniformly random action.

    Examples
    --------
    >>> from tabrl.agents import QLearning, Random
    >>> QLearning(exploration=Random()) == QLearning(exploration="random")
    True
    """

    name = "random"

    def weigh(self, q: Table, choice: Choice) -> None:
        self.weights[: len(choice.pairs)] = 1 / len(choice.pairs)

    def choose(self, q: Table, choice: Choice, rng: RandomStream) -> int:
        return random_pair(choice.pairs, rng)


@dataclass
class EpsilonGreedy(Exploration):
    """A random action with probability ε, and otherwise a greedy one.

    Parameters
    ----------
    epsilon : float, str or Schedule, default 0.1
        The probability of a random action, in [0, 1].
    others : bool, default False
        Whether the random action excludes the greedy one.

    Examples
    --------
    >>> from tabrl.agents import EpsilonGreedy, Linear
    >>> print(EpsilonGreedy(Linear(1, 0.1, over=1000)))
    epsilon-greedy(epsilon=linear(start=1.0, end=0.1, over=1000.0, by=steps), others=False)
    """

    name = "epsilon-greedy"
    epsilon: ScheduleField = DEFAULT_EPSILON
    others: bool = False

    stored_state = declare_state("epsilon")

    def __post_init__(self) -> None:
        self.epsilon = as_schedule("epsilon", self.epsilon, maximum=1)
        self.excludes_greedy_pair = CompileTimeInt(bool(self.others))

    def choose(self, q: Table, choice: Choice, rng: RandomStream) -> int:
        if uniform(rng) >= self.epsilon.at(choice.steps, choice.visits):
            return q.best_pair(choice.state, rng)
        pairs = choice.pairs
        if not self.excludes_greedy_pair or len(pairs) == 1:
            return random_pair(pairs, rng)
        # Draw from one pair fewer, and shift the result past the greedy pair.
        pair = random_pair(range(pairs.start, pairs.stop - 1), rng)
        return pair + (pair >= q.best_pair(choice.state, rng))

    def weigh(self, q: Table, choice: Choice) -> None:
        base_probability = self._compute_non_greedy_probability(choice)
        greedy_mass = 1 - base_probability * len(choice.pairs)
        compute_greedy_mixture(q.values, choice.pairs, greedy_mass, base_probability, self.weights)

    def compute_expected_value(self, q: Table, choice: Choice) -> float:
        max_value = float(q.best[choice.state])
        total_gap = 0.0
        for pair in choice.pairs:
            total_gap += max_value - q.values[pair]
        return max_value - self._compute_non_greedy_probability(choice) * total_gap

    def _compute_non_greedy_probability(self, choice: Choice) -> float:
        """The probability of each single pair that is not greedy."""
        candidate_count = len(choice.pairs) - self.excludes_greedy_pair
        return float(self.epsilon.at(choice.steps, choice.visits)) / max(candidate_count, 1)

    def set_randomness_level(self, level: float) -> None:
        self.epsilon.level[0] = level  # type: ignore[attr-defined]


@dataclass
class Boltzmann(Exploration):
    """Softmax: probabilities proportional to exp(value / temperature).

    Parameters
    ----------
    temperature : float, str or Schedule, default 1
        In units of value, and not negative. 0 is greedy, and a high temperature is nearly uniform.

    Examples
    --------
    >>> from tabrl.agents import Boltzmann
    >>> print(Boltzmann("exponential(10, 0.999)"))
    boltzmann(temperature=exponential(start=10.0, decay=0.999, end=0.0, by=steps))
    """

    name = "boltzmann"
    temperature: ScheduleField = _DEFAULT_TEMPERATURE

    stored_state = declare_state("temperature")

    def __post_init__(self) -> None:
        self.temperature = as_schedule("temperature", self.temperature)

    def weigh(self, q: Table, choice: Choice) -> None:
        temperature = self.temperature.at(choice.steps, choice.visits)
        compute_softmax(q.values, choice.pairs, temperature, self.weights)

    def set_randomness_level(self, level: float) -> None:
        self.temperature.level[0] = level  # type: ignore[attr-defined]


class DirectedExploration(Exploration):
    """Greedy with respect to a score that is higher for rarely tried pairs."""

    stored_state = declare_state("scores")

    def reset(self, task: Task) -> None:
        super().reset(task)
        self.scores = np.zeros_like(self.weights)

    def weigh(self, q: Table, choice: Choice) -> None:
        offsets = self._compute_scores(q, choice)
        compute_greedy_mixture(
            self.scores, offsets, greedy_mass=1.0, base_probability=0.0, out=self.weights
        )

    def choose(self, q: Table, choice: Choice, rng: RandomStream) -> int:
        offsets = self._compute_scores(q, choice)
        return choice.pairs.start + best_pair(self.scores, offsets, rng)

    def choose_from_optimistic_values(self, q: Table, choice: Choice, rng: RandomStream) -> int:
        return q.best_pair(choice.state, rng)

    def _compute_scores(self, q: Table, choice: Choice) -> range:
        """Write the score of each of `choice.pairs` to `self.scores`. Return the range written."""
        for pair in choice.pairs:
            score = self.apply_optimism(q.values[pair], choice.tries[pair])
            self.scores[pair - choice.pairs.start] = score
        return range(len(choice.pairs))


@dataclass
class Optimism(DirectedExploration):
    """Greedy, with `value` in place of the estimate of an action tried fewer than `tries` times.

    A model-based agent plans with these values, so it travels to states that it has rarely seen.

    Parameters
    ----------
    value : float
        An upper bound on the action values.
    tries : int, default 5
        The number of tries after which an action's own estimate is used.

    Examples
    --------
    >>> from tabrl.agents import Optimism
    >>> [Optimism(value=10, tries=5).apply_optimism(0.5, tries) for tries in (4, 5)]
    [10.0, 0.5]
    """

    name = "optimism"
    value: float
    tries: int = 5

    def __post_init__(self) -> None:
        self.value = validate_float("value", self.value)
        self.tries = validate_int("tries", self.tries)

    def apply_optimism(self, value: float, tries: float) -> float:
        return self.value if tries < self.tries else value


@dataclass
class CountBonus(DirectedExploration):
    """Greedy with respect to value + `scale` / √(1 + tries).

    A model-based agent plans with the bonus, so it travels to states that it has rarely seen.

    Parameters
    ----------
    scale : float, default 1
        The bonus of an untried action, in units of value. It must not be negative.

    Examples
    --------
    >>> from tabrl.agents import CountBonus
    >>> CountBonus(scale=2).apply_optimism(0.5, tries=3)
    1.5
    """

    name = "count-bonus"
    scale: float = 1.0

    def __post_init__(self) -> None:
        self.scale = validate_float("scale", self.scale, minimum=0)

    def apply_optimism(self, value: float, tries: float) -> float:
        return value + self.scale / math.sqrt(1 + tries)


@dataclass
class UCB(DirectedExploration):
    """Untried actions first, then greedy with respect to value + c √(ln(visits) / tries).

    Parameters
    ----------
    c : float, default √2
        The scale of the confidence bound, in units of value. It must not be negative. The default
        is that of UCB1, for values in [0, 1].

    Examples
    --------
    >>> from tabrl.agents import UCB, QLearning
    >>> QLearning(exploration=UCB(c=2)) == QLearning(exploration="ucb(2)")
    True
    """

    name = "ucb"
    c: float = UCB1_COEFFICIENT

    stored_state = declare_state("inverse_sqrt_tries", "cached_tries")

    def __post_init__(self) -> None:
        self.c = validate_float("c", self.c, minimum=0)

    def reset(self, task: Task) -> None:
        super().reset(task)
        # 1 / √tries is cached, since few pairs' tries change from one choice to the next.
        self.inverse_sqrt_tries = np.full(task.n_pairs, _UNTRIED_INVERSE_SQRT)
        self.cached_tries = np.zeros(task.n_pairs)

    def choose_from_optimistic_values(self, q: Table, choice: Choice, rng: RandomStream) -> int:
        # The bonus of an untried pair is too large to back up, so `q` does not include it.
        return self.choose(q, choice, rng)

    def _compute_scores(self, q: Table, choice: Choice) -> range:
        width = max(self.c * math.sqrt(math.log(max(choice.visits, 1))), _MIN_UCB_WIDTH)
        for offset in range(len(choice.pairs)):
            pair = to_index(choice.pairs.start + offset)
            tries = choice.tries[pair]
            if tries != self.cached_tries[pair]:
                self.cached_tries[pair] = tries
                self.inverse_sqrt_tries[pair] = 1 / math.sqrt(max(tries, _MIN_UCB_TRIES))
            self.scores[offset] = q.values[pair] + width * self.inverse_sqrt_tries[pair]
        return range(len(choice.pairs))


EXPLORATIONS: dict[str, type[Exploration]] = {
    rule_class.name: rule_class
    for rule_class in (Greedy, Random, EpsilonGreedy, Boltzmann, Optimism, CountBonus, UCB)
}


def as_exploration(value: ExplorationLike) -> Exploration:
    if isinstance(value, Exploration):
        return value
    return create_from_spec("exploration", value, EXPLORATIONS)
