"""Detection of choices that mark missed trials."""

import polars as pl
import pytest

from tabrl import InputError
from tests.fitting.helpers import (
    IGNORE_UNUSED_COLUMNS,
    MISSED_ROWS,
    ROWS,
    TRIAL_COUNT,
    compute_expected_nll,
    fit_nll,
    replace_rows,
    simulate_plain,
)

pytestmark = IGNORE_UNUSED_COLUMNS


@pytest.mark.parametrize("marker", [0, -1, 9, 99, -999, "too slow"])
@pytest.mark.parametrize("reward", [0, -1, None])
def test_undeclared_marker_is_an_error(marker, reward):
    frame = simulate_plain()
    marked = replace_rows(frame, MISSED_ROWS, choice=marker, reward=reward)
    for options in ({}, {"arms": 2}, {"arms": 4}, {"arms": [1, 2]}):
        with pytest.raises(InputError, match=r"missed=\.\.\. \(--missed\)"):
            fit_nll(marked, **options)
    assert fit_nll(marked, missed=marker) == compute_expected_nll(
        replace_rows(frame, MISSED_ROWS, choice=0)
    )


@pytest.mark.parametrize("seed", range(3))
def test_undeclared_zero_is_an_error_even_with_rewards(seed):
    frame = replace_rows(simulate_plain(seed), range(0, TRIAL_COUNT, 10), choice=0)
    with pytest.raises(InputError, match="choice 0 is rare and seldom repeated"):
        fit_nll(frame)
    assert fit_nll(frame, arms=3) == compute_expected_nll(frame, arms=(0, 1, 2))


@pytest.mark.parametrize("marker", [-1, 99])
def test_outlying_choice_is_an_error_even_with_rewards(marker):
    frame = replace_rows(simulate_plain(), range(0, TRIAL_COUNT, 10), choice=marker)
    with pytest.raises(InputError, match="far from the other choices"):
        fit_nll(frame)
    assert fit_nll(frame, arms=[1, 2, marker]) == compute_expected_nll(frame, arms=(1, 2, marker))


@pytest.mark.parametrize(("arm", "rewards"), [(0, [1]), (0, [0, 1, 0]), (3, [0]), (3, [0, 0, 0])])
def test_rarely_chosen_arm_is_an_arm(arm, rewards):
    frame = simulate_plain()
    for row, reward in zip(MISSED_ROWS, rewards, strict=False):
        frame = replace_rows(frame, [row], choice=arm, reward=reward)
    assert fit_nll(frame) == compute_expected_nll(frame, arms=(1, 2, arm))


def test_marker_is_detected_where_an_arm_is_never_rewarded_or_is_the_only_one_chosen():
    deterministic = simulate_plain().with_columns(choice=1 + ROWS % 2, reward=ROWS % 2)
    with pytest.raises(InputError, match="choice 0 always has the reward 0"):
        fit_nll(replace_rows(deterministic, MISSED_ROWS, choice=0, reward=0))
    one_arm = simulate_plain().with_columns(choice=1)
    with pytest.raises(InputError, match="choice 99 always has the reward 0"):
        fit_nll(replace_rows(one_arm, MISSED_ROWS, choice=99, reward=0), arms=2)
    three_arms = deterministic.with_columns(choice=ROWS % 3, reward=ROWS % 3 // 2)
    assert fit_nll(three_arms) == compute_expected_nll(three_arms, arms=(0, 1, 2))


def test_one_text_cell_among_numbered_choices_is_an_error():
    with pytest.raises(InputError, match="'about 1' occurs once"):
        fit_nll(replace_rows(simulate_plain(), [4], choice="about 1", reward=1))


def test_marker_with_scheduled_rewards_is_detected_by_its_blank_reaction_times():
    frame = simulate_plain().with_columns(rt=500 + ROWS)
    with pytest.raises(InputError, match="choice 0 alone has no value in 'rt'"):
        fit_nll(replace_rows(frame, range(0, TRIAL_COUNT, 9), choice=0, rt=None))


def test_only_label_with_zero_rewards_is_an_error():
    frame = simulate_plain().with_columns(reward=2 * pl.col("reward") - 1)
    with pytest.raises(InputError, match="choice 3 always has the reward 0"):
        fit_nll(replace_rows(frame, MISSED_ROWS, choice=3, reward=0))
