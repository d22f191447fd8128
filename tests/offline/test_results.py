"""The evidence that an `Estimate` tabulates."""

import math

import numpy as np
import polars as pl
import pytest

import tabrl


def test_advantage_is_over_the_logged_behaviour():
    outcomes = [(0, "on", 1, 1, 0), (0, "off", 2, 1, 1), (1, "good", 2, 1, 8), (1, "bad", 2, 1, 0)]
    mdp = tabrl.MDP.from_outcomes(outcomes, start=0, discount=0.5)
    result = tabrl.estimate(tabrl.evaluate(mdp, "uniform").simulate(400), discount=0.5)
    (on, off, _, _), (_, _, good, bad) = (
        result.counts[
            state, [result.actions.index(action) for action in ("on", "off", "good", "bad")]
        ]
        for state in (0, 1)
    )
    logged_value = 8 * good / (good + bad)
    expected = [(0.5 * logged_value - 1) * off / (on + off), 8 - logged_value]
    assert result.to_frame()["advantage"].to_list() == pytest.approx(expected)


def test_advantage_error_matches_the_two_sample_formula():
    rng = np.random.default_rng(0)
    actions = np.repeat([0, 1], [300, 100])
    log = pl.DataFrame({"action": actions, "reward": rng.normal(2.0 * actions)})
    groups = log.group_by("action").agg(pl.col("reward").var() * (pl.len() - 1))
    deviation = math.sqrt(groups["reward"].sum() / 398)
    expected = 0.75 * deviation * math.sqrt(1 / 300 + 1 / 100)
    assert tabrl.estimate(log).to_frame()["error"].to_list() == pytest.approx([expected])
