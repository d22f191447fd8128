"""A log's pairs, weights and estimated model."""

import polars as pl
import pytest

import tabrl
from tabrl.model.state_action_index import NO_ACTION
from tabrl.offline.empirical_model import EmpiricalModel
from tabrl.offline.transition_counts import count_transitions


def test_estimated_model_has_the_logged_frequencies_and_the_prior():
    rows = [("s", "a", 1, "t")] * 3 + [("s", "a", 5, "u"), ("s", "b", 0, "u")]
    log = pl.DataFrame(rows, ["s", "a", "r", "sp"], orient="row").with_columns(terminated=True)
    result = tabrl.estimate(log)
    assert result.counts.tolist() == [[4, 1], [0, 0], [0, 0]]
    assert tabrl.solve(result.mdp).q_values()[0] == pytest.approx([2, 0])
    assert tabrl.solve(tabrl.estimate(log, prior=1).mdp).q_values()[0] == pytest.approx(
        [9.6 / 5, 0.8]
    )


def test_varying_propensities_weight_the_steps_of_a_pair():
    table = {"action": ["a", "a", "b"], "reward": [0, 4, 1], "propensity": [0.6, 0.2, 0.4]}
    counts = count_transitions(tabrl.read_log(table), seed=0)
    assert counts.pair_index.pair_action.tolist() == [0, 1, NO_ACTION]
    assert counts.pair_counts.tolist() == [2, 1, 0]
    assert counts.step_weights == pytest.approx([0.5, 1.5, 1])
    assert counts.design_effect == pytest.approx([1.25, 1, 1])
    assert EmpiricalModel.from_all_folds(counts, 1.0).mean_rewards == pytest.approx([3, 1, 0])
