"""Logs that several test modules share."""

import polars as pl

import tabrl

SHORT_GRID_LOG = tabrl.evaluate(tabrl.load("grid-4x3"), "uniform").simulate(
    120, max_episode_steps=40
)
GRID_STEPS = tabrl.evaluate(tabrl.load("grid-4x3"), "uniform").simulate(
    400, seed=1, max_episode_steps=1000
)
COLUMNS = "episode", "step", "state", "action", "reward", "next_state"


def build_paths(paths, final_reward=1.0, step_reward=0.0):
    """One episode for each list of states."""
    rows = [
        (episode, step, path[step], "go", step_reward, path[step + 1])
        if step < len(path) - 2
        else (episode, step, path[step], "go", final_reward, path[step + 1])
        for episode, path in enumerate(paths)
        for step in range(len(path) - 1)
    ]
    return pl.DataFrame(rows, COLUMNS, orient="row")


def shuffle_rows(log, seed=0):
    return log.sample(fraction=1, shuffle=True, seed=seed)


def estimate_value(log, discount=0.5, **options):
    return tabrl.estimate(log, discount=discount, **options).value


def build_loop_log(loop_reward):
    outcomes = [("s", "stay", "s", 1, loop_reward), ("s", "leave", "end", 1, -2)]
    return tabrl.evaluate(tabrl.MDP.from_outcomes(outcomes), "uniform", discount=1).simulate(200)


# Each episode has the value 0.25 at discount 0.5.
CHAIN = build_paths([[0, 1, 2, 3]] * 40).with_columns(terminated=pl.col("step") == 2)
BARE_CHAIN = CHAIN.select("episode", "state", "action", "reward")
