"""Which tables `fit` accepts as they are, and which need an option."""

import numpy as np
import polars as pl
import pytest

import tabrl
from tabrl import InputError, Notice
from tests.fitting.helpers import (
    FIXED_MODEL,
    IGNORE_UNUSED_COLUMNS,
    compute_expected_nll,
    fit_nll,
    simulate_subject,
)

pytestmark = IGNORE_UNUSED_COLUMNS


@pytest.mark.parametrize("reversal_period", [1000, 30])
def test_ordinary_columns_give_only_a_notice(reversal_period):
    rng = np.random.default_rng(0)
    subjects = [simulate_subject(seed, reversal_period=reversal_period) for seed in range(3)]
    frame = pl.concat(part.with_columns(subject=index) for index, part in enumerate(subjects)).drop(
        "cue"
    )
    choice = pl.col("choice")
    reward = pl.col("reward")
    subject = pl.col("subject")
    is_switch = (choice != choice.shift()).fill_null(False)
    reaction_time = pl.Series(rng.lognormal(6, 0.3, len(frame))) + 200 * is_switch
    wide = frame.with_columns(
        rt=reaction_time,
        rt_rounded=reaction_time // 100 * 100,
        age=20 + subject,
        condition=subject % 2,
        session=pl.col("trial") // 40,
        correct=choice == pl.col("best"),
        key=choice.replace_strict({1: "f", 2: "j"}),
        result=reward.replace_strict({0: "lose", 1: "win"}),
        euros=0.05 * reward,
        total=reward.cum_sum().over("subject"),
        is_switch=is_switch,
        previous_choice=choice.shift().over("subject"),
        previous_reward=reward.shift().over("subject"),
        confidence=pl.Series(rng.binomial(4, 0.7, len(frame))) + 2 - is_switch,
        side=pl.Series(rng.choice(["L", "R"], len(frame))),
        delay=pl.Series(rng.choice([0, 500, 1000], len(frame))),
        payoff_1=pl.when(choice == 1)
        .then(reward)
        .otherwise((pl.col("trial") % 5 == 0) ^ (pl.col("best") == 1)),
    )
    with pytest.warns(Notice, match="not used: 'best', 'rt', 'rt_rounded', 'age'"):
        assert fit_nll(wide) == compute_expected_nll(frame, ["subject"])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("regressions/interleaved_cues.csv", {}, "stimulus="),
        ("regressions/interleaved_cues.csv", {"block": "cue"}, "stimulus="),
        ("regressions/screens.csv", {}, "where="),
        ("regressions/offered_arms.csv", {}, "arms on offer"),
        ("choices/hbayesdm_ts.txt", {"choice": "level1_choice"}, "two stages"),
        ("choices/hbayesdm_ts.txt", {"choice": "level2_choice"}, "two stages"),
        ("choices/collins2012.csv", {}, "missed="),
        ("choices/collins2012.csv", {"missed": -1}, "block="),
        ("choices/collins2012.csv", {"missed": -1, "block": "block"}, "stimulus="),
        ("choices/speekenbrink2015.csv", {"subject": "id"}, "subject="),
    ],
)
def test_public_file_that_needs_an_option(name, options, message, shared):
    with pytest.raises(InputError, match=message):
        tabrl.fit(shared / "data" / name, **options)


@pytest.mark.parametrize(
    "table",
    [
        {"choice": [1, 2], "reward": [0, 1], "trial": [1, 1]},
        {"choice": [1, 2], "reward": [-2, 1], "win": [1, 1], "loss": [3, 0]},
    ],
)
def test_notices_refer_to_the_line_that_called_fit(table):
    with pytest.warns(Notice) as notices:
        tabrl.fit(table, FIXED_MODEL)
    assert notices[0].filename == __file__
