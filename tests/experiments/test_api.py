"""`compare`, from its arguments to its ranking."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.stats import trim_mean

import tabrl
from tests.experiments.helpers import BAD_AGENT, GOOD_AGENT, run_comparison


def test_curves_and_averages_match_learn():
    options = {"steps": 2000, "seeds": 12, "seed": 3, "checkpoints": 5}
    comparison = tabrl.compare("grid-4x3", GOOD_AGENT, **options)
    run = tabrl.learn(tabrl.load("grid-4x3"), GOOD_AGENT, **options)
    curves = run.to_frame()
    assert_frame_equal(comparison.to_frame().select(curves.columns), curves)

    (entry,) = comparison.ranking
    assert entry.iqm == pytest.approx(trim_mean(run.policy_values, 0.25))
    assert entry.mean == pytest.approx(run.policy_values.mean())
    near_optimal = curves.filter(pl.col("policy_value") >= 0.95 * run.optimal_value)
    first_steps = near_optimal.group_by("seed").agg(pl.col("step").min())["step"].sort()
    assert entry.steps_to_share == first_steps[5]
    assert entry.reached == len(first_steps) / 12


def test_bandit_agents_are_ranked_by_increasing_regret():
    problem = "bernoulli([0.2, 0.8])"
    best, worst = run_comparison(problem, ["epsilon-greedy(1)", "thompson"], steps=300).ranking
    assert (best.agent, best.rank, worst.rank) == ("thompson", 1, 2)
    assert best.mean == pytest.approx(tabrl.bandit(problem, steps=300, seeds=12).regret)
    assert worst.low < 0.3 * 300 < worst.high


def test_bandit_ranking_uses_the_mean_so_that_rare_failures_count():
    arguments = {
        "problems": "bernoulli([0.1, 0.5])",
        "agents": ["greedy", "thompson"],
        "seeds": 300,
    }
    ranking = run_comparison(**arguments).ranking
    assert [(entry.agent, entry.rank) for entry in ranking] == [("thompson", 1), ("greedy", 2)]
    assert "thompson ranks first" in str(run_comparison(**arguments, average="iqm"))


def test_identical_agents_are_tied_and_a_worse_agent_is_not():
    agents = {"bad": BAD_AGENT, "one": GOOD_AGENT, "copy": GOOD_AGENT}
    comparison = run_comparison(agents=agents, seeds=30)
    assert [(entry.rank, entry.agent, entry.tied_with) for entry in comparison.ranking] == [
        (1, "one", ["copy"]),
        (1, "copy", ["one"]),
        (3, "bad", []),
    ]
    assert "one cannot be told apart from copy" in str(comparison)


def test_lower_cost_ranks_first():
    outcomes = [("s", "expensive", "end", 1, 5.0), ("s", "cheap", "end", 1, 1.0)]
    mdp = tabrl.MDP.from_outcomes(outcomes, minimize=True, start="s")
    frozen_agent = "q-learning(learning_rate=0)"
    ranking = run_comparison(mdp, [frozen_agent, GOOD_AGENT], discount=1).ranking
    assert [(entry.agent, entry.iqm) for entry in ranking] == [(GOOD_AGENT, 1), (frozen_agent, 5)]


def test_best_grid_point_is_scored_on_independent_seeds():
    comparison = run_comparison(agents=GOOD_AGENT, grid={"learning_rate": [0.0001, 0.2]})
    (entry,) = comparison.ranking
    assert entry.variant == "learning_rate=0.2"
    selected_point = comparison.tuning_frame().filter("picked")
    assert selected_point["grid_learning_rate"].to_list() == [0.2]
    (untuned_entry,) = run_comparison(agents="q-learning(learning_rate=0.2)").ranking
    assert entry.mean == untuned_entry.mean != selected_point["mean"].item()


def test_random_bandit_agent_never_reaches_the_share():
    (entry,) = run_comparison("bernoulli([0.5, 0.5, 0.1])", "epsilon-greedy(1)", steps=100).ranking
    assert entry.reached == 0
