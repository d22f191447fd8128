"""An alias table implies exactly the probabilities from which it was built."""

import numpy as np
import pytest

from tabrl.model import alias_table
from tabrl.model.alias_table import build_alias_table, sample_entry
from tabrl.runtime.arrays import compute_offsets

FIXED_POINT_ONE = 2**32


def build_table(rows):
    return build_alias_table(compute_offsets(np.array(list(map(len, rows)))), np.concatenate(rows))


def compute_implied_probabilities(table):
    """The probability of each entry: of being drawn and kept, or of being another's alias."""
    row_lengths = np.diff(table.row_start)
    draw_probabilities = np.repeat(1 / row_lengths, row_lengths)
    kept = draw_probabilities * table.keep_threshold / FIXED_POINT_ONE
    return kept + np.bincount(table.alias, draw_probabilities - kept, len(kept))


def test_table_of_a_dyadic_distribution_has_the_known_entries():
    table = build_table([[0.125, 0.5, 0.125, 0.25]])
    assert table.alias.tolist() == [1, 1, 1, 3]
    assert table.keep_threshold.tolist() == [2**31, FIXED_POINT_ONE - 1, 2**31, FIXED_POINT_ONE - 1]
    assert compute_implied_probabilities(table).tolist() == [0.125, 0.5, 0.125, 0.25]


@pytest.mark.parametrize("concentration", [0.05, 1, 1000])
def test_implied_probabilities_equal_the_input_to_fixed_point_precision(concentration):
    rng = np.random.default_rng(0)
    rows = [rng.dirichlet(np.full(length, concentration)) for length in [1, 2, 3, 7, 50, 1000] * 5]
    table = build_table(rows)
    errors = compute_implied_probabilities(table) - np.concatenate(rows)
    assert np.abs(errors).max() <= 1 / FIXED_POINT_ONE
    entry_rows = np.repeat(np.arange(len(rows)), list(map(len, rows)))
    assert (entry_rows[table.alias] == entry_rows).all()


@pytest.mark.parametrize("row", [[0.0, 1.0, 0.0], [1 / 3] * 3, [0.1] * 10, [0.0, 0.3, 0.7]])
def test_zero_and_rounded_probabilities_are_preserved(row):
    implied = compute_implied_probabilities(build_table([row]))
    assert implied == pytest.approx(row, abs=1 / FIXED_POINT_ONE)
    assert (implied == 0).tolist() == [probability == 0 for probability in row]


def test_evenly_spaced_random_bits_give_the_exact_frequencies(monkeypatch):
    table = build_table([[0.5, 0.5], [0.125, 0.5, 0.125, 0.25]])
    monkeypatch.setattr(alias_table, "draw_bits", lambda bits: np.uint64(bits))
    entries = [sample_entry(table, 1, step * 2**64 // 64) for step in range(64)]
    assert np.bincount(entries).tolist() == [0, 0, 8, 32, 8, 16]
