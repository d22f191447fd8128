"""Find the header, or establish that there is none."""

import numpy as np
import pandas as pd
import pytest

import tabrl
from tabrl import InputError
from tests.formats.tables.samples import COLUMNS_BY_INDEX, DELIMITERS, ROLES, ROWS
from tests.formats.tables.workbook_builders import create_xlsx


@pytest.mark.parametrize("delimiter", [" ", "\t", ","])
@pytest.mark.parametrize(("quote", "row_names"), [('"', "123"), ("", "123"), ('"', "927")])
def test_row_names_from_r_are_skipped(read_rows, delimiter, quote, row_names):
    lines = [delimiter.join(f"{quote}{role}{quote}" for role in ROLES)]
    for index, name in enumerate(row_names):
        lines.append(delimiter.join([f"{quote}{name}{quote}", str(index), "7", "8", "0.5"]))
    assert read_rows("\n".join(lines)) == [(str(index), "7", "8", 0.5) for index in range(3)]


@pytest.mark.parametrize(
    "body", ["1,5,2,0,5\n2,5,3,1,5\n", "a,x,b,1,good\nb,x,c,2,bad\n", '"a","x","b",0,5\n']
)
def test_extra_cells_are_not_read_as_row_names(read_rows, body):
    header = '"state","action","next_state","reward"' if '"' in body else ",".join(ROLES)
    with pytest.raises(InputError, match="row 2: there are more cells"):
        read_rows(f"{header}\n{body}")


@pytest.mark.parametrize("first_lines", ["", "von,tu,nach,lohn\n", "My model\n\n# a,b,c,1\n"])
@pytest.mark.parametrize("convert_index", [int, str, np.int64])
@pytest.mark.parametrize("delimiter", DELIMITERS)
def test_columns_are_selected_by_index_with_or_without_a_header(
    read_rows, first_lines, convert_index, delimiter
):
    content = first_lines + "a,x,b,1\nb,x,c,2\nc,y,a,4\n"
    selected_columns = {role: convert_index(index) for role, index in COLUMNS_BY_INDEX.items()}
    assert read_rows(content.replace(",", delimiter), **selected_columns) == ROWS


def test_columns_are_selected_by_index_in_any_container(read_rows):
    for source in (create_xlsx(ROWS), pd.DataFrame(ROWS), "a;x;b;1,0\nb;x;c;2,0\nc;y;a;4,0"):
        assert read_rows(source, **COLUMNS_BY_INDEX) == ROWS
    assert read_rows("s,action,next_state,2024\na,x,b,1\n", state=0, reward="2024") == ROWS[:1]


@pytest.mark.parametrize("first_row", ["0,1,2,3", "a,x,c,NA", "b,y,a,NA", "7,y,8,NA"])
def test_first_row_that_could_be_a_header_or_data_is_an_error(read_rows, first_row):
    content = f"{first_row}\na,x,b,1\n"
    with pytest.raises(InputError, match=r"row 1.*header=True \(--header\) or header=False"):
        read_rows(content, **COLUMNS_BY_INDEX)
    assert read_rows(content, header=True, **COLUMNS_BY_INDEX) == ROWS[:1]


def test_short_first_row_of_a_table_without_a_header_is_kept(write_file):
    mdp = tabrl.load(write_file("a,x,b,1\nb,x,a,2,true\n"), ends=4, **COLUMNS_BY_INDEX)
    assert tabrl.solve(mdp, discount=1).values == pytest.approx([3, 2])


def test_default_header_of_pandas_is_recognised_by_its_probability(command, write_file):
    write_file("0,1,2,3,4\na,x,b,1,5\n", "m.csv")
    options = "--state 0 --action 1 --next-state 2 --probability 3 --reward 4"
    result = command(f"solve m.csv --discount 1 --json {options}")
    assert result["values"] == pytest.approx({"a": 5, "b": 0})
    assert "not between 0 and 1" in command(f"solve m.csv --no-header {options}", status=2)


def test_header_option_overrides_inference(read_rows):
    assert read_rows("0,1,2,3\n", header=False, **COLUMNS_BY_INDEX) == [("0", "1", "2", 3)]
    assert read_rows("b,x,c,2\na,x,b,1\n", header=True, **COLUMNS_BY_INDEX) == ROWS[:1]
