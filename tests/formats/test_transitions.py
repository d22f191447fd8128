"""Read and write transition tables."""

import pytest

import tabrl
from tabrl import InputError
from tests.formats.samples import CLEAN_CSV, HEADER


def test_repeated_rows_add_their_probabilities(load_content):
    mdp = load_content(HEADER + "a,x,b,0.5,2\na,x,b,0.25,2\na,x,b,0.25,6\n")
    assert tabrl.solve(mdp, discount=1).value("a") == pytest.approx(3)


def test_selected_columns_with_costs_ends_and_terminal_rows_are_read(load_content):
    content = "von,tu,nach,kosten,aus\na,x,a,4,yes\na,y,b,1,\nb,,,2,\n"
    names = {"state": "von", "action": "tu", "next_state": "nach", "cost": "kosten", "ends": "aus"}
    solution = tabrl.solve(load_content(content, **names), discount=1)
    assert (solution.action("a"), solution.values) == ("y", pytest.approx([3, 2]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        (
            CLEAN_CSV.replace("next_state", "nxt"),
            "no column for the next state.*'nxt'.*--next-state",
        ),
        (CLEAN_CSV.replace("reward", "rewrd"), "'rewrd' meant to be 'reward'"),
        (CLEAN_CSV.replace("probability", "from"), "'state' and 'from' could both be the state"),
        (
            CLEAN_CSV.replace("0.25", "abc"),
            r"model.csv, row 3, column 'probability': 'abc' is not a finite",
        ),
        ("title\n\n" + CLEAN_CSV.replace("-50", ""), "row 6, column 'reward': the cell is empty"),
        (CLEAN_CSV.replace("-50", "nan"), "row 4, column 'reward'"),
        (CLEAN_CSV.replace("0.25", "-0.25"), "row 3, column 'probability': -0.25 is not between"),
        (
            CLEAN_CSV.replace("0.25", "0.2"),
            "row 2: State '007', action 'run': the probabilities sum to 0.95",
        ),
        (CLEAN_CSV.replace("0.25", "0,25"), "row 3: there are more cells"),
        (CLEAN_CSV.replace("NA,sell", ",sell"), "row 5, column 'state': the cell is empty"),
        ("s;a;sp;r\na;x;b;1.234\n", "row 2, column 'r'.*decimals or thousands"),
        ('s,a,sp,r\na,x,b,"1,234"\n', "decimals or thousands"),
        (CLEAN_CSV.replace("NA", "né").encode("cp1252"), "line 3: this is not UTF-8"),
        (b"PK\x03\x04 not really", "workbook"),
        (b"PAR1 not really", "cannot be read"),
    ],
)
def test_errors_give_the_location_and_the_cause(load_content, content, message):
    with pytest.raises(InputError, match=message):
        load_content(content)
