"""Models estimated from transition counts, against known frequencies."""

import numpy as np
import pytest

from tabrl import MDP, InputError
from tabrl.model.builders import from_counts
from tabrl.model.builders.from_counts import (
    CountedTransitions,
    build_dynamics_from_counts,
    build_from_counts,
)
from tabrl.model.dynamics import to_csr_array
from tabrl.model.state_action_index import StateActionIndex

# Three states with two actions. Only the pairs 0, 1 and 3 were observed.
INDEX = StateActionIndex.create_dense(3, 2)
TRANSITIONS = CountedTransitions(
    pair=np.array([0, 0, 1, 3, 3]),
    next_state=np.uint32([0, 1, 2, 0, 2]),
    terminated=np.array([False, False, False, False, True]),
    weight=np.array([3.0, 1, 4, 1, 1]),
)
PAIR_COUNTS = np.array([4.0, 4, 0, 2, 0, 0])
MEAN_REWARDS = np.array([0.0, 8, 16, 2, 4])


def estimate_model(pseudocount):
    raw_model = build_from_counts(
        INDEX,
        TRANSITIONS,
        pair_counts=PAIR_COUNTS,
        mean_rewards=MEAN_REWARDS,
        pseudocount=pseudocount,
    )
    return MDP(raw_model)


def test_probabilities_are_frequencies_and_unobserved_pairs_are_unavailable():
    mdp = estimate_model(pseudocount=0)
    assert list(map(mdp.available, mdp.states)) == [[0, 1], [1], []]
    expected = [[0.75, 0.25, 0], [0, 0, 1], [0.5, 0, 0], [0, 0, 0]]
    assert to_csr_array(mdp.storage.dynamics).toarray().tolist() == expected
    assert mdp.storage.rewards.tolist() == [2, 16, 3, 0]


def test_pseudocount_shrinks_each_pair_towards_its_state():
    # State 0 pools to (3, 1, 4) / 8, which gets the same weight as each pair's four observations.
    mdp = estimate_model(pseudocount=4)
    expected = [[9 / 16, 3 / 16, 1 / 4], [3 / 16, 1 / 16, 3 / 4], [0.5, 0, 0], [0, 0, 0]]
    assert to_csr_array(mdp.storage.dynamics).toarray() == pytest.approx(np.array(expected))
    assert mdp.storage.rewards == pytest.approx([5.5, 12.5, 3, 0])


def test_prior_with_too_many_outcomes_raises(monkeypatch):
    monkeypatch.setattr(from_counts, "MAX_PRIOR_OUTCOMES", 7)
    with pytest.raises(InputError, match="8 more outcomes"):
        estimate_model(pseudocount=1)


def test_dynamics_keep_every_pair_and_terminate_in_unobserved_ones():
    subset = TRANSITIONS._replace(weight=np.array([3.0, 0, 0, 1, 3]))
    dynamics = build_dynamics_from_counts(INDEX, subset, pair_counts=np.array([3.0, 0, 0, 4, 0, 0]))
    assert dynamics.row_start.tolist() == [0, 1, 1, 1, 2, 2, 2]
    assert dynamics.probability.tolist() == [1, 0.25]
    assert dynamics.termination_probability.tolist() == [0, 1, 1, 0.75, 1, 1]
