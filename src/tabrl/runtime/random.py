"""Random numbers for kernels. A stream's whole state is one 64-bit counter."""

import math

import numpy as np
from numpy.typing import NDArray

from tabrl.runtime.arrays import FloatArray
from tabrl.runtime.intrinsics import multiply_and_fold
from tabrl.runtime.jit import inline
from tabrl.utils.validation import validate_int

RandomStream = NDArray[np.uint64]  # of length 1

_WYRAND_INCREMENT = np.uint64(0xA0761D6478BD642F)
_WYRAND_XOR_MASK = np.uint64(0xE7037ED1A0B428DB)
_EXCESS_BIT_COUNT = np.uint64(64 - 53)  # A float64 has 53 significant bits.

# The ziggurat's constants for 256 layers, from Marsaglia and Tsang (2000).
_LAYER_COUNT = 256
_TAIL_START = 3.6541528853610088
_LAYER_AREA = 4.92867323399e-3

_GAMMA_SQUEEZE = 0.0331  # accepts most gamma proposals without a logarithm


def create_streams(seed: int, run_count: int, streams_per_run: int = 1) -> NDArray[np.uint64]:
    """Independent streams, shaped (run_count, streams_per_run, 1).

    A greater `run_count` does not change the streams of the earlier runs.
    """
    sequence = np.random.SeedSequence(validate_int("seed", seed, minimum=0, maximum=2**128))
    counters = sequence.generate_state(run_count * streams_per_run, np.uint64)
    return np.asarray(counters, np.uint64).reshape(run_count, streams_per_run, 1)


@inline
def draw_bits(rng: RandomStream) -> np.uint64:
    """Draw 64 random bits with Wang Yi's wyrand generator."""
    # Unlike `+`, `np.add` wraps around in plain Python without a warning.
    counter: np.uint64 = np.add(rng[0], _WYRAND_INCREMENT)
    rng[0] = counter
    return multiply_and_fold(counter, counter ^ _WYRAND_XOR_MASK)


@inline
def uniform(rng: RandomStream) -> float:
    """Draw a float uniformly from [0, 1).

    Parameters
    ----------
    rng : ndarray of uint64, shape (1,)
        The stream that `act` or `observe` receives. The call advances it.

    Returns
    -------
    float
        A multiple of 2⁻⁵³.

    Examples
    --------
    >>> import numpy as np
    >>> from tabrl.agents import uniform
    >>> round(uniform(np.array([1], np.uint64)), 4)
    0.8044
    """
    return float(np.int64(draw_bits(rng) >> _EXCESS_BIT_COUNT)) * 2.0**-53


@inline
def below(count: int, rng: RandomStream) -> int:
    """Draw an integer uniformly from `range(count)`.

    Parameters
    ----------
    count : int
        The number of possible results, from 1 to 2³².
    rng : ndarray of uint64, shape (1,)
        The stream that `act` or `observe` receives. The call advances it.

    Returns
    -------
    int
        ⌊count · u / 2³²⌋, where u is 32 random bits (Lemire 2019, without rejection).

    Examples
    --------
    >>> import numpy as np
    >>> from tabrl.agents import below
    >>> below(10, np.array([1], np.uint64))
    8
    """
    high_bits = draw_bits(rng) >> np.uint64(32)
    return int(np.int64(high_bits * np.uint64(count) >> np.uint64(32)))


def _compute_layer_edges() -> FloatArray:
    """The right edges of layers of equal area under exp(−x² / 2), from the bottom up."""
    edges = [_LAYER_AREA / math.exp(-_TAIL_START * _TAIL_START / 2), _TAIL_START]
    while len(edges) < _LAYER_COUNT:
        height = _LAYER_AREA / edges[-1] + math.exp(-(edges[-1] ** 2) / 2)
        edges.append(math.sqrt(-2 * math.log(height)))
    return np.array([*edges, 0.0])


_LAYER_EDGES = _compute_layer_edges()
_LAYER_HEIGHTS = np.exp(-(_LAYER_EDGES**2) / 2)


@inline
def normal(rng: RandomStream) -> float:
    """Draw from the standard normal distribution.

    Parameters
    ----------
    rng : ndarray of uint64, shape (1,)
        The stream that `act` or `observe` receives. The call advances it.

    Returns
    -------
    float
        A sample with mean 0 and variance 1.

    References
    ----------
    Marsaglia and Tsang (2000), "The ziggurat method for generating random variables".

    Examples
    --------
    >>> import numpy as np
    >>> from tabrl.agents import normal
    >>> rng = np.array([1], np.uint64)
    >>> round(float(np.std([normal(rng) for _ in range(10_000)])), 1)
    1.0
    """
    while True:
        bits = draw_bits(rng)
        layer = np.int64(bits & np.uint64(_LAYER_COUNT - 1))
        x: float = (np.int64(bits >> _EXCESS_BIT_COUNT) * 2.0**-52 - 1) * _LAYER_EDGES[layer]
        if abs(x) < _LAYER_EDGES[layer + 1]:
            return x
        while layer == 0:  # The bottom layer includes the tail.
            excess = -math.log(1 - uniform(rng)) / _TAIL_START
            if -2 * math.log(1 - uniform(rng)) > excess * excess:
                return math.copysign(_TAIL_START + excess, x)
        bottom = _LAYER_HEIGHTS[layer]
        top = _LAYER_HEIGHTS[layer + 1]
        if bottom + uniform(rng) * (top - bottom) < math.exp(-x * x / 2):
            return x


@inline
def draw_gamma(shape: float, rng: RandomStream) -> float:
    """Draw from the gamma distribution with scale 1.

    The method and the symbols are those of Marsaglia and Tsang (2000), "A simple method for
    generating gamma variables".
    """
    factor = 1.0
    if shape < 1:  # Gamma(a) is distributed as Gamma(a + 1) · U^(1/a).
        factor = (1 - uniform(rng)) ** (1 / shape)
        shape += 1
    d = shape - 1 / 3
    c = 1 / math.sqrt(9 * d)
    while True:
        x = normal(rng)
        u = 1 - uniform(rng)
        v = (1 + c * x) ** 3
        if v > 0 and (
            u < 1 - _GAMMA_SQUEEZE * x**4 or math.log(u) < x * x / 2 + d * (1 - v + math.log(v))
        ):
            return factor * d * v
