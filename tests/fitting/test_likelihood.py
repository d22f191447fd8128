"""The likelihood against independent calculations."""

import math

import numpy as np
import polars as pl
import pytest
from scipy.special import log_softmax

import tabrl
from tests.fitting.helpers import (
    IGNORE_UNUSED_COLUMNS,
    MISSED_ROWS,
    UNIT_MODEL,
    fit_nll,
    replace_rows,
    simulate_subject,
)

pytestmark = IGNORE_UNUSED_COLUMNS


def test_likelihood_with_a_missed_trial_and_a_new_block_matches_the_closed_form(tmp_path):
    (tmp_path / "c.csv").write_text("day,choice,outcome\n1,L,4\n1,NA,NA\n1,R,1\n2,R,0\n")
    result = tabrl.fit(tmp_path / "c.csv", UNIT_MODEL, block="day")
    assert result.fits[0].nll == pytest.approx(math.log(4 * (1 + math.e**2)))
    assert result.fits[0].trials == 3
    rows = result.trials().select("value_L", "prediction_error", "explores").rows()
    assert rows == [(0, 4, False), (2, None, None), (2, 1, True), (0, 0, False)]


def test_kalman_values_of_every_cue_drift_and_stickiness_follows_the_last_trial():
    frame = simulate_subject(cue_count=3).drop("best").with_columns(block=pl.col("trial") > 50)
    frame = replace_rows(frame, MISSED_ROWS, choice=None)
    model = (
        "kalman-bonus(prior_mean=0.2, prior_deviation=1, decay=0.9, centre=0.5, drift=0.1, "
        "noise=0.4, inverse_temperature=2, bonus=0.7, stickiness=0.3)"
    )
    expected = 0.0
    for block in frame.partition_by("block"):
        beliefs = {}
        previous = None
        for choice, reward, cue in block.select("choice", "reward", "cue").rows():
            mean, variance = beliefs.setdefault(cue, (np.full(2, 0.2), np.ones(2)))
            if choice is not None:
                scores = mean + 0.7 * np.sqrt(variance) + 0.3 * (np.array([1, 2]) == previous)
                arm = choice - 1
                expected -= log_softmax(2 * scores)[arm]
                gain = variance[arm] / (variance[arm] + 0.4**2)
                mean[arm] += gain * (reward - mean[arm])
                variance[arm] *= 1 - gain
            previous = choice
            beliefs = {
                key: (0.9 * means + 0.05, 0.81 * variances + 0.01)
                for key, (means, variances) in beliefs.items()
            }
    assert fit_nll(frame, model, stimulus="cue", block="block") == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "parameters", "options", "expected"),
    [
        ("regressions/win_loss.csv", (0.2, 0.02, 0), {"reward": "win"}, 107.069566),
        ("regressions/interleaved_cues.csv", (0.2, 5, 0), {"stimulus": "cue"}, 36.316421),
        (
            "choices/collins2012.csv",
            (0.3, 5, 1 / 3),
            {"stimulus": "stimulus", "block": "block", "missed": -1},
            447.738630,
        ),
        ("choices/hbayesdm_bandit2arm.txt", (0.5, 0, 0), {}, 100 * math.log(2)),
    ],
)
def test_reference_likelihood(name, parameters, options, expected, shared):
    fixed = dict(
        zip(["learning_rate", "inverse_temperature", "initial_value"], parameters, strict=True)
    )
    fits = tabrl.fit(shared / "data" / name, fixed=fixed, **options).fits
    assert fits[0].nll == pytest.approx(expected, abs=1e-6)


def test_likelihood_of_many_trials_does_not_underflow():
    table = {"choice": [1, 2] * 2000, "reward": [0] * 4000}
    assert fit_nll(table) == pytest.approx(4000 * math.log(2))
