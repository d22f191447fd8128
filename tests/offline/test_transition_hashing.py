"""Aggregation of steps by transition and fold."""

import numpy as np
import polars as pl

import tabrl
from tabrl.offline.folds import assign_folds
from tabrl.offline.transition_hashing import aggregate_transitions


def test_sums_match_a_group_by_after_the_table_has_grown():
    rng = np.random.default_rng(0)
    sizes = {"state": 100, "action": 3, "next_state": 100, "terminated": 2}
    table = {name: rng.integers(size, size=40_000) for name, size in sizes.items()}
    table |= {"episode": np.arange(40_000), "reward": rng.normal(size=40_000)}
    log = tabrl.read_log(table)
    folds = assign_folds(log, seed=0)
    weights = rng.random(40_000)
    transitions = aggregate_transitions(log, folds, weights)

    steps = pl.DataFrame({name: getattr(log, name) for name in [*sizes, "reward"]})
    weight = pl.col("weight") * (pl.col("fold") == 2)
    reward = pl.col("reward")
    expected = (
        steps.with_columns(weight=weights, fold=folds)
        .group_by(*sizes)
        .agg(
            weight=weight.sum(),
            reward=(weight * reward).sum(),
            squared_deviation=(weight * (reward - reward.first()) ** 2).sum(),
        )
        .sort(*sizes)
    )
    assert len(expected) > 2**14
    for name in sizes:
        np.testing.assert_array_equal(getattr(transitions, name), expected[name])
    for name, sums in transitions.fold_sums._asdict().items():
        np.testing.assert_allclose(sums[2], expected[name], atol=1e-12)
