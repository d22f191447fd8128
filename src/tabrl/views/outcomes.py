"""List a model's outcomes, for its summary and its graph."""

from typing import NamedTuple

import numpy as np

from tabrl.model.mdp import MDP


class Outcome(NamedTuple):
    state: int
    action: int
    pair: int
    next_state: int
    probability: float
    reward: float
    is_terminated: bool | None  # None if the model has no such flags


def list_outcomes(mdp: MDP, count: int) -> list[Outcome]:
    """The first `count` outcomes, in the order of states and then of actions."""
    stored = mdp.storage.outcomes
    # With the offsets' own dtype, `searchsorted` does not copy the offsets.
    entries = np.arange(count, dtype=np.uint32)
    pairs = np.searchsorted(stored.row_start, entries, side="right").astype(np.uint32) - 1
    states = np.searchsorted(mdp.pair_index.pair_start, pairs, side="right") - 1
    rewards = stored.pair_reward[pairs] + (0 if stored.reward is None else stored.reward[entries])
    return [
        Outcome(
            state=int(states[entry]),
            action=int(mdp.pair_index.pair_action[pair]),
            pair=pair,
            next_state=int(stored.next_state[entry]),
            probability=float(stored.probability[entry]),
            reward=float(rewards[entry]),
            is_terminated=None if stored.terminated is None else bool(stored.terminated[entry]),
        )
        for entry, pair in enumerate(pairs.tolist())
    ]
