"""The layouts and columns that `read_log` accepts."""

import polars as pl
import pytest

import tabrl
from tabrl import InputError, Notice
from tests.offline.helpers import CHAIN, GRID_STEPS, estimate_value

UNFLAGGED_STEPS = GRID_STEPS.drop("terminated", "truncated")


def summarize_estimate(log, **options):
    result = tabrl.estimate(log, discount=0.9, policy="uniform", **options)
    return result.counts.sum(), result.value


def add_final_state_rows():
    finals = GRID_STEPS.filter("terminated").select(
        "episode", step=pl.col("step") + 1, state="next_state"
    )
    return pl.concat([UNFLAGGED_STEPS.drop("next_state"), finals], how="diagonal")


def split_state_columns():
    parts = {
        f"{name}_{axis}": pl.col(name).str.slice(offset, 1)
        for name in ("state", "next_state")
        for axis, offset in (("x", 1), ("y", 4))
    }
    return GRID_STEPS.with_columns(**parts).drop("state", "next_state")


@pytest.mark.parametrize(
    ("log", "options"),
    [
        (GRID_STEPS.sample(fraction=1, shuffle=True, seed=0), {}),
        (GRID_STEPS.drop("next_state"), {}),
        (GRID_STEPS.drop("episode", "step"), {}),
        (GRID_STEPS.drop("episode", "next_state"), {}),
        (GRID_STEPS.drop("truncated").rename({"terminated": "done"}), {}),
        (UNFLAGGED_STEPS, {}),
        (UNFLAGGED_STEPS.drop("episode", "step"), {}),
        (UNFLAGGED_STEPS.drop("next_state"), {"episodes_end": "terminated"}),
        (add_final_state_rows(), {}),
        (
            split_state_columns(),
            {"state": ["state_x", "state_y"], "next_state": ["next_state_x", "next_state_y"]},
        ),
    ],
)
def test_every_layout_gives_the_same_estimate(log, options):
    step_count, value = summarize_estimate(log, **options)
    assert step_count == len(GRID_STEPS)
    assert value == pytest.approx(summarize_estimate(GRID_STEPS)[1])


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (
            GRID_STEPS.with_columns(reward=pl.when(pl.int_range(pl.len()) != 7).then("reward")),
            "row 7, column 'reward'",
        ),
        (
            GRID_STEPS.drop("next_state").filter(pl.int_range(pl.len()) != 2),
            "the step before 3 is missing",
        ),
        (pl.concat([GRID_STEPS, GRID_STEPS.head(1)]), "occurs twice"),
        (GRID_STEPS.select("state", "action", "reward"), "--bandit"),
        (GRID_STEPS.with_columns(propensity=0.0), "not a probability"),
    ],
)
def test_invalid_rows_and_columns_are_errors(log, message):
    with pytest.raises(InputError, match=message):
        tabrl.estimate(log, discount=0.9)


def test_bandit_option_overrides_a_terminated_column():
    assert estimate_value(CHAIN, bandit=True) == pytest.approx(1 / 3)


def test_reward_in_a_row_without_an_action_is_an_error():
    final = pl.DataFrame({"episode": [39], "step": [3], "state": [3], "reward": [5.0]})
    with pytest.raises(InputError, match="row with no action"):
        tabrl.read_log(pl.concat([CHAIN.drop("next_state"), final], how="diagonal"))


def test_misspelled_optional_column_is_an_error():
    with pytest.raises(InputError, match="'terminatd' meant to be 'terminated'"):
        tabrl.read_log(GRID_STEPS.rename({"terminated": "terminatd"}))


def test_score_is_not_a_misspelled_propensity():
    with pytest.warns(Notice, match="not used: 'score'"):
        assert estimate_value(CHAIN.with_columns(score=5)) == pytest.approx(0.25)
