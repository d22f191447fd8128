"""`MDP.from_pairs` reads QuantEcon's state-action pair form."""

import numpy as np
import pandas as pd
import pytest

from tabrl import MDP, InputError
from tests.model.helpers import solve_values


def test_pairs_equal_arrays_with_forbidden_actions():
    # Puterman's two-state example, whose values at 0.95 are -60/7 and -20.
    rows = [[0, 1], [0.5, 0.5], [0, 1]]
    rewards = [-1, 5, 10]
    expected = [-60 / 7, -20]
    assert solve_values(MDP.from_pairs(rows, rewards, [1, 0, 0], [0, 0, 1]), 0.95) == pytest.approx(
        expected
    )
    array = [[[0.5, 0.5], [0, 1]], [[0, 1], [0.3, 0.3]]]
    mdp = MDP.from_arrays(array, [[5, 10], [-1, -np.inf]], layout="SAS")
    assert mdp.available(1) == [0]
    assert solve_values(mdp, 0.95) == pytest.approx(expected)
    with pytest.raises(InputError, match="State 0, action 0: the pair is listed twice"):
        MDP.from_pairs(rows, rewards, [1, 0, 0], [0, 0, 0])
    with pytest.raises(InputError, match="every other action"):
        MDP.from_arrays(array, [[5, 10], [-np.inf, -np.inf]], layout="SAS")


def test_pandas_arguments_are_aligned_by_label(example):
    state_indices, action_indices = np.indices(example.rewards.shape).reshape(2, -1)
    rows = example.transitions.reshape(len(state_indices), -1)
    transitions = example.shuffle(pd.DataFrame(rows, columns=pd.Index(example.states)))
    vectors = (example.rewards.ravel(), state_indices, action_indices)
    shuffled = [example.shuffle(pd.Series(vector)) for vector in vectors]
    mdp = MDP.from_pairs(transitions, *shuffled, states=example.states)
    assert solve_values(mdp) == pytest.approx(example.values, abs=1e-5)
