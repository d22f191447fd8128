"""The model of some of a log's folds."""

import numpy as np
import polars as pl
import pytest

import tabrl
from tabrl.offline.empirical_model import EmpiricalModel
from tabrl.offline.transition_counts import count_transitions
from tests.offline.helpers import (
    SHORT_GRID_LOG,
)


@pytest.mark.parametrize(("discount", "action_count"), [(1, 1), (0.9999, 1), (1, 2)])
def test_rarely_repeated_states_do_not_terminate(discount, action_count):
    rng = np.random.default_rng(0)
    episode, step = np.divmod(np.arange(30 * 300), 300)
    columns = {
        "episode": episode,
        "state": 1000 * step + rng.integers(200, size=len(step)),
        "action": rng.integers(action_count, size=len(step)),
        "reward": step == 299,
        "terminated": step == 299,
    }
    result = tabrl.estimate(pl.DataFrame(columns), discount=discount)
    assert (result.value, result.behaviour.value) == pytest.approx([discount**299] * 2)
    assert result.interval[0] > 0.75


def test_squared_residuals_match_a_direct_sum_despite_a_large_reward_offset():
    rng = np.random.default_rng(0)
    rewards = 1e6 + rng.normal(size=len(SHORT_GRID_LOG))
    log = tabrl.read_log(SHORT_GRID_LOG.with_columns(reward=rewards))
    counts = count_transitions(log, seed=0)
    values = rng.normal(size=len(log.states))
    targets = log.reward + np.where(log.terminated, 0, 0.9 * values[log.next_state])
    expected = np.zeros(counts.pair_index.pair_count)
    for pair in np.unique(counts.step_pairs):
        pair_targets = targets[counts.step_pairs == pair]
        expected[pair] = pair_targets.var() * len(pair_targets)
    model = EmpiricalModel.from_all_folds(counts, 0.9)
    assert model.sum_squared_residuals(values) == pytest.approx(expected)
