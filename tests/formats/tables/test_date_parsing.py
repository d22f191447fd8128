"""Parse dates and times of day."""

import datetime

import pytest

from tabrl import InputError
from tabrl.formats.tables.column_matching import ColumnSchema
from tabrl.formats.tables.date_parsing import read_times
from tabrl.formats.tables.table_reader import open_table


def read_datetimes(cells, date_order=None):
    with open_table({"time": cells}, ColumnSchema({"time": "time"}, ("time",)), ()) as table:
        microseconds, is_date = read_times(table, "time", date_order)
    assert is_date
    return microseconds.astype("datetime64[us]").tolist()


@pytest.mark.parametrize(
    "text",
    ["2024-01-19T13:30", "19.01.2024 13:30:00", "Jan 19, 2024 1:30 PM", "2024-01-19 15:30+02:00"],
)
def test_date_is_converted_to_utc(text):
    assert read_datetimes([text]) == [datetime.datetime(2024, 1, 19, 13, 30)]


def test_ambiguous_date_needs_the_date_order_option():
    with pytest.raises(InputError, match=r"fits both 'dmy' and 'mdy'.*--date-order"):
        read_datetimes(["01/02/2024"])
    assert read_datetimes(["01/02/2024"], "dmy") == [datetime.datetime(2024, 2, 1)]
