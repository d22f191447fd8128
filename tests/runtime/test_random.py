import numba
import numpy as np
import pytest
from scipy import stats

from tabrl import InputError
from tabrl.runtime.random import below, create_streams, draw_bits, draw_gamma, normal, uniform

# The first outputs of the reference wyrand implementation with seed 0.
WYRAND_OUTPUTS = [0x111CB3A78F59A58E, 0xCEABD938FF4E856D, 0x61FB51318F47D2A4, 0x78BD03C491909760]


@numba.njit
def draw_bits_compiled(rng):
    return draw_bits(rng)


@numba.njit
def fill_with_normals(samples, rng):
    for index in range(len(samples)):
        samples[index] = normal(rng)


@pytest.mark.parametrize("draw", [draw_bits, draw_bits_compiled])
def test_bits_match_the_reference_generator(draw):
    rng = np.zeros(1, np.uint64)
    assert [int(draw(rng)) for _ in WYRAND_OUTPUTS] == WYRAND_OUTPUTS


def test_uniform_and_below_use_the_high_bits():
    rng = np.zeros(1, np.uint64)
    assert uniform(rng) == (WYRAND_OUTPUTS[0] >> 11) / 2**53
    assert below(1000, rng) == (WYRAND_OUTPUTS[1] >> 32) * 1000 // 2**32
    assert below(2**32, rng) == WYRAND_OUTPUTS[2] >> 32


def test_normal_matches_its_distribution_in_the_body_and_the_tails():
    samples = np.empty(2_000_000)
    fill_with_normals(samples, create_streams(1, 1)[0, 0])
    # The ziggurat draws beyond 3.65 by a separate method.
    edges = [-np.inf, -4, -3.65, *np.linspace(-3, 3, 61), 3.65, 4, np.inf]
    counts, _ = np.histogram(samples, edges)
    assert stats.chisquare(counts, np.diff(stats.norm.cdf(edges)) * len(samples)).pvalue > 0.01


@pytest.mark.parametrize("shape", [0.3, 1, 4])
def test_gamma_matches_its_distribution(shape):
    rng = create_streams(1, 1)[0, 0]
    samples = [draw_gamma(shape, rng) for _ in range(3000)]
    assert stats.kstest(samples, stats.gamma(shape).cdf).pvalue > 0.01


def test_more_runs_do_not_change_earlier_streams():
    streams = create_streams(7, run_count=100, streams_per_run=3)
    assert len(np.unique(streams)) == 300
    assert np.array_equal(create_streams(7, run_count=2, streams_per_run=3), streams[:2])


@pytest.mark.parametrize("seed", [-1, 0.5, "1", None])
def test_an_invalid_seed_is_rejected(seed):
    with pytest.raises(InputError, match="seed must be an integer"):
        create_streams(seed, 1)
