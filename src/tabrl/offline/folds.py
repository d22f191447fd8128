"""Split a log into random folds, in a way that does not depend on the order of its rows."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tabrl.model.labels import Labels
from tabrl.offline.dataset import Log
from tabrl.runtime.arrays import BoolArray, FloatArray, IndexArray, IntArray, invert_permutation
from tabrl.runtime.jit import kernel

FoldSeed = int | Sequence[int]
FoldArray = NDArray[np.uint8]

FOLD_COUNT = 5
HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ divided by the golden ratio

# Whole segments are assigned to folds if each fold can have 20. Otherwise they are cut into about
# _TARGET_BLOCK_COUNT blocks, or more if that would exceed _MAX_BLOCK_LENGTH.
_MIN_SEGMENT_COUNT = 20 * FOLD_COUNT
_TARGET_BLOCK_COUNT = 1000
_MAX_BLOCK_LENGTH = 51
_PROPENSITY_LEVELS = 2.0**20  # Propensities are hashed to about six digits, to ignore rounding.
_HALF_WORD_BITS = np.uint64(32)


def assign_folds(log: Log, seed: FoldSeed) -> FoldArray:
    """The fold of each step.

    Blocks of steps are sorted by their content, and then assigned by a seeded permutation.
    """
    block_offsets = _compute_block_offsets(log.is_segment_start)
    block_count = len(block_offsets) - 1
    folds = np.empty(block_count, np.uint8)
    permutation = np.random.default_rng(seed).permutation(block_count)
    folds[_argsort_blocks(log, block_offsets)] = permutation % FOLD_COUNT
    return np.repeat(folds, np.diff(block_offsets))


def rank_labels(labels: Labels) -> IndexArray:
    """Each label's rank in alphabetical order, which does not depend on the order of rows."""
    return invert_permutation(pl.Series(labels.texts).arg_sort().to_numpy().astype(np.uint32))


def _compute_block_offsets(is_segment_start: BoolArray) -> IntArray:
    """Block i has the steps `offsets[i]:offsets[i + 1]`."""
    step_count = len(is_segment_start)
    segment_offsets = np.append(np.flatnonzero(is_segment_start), step_count)
    if len(segment_offsets) - 1 >= _MIN_SEGMENT_COUNT:
        return segment_offsets
    length = min(1 + step_count // _TARGET_BLOCK_COUNT, _MAX_BLOCK_LENGTH)
    starts = [np.arange(start, stop, length) for start, stop in itertools.pairwise(segment_offsets)]
    return np.append(np.concatenate(starts), step_count)


def _argsort_blocks(log: Log, block_offsets: IntArray) -> IntArray:
    """Sort by a hash of the states, actions and propensities, and then by the rewards."""
    hashes = np.empty(len(block_offsets) - 1, np.uint64)
    reward_sums = np.empty(len(hashes))
    _summarize_blocks(
        block_offsets=block_offsets,
        state_rank=rank_labels(log.states),
        action_rank=rank_labels(log.actions),
        state=log.state,
        action=log.action,
        next_state=log.next_state,
        terminated=log.terminated,
        reward=log.reward,
        propensity=np.empty(0) if log.propensity is None else log.propensity,
        hashes=hashes,
        reward_sums=reward_sums,
    )
    # Rewards only break ties between equal hashes, so the order does not depend on their scale.
    reward_sums -= reward_sums.min()
    low_bits = (reward_sums / (reward_sums.max() or 1.0) * (2**32 - 1)).astype(np.uint64)
    high_bits = hashes >> _HALF_WORD_BITS << _HALF_WORD_BITS
    return np.argsort(high_bits | low_bits)


@kernel
def _summarize_blocks(
    block_offsets: IntArray,
    state_rank: IndexArray,
    action_rank: IndexArray,
    state: IndexArray,
    action: IndexArray,
    next_state: IndexArray,
    terminated: BoolArray,
    reward: FloatArray,
    propensity: FloatArray,
    hashes: NDArray[Any],
    reward_sums: FloatArray,
) -> None:
    """Fill `hashes` and `reward_sums` by block. An empty `propensity` is not hashed."""
    for block in range(len(hashes)):
        start = block_offsets[block]
        stop = block_offsets[block + 1]
        digest = np.uint64(2 * np.int64(state_rank[next_state[stop - 1]]) + terminated[stop - 1])
        reward_sum = 0.0
        for row in range(start, stop):
            # The action is in the low half of the word, the state in the high half, and the
            # propensity in the top 20 bits. The hash is a xorshift-multiply mixer.
            word = np.uint64(state_rank[state[row]]) << _HALF_WORD_BITS
            word |= np.uint64(action_rank[action[row]])
            if len(propensity):
                word ^= np.uint64(propensity[row] * _PROPENSITY_LEVELS + 0.5) << np.uint64(44)
            digest = np.multiply(digest ^ (digest >> np.uint64(29)), HASH_MULTIPLIER) ^ word
            # A different weight for each step distinguishes permutations of the same rewards.
            reward_sum += reward[row] * np.sqrt(row - start + 2.0)
        hashes[block] = np.multiply(digest ^ (digest >> _HALF_WORD_BITS), HASH_MULTIPLIER)
        reward_sums[block] = reward_sum
