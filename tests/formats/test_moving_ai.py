"""Read Moving AI maps."""

import math

import pytest

import tabrl
from tabrl import InputError
from tests.formats.samples import MAP


def test_diagonal_moves_do_not_cut_corners(load_content):
    solution = tabrl.solve(load_content(MAP, ".map", goal=(1, 2)))
    assert [solution.value(cell) for cell in [(1, 0), (0, 1), (3, 0)]] == pytest.approx(
        [4, 2, math.inf]
    )


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (MAP, {}, "needs a goal"),
        (MAP, {"goal": "9,9"}, "outside"),
        (MAP, {"goal": (0, 0), "start": (2, 0)}, "no state"),
        (MAP.replace("height 3", "height 3000000000"), {"goal": (0, 0)}, "declares height"),
        (MAP.replace("T", "?"), {"goal": (0, 0)}, r"the cell \(1, 1\) is '\?'"),
    ],
)
def test_invalid_map_is_an_error(load_content, text, options, message):
    with pytest.raises(InputError, match=message):
        load_content(text, ".map", **options)
