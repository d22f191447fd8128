"""Unused columns and rows are reported, and can be read."""

from dataclasses import replace

import pytest

from tabrl import Notice
from tabrl.formats.tables.column_matching import ColumnSchema
from tabrl.formats.tables.label_encoding import NO_LABEL
from tabrl.formats.tables.table_reader import open_table
from tests.formats.tables.samples import ROLES, ROWS
from tests.formats.tables.workbook_builders import create_xlsx


def test_unused_column_of_a_model_is_reported(load_content):
    with pytest.warns(Notice, match="not used: 'finishd'"):
        load_content("s,a,sp,r,finishd\na,x,a,1,1\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{},note\na,x,b,1\n\n,,,,total\n", "only in unused columns: 4"),
        ("b,x,c,2\n{}\na,x,b,1\n", "above the header: 1"),
        ("{},\na,x,b,1,0.5\n", r"columns were not used: 'unnamed \(index 4\)'"),
        ("{},z,z\na,x,b,1,0,0\n", r"columns were not used: 'z', 'z \(index 5\)'"),
    ],
)
def test_unused_rows_and_columns_are_reported(read_rows, content, message):
    with pytest.warns(Notice, match=message):
        assert read_rows(content.format(",".join(ROLES))) == ROWS[:1]


@pytest.mark.parametrize("container", ["csv", "xlsx", "dict"])
def test_unused_columns_follow_the_order_of_the_rows(write_file, container):
    rows = [("state", "cue"), ("a", "red"), (None, None), ("b", "blue"), (None, "green")]
    sources = {
        "csv": write_file("state,cue\na,red\n# remark\nb,blue\n,green\n", "t.csv"),
        "xlsx": write_file(create_xlsx(rows), "t.xlsx"),
        "dict": {name: cells for name, *cells in zip(*rows, strict=True)},
    }
    schema = ColumnSchema(
        {"state": "state"}, ("state",), unreported_names=("cue",), keeps_partial_rows=True
    )
    with open_table(sources[container], schema, ()) as table:
        reversed_table = replace(table, frame=table.frame.reverse())
        assert reversed_table.read_unused_columns()["cue"].to_list() == ["green", "blue", "red"]
        assert reversed_table.read_codes("state").tolist() == [NO_LABEL, 0, 1]
        assert not table.is_selected("state")
