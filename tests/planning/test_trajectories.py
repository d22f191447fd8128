"""Simulated episodes agree with the planned values."""

import pytest

import tabrl
from tabrl import MDP
from tests.planning.helpers import compute_returns


def test_mean_return_and_episode_length_match_their_expectations():
    solution = tabrl.solve(tabrl.load("grid-4x3"))
    steps = solution.simulate(40_000, seed=3)
    assert steps["reward"].sum() / 40_000 == pytest.approx(solution.start_value, abs=0.005)
    assert len(steps) / 40_000 == pytest.approx(solution.episode_length(), abs=0.05)
    assert steps.equals(solution.simulate(40_000, seed=3))


def test_two_rewards_for_one_next_state_are_both_sampled():
    mdp = MDP.from_outcomes([("s", "a", "s", 0.25, -100), ("s", "a", "s", 0.75, -1)], discount=0.5)
    rewards = tabrl.evaluate(mdp, "uniform").simulate(max_episode_steps=40_000)["reward"]
    assert set(rewards) == {-100, -1}
    assert (rewards == -100).mean() == pytest.approx(0.25, abs=0.01)


def test_episode_stops_at_the_horizon():
    steps = tabrl.solve(tabrl.load("chain"), horizon=5).simulate()
    assert steps["reward"].to_list() == [-5, 50, 50, 50, 50]


@pytest.mark.parametrize(
    ("outcome", "model_options", "options", "expected"),
    [
        (("a", 1, 1), {}, {"horizon": 2}, 102),
        (("a", 1, 1), {}, {"horizon": 2, "discount": 0.5}, 26.5),
        (("a", 1, 1), {"minimize": True}, {"horizon": 2}, 102),
        (("a", 1, 1, True), {}, {"horizon": 1}, 1),
        (("terminal", 1, 1), {"state_rewards": {"terminal": 5}}, {"horizon": 1}, 101),
        (("terminal", 1, 1), {"state_rewards": {"terminal": 5}}, {"horizon": 2}, 6),
        (("absorbing", 1, 1), {}, {"horizon": 3, "discount": 0.5}, 13.5),
    ],
)
def test_simulated_return_includes_terminal_values(outcome, model_options, options, expected):
    rows = [("a", "go", *outcome), ("absorbing", "go", "absorbing", 1, 0)]
    mdp = MDP.from_outcomes(rows, start="a", discount=1, **model_options)
    solution = tabrl.solve(mdp, terminal_values=dict.fromkeys(mdp.states, 100), **options)
    returns = compute_returns(
        solution.simulate(3), solution.discount, "cost" if mdp.minimize else "reward"
    )
    assert [solution.start_value, *returns] == pytest.approx([expected] * 4)


def test_episode_truncated_before_the_horizon_gets_no_terminal_value():
    mdp = MDP.from_outcomes([("a", "go", "a", 1, 1)], discount=1)
    solution = tabrl.solve(mdp, horizon=3, terminal_values=[100])
    assert solution.simulate(max_episode_steps=2)["reward"].to_list() == [1, 1]


def test_simulated_costs_are_minimised_by_estimate():
    rows = [("a", "cheap", "end", 1, 1), ("a", "expensive", "end", 1, 100)]
    mdp = MDP.from_outcomes(rows, minimize=True, discount=1)
    steps = tabrl.evaluate(mdp, "uniform").simulate(200)
    assert set(steps["cost"]) == {1, 100}
    assert tabrl.estimate(steps, discount=1).action("a") == "cheap"
