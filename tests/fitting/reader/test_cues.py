"""Detection of unused columns that behave as cues."""

import numpy as np
import polars as pl
import pytest

from tabrl import InputError
from tests.fitting.helpers import (
    IGNORE_UNUSED_COLUMNS,
    ROWS,
    TRIAL_COUNT,
    compute_expected_nll,
    fit_nll,
    simulate_parts,
    simulate_plain,
    simulate_subject,
)

pytestmark = IGNORE_UNUSED_COLUMNS


@pytest.mark.parametrize("cues", [[0, 1], ["a.png", "b.png", "c.png"], [101, 102, 201, 202]])
def test_cue_needs_the_stimulus_option(cues):
    frame = simulate_subject(cue_count=len(cues)).drop("best")
    frame = frame.with_columns(pl.col("cue").replace_strict(dict(enumerate(cues))))
    for options in ({}, {"block": "cue"}, {"block": "none"}):
        with pytest.raises(InputError, match=r"'cue'.*stimulus=\.\.\. \(--stimulus\)"):
            fit_nll(frame, **options)
    assert fit_nll(frame, stimulus="cue") == compute_expected_nll(frame, ["cue"])
    assert fit_nll(frame, ignore="cue") == compute_expected_nll(frame)
    counted_by_cue = frame.with_columns(trial=pl.int_range(pl.len()).over("cue"))
    with pytest.raises(InputError, match=r"'cue'.*stimulus="):
        fit_nll(counted_by_cue)
    assert fit_nll(counted_by_cue, stimulus="cue") == compute_expected_nll(frame, ["cue"])


def test_gain_and_loss_cues_with_the_same_best_arm_are_detected():
    is_loss_cue = pl.Series(np.random.default_rng(1).integers(2, size=TRIAL_COUNT))
    frame = simulate_plain().with_columns(pl.col("reward") - is_loss_cue, valence=is_loss_cue)
    with pytest.raises(InputError, match="rewards depend on the column 'valence'"):
        fit_nll(frame)


def test_context_in_long_runs_is_a_cue_only_if_choices_switch_with_it():
    context = ROWS // 10 % 2
    rng = np.random.default_rng(0)

    def build_table(lag):
        choice = np.roll(context, lag) ^ (rng.random(TRIAL_COUNT) < 0.15)
        return pl.DataFrame(
            {"room": context, "choice": choice + 1, "reward": 5 * (choice == context)}
        )

    with pytest.raises(InputError, match=r"'room'.*stimulus="):
        fit_nll(build_table(lag=0))
    hidden = build_table(lag=2)
    assert fit_nll(hidden) == compute_expected_nll(hidden)


def test_arms_that_vary_by_trial_are_detected():
    rng = np.random.default_rng(0)
    offers = np.array([rng.permutation(4)[:2] for _ in ROWS])
    choice = offers[ROWS, rng.integers(2, size=TRIAL_COUNT)]
    table = {"left": offers[:, 0], "right": offers[:, 1], "choice": choice, "reward": ROWS % 2}
    with pytest.raises(InputError, match=r"choices depend on .*arms on offer vary"):
        fit_nll(table)


def test_subjects_in_a_fixed_cycle_are_an_error():
    frame = simulate_parts("mouse", "abc").sort("trial", "mouse").drop("trial")
    with pytest.raises(InputError, match=r"'mouse' repeat in a fixed cycle.*--subject"):
        fit_nll(frame)
