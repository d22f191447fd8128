"""Parse numbers as people write them."""

import polars as pl
import pytest

from tabrl.formats.tables.number_parsing import normalize_number_text, parse_number


def test_decimal_option_selects_the_mark(load_content):
    rewards = [
        load_content("s;a;sp;r\na;x;b;1.234\n", decimal=mark).storage.rewards[0] for mark in ".,"
    ]
    assert rewards == [1.234, 1234]


@pytest.mark.parametrize(
    ("text", "decimal_mark", "expected"),
    [
        ("1 000 000", ".", 1e6),
        ("1'234.5", ".", 1234.5),
        ("1.234,5 €", ",", 1234.5),
        ("(1,200)", ".", -1200),
        ("- 3 / 4", ".", -0.75),
        ("12,5 %", ",", 0.125),
        ("1.2.3", ".", None),
    ],
)
def test_number_is_parsed(text, decimal_mark, expected):
    assert (
        pl.select(parse_number(normalize_number_text(pl.lit(text)), decimal_mark)).item()
        == expected
    )
