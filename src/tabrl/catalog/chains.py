"""Small teaching problems and exploration benchmarks."""

from collections.abc import Iterator

import numpy as np

from tabrl.model.builders.from_outcomes import OutcomeLike
from tabrl.model.mdp import MDP
from tabrl.utils.validation import validate_int

_MAX_CHAIN_SIZE = 10**6
_MAX_DEEP_SEA_SIZE = 1000  # The number of states is about size² / 2.
_DEEP_SEA_TOTAL_MOVE_COST = 0.01  # of `size` moves to the right


def build_startup() -> MDP:
    """Andrew Moore's company, poor or rich and unknown or famous: save or advertise?"""
    # The next states of a pair are equally likely.
    next_states_by_action = {
        "save": {"PU": ["PU"], "PF": ["PU", "RF"], "RU": ["PU", "RU"], "RF": ["RU", "RF"]},
        "advertise": {"PU": ["PU", "PF"], "PF": ["PF"], "RU": ["PU", "PF"], "RF": ["PF"]},
    }
    outcomes = [
        (state, action, next_state, 1 / len(next_states))
        for action, rows in next_states_by_action.items()
        for state, next_states in rows.items()
        for next_state in next_states
    ]
    return MDP.from_outcomes(outcomes, start="PU", state_rewards={"RU": 10, "RF": 10}, discount=0.9)


def build_chain() -> MDP:
    """Three states with rewards 10, −5 and 50. A greedy learner converges to the 10."""
    entry_rewards = {"near": 10, "middle": -5, "far": 50}
    next_states = {
        "near": {"left": "near", "right": "middle"},
        "middle": {"left": "near", "right": "far"},
        "far": {"left": "middle", "right": "far"},
    }
    outcomes = [
        (state, action, next_state, 1.0, entry_rewards[next_state])
        for state, by_action in next_states.items()
        for action, next_state in by_action.items()
    ]
    return MDP.from_outcomes(outcomes, start="near", discount=0.9)


def build_random_walk(size: int = 5) -> MDP:
    """A symmetric walk with reward 1 at the right exit. It has one action, for passive learners."""
    size = validate_int("size", size, maximum=_MAX_CHAIN_SIZE)
    outcomes = [
        (state, "walk", next_state, 0.5, float(next_state > size))
        for state in range(1, size + 1)
        for next_state in (state - 1, state + 1)
    ]
    return MDP.from_outcomes(outcomes, states=range(size + 2), start=(size + 1) // 2, discount=1)


def build_riverswim(size: int = 6) -> MDP:
    """Strehl and Littman's RiverSwim: reward 5 at the start, or 10,000 far against the current."""
    last_state = validate_int("size", size, minimum=2, maximum=_MAX_CHAIN_SIZE) - 1

    def generate_outcomes() -> Iterator[OutcomeLike]:
        for state in range(last_state + 1):
            downstream = max(state - 1, 0)
            yield state, "left", downstream, 1.0, 5.0 if state == 0 else 0.0
            if state < last_state:
                yield state, "right", state + 1, 0.3
                yield state, "right", state, 0.6
                yield state, "right", downstream, 0.1
            else:
                yield state, "right", state, 0.3, 10_000.0
                yield state, "right", downstream, 0.7

    return MDP.from_outcomes(generate_outcomes(), start=0, discount=0.95)


def build_deep_sea(size: int = 14, shuffle: int = 0) -> MDP:
    """Osband's DeepSea: reward 1 only if every move is to the right, and each costs a little."""
    size = validate_int("size", size, maximum=_MAX_DEEP_SEA_SIZE)
    rng = np.random.default_rng(validate_int("shuffle", shuffle, minimum=0))
    rightward_actions = rng.integers(2, size=(size, size))  # by depth and column
    move_cost = _DEEP_SEA_TOTAL_MOVE_COST / size

    def create_outcome(depth: int, column: int, action: int) -> OutcomeLike:
        if action == rightward_actions[depth, column]:
            next_column = column + 1
            reward = (1.0 if next_column == size else 0.0) - move_cost
        else:
            next_column = max(column - 1, 0)
            reward = 0.0
        next_state = (depth + 1, next_column) if depth + 1 < size else "floor"
        return (depth, column), action, next_state, 1.0, reward

    outcomes = (
        create_outcome(depth, column, action)
        for depth in range(size)
        for column in range(depth + 1)
        for action in (0, 1)
    )
    return MDP.from_outcomes(outcomes, start=(0, 0), discount=1)
