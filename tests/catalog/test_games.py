"""The games have their known values."""

import pytest

import tabrl


def test_gambler_values_are_those_of_bold_play():
    solution = tabrl.solve("gambler(goal=8)")
    expected = [0.4**2, 0.4, 0.4 + 0.6 * 0.4]
    assert list(map(solution.value, (2, 4, 6))) == pytest.approx(expected, abs=1e-6)


def test_tic_tac_toe_value_against_a_random_opponent():
    assert tabrl.solve("tic-tac-toe").start_value == pytest.approx(191 / 192, abs=1e-6)
