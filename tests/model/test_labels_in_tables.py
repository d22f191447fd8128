"""The table readers identify labels by the same rules as `Labels.find`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tabrl
from tabrl import MDP, InputError
from tabrl.formats.tables.label_encoding import encode_labels
from tabrl.formats.tables.lookalike_labels import resolve_lookalikes
from tabrl.model.labels import Labels


@pytest.mark.parametrize(
    ("states", "next_states"),
    [
        ([0.0, 0.5], [0.5, -0.0]),
        (["0", "0.5"], ["0.50", "-0.0"]),
        (["1", "2"], ["2.0", "1.0"]),
        (["100000", "7"], ["7", "1e+05"]),
        ([0.1, 0.7], np.float32([0.7, 0.1])),
        ([0.1, 0.7], np.float32([0.7, 0.1]).astype(float)),
        ([0.3, 0.1], [0.1, 0.1 + 0.2]),
        ([(0, 1), (1, 1)], [(1.0, 1.0), (-0.0, 1.0)]),
        (["(0, 1)", "(1, 1)"], ["(1,1)", "(0,1)"]),
    ],
)
def test_one_number_in_two_representations_is_one_state(states, next_states, tmp_path):
    frame = pd.DataFrame({"state": states, "action": "go", "next_state": next_states, "reward": 1})
    frame.to_csv(tmp_path / "model.csv", index=False)
    for mdp in (tabrl.load(frame), tabrl.load(tmp_path / "model.csv")):
        assert tabrl.solve(mdp, discount=0.9).values == pytest.approx([10, 10])


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ([["2.0", "1", "1.0", "2"]], ["1", "2"]),
        ([["1.0", "2.0"]], ["1.0", "2.0"]),
        ([["007", "7", "7.0"]], ["007", "7"]),
        ([["1.1", "1.10"]], ["1.1", "1.10"]),
        ([["100", "1e2"]], ["100", "1e2"]),
        ([["1.1", "1.9"], ["1.9", "1.10"]], ["1.1", "1.9", "1.10"]),
        ([["0.1", "0.9"], ["0.90", "0.10"]], ["0.1", "0.9"]),
        ([["0.3", "0.30000000000000004"]], ["0.3", "0.30000000000000004"]),
        ([["16777216.0"], ["16777217.0"]], ["16777216.0", "16777217.0"]),
    ],
)
def test_encode_labels_merges_only_equal_numbers(columns, expected):
    assert encode_labels(list(map(pl.Series, columns)), as_text=True)[0] == expected


def test_distinct_labels_that_are_equal_as_numbers_survive_a_table(tmp_path):
    mdp = MDP.from_outcomes([("1", "0", "1.0", 1, 1), ("1.0", "0.0", "1", 1, 2)])
    tabrl.save(mdp, tmp_path / "model.csv")
    loaded = tabrl.load(tmp_path / "model.csv")
    assert (loaded.states, loaded.actions) == (["1", "1.0"], ["0", "0.0"])


def test_booleans_beside_numbers_are_numbers():
    assert encode_labels([pl.Series([True, False]), pl.Series([0, 1])], as_text=False)[0] == [0, 1]


def create_table(*rows):
    return pl.DataFrame(
        rows, ["state", "action", "next_state", "probability", "reward"], orient="row"
    )


@pytest.mark.parametrize("spellings", [("0.5", "0.50"), ("100", "1e2"), ("0.3", str(0.1 + 0.2))])
def test_rows_decide_whether_two_spellings_in_one_column_are_one_label(spellings):
    first, second = spellings
    for rows in (
        [(first, "a", first, 1.0, 0), (second, "b", second, 1.0, 1)],
        [(first, "a", first, 0.5, 1), (second, "a", second, 0.5, 1)],
        [("s", first, "s", 0.5, 1), ("s", second, "s", 0.5, 1)],
    ):
        assert tabrl.solve(tabrl.load(create_table(*rows)), discount=0.9).values == pytest.approx(
            [10]
        )
    distinct = create_table((first, "a", first, 1.0, 0), (second, "a", second, 1.0, 1))
    assert tabrl.solve(tabrl.load(distinct), discount=0.9).values == pytest.approx([0, 10])


def test_section_numbers_that_could_be_one_number_raise_unless_quoted():
    with pytest.raises(InputError, match=r"both the state '1.1' and '1.10'"):
        tabrl.load(create_table(("1.1", "a", "1.10", 1, 0), ("1.10", "b", "1.1", 1, 1)))
    quoted = create_table(("1.1", "a", '"1.10"', 1, 0), ('"1.10"', "b", "1.1", 1, 1))
    assert tabrl.load(quoted).states == ["1.1", "1.10"]


def test_lookalikes_in_a_log_merge_rounded_numbers_but_not_identifiers():
    codes = [np.arange(3, dtype=np.uint32)]
    labels, (merged,) = resolve_lookalikes(
        "log", Labels("state", [str(0.1 + 0.2), "1", "0.3"]), codes, None
    )
    assert [labels[code] for code in merged] == ["0.3", "1", "0.3"]
    with pytest.raises(InputError, match="lookalikes="):
        resolve_lookalikes("log", Labels("state", ["1.1", "1", "1.10"]), codes, None)
