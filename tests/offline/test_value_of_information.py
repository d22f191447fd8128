"""The ranking of `where_to_collect`."""

import math

import pytest
from scipy.stats import norm

import tabrl


def test_information_value_equals_the_expected_gain_from_resolving_one_action():
    log = {"action": ["a"] * 40 + ["b"] * 10, "reward": [0.0, 2.0] * 20 + [-0.2, 1.8] * 5}
    deviation = math.sqrt(50 / 48)
    expected = [
        norm(-0.2, deviation / math.sqrt(count)).expect(lambda gain: gain, lb=0)
        for count in (10, 40)
    ]
    frame = tabrl.estimate(log).where_to_collect()
    assert frame["action"].to_list() == ["b", "a"]
    assert frame["at_stake"].to_list() == pytest.approx(expected)


def build_trap_log():
    """From "start" the log leads to "s", where "stay" loops and "leave" terminates."""
    outcomes = [
        ("start", "go", "s", 1, 3),
        ("s", "stay", "s", 1, 0),
        ("s", "leave", "end", 1, -2),
    ]
    mdp = tabrl.MDP.from_outcomes(outcomes, start="start", discount=1)
    return tabrl.evaluate(mdp, "uniform").simulate(200)


@pytest.mark.parametrize("policy", [None, {"start": "go", "s": "stay"}])
def test_policy_that_loops_for_ever_gives_no_row_with_a_blank_action(policy):
    result = tabrl.estimate(build_trap_log(), discount=1, policy=policy)
    assert result.action("s") == "stay"
    assert not result.where_to_collect()["action"].has_nulls()


def test_unlogged_action_of_a_given_policy_has_a_row_with_a_blank_action():
    result = tabrl.estimate(build_trap_log(), discount=1, policy={"start": "go", "s": "unknown"})
    assert result.where_to_collect().select("state", "action", "tries").rows() == [("s", None, 0)]
