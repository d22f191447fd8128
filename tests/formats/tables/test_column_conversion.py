"""Columns of any Python, NumPy, pandas or Polars type are read."""

import datetime
import decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tabrl
from tabrl.formats.tables.column_matching import ColumnSchema
from tabrl.formats.tables.table_reader import open_table
from tests.formats.tables.samples import create_columns
from tests.formats.tables.workbook_builders import create_xlsx


def test_dates_are_temporal_values_or_iso_text(write_file):
    times = [datetime.datetime(2024, 1, 19), datetime.datetime(2024, 1, 19, 10, 30)]
    sources = [
        write_file(create_xlsx([("step",), *zip(times)])),
        pd.DataFrame({"step": times}),
        {"step": times},
        {"step": np.array(times, "datetime64[s]")},
    ]
    for source in sources:
        with open_table(source, ColumnSchema({"step": "step"}, ("step",)), ()) as table:
            cells = table.frame["step"].to_list()
            assert list(map(str, cells)) == ["2024-01-19 00:00:00", "2024-01-19 10:30:00"]


@pytest.mark.parametrize(
    ("rewards", "expected"),
    [
        (pl.Series(["1,234", "0,5"], dtype=pl.Categorical), [1.234, 0.5]),
        (pl.Series(["1,234", "0,5"], dtype=pl.Enum(["0,5", "1,234"])), [1.234, 0.5]),
        (pd.Series(["1,234", "0,5"], dtype="category"), [1.234, 0.5]),
        (pd.Series([1.234, "0,5"]), [1.234, 0.5]),
        (pd.Series([1, 2], dtype="Int64"), [1, 2]),
        (["\uff15", "\uff0d\uff11\uff0e\uff15"], [5, -1.5]),
        (["True", " FALSE "], [1, 0]),
        ([Fraction(1, 4), decimal.Decimal("0.1")], [0.25, 0.1]),
        (np.array([b"1.5", b"2"]), [1.5, 2]),
        (np.array([[1], [2]], ">i4"), [1, 2]),
        (range(2), [0, 1]),
    ],
)
def test_numbers_of_any_type_are_read(read_rows, rewards, expected):
    assert [row[3] for row in read_rows(create_columns(rewards))] == expected


def test_durations_are_labels():
    days = [datetime.timedelta(days=count) for count in range(3)]
    columns = create_columns([1, 2]) | {"state": days[:2], "next_state": days[1:]}
    for source in (pl.DataFrame(columns), pd.DataFrame(columns)):
        assert tabrl.solve(tabrl.load(source), discount=1).values == pytest.approx([3, 2, 0])
