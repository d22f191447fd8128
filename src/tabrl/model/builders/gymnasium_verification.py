"""Compare the model that an env publishes with its real resets and steps."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from tabrl.model.builders.frequency_tests import (
    compute_count_log_e_value,
    compute_event_log_e_value,
    is_significant,
)
from tabrl.model.builders.gymnasium_explorer import CoveragePolicy, Outcome, Pair

STEP_COUNT = 20_000
RESET_COUNT = 10_000
_REPLANNING_INTERVAL = 100
# From this step, episodes are as long as possible, to detect an env that counts its steps.
_FIRST_LONG_EPISODE_STEP = 15_000
_MAX_POOLED_ROW_LENGTH = 8
# Five named kinds of outcome, and at most one more for each (index, row length).
_MAX_POOLED_TEST_COUNT = 5 + _MAX_POOLED_ROW_LENGTH**2
_MAX_LISTED_OUTCOMES = 10
# A reward may have been rounded to float32.
_REWARD_RELATIVE_TOLERANCE = 1e-6
_REWARD_ABSOLUTE_TOLERANCE = 1e-12


class _Draw(NamedTuple):
    pair: Pair
    outcome_index: int  # in the pair's merged row


class MismatchError(Exception):
    """The env contradicts its model. The message says how."""


def group_outcomes(outcomes: Iterable[tuple[Any, ...]]) -> dict[Pair, list[Outcome]]:
    """The possible outcomes of each pair, from the tuples that `MDP.from_outcomes` takes."""
    rows = defaultdict(list)
    for state, action, next_state, probability, reward, terminated in outcomes:
        if probability > 0:
            outcome = Outcome(float(probability), next_state, float(reward), bool(terminated))
            rows[state, action].append(outcome)
    return dict(rows)


def sample_starts(reset: Callable[[], Hashable]) -> Counter[Hashable]:
    return Counter(reset() for _ in range(RESET_COUNT))


def matches_distribution(counts: Counter[Hashable], distribution: Mapping[Any, float]) -> bool:
    """Whether the `counts` of `sample_starts` could have been drawn from `distribution`."""
    if any(distribution.get(state, 0.0) <= 0 for state in counts):
        return False
    support = [state for state, probability in distribution.items() if probability > 0]
    observed = np.array([counts[state] for state in support])
    expected = np.array([distribution[state] for state in support], float)
    expected /= expected.sum()
    # Over many states, the joint test has little power against a change in a few of them.
    marginal_evidence = [
        compute_count_log_e_value([count, RESET_COUNT - count], [probability, 1 - probability])
        for count, probability in zip(observed.tolist(), expected.tolist(), strict=True)
        if probability < 1
    ]
    evidence = [compute_count_log_e_value(observed.tolist(), expected.tolist()), *marginal_evidence]
    return not is_significant(max(evidence), len(evidence))


def verify_steps(
    reset: Callable[[], Hashable],
    step: Callable[[int], tuple[Hashable, float, bool, bool]],
    outcomes: Mapping[Pair, list[Outcome]],
    start: Mapping[Any, float],
) -> None:
    """Raise MismatchError unless STEP_COUNT steps could have been drawn from `outcomes`.

    `step` returns the next state, the reward, and whether the episode terminated or was truncated.
    """
    absorbing_states = _find_absorbing_states(outcomes)
    outcomes = {
        pair: [
            outcome._replace(terminated=True) if outcome.next_state in absorbing_states else outcome
            for outcome in row
        ]
        for pair, row in outcomes.items()
    }
    explorer = CoveragePolicy(outcomes, start)
    rows: dict[Pair, list[Outcome]] = {}
    draws: list[_Draw] = []
    state = reset()
    episode_length = 0
    for step_index in range(STEP_COUNT):
        avoids_termination = step_index >= _FIRST_LONG_EPISODE_STEP
        if step_index % _REPLANNING_INTERVAL == 0:
            explorer.plan(avoids_termination)
        if not explorer.has_actions(state):
            state = reset()
            episode_length = 0
            continue
        action = explorer.choose_action(state)
        pair = (state, action)
        state, reward, terminated, truncated = step(action)
        terminated |= state in absorbing_states
        if pair not in rows:
            rows[pair] = _merge_outcomes(outcomes[pair])
        draws.append(_Draw(pair, _find_outcome(pair, rows[pair], state, reward, terminated)))
        episode_length += 1
        is_too_long = episode_length >= explorer.max_episode_length and not avoids_termination
        if terminated or truncated or is_too_long:
            state = reset()
            episode_length = 0
    draws = [draw for draw in draws if len(rows[draw.pair]) > 1]
    _verify_pair_frequencies(rows, draws)
    _verify_pooled_frequencies(rows, draws)


def _find_absorbing_states(outcomes: Mapping[Pair, list[Outcome]]) -> set[Hashable]:
    """The states that are never left and have reward 0. Entering one equals terminating."""
    active_states = {
        state
        for (state, _), row in outcomes.items()
        if any(outcome.next_state != state or outcome.reward != 0 for outcome in row)
    }
    return {state for state, _ in outcomes} - active_states


def _is_same_outcome(
    outcome: Outcome, next_state: Hashable, reward: float, terminated: bool
) -> bool:
    """No value depends on the state after a termination."""
    return (
        outcome.terminated == terminated
        and (terminated or outcome.next_state == next_state)
        and math.isclose(
            outcome.reward,
            reward,
            rel_tol=_REWARD_RELATIVE_TOLERANCE,
            abs_tol=_REWARD_ABSOLUTE_TOLERANCE,
        )
    )


def _merge_outcomes(row: list[Outcome]) -> list[Outcome]:
    """The outcomes that a step can tell apart, with probabilities that sum to 1."""
    total = sum(outcome.probability for outcome in row)
    groups: dict[Hashable, list[Outcome]] = defaultdict(list)
    for outcome in row:
        probability = outcome.probability / total
        group = groups[None if outcome.terminated else outcome.next_state]
        for index, other in enumerate(group):
            if _is_same_outcome(other, outcome.next_state, outcome.reward, outcome.terminated):
                group[index] = other._replace(probability=other.probability + probability)
                break
        else:
            group.append(outcome._replace(probability=probability))
    return [outcome for group in groups.values() for outcome in group]


def _describe_pair(pair: Pair) -> str:
    state, action = pair
    return f"action {action} in state {state!r}"


def _find_outcome(
    pair: Pair, row: list[Outcome], next_state: Hashable, reward: float, terminated: bool
) -> int:
    for index, outcome in enumerate(row):
        if _is_same_outcome(outcome, next_state, reward, terminated):
            return index
    raise MismatchError(
        f"{_describe_pair(pair)} gave next_state={next_state!r}, reward={reward:g} "
        f"and terminated={terminated}, which is not an outcome in its `P`"
    )


def _verify_pair_frequencies(rows: dict[Pair, list[Outcome]], draws: list[_Draw]) -> None:
    counts = Counter(draws)
    for pair, row in rows.items():
        observed = [counts[_Draw(pair, index)] for index in range(len(row))]
        expected = [outcome.probability for outcome in row]
        if is_significant(compute_count_log_e_value(observed, expected), STEP_COUNT):
            listed = ", ".join(
                f"{probability:.3g}" for probability in expected[:_MAX_LISTED_OUTCOMES]
            )
            raise MismatchError(
                f"the outcomes of {_describe_pair(pair)} occurred "
                f"{observed[:_MAX_LISTED_OUTCOMES]} times, but its `P` gives them the "
                f"probabilities [{listed}]"
            )


def _verify_pooled_frequencies(rows: dict[Pair, list[Outcome]], draws: list[_Draw]) -> None:
    """Test kinds of outcome over all pairs, since most pairs have too few draws of their own."""
    events: dict[str, list[tuple[bool, float]]] = defaultdict(list)
    kinds = {
        (state, action): _classify_outcomes(state, row) for (state, action), row in rows.items()
    }
    previous_index = 0
    for pair, drawn_index in draws:
        row = rows[pair]
        indices = kinds[pair] | {"the outcome with the previous step's index": previous_index}
        for name, index in indices.items():
            if index < len(row):
                events[name].append((drawn_index == index, row[index].probability))
        previous_index = drawn_index
    for name, samples in events.items():
        occurred, probabilities = map(np.array, zip(*samples, strict=True))
        if is_significant(
            compute_event_log_e_value(occurred, probabilities), _MAX_POOLED_TEST_COUNT
        ):
            raise MismatchError(
                f"its steps do not have the probabilities in its `P`: {name} occurred "
                f"{occurred.sum():,} times, and {probabilities.sum():,.0f} were expected"
            )


def _classify_outcomes(state: Hashable, row: list[Outcome]) -> dict[str, int]:
    """The index in `row` of each kind of outcome that it has."""
    indices = {
        "the likeliest outcome": row.index(max(row, key=lambda outcome: outcome.probability)),
        "the highest reward": row.index(max(row, key=lambda outcome: outcome.reward)),
    }
    for index, outcome in enumerate(row):
        if len(row) <= _MAX_POOLED_ROW_LENGTH:
            indices[f"outcome {index + 1} of {len(row)}"] = index
        if outcome.terminated:
            indices["termination"] = index
        elif outcome.next_state == state:
            indices["staying in the same state"] = index
    return indices
