"""Read text grids."""

import pytest

import tabrl
from tabrl import InputError
from tests.formats.samples import GRID


@pytest.mark.parametrize("suffix", [".grid", ".txt"])
def test_grid_has_the_textbook_start_value(load_content, suffix):
    assert tabrl.solve(load_content(GRID, suffix)).start_value == pytest.approx(0.705308, abs=1e-6)


def test_legend_defines_symbols(load_content):
    solution = tabrl.solve(load_content("m = -2\nX = 10 terminal\nS.mX\n", ".grid"), discount=1)
    assert solution.start_value == pytest.approx(8)


def test_frozen_lake_map_is_slippery_by_default(load_content):
    solution = tabrl.solve(load_content("SFFF\nFHFH\nFFFH\nHFFG\n", ".txt"), discount=0.99)
    assert solution.value(0) == pytest.approx(0.542026, abs=1e-6)


def test_options_override_the_parameters_in_the_file(load_content):
    mdp = load_content(GRID, ".grid", slip=0, move_reward=-0.1)
    assert tabrl.solve(mdp).start_value == pytest.approx(1 - 5 * 0.1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("S..\n.G\n", "line 2: there are 2 cells"),
        ("S.?\n", r"line 1: the cell '\?'"),
        ("slpi: 1\nSG\n", "line 1: .*Did you mean 'slip'"),
        ("S.\n.\0\n", "line 2: a cell contains a null character"),
        ("SG\nslip: some\n", "line 2: slip must be a number"),
        ("m = mud\nSm\n", "line 1: 'm' must be a reward"),
    ],
)
def test_invalid_grid_is_an_error(load_content, text, message):
    with pytest.raises(InputError, match=message):
        load_content(text, ".grid")
