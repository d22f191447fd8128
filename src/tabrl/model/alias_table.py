"""Sample from categorical distributions in constant time, by Walker's alias method."""

from typing import NamedTuple

import numpy as np

from tabrl.runtime.arrays import FloatArray, IndexArray, to_index
from tabrl.runtime.intrinsics import select_branchless
from tabrl.runtime.jit import inline, kernel
from tabrl.runtime.random import RandomStream, draw_bits

# Probabilities are fixed-point numbers with this many fractional bits.
_FRACTION_BITS = 32
_FRACTION_MASK = 2**_FRACTION_BITS - 1


class AliasTable(NamedTuple):
    """One distribution per row, in CSR form.

    A draw selects an entry of the row uniformly. It returns that entry with probability
    `keep[entry] / 2³²`, and `alias[entry]` otherwise.
    """

    row_start: IndexArray
    keep_threshold: IndexArray  # by entry
    alias: IndexArray  # by entry: another entry of the same row, or the entry itself


def build_alias_table(row_start: IndexArray, probability: FloatArray) -> AliasTable:
    """The table for the distributions `probability[row_start[row]:row_start[row + 1]]`."""
    keep_probability = probability.copy()
    alias = np.arange(len(probability), dtype=np.uint32)
    _assign_aliases(row_start, keep_probability, alias)
    thresholds = (keep_probability * 2.0**_FRACTION_BITS).clip(0, _FRACTION_MASK)
    return AliasTable(row_start, thresholds.astype(np.uint32), alias)


@inline
def sample_entry(table: AliasTable, row: int, rng: RandomStream) -> int:
    """The index, in the whole table, of a random entry of `row`."""
    first_entry = table.row_start[row]
    row_length = np.uint64(table.row_start[row + 1] - first_entry)
    # One fixed-point number serves both draws: its integer part selects the entry, and its
    # fractional part decides between the entry and its alias.
    fixed_point = (draw_bits(rng) >> np.uint64(64 - _FRACTION_BITS)) * row_length
    entry = to_index(first_entry + (fixed_point >> np.uint64(_FRACTION_BITS)))
    is_kept = (fixed_point & np.uint64(_FRACTION_MASK)) < table.keep_threshold[entry]
    return to_index(select_branchless(is_kept, entry, table.alias[entry]))


@kernel
def _assign_aliases(row_start: IndexArray, weight: FloatArray, alias: IndexArray) -> None:
    """Turn `weight` from the entries' probabilities into their probabilities of being kept.

    Each row is scaled to mean 1. Each small entry (weight < 1) then takes its deficit from a large
    entry, which becomes its alias and may become small in turn.
    """
    for row in range(len(row_start) - 1):
        first_entry = int(np.int64(row_start[row]))
        stop_entry = int(np.int64(row_start[row + 1]))
        for entry in range(first_entry, stop_entry):
            weight[entry] *= stop_entry - first_entry
        large_entry = first_entry
        for entry in range(first_entry, stop_entry):
            small_entry = entry
            while weight[small_entry] < 1 and alias[small_entry] == small_entry:
                while large_entry < stop_entry and weight[large_entry] < 1:
                    large_entry += 1
                if large_entry == stop_entry:  # The remaining deficit is rounding error.
                    break
                alias[small_entry] = large_entry
                weight[large_entry] -= 1 - weight[small_entry]
                small_entry = large_entry
