"""Read tables in memory."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tabrl
from tabrl import InputError
from tests.formats.samples import CLEAN_CSV, list_outcomes
from tests.formats.tables.samples import create_columns


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (create_columns(pl.Series(["1,234", "5"], dtype=pl.Categorical)), "decimals or thousands"),
        (create_columns(["1", "10\u00b2"]), "row 1, column 'reward'.*not a finite number"),
        (create_columns(["1", "\u0665"]), "row 1, column 'reward'.*not a finite number"),
        (create_columns(pl.Series([[1], [2]])), "row 0, column 'reward'.*not a finite number"),
        (create_columns(pl.Series([1, 2]).cast(pl.Duration)), "row 0.*not a finite number"),
        (create_columns(np.ma.array([1, 2], mask=[0, 1])), "row 1.*the cell is empty"),
        (create_columns([1, pd.NA]), "row 1.*the cell is empty"),
        (create_columns([1, 10**400]), "too large"),
        (create_columns([1]), "same length"),
        (create_columns(1), "'reward' is int"),
        (create_columns(pd.Series([1, 2])) | {"state": pd.Series([*"ba"], [1, 0])}, "indexes"),
        ([{"state": 1}, 2], "row 1 is int"),
        (np.zeros((2, 4)), "Cannot read a table from ndarray"),
        (print, "Cannot read a table from builtin_function"),
    ],
)
def test_invalid_objects_are_input_errors(read_rows, source, message):
    with pytest.raises(InputError, match=message):
        read_rows(source)


def test_frames_parquet_and_standard_input_give_the_same_model(load_content, monkeypatch):
    expected = list_outcomes(load_content(CLEAN_CSV))
    frame = pl.read_csv(
        CLEAN_CSV.encode(), schema_overrides=dict.fromkeys(["state", "next_state"], pl.String)
    )
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CLEAN_CSV.encode())))
    pandas_frame = pd.DataFrame(frame.to_dict(as_series=False))
    for source in (
        frame,
        frame.lazy(),
        pandas_frame,
        pandas_frame.set_index(["state", "action"]),
        "-",
    ):
        assert list_outcomes(tabrl.load(source)) == expected
    assert list_outcomes(load_content(buffer.getvalue(), ".parquet")) == expected
