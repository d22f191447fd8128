"""The classification of episode ends."""

import numpy as np
import polars as pl
import pytest

import tabrl
from tabrl import InputError
from tests.offline.helpers import build_paths, estimate_value, shuffle_rows


def build_constant_log(episode_count=40):
    rows = [
        (episode, step, "s", "a", 1.0, "s") for episode in range(episode_count) for step in range(5)
    ]
    return pl.DataFrame(
        rows, ["episode", "step", "state", "action", "reward", "next_state"], orient="row"
    )


def test_end_of_the_records_is_not_a_termination():
    for log in (build_constant_log(), build_constant_log().with_columns(done=pl.col("step") == 4)):
        with pytest.raises(InputError, match=r"row 4: .*--episodes-end"):
            tabrl.estimate(log, discount=0.9)
    values = [
        tabrl.estimate(build_constant_log(), discount=0.9, episodes_end=ending).value
        for ending in ("truncated", "terminated")
    ]
    assert values == pytest.approx([10, 1 / (1 - 0.9 * 0.8)])
    assert tabrl.estimate(
        build_constant_log().drop("episode", "step"), discount=0.9
    ).value == pytest.approx(10)
    with pytest.warns(tabrl.Notice, match="40 rows were not counted"):
        result = tabrl.estimate(
            build_constant_log().drop("next_state"), discount=0.9, episodes_end="truncated"
        )
    assert result.value == pytest.approx(10)


def count_ends(log, **options):
    ends = tabrl.read_log(log, **options).structure.episode_ends
    return {(end.ending, end.reason): end.episode_count for end in ends}


def test_episodes_end_overrides_a_state_that_is_never_left():
    log = build_paths([[0, 1, 2, 3]] * 200, final_reward=10, step_reward=10)
    for table in (log, log.drop("episode", "step"), log.with_columns(done=pl.col("step") == 2)):
        low, high = tabrl.estimate(table, discount=0.9, episodes_end="truncated").interval
        assert (low, high) == pytest.approx((26.9, 100), abs=0.2)
        assert estimate_value(table, 0.9) == pytest.approx(27.1)


RARE_GOALS = build_paths(
    [[*range(5), 100 + max(episode - 39, 0)] for episode in range(60)], final_reward=100
)


@pytest.mark.parametrize(
    "log",
    [
        RARE_GOALS,
        RARE_GOALS.drop("episode", "step"),
        shuffle_rows(RARE_GOALS.drop("episode")),
        build_paths([[0, 1, 100 + episode] for episode in range(60)], final_reward=100).drop(
            "episode", "step"
        ),
    ],
)
def test_rare_final_states_need_episodes_end(log):
    with pytest.raises(InputError, match="--episodes-end"):
        estimate_value(log, 1)
    assert estimate_value(log, 1, episodes_end="terminated") == pytest.approx(100)


def test_state_reached_only_at_a_time_limit_is_not_terminal():
    steps = np.random.default_rng(0).choice([-1, 1], (200, 4))
    log = build_paths([[0, *path] for path in steps.cumsum(axis=1).tolist()])
    with pytest.raises(InputError, match="--episodes-end"):
        tabrl.read_log(log)
    assert {ending for ending, _ in count_ends(log.drop("episode"))} == {"truncated"}


def test_rare_time_limit_makes_done_ambiguous():
    log = build_paths([[0, 1, 9]] * 300 + [[0, 1, 0, 1, 0]])
    log = log.with_columns(done=pl.col("step") == pl.col("step").max().over("episode"))
    with pytest.raises(InputError, match="--episodes-end"):
        tabrl.read_log(log)


def test_misspelled_next_state_is_not_terminal():
    log = build_paths([["working", "broken", "working", "borken"]] * 5).drop("episode", "step")
    with pytest.raises(InputError, match=r"row 2: .*'borken'.*meant to be 'broken'"):
        tabrl.read_log(log)
