"""Invalid probabilities and rewards raise errors that name the state and action."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sparse

import tabrl
from tabrl import MDP, InputError
from tests.model.helpers import FOREST_REWARDS, FOREST_SAS, FOREST_TRANSITIONS


@pytest.mark.parametrize(
    ("row", "message"),
    [([0.5, 0.4, 0], "sum to 0.9"), ([1.2, -0.2, 0], "is -0.2"), ([np.nan, 1, 0], "is nan")],
)
def test_invalid_probability_error_names_the_pair(row, message):
    invalid = FOREST_SAS.copy()
    invalid[1, 1] = row
    with pytest.raises(InputError, match=f"State 'mid', action 'cut': .*{message}"):
        MDP.from_arrays(
            invalid, FOREST_REWARDS, states=["young", "mid", "old"], actions=["wait", "cut"]
        )


@pytest.mark.parametrize("reward", [np.nan, np.inf, 1e200])
def test_invalid_reward_error_names_the_pair(reward):
    with pytest.raises(InputError, match="State 1, action 1: the reward is"):
        MDP.from_arrays(FOREST_TRANSITIONS, np.where(FOREST_REWARDS == 1, reward, FOREST_REWARDS))


@pytest.mark.parametrize("residue", [1 - 0.8 - 0.2, 1 - np.float32(0.8) - np.float32(0.2), -0.0])
def test_negative_rounding_residue_is_probability_zero(residue):
    row = [residue, 0.8, 0.2]
    transitions = np.array([row, [0, 0, 0], [0, 0, 0]])
    outcomes = [(0, "go", state, probability, 1) for state, probability in enumerate(row)]
    names = ["state", "action", "next_state", "probability", "reward"]
    for mdp in (
        MDP.from_arrays(transitions, [[1], [0], [0]]),
        MDP.from_arrays(sparse.csr_array(transitions), [[1], [0], [0]], copy=False),
        MDP.from_outcomes(outcomes),
        MDP.from_function(
            [0], lambda state: [] if state else ["go"], lambda *_: [item[2:] for item in outcomes]
        ),
        tabrl.load(pd.DataFrame(outcomes, columns=names)),
    ):
        assert tabrl.solve(mdp, discount=1).values.tolist() == pytest.approx([1, 0, 0])
        assert mdp.storage.outcome_count == 2
    assert tabrl.load(mdp, start=row).start[0] == 0
    forest = tabrl.load("forest")
    policies = [[[residue, 1]] * 3, [1, 1, 1]]
    assert len({tabrl.evaluate(forest, policy).start_value for policy in policies}) == 1


def test_rescaling_notice_points_at_the_caller():
    with pytest.warns(tabrl.Notice, match="State 0, action 'go' was furthest") as notices:
        mdp = MDP.from_outcomes([(0, "go", state, 0.333) for state in range(3)])
    assert notices[0].filename == __file__
    assert mdp.storage.outcomes.probability == pytest.approx([1 / 3] * 3, abs=1e-15)


def test_small_negative_probability_that_is_no_residue_raises():
    with pytest.raises(InputError, match="is -1e-09"):
        MDP.from_outcomes([(0, "go", 0, -1e-9), (0, "go", 1, 1)])
