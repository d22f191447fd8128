"""Labels keep their spelling and type."""

import pandas as pd
import polars as pl
import pytest

import tabrl
from tabrl.formats.tables.label_encoding import NO_LABEL, encode_labels
from tests.formats.samples import CLEAN_CSV, HEADER


def test_labels_keep_their_spelling(load_content):
    mdp = load_content(CLEAN_CSV)
    assert (list(mdp.states), mdp.terminal.tolist()) == (["007", "NA", "7"], [False, False, True])
    assert list(load_content(HEADER + "10,a,9,1,0\n9,a,1000000000000,1,0\n").states) == [
        "9",
        "10",
        "1000000000000",
    ]
    assert list(load_content(HEADER + "7,a,07,1,0\n07,a,+7,1,0\n").states) == ["7", "07", "+7"]


def test_integers_in_a_frame_stay_integers():
    frame = pd.DataFrame({"s": [1, 2], "a": [0, None], "sp": [2, None], "r": [1, 5]})
    solution = tabrl.solve(tabrl.load(frame), discount=1)
    assert (list(solution.mdp.states), solution.values) == ([1, 2], pytest.approx([6, 5]))


@pytest.mark.parametrize(
    ("columns", "expected_labels", "expected_codes"),
    [
        ([[3, None, 1], [1, 1, 5]], [1, 3, 5], [[1, NO_LABEL, 0], [0, 0, 2]]),
        ([[10**12, -1], [None, -1]], [-1, 10**12], [[1, 0], [NO_LABEL, 0]]),
        ([["b", " a"], ["", "c"]], ["b", "a", "c"], [[0, 1], [NO_LABEL, 2]]),
        ([["10", "9"], ["9", "2"]], ["2", "9", "10"], [[2, 1], [1, 0]]),
    ],
)
def test_integers_are_sorted_and_text_keeps_its_order(columns, expected_labels, expected_codes):
    labels, codes = encode_labels(list(map(pl.Series, columns)), as_text=False)
    assert labels == expected_labels
    assert [column_codes.tolist() for column_codes in codes] == expected_codes
