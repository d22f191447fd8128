"""Match columns to roles."""

import pytest

from tabrl import InputError
from tabrl.formats.tables.column_matching import ColumnSchema
from tests.formats.tables.samples import COLUMNS_BY_INDEX


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"header": False}, "select the columns by index"),
        (COLUMNS_BY_INDEX | {"reward": 4}, "no column 4"),
        ({"state": -1}, "state must be a column name or a column index from 0; got -1"),
        ({"state": ["a"]}, "state must be a column name"),
    ],
)
def test_invalid_column_options_are_errors(read_rows, options, message):
    with pytest.raises(InputError, match=message):
        read_rows("a,x,b,1\n", **options)


def test_selected_column_is_never_replaced_by_a_default_name(read_rows):
    content = "state,action,next_state,reward\na,x,b,1\n"
    assert read_rows(content, state="next_state", next_state=0) == [("b", "x", "a", 1)]
    with pytest.raises(InputError, match="no column 'gain'"):
        read_rows(content, reward="gain")


def test_default_names_ignore_case_punctuation_and_units():
    schema = ColumnSchema({"next_state": "nextstate s'", "reward": "reward"}, ("next_state",))
    assert schema.locate_columns("t", ["Reward [EUR]", "Next-State"]) == {
        "reward": 0,
        "next_state": 1,
    }
    assert schema.locate_columns("t", ["s", "S′"]) == {"next_state": 1}
