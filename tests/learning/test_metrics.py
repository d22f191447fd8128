"""The columns of the learning curves."""

import numpy as np
import pytest

import tabrl
from tabrl import MDP
from tabrl.learning.metrics import build_curve_frame
from tests.learning.helpers import build_continuing_model


def test_curves_match_the_action_counts_of_a_one_step_model():
    mdp = MDP.from_outcomes([("s", "good", "end", 1, 3), ("s", "bad", "end", 1, 1)], discount=1)
    run = tabrl.learn(mdp, "q-learning", exploration="random", steps=1000, seeds=2)
    curve = run.to_frame().filter(seed=0)
    last_row = curve.filter(step=1000).row(0, named=True)
    assert last_row["regret"] == pytest.approx(2 * run.learner(0).agent.tries[1])
    assert last_row["episode"] == 1000
    assert (last_row["policy_value"], last_row["rms_error"]) == pytest.approx((3, 0))
    assert curve["return"].mean() == pytest.approx(3 - last_row["regret"] / 1000)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("agent", ["explorer", "q-learning", "posterior-sampling"])
def test_curves_are_proportional_to_the_scale_of_rewards(agent, seed):
    def compute_normalized_curves(scale):  # A power of 2 changes no rounding.
        model = build_continuing_model(seed, scale)
        curves = tabrl.learn(model, agent, steps=500, seeds=2, checkpoints=5).to_frame()
        measures = "return", "policy_value", "optimal_value", "regret", "rms_error"
        return curves.select(measures).to_numpy() / scale

    expected = compute_normalized_curves(1)
    for scale in (2.0**-40, 2.0**30):
        assert compute_normalized_curves(scale) == pytest.approx(expected, rel=1e-4, abs=1e-4)


def test_a_frame_omits_empty_columns_unless_they_are_required():
    measures = ["step", "return", "regret", "rms_error", "cut_episodes"]
    curves = np.array([[[10, np.nan, np.nan, np.nan, 0]]])
    frame = build_curve_frame(curves, measures, always=["rms_error"])
    assert frame.to_dicts() == [{"seed": 0, "step": 10, "return": None, "rms_error": None}]
