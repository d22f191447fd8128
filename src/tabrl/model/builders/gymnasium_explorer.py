"""Choose the actions with which an environment is verified, so that they cover its pairs."""

import random
from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_RANDOM_ACTION_RATE = 0.1
_DISCOUNT = 0.98
# One call of `plan` runs up to this many sweeps, and fewer if they would read more outcomes.
_MAX_SWEEPS = 10
_MAX_OUTCOMES_PER_PLAN = 200_000
_MIN_EPISODE_LIMIT = 100

Pair = tuple[Hashable, int]  # a state's label and an action


class Outcome(NamedTuple):
    probability: float
    next_state: Hashable
    reward: float
    terminated: bool


class CoveragePolicy:
    """Acts greedily for the count-based reward 1 / (1 + visits), by value iteration in the model.

    Random actions would miss the states that are far from the start.
    """

    def __init__(self, outcomes: Mapping[Pair, list[Outcome]], start: Mapping[Any, float]) -> None:
        self._generator = random.Random(0)
        self._random_action_rate = _RANDOM_ACTION_RATE
        self._pair_action = [action for _, action in outcomes]
        self._pairs_by_state: dict[Hashable, list[int]] = defaultdict(list)
        for pair, (state, _) in enumerate(outcomes):
            self._pairs_by_state[state].append(pair)
        state_indices = {state: index for index, state in enumerate(self._pairs_by_state)}
        state_count = len(state_indices)
        self._pair_state = np.array([state_indices[state] for state, _ in outcomes], np.intp)
        self._start = np.array([start.get(state, 0.0) for state in state_indices], float)

        # One more state, after the real ones, stands for the end of an episode.
        end_state = state_count
        rows = list(outcomes.values())
        flat_outcomes = [outcome for row in rows for outcome in row]
        next_states = [
            end_state if outcome.terminated else state_indices.get(outcome.next_state, end_state)
            for outcome in flat_outcomes
        ]
        self._outcome_pair = np.repeat(np.arange(len(rows)), list(map(len, rows)))
        self._probability = np.array([outcome.probability for outcome in flat_outcomes])
        self._next_state = np.array(next_states, np.intp)

        self._values = np.zeros(state_count + 1)
        self._visit_counts = np.zeros(len(rows))
        self._future_values: NDArray[np.floating] = np.zeros(len(rows))  # by pair: γ E[V(s′)]
        affordable_sweeps = _MAX_OUTCOMES_PER_PLAN // max(len(flat_outcomes), 1)
        self._sweep_count = max(1, min(_MAX_SWEEPS, affordable_sweeps))
        self.max_episode_length = max(_MIN_EPISODE_LIMIT, 2 * state_count)

    def has_actions(self, state: Hashable) -> bool:
        return state in self._pairs_by_state

    def plan(self, avoids_termination: bool) -> None:
        """Update the values for the present visit counts."""
        self._random_action_rate = 0.0 if avoids_termination else _RANDOM_ACTION_RATE
        bonuses = 1 / (1 + self._visit_counts)
        state_values = self._values[:-1]
        for _ in range(self._sweep_count):
            end_value = -1 / (1 - _DISCOUNT) if avoids_termination else self._start @ state_values
            self._values[-1] = end_value
            weighted_values = self._probability * self._values[self._next_state]
            expectations = np.bincount(self._outcome_pair, weighted_values, len(bonuses))
            self._future_values = _DISCOUNT * expectations
            state_values[:] = -np.inf
            np.maximum.at(state_values, self._pair_state, bonuses + self._future_values)

    def choose_action(self, state: Hashable) -> int:
        """Choose an action in `state`, and count the visit."""
        pairs = self._pairs_by_state[state]
        if self._generator.random() < self._random_action_rate:
            pair = self._generator.choice(pairs)
        else:
            pair = max(pairs, key=self._compute_action_value)
        self._visit_counts[pair] += 1
        return self._pair_action[pair]

    def _compute_action_value(self, pair: int) -> float:
        return float(1 / (1 + self._visit_counts[pair]) + self._future_values[pair])
