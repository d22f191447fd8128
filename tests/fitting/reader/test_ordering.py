"""The order of trials, and their division into subjects and blocks."""

import pandas as pd
import polars as pl
import pytest

import tabrl
from tabrl import InputError, Notice
from tests.fitting.helpers import (
    FIXED_MODEL,
    IGNORE_UNUSED_COLUMNS,
    TRIAL_COUNT,
    compute_expected_nll,
    fit_nll,
    simulate_parts,
    simulate_plain,
)

pytestmark = IGNORE_UNUSED_COLUMNS


@pytest.mark.parametrize("values", [["m1", "m2", "m3"], [412, 7]])
@pytest.mark.parametrize(
    "transform",
    [
        lambda frame: frame,
        lambda frame: frame.sample(fraction=1, shuffle=True, seed=0),
        lambda frame: frame.sort("trial", maintain_order=True),
        lambda frame: frame.drop("trial"),
        lambda frame: frame.rename({"trial": "t"}),
        lambda frame: frame.with_columns(trial=pl.int_range(pl.len())),
    ],
)
def test_subject_column_under_any_name_needs_an_option(values, transform):
    frame = simulate_parts("mouse", values)
    with pytest.raises(InputError, match=r"'mouse'.*subject=\.\.\. \(--subject\)"):
        fit_nll(transform(frame))
    assert fit_nll(transform(frame), subject="mouse") == compute_expected_nll(frame, ["mouse"])


def test_blocks_in_several_columns():
    frame = simulate_parts("session", [1, 2]).with_columns(
        subject=pl.lit("s"), block=(pl.col("trial") - 1) // 60, trial=(pl.col("trial") - 1) % 60
    )
    shuffled = frame.sample(fraction=1, shuffle=True, seed=0)
    expected = compute_expected_nll(frame, ["session", "block"])
    with pytest.raises(InputError, match="each value of 'session', 'block'"):
        fit_nll(frame)
    assert fit_nll(frame, block="block") == expected
    with pytest.raises(InputError, match="each value of 'session'"):
        fit_nll(shuffled, block="block")
    with pytest.raises(InputError, match="each value of 'block'"):
        fit_nll(frame, block="session")
    assert fit_nll(frame, block="none") == compute_expected_nll(frame)
    fits = tabrl.fit(shuffled, FIXED_MODEL, block=["session", "block"])
    assert fits.fits[0].nll == expected
    assert fits.trials().select(frame.columns).rows() == frame.rows()
    assert fit_nll(shuffled, subject=["subject", "session"], block="block") == expected
    with pytest.raises(InputError, match=r"no column 'run'.*\(--block\)"):
        fit_nll(frame, block=["session", "run"])


def test_trial_numbers_that_restart_need_the_block_option():
    study = pl.DataFrame({"block": [1, 1, 2, 2], "trial": [1, 2, 1, 2], "choice": [0, 1, 1, 0]})
    study = study.with_columns(reward=pl.col("choice"))
    with pytest.raises(tabrl.InputError, match="restarts at each 'block'"):
        tabrl.fit(study)
    with pytest.warns(tabrl.Notice, match="not used: 'block'"):
        assert tabrl.fit(study, block="none").fits[0].trials == 4
    assert tabrl.fit(study, block="block").trials().select(study.columns).equals(study)


def test_block_none_does_not_pool_subjects():
    frame = simulate_parts("mouse", "ab").with_columns(
        day=(pl.col("trial") - 1) // 60, trial=(pl.col("trial") - 1) % 60
    )
    with pytest.raises(InputError, match="split into parts by 'mouse'"):
        fit_nll(frame, block="none")
    shuffled = frame.sample(fraction=1, shuffle=True, seed=0)
    assert fit_nll(shuffled, subject="mouse", block="none") == compute_expected_nll(
        frame, ["mouse"]
    )


def test_practice_trials_with_their_own_numbers_need_an_option():
    task = simulate_plain().with_columns(phase=pl.lit("task"), subject=1)
    frame = pl.concat([task.head(6).with_columns(phase=pl.lit("practice")), task])
    with pytest.raises(InputError, match=r"each value of 'phase'.*where="):
        fit_nll(frame)
    assert fit_nll(frame, where={"phase": "task"}) == compute_expected_nll(task)


def test_trial_numbers_that_repeat_with_no_cause_use_the_file_order():
    frame = simulate_parts("part", [1, 2]).drop("part")
    with pytest.warns(Notice, match="trial numbers repeat"):
        assert fit_nll(frame) == compute_expected_nll(frame)
    shuffled = frame.sample(fraction=1, shuffle=True, seed=0)
    with pytest.raises(InputError, match="repeat and are not in order"):
        fit_nll(shuffled)
    assert fit_nll(shuffled, ignore="trial") == compute_expected_nll(shuffled)


def test_trial_counter_under_another_name_must_agree_with_the_row_order():
    frame = simulate_plain().rename({"trial": "n"})
    assert fit_nll(frame) == compute_expected_nll(frame)
    with pytest.raises(InputError, match=r"'n' puts the rows in another order.*trial="):
        fit_nll(frame.reverse())
    assert fit_nll(frame.reverse(), trial="n") == compute_expected_nll(frame)


def test_dates_that_contradict_the_file_need_the_trial_option(tmp_path):
    frame = simulate_plain()
    times = pd.date_range("2024-01-19", periods=TRIAL_COUNT, freq="3s").to_numpy()
    dated = frame.drop("trial").with_columns(seen=times).reverse()
    dated.write_csv(tmp_path / "c.csv")
    for source in (dated, tmp_path / "c.csv"):
        with pytest.raises(InputError, match=r"'seen' puts the rows in another order.*--trial"):
            fit_nll(source)
        assert fit_nll(source, trial="seen") == compute_expected_nll(frame)
