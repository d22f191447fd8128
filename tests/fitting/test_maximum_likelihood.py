"""Parameter estimates, their standard errors and held-out scores."""

import math

import polars as pl
import pytest

import tabrl
from tests.fitting.helpers import (
    TRIAL_COUNT,
    replace_rows,
    simulate_parts,
    simulate_restless,
)


def test_true_parameters_are_within_three_standard_errors():
    agent = (
        "delta-softmax(learning_rate=0.4, initial_value=50, inverse_temperature=0.15, stickiness=5)"
    )
    (fit,) = tabrl.fit(
        simulate_restless(agent, subjects=20), "sticky-delta-softmax(initial_value=50)", pooled=True
    ).fits
    for name, expected in {
        "learning_rate": 0.4,
        "inverse_temperature": 0.15,
        "stickiness": 5,
    }.items():
        assert abs(fit.parameters[name] - expected) < 3 * fit.errors[name] < 0.3 * expected
    assert (fit.aic, fit.bic) == pytest.approx((2 * fit.nll + 6, 2 * fit.nll + 3 * math.log(6000)))


def test_unidentified_parameters_are_flagged():
    one_arm = pl.DataFrame({"choice": [1] * 50, "reward": [1.0] * 50})
    (fit,) = tabrl.fit(one_arm, "delta-softmax(initial_value=0)", arms=2).fits
    assert {*fit.at_bound, *fit.unidentified} == {"learning_rate", "inverse_temperature"}
    assert (
        tabrl.fit(one_arm, "delta-softmax(initial_value=0)", arms=2, method="map").fits[0].at_bound
        == []
    )


def test_held_out_nll_favours_the_generating_model():
    result = tabrl.fit(
        simulate_restless("kalman-softmax", subjects=5), ["delta-epsilon-greedy", "kalman-softmax"]
    ).comparison()
    assert (
        result["model"].to_list()
        == result.sort("held_out_nll")["model"].to_list()
        == ["kalman-softmax", "delta-epsilon-greedy"]
    )


def test_held_out_trials_do_not_set_the_initial_value():
    table = {"choice": [1, 1, 1, 2], "reward": [0, 0, 3, 1000]}
    model = "delta-softmax(learning_rate=1, inverse_temperature=1)"
    (fit,) = tabrl.fit(table, model, held_out=True).fits
    assert fit.held_out_nll == pytest.approx(math.log(1 + math.exp(3 - 1)))


def test_subject_with_no_choices_has_an_empty_fit():
    frame = simulate_parts("subject", "ab").head(TRIAL_COUNT + 2)
    frame = replace_rows(frame, [TRIAL_COUNT, TRIAL_COUNT + 1], choice=None)
    fit = tabrl.fit(frame).fits[1]
    assert (fit.trials, fit.nll, len(fit.unidentified)) == (0, 0, 2)
