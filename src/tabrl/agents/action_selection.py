"""Select among the pairs of one state. These functions are inlined into the calling kernel."""

import numpy as np

from tabrl.runtime.arrays import FloatArray, to_index
from tabrl.runtime.intrinsics import select_branchless
from tabrl.runtime.jit import inline
from tabrl.runtime.random import RandomStream, below, uniform

_MIN_TEMPERATURE = 1e-300  # At temperature 0, softmax is then greedy instead of NaN.


@inline
def best_value(values: FloatArray, pairs: range) -> float:
    """Return the highest value among `pairs`.

    Parameters
    ----------
    values : ndarray, shape (n_pairs,)
        A value for each pair of the task.
    pairs : range
        The pairs to compare, usually ``task.pairs(state)``.

    Returns
    -------
    float
        The maximum of ``values[pair]`` over `pairs`.

    Raises
    ------
    IndexError
        If `pairs` is empty or extends beyond `values`.

    Examples
    --------
    >>> import numpy as np
    >>> from tabrl.agents import best_value
    >>> float(best_value(np.array([9.0, 1.0, 4.0, 2.0]), range(1, 4)))
    4.0
    """
    _validate_pairs(values, pairs)
    max_value: float = values[pairs.start]
    for pair in range(pairs.start + 1, pairs.stop):
        max_value = max(max_value, values[pair])
    return max_value


@inline
def best_pair(values: FloatArray, pairs: range, rng: RandomStream) -> int:
    """Return a pair with the highest value, breaking ties uniformly at random.

    Parameters
    ----------
    values : ndarray, shape (n_pairs,)
        A value for each pair of the task.
    pairs : range
        The pairs to compare, usually ``task.pairs(state)``.
    rng : ndarray of uint64, shape (1,)
        The stream that `act` or `observe` receives. Only a tie advances it.

    Returns
    -------
    int
        An element of `pairs`.

    Raises
    ------
    IndexError
        If `pairs` is empty or extends beyond `values`.

    Examples
    --------
    >>> import numpy as np
    >>> from tabrl.agents import best_pair
    >>> best_pair(np.array([9.0, 1.0, 4.0, 2.0]), range(1, 4), np.array([1], np.uint64))
    2
    """
    _validate_pairs(values, pairs)
    pair, max_value, second_value = find_top_two(values, pairs)
    return pair if max_value > second_value else sample_tied_pair(values, pairs, max_value, rng)


@inline
def random_pair(pairs: range, rng: RandomStream) -> int:
    """Draw one of `pairs` uniformly.

    Parameters
    ----------
    pairs : range
        A non-empty range, usually ``task.pairs(state)``.
    rng : ndarray of uint64, shape (1,)
        The stream that `act` or `observe` receives. The call advances it.

    Returns
    -------
    int
        An element of `pairs`.

    Examples
    --------
    >>> import numpy as np
    >>> from tabrl.agents import random_pair
    >>> random_pair(range(10, 20), np.array([1], np.uint64))
    18
    """
    return pairs.start + below(pairs.stop - pairs.start, rng)


@inline
def find_top_two(values: FloatArray, pairs: range) -> tuple[int, float, float]:
    """The first pair with the highest value, that value, and the highest of the other pairs."""
    max_pair = pairs.start
    max_value = -np.inf
    second_value = -np.inf
    for pair in pairs:
        value = values[to_index(pair)]
        max_pair = select_branchless(value > max_value, pair, max_pair)
        second_value = max(second_value, min(max_value, value))
        max_value = max(max_value, value)
    return max_pair, max_value, second_value


@inline
def sample_tied_pair(values: FloatArray, pairs: range, value: float, rng: RandomStream) -> int:
    """Draw uniformly among the pairs that have `value`, with no branch to mispredict."""
    tie_count = 0
    for pair in range(to_index(pairs.start), to_index(pairs.stop)):
        tie_count += values[pair] == value
    ties_to_skip = below(tie_count, rng)
    selected_pair = pairs.start
    for pair in range(to_index(pairs.start), to_index(pairs.stop - 1)):
        ties_to_skip -= values[pair] == value
        selected_pair += ties_to_skip >= 0
    return selected_pair


@inline
def sample_pair(probabilities: FloatArray, pairs: range, rng: RandomStream) -> int:
    """Draw a pair by inverse transform sampling. `probabilities[0]` is that of `pairs.start`."""
    remaining_mass = uniform(rng)
    selected_offset = 0
    for offset in range(pairs.stop - pairs.start - 1):
        remaining_mass -= probabilities[offset]
        selected_offset += remaining_mass >= 0
    # Rounding error must not select a pair of probability 0.
    while selected_offset and probabilities[selected_offset] == 0:
        selected_offset -= 1
    return pairs.start + selected_offset


@inline
def compute_softmax(values: FloatArray, pairs: range, temperature: float, out: FloatArray) -> None:
    """Set `out[k]` to the probability of pair k of `pairs`, ∝ exp(value / temperature)."""
    max_value = best_value(values, pairs)
    pair_count = pairs.stop - pairs.start
    inverse_temperature = 1 / max(temperature, _MIN_TEMPERATURE)
    total = 0.0
    for offset in range(pair_count):
        out[offset] = np.exp((values[pairs.start + offset] - max_value) * inverse_temperature)
        total += out[offset]
    for offset in range(pair_count):
        out[offset] *= 1 / total


@inline
def compute_greedy_mixture(
    values: FloatArray, pairs: range, greedy_mass: float, base_probability: float, out: FloatArray
) -> None:
    """Give each pair `base_probability`, and divide `greedy_mass` equally among the best pairs."""
    max_value = best_value(values, pairs)
    tie_count = 0
    for pair in pairs:
        tie_count += values[pair] == max_value
    for pair in pairs:
        is_best = values[pair] == max_value
        out[pair - pairs.start] = base_probability + greedy_mass / tie_count * is_best


@inline
def _validate_pairs(values: FloatArray, pairs: range) -> None:
    if not 0 <= pairs.start < pairs.stop <= len(values):
        raise IndexError("`pairs` must be a non-empty range of indices into `values`")
