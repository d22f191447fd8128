"""At discount 1, the recommended policy terminates wherever the observed steps allow it to."""

import itertools

import numpy as np
import pytest

import tabrl
from tabrl import MDP

MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}


def build_grid(size=4, slip=0.0, pits=(), shaping=0.0, goal_rewards=(1.0,), minimize=False):
    """An open grid whose only rewards are at the goal, apart from potential-based `shaping`."""
    goal = (size - 1, size - 1)
    outcomes = []
    for state in itertools.product(range(size), repeat=2):
        if state == goal or state in pits:
            continue
        for (action, intended), move in itertools.product(MOVES.items(), MOVES.values()):
            probability = 1 - slip if move == intended else slip / 2 * (np.dot(move, intended) == 0)
            next_state = tuple(np.clip(np.add(state, move), 0, size - 1).tolist())
            rewards = goal_rewards if next_state == goal else (0.0,)
            for reward in rewards if probability else ():
                reward += shaping * (sum(next_state) - sum(state))
                outcomes.append((state, action, next_state, probability / len(rewards), reward))
    return MDP.from_outcomes(outcomes, start=(0, 0), discount=1, minimize=minimize)


@pytest.mark.parametrize(
    "agent",
    [
        "q-learning",
        "sarsa",
        "expected-sarsa",
        "double-q",
        "dyna-q",
        "q-learning(trace_decay=0.5)",
        "q-learning(initial_value=5)",
        "certainty-equivalent",
        "one-backup",
        "prioritized-sweeping",
        "active-td",
        "explorer",
        "posterior-sampling",
    ],
)
def test_every_seed_reaches_the_goal_of_an_open_grid(agent):
    run = tabrl.learn(build_grid(), agent, steps=20_000, seeds=32)
    assert run.policy_values == pytest.approx(np.ones(32))


@pytest.mark.parametrize(
    "grid_options",
    [
        {"slip": 0.2},
        {"pits": [(1, 1), (2, 3)]},
        {"goal_rewards": (0.0, 2.0)},
        {"goal_rewards": (1e-9,)},
        {"goal_rewards": (-3.0,), "minimize": True},
        {"shaping": 0.1},
        {"size": 9},
    ],
    ids=str,
)
@pytest.mark.parametrize("agent", ["q-learning", "sarsa", "double-q"])
def test_other_undiscounted_grids_are_solved(agent, grid_options):
    run = tabrl.learn(build_grid(**grid_options), agent, steps=100_000, seeds=8)
    assert run.policy_values == pytest.approx(np.full(8, run.optimal_value), rel=1e-6, abs=0)


def test_compare_live_envs_and_saved_learners_break_ties(tmp_path):
    grid = build_grid()
    scores = tabrl.compare(grid, "q-learning", steps=20_000).to_frame().filter(step=20_000)
    assert scores["policy_value"].to_list() == [1] * 32
    live_run = tabrl.learn(grid.to_gymnasium(), "q-learning(1)", steps=2000, seeds=4, discount=1)
    assert live_run.policy_values.tolist() == [1] * 4

    learner = tabrl.Learner(grid, "q-learning(1)")
    learner.replay(tabrl.evaluate(grid, "uniform").simulate(100))
    assert set(learner.q_values()[~grid.terminal].ravel()) == {1}
    learner.save(tmp_path / "agent")
    policy = tabrl.Learner.load(tmp_path / "agent", grid).policy
    assert len(tabrl.evaluate(grid, policy).simulate()) == 6  # the shortest path


def test_one_episode_gives_a_terminating_policy():
    grid = build_grid()
    learner = tabrl.Learner(grid, "q-learning")
    steps = tabrl.evaluate(grid, "uniform").simulate(max_episode_steps=10_000)
    learner.replay(steps)
    assert tabrl.evaluate(grid, learner.policy).start_value == 1


@pytest.mark.parametrize(
    ("stay_reward", "exit_reward", "expected_action"),
    [(0, -1, "stay"), (1, 5, "stay"), (0, 1, "exit"), (-1, -5, "exit")],
)
def test_a_cycle_is_kept_only_where_it_is_better(stay_reward, exit_reward, expected_action):
    outcomes = [("s", "stay", "s", 1, stay_reward), ("s", "exit", "end", 1, exit_reward)]
    run = tabrl.learn(MDP.from_outcomes(outcomes), "q-learning", steps=2000, discount=1)
    assert run.action("s") == expected_action


def test_a_path_to_an_absorbing_reward_is_not_replaced_by_a_worse_exit():
    outcomes = [
        ("s", "exit", "end", 1, 1),
        ("s", "go", "door", 1, 0),
        ("door", "stay", "door", 1, 0),
        ("door", "go", "absorbing", 1, 10),
        ("absorbing", "stay", "absorbing", 1, 0),
    ]
    run = tabrl.learn(MDP.from_outcomes(outcomes, start="s"), "q-learning", discount=1, seeds=8)
    assert run.policy_values.tolist() == [10] * 8


def test_an_action_with_more_outcomes_than_slots_still_escapes():
    outcomes = [("s", "stay", "s", 1, 0), *(("s", "jump", state, 0.1, 0) for state in range(10))]
    outcomes += [(state, "go", "end" if state == 9 else "s", 1, state == 9) for state in range(10)]
    run = tabrl.learn(MDP.from_outcomes(outcomes, start="s"), "q-learning", discount=1, seeds=8)
    assert run.policy_values == pytest.approx(np.ones(8))
