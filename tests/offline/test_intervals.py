"""Margins for skew and for heavy tails."""

import math

import numpy as np
import polars as pl
import pytest
from scipy.stats import binomtest

import tabrl
from tabrl.offline.intervals import compute_sampling_margins, compute_tail_margins
from tabrl.offline.value_bounds import Bounds


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.pareto(1.5, 800) - 2,
        lambda rng: 2 - rng.pareto(1.5, 800),
        lambda rng: rng.lognormal(0, 2, 800) - np.exp(2),
        lambda rng: rng.standard_t(2, 800),
    ],
)
def test_intervals_cover_with_heavy_tails(draw):
    covered_count = 0
    for seed in range(100):
        log = pl.DataFrame({"action": 0, "reward": draw(np.random.default_rng(seed))})
        low, high = tabrl.estimate(log).interval
        covered_count += low <= 0 <= high
    assert covered_count >= 92


def test_tail_margin_is_zero_for_two_point_rewards_and_exact_for_pareto_quantiles():
    assert compute_tail_margins(np.tile([-0.25, -0.25, -0.25, 0.75], 100), 0.01) == (0, 0)
    quantiles = (np.arange(1, 250_001) / 250_000) ** -0.5
    below, above = compute_tail_margins(quantiles, 1.0)
    assert (below, above) == (0, pytest.approx(3 * quantiles.max(), rel=0.02))


def test_sampling_margins_of_a_rare_event_reach_the_wilson_bound():
    half_width = 1.96 * math.sqrt(0.03 * 0.97 / 100)
    margins = compute_sampling_margins(0.03, half_width, Bounds(0, 1))
    wilson = binomtest(3, 100).proportion_ci(method="wilson")
    assert margins.above == pytest.approx(wilson.high - 0.03, rel=1e-4)
    assert margins.below == half_width
    assert compute_sampling_margins(0.03, 1, Bounds(-math.inf, math.inf)) == (1, 1)
