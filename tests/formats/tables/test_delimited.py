"""Delimiters, encodings and line endings do not change the result."""

import pytest

from tests.formats.samples import CLEAN_CSV, HEADER, list_outcomes
from tests.formats.tables.samples import ROLES, ROWS


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN_CSV.replace("\n", "\r\n"),
        CLEAN_CSV.replace("\n", "\r"),
        CLEAN_CSV.replace(",", "\t").encode("utf-16"),
        CLEAN_CSV.replace(",", ";").replace(".", ","),
        CLEAN_CSV.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        CLEAN_CSV.replace(",", " , "),
        CLEAN_CSV.replace(",", "   "),
        "sep=;\n" + CLEAN_CSV.replace(",", ";"),
        "Machine model, 2027\n\n" + CLEAN_CSV.replace("\n", "\n,,,,\n\n"),
        CLEAN_CSV.replace(HEADER, " State ,ACTION,Next State,Probability,Reward (EUR)\n"),
        CLEAN_CSV.replace(HEADER, "s,a,sp,p,r\n") + "# a remark\n# NA,old,7,1,0\n",
        CLEAN_CSV.replace("0.75", "75%").replace("0.25", "1/4"),
        CLEAN_CSV.replace("1200.5", '"$1,200.50"').replace("-50", "(50)").replace("-3", "−3"),
        CLEAN_CSV.replace("007,run,007,0.75,1200.5\n", "007,run,007,0.75,1200.5,\n").rstrip(),
    ],
)
def test_formatting_variants_give_the_same_model(load_content, content):
    assert list_outcomes(load_content(content)) == list_outcomes(load_content(CLEAN_CSV))


@pytest.mark.parametrize(
    "content",
    [
        'state,action,"next\nstate","reward\n(EUR)"\na,x,b,1\n',
        'state,action,next_state,reward\r\r\n"a",x,b,"1"\r\r\n',
        'state,action,next_state,reward\n"a" , "x",b,1,,,\n',
    ],
)
def test_wrapped_names_and_padding_are_read(read_rows, content):
    assert read_rows(content) == ROWS[:1]


def test_label_column_that_stops_being_integers_after_the_sample_is_text(read_rows):
    rows = [(str(index), "x", "0", 1.0) for index in range(1500)] + [("007", "x", "0", 1.0)]
    lines = [",".join(map(str, row)) for row in [ROLES, *rows]]
    assert read_rows("\n".join(lines)) == rows
