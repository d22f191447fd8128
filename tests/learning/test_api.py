"""`learn`: convergence on every seed, published results, and invalid arguments."""

import numpy as np
import polars as pl
import pytest
from gymnasium import spaces

import tabrl
from tabrl import MDP, InputError
from tabrl.agents import AGENTS
from tabrl.formats.transitions import create_transition_frame
from tests.learning.helpers import (
    ACTIVE_AGENTS,
    GRID,
    GRID_EXITS,
    GRID_OPTIMAL_VALUE,
    PASSIVE_AGENTS,
    ContextualBanditEnv,
    get_policy_option,
)


def scale_rewards(mdp, factor):
    frame = create_transition_frame(mdp).with_columns(pl.col("reward") * factor)
    start = {
        label: probability
        for label, probability in zip(mdp.states.texts, mdp.start, strict=True)
        if probability
    }
    return tabrl.load(frame, start=start)


@pytest.mark.parametrize(
    "agent", [*ACTIVE_AGENTS, "q-learning(trace_decay=0.5)", "sarsa(trace_decay=0.5)"]
)
def test_active_agents_converge_to_the_optimum(agent):
    run = tabrl.learn(GRID, agent, steps=200_000, seeds=5)
    assert run.values[:, GRID.states.index((3, 3))] == pytest.approx(0.9178, abs=0.03)
    losses = np.sort(GRID_OPTIMAL_VALUE - run.policy_values)
    # With the default learning rate, the noise in Q-learning's estimates still exceeds the smallest
    # action gaps, so 2 of its 5 seeds have a policy that loses 0.0127.
    optimal_seed_count = 3 if agent == "q-learning" else 5
    assert losses[:optimal_seed_count] == pytest.approx(0, abs=1e-5)
    assert losses[-1] < 0.013


@pytest.mark.parametrize(
    ("agent", "tolerance"),
    [
        *((agent, 0.06 if agent == "passive-td" else 0.015) for agent in PASSIVE_AGENTS),
        ("passive-td(trace_decay=0.8)", 0.06),  # TD's default learning rate decays slowly.
    ],
)
def test_passive_agents_converge_to_their_policys_values(agent, tolerance):
    run = tabrl.learn(tabrl.load("random-walk"), agent, steps=200_000, seeds=8, policy="uniform")
    errors = run.values[:, 1:6] - np.arange(1, 6) / 6
    assert errors == pytest.approx(0, abs=tolerance)
    assert errors.mean(axis=0) == pytest.approx(0, abs=0.02)


@pytest.mark.parametrize(
    "agent", [*AGENTS, "q-learning(initial_value=5)", "one-backup(optimism(5))"]
)
def test_the_value_of_a_terminal_state_is_its_reward(agent):
    run = tabrl.learn(GRID, agent, steps=20_000, **get_policy_option(agent))
    assert run.values[0, GRID_EXITS].tolist() == [1, -1]


@pytest.mark.parametrize("agent", AGENTS)
def test_agents_bootstrap_across_a_truncation(agent):
    mdp = MDP.from_outcomes([("s", "a", "s", 1, 1)], discount=0.9)
    options = get_policy_option(agent, "optimal")
    run = tabrl.learn(mdp, agent, steps=50_000, max_episode_steps=5, **options)
    assert run.values[0, 0] == pytest.approx(10, abs=0.05 if agent == "direct-utility" else 1e-3)


@pytest.mark.parametrize("agent", ["explorer", "q-learning", "actor-critic"])
def test_costs_are_minimised_and_reported_as_costs(agent):
    outcomes = [("s", "expensive", "end", 1, 5), ("s", "cheap", "end", 1, 2)]
    run = tabrl.learn(MDP.from_outcomes(outcomes, minimize=True), agent, steps=5000, discount=1)
    assert run.learner().recommend("s") == "cheap"
    assert run.policy_values[0] == pytest.approx(2)
    assert run.values[0, 0] == pytest.approx(2, abs=0.1)
    assert not np.signbit(run.values).any()


@pytest.mark.parametrize(("agent", "expected"), [("sarsa", -27.1), ("q-learning", -49.7)])
def test_mean_returns_on_the_cliff_match_the_published_ones(agent, expected):
    run = tabrl.learn(
        tabrl.load("cliff"),
        agent,
        learning_rate=0.5,
        episodes=500,
        seeds=300,
        checkpoints=5,
        max_episode_steps=10**6,
    )
    late_returns = run.to_frame().filter(pl.col("episode") > 300)["return"]
    assert late_returns.mean() == pytest.approx(expected, abs=1)


def test_a_greedy_agent_stays_in_the_chains_local_optimum():
    chain = tabrl.load("chain")
    greedy_run = tabrl.learn(chain, "q-learning", exploration="greedy", seeds=9)
    assert greedy_run.policy_values == pytest.approx(100)
    assert tabrl.learn(chain, steps=500, seeds=9).policy_values == pytest.approx(445)


def test_dyna_needs_the_recency_bonus_to_find_a_new_shortcut():
    maze = tabrl.load("changing-maze")
    options = {"agent": "dyna-q(1, greedy, replays=50)", "steps": 12_000, "seeds": 9}
    bonus_run = tabrl.learn(maze, recency_bonus=1e-3, **options)
    assert bonus_run.optimal_value == pytest.approx(0.95**9)
    assert bonus_run.policy_values == pytest.approx(0.95**9)
    assert tabrl.learn(maze, **options).policy_values.max() <= 0.95**15 + 1e-6


# The step budgets are the benchmark's targets for the median seed, so in the two larger problems
# some seeds are still exploring. `min_success_count` is how many of the 32 must have finished.
@pytest.mark.parametrize("factor", [1, 1000, 0.001])
@pytest.mark.parametrize(
    ("name", "steps", "max_episode_steps", "min_success_count"),
    [
        ("Taxi-v4", 6000, 200, 24),
        ("FrozenLake8x8-v1", 25_000, 200, 20),
        ("riverswim", 1000, 20, 32),
        ("deep-sea", 1000, 20, 32),
    ],
)
def test_the_default_agent_is_sample_efficient_at_any_reward_scale(
    name, steps, max_episode_steps, min_success_count, factor
):
    model = scale_rewards(tabrl.load(name), factor)
    run = tabrl.learn(
        model, steps=steps, seeds=32, discount=0.99, max_episode_steps=max_episode_steps
    )
    assert (run.policy_values >= 0.95 * run.optimal_value).sum() >= min_success_count


@pytest.mark.parametrize("name", ["grid-4x3", "cliff"])
def test_the_default_agent_converges_without_a_discount(name):
    run = tabrl.learn(tabrl.load(name), seeds=9)
    assert run.policy_values == pytest.approx(run.optimal_value, abs=1e-6)


def test_a_count_models_memory_is_proportional_to_the_observed_transitions():
    run = tabrl.learn(tabrl.load("forest", size=50_000), "prioritized-sweeping", steps=5000)
    model = run.learner().agent.model
    assert len(model.transitions) <= max(256, 2 * model.size[0]) < 1000


@pytest.mark.parametrize(
    ("environment", "arguments", "message"),
    [
        (GRID, {"agent": "q-lerning"}, "Did you mean 'q-learning'"),
        (GRID, {"agent": "reinforce", "exploration": "greedy"}, "reinforce.*'exploration'"),
        (GRID, {"agent": "passive-td"}, "give it one"),
        (GRID, {"agent": "sarsa", "policy": "uniform"}, "finds its own policy"),
        (GRID, {"agent": "sarsa", "learning_rate": 2}, "between 0 and 1"),
        (GRID, {"agent": "sarsa", "learning_rate": "power(9, 0.5)"}, "starts at 3"),
        (GRID, {"agent": "sarsa(__import__('os').getpid())"}, "Cannot read"),
        (GRID, {"steps": 5, "episodes": 6}, "not both; got steps=5, episodes=6"),
        (ContextualBanditEnv(spaces.Box(0, 1), [[0], [1]]), {}, "give bins"),
        (ContextualBanditEnv(spaces.Discrete(2), [5, 5]), {}, "observation 5 is not in"),
    ],
)
def test_invalid_arguments_are_rejected(environment, arguments, message):
    with pytest.raises(InputError, match=message):
        tabrl.learn(environment, discount=0.9, **arguments)


@pytest.mark.parametrize(
    ("name", "value"),
    [("seeds", 4), ("seed", 1), ("discount", 0.5), ("policy", "uniform"), ("learning_rate", 0.1)],
)
def test_a_learners_configuration_cannot_be_changed(name, value):
    learner = tabrl.Learner(GRID, "q-learning", discount=0.9)
    with pytest.raises(InputError, match=f"`{name}` cannot be changed .* got {name}={value!r}"):
        tabrl.learn(GRID, learner, **{"discount": 0.9, name: value})
