"""Detection of unused columns that hold a payoff."""

import numpy as np
import polars as pl
import pytest

from tabrl import InputError
from tests.fitting.helpers import (
    IGNORE_UNUSED_COLUMNS,
    TRIAL_COUNT,
    compute_expected_nll,
    fit_nll,
    simulate_plain,
)

pytestmark = IGNORE_UNUSED_COLUMNS


@pytest.mark.parametrize("name", ["losses", "Strafe"])
@pytest.mark.parametrize(
    "draw_losses",
    [
        lambda rng, choice: rng.choice([0, 0, 2.5, 12.5], TRIAL_COUNT),
        lambda rng, choice: -1 * (rng.random(TRIAL_COUNT) < 0.2),
        lambda rng, choice: -rng.random(TRIAL_COUNT),
        lambda rng, choice: 1 * (rng.random(TRIAL_COUNT) < np.where(choice == 1, 0.1, 0.8)),
        lambda rng, choice: 10 * choice + rng.integers(3, size=TRIAL_COUNT),
    ],
)
def test_second_payoff_under_any_name_needs_an_option(name, draw_losses):
    frame = simulate_plain(reversal_period=30)
    losses = pl.Series(name, draw_losses(np.random.default_rng(0), frame["choice"].to_numpy()))
    wide = frame.with_columns(losses)
    with pytest.raises(InputError, match=rf"'{name}' .* second payoff.*loss=.*ignore="):
        fit_nll(wide)
    assert fit_nll(wide, ignore=name) == compute_expected_nll(frame)
    assert fit_nll(wide, loss=name) == compute_expected_nll(
        frame.with_columns(pl.col("reward") - losses.abs())
    )
    added = frame.with_columns(pl.col("reward") + losses)
    assert fit_nll(wide, reward=["reward", name]) == compute_expected_nll(added)


def test_loss_that_follows_from_the_gain_or_is_blank_when_absent_is_detected():
    table = {"choice": [1, 2, 1, 2], "reward": [100, 50, 100, 50], "fine": [250, 0, 250, 0]}
    with pytest.raises(InputError, match="second payoff"):
        fit_nll(table)
    frame = simulate_plain(reversal_period=30)
    frame = frame.with_columns(fine=pl.when(pl.col("trial") % 3 > 0, choice=1).then(5))
    with pytest.raises(InputError, match="second payoff"):
        fit_nll(frame)
    net = frame.with_columns(pl.col("reward") - pl.col("fine").fill_null(0))
    assert fit_nll(frame, loss="fine") == compute_expected_nll(net)


def test_second_payoff_with_blanks_for_zero_is_an_error():
    losses = np.where(np.random.default_rng(1).random(TRIAL_COUNT) < 0.3, 5.0, np.nan)
    with pytest.raises(InputError, match="'losses' has the pattern of a second payoff"):
        fit_nll(simulate_plain().with_columns(losses=losses))


def test_counts_are_not_payoffs():
    rng = np.random.default_rng(1)
    covariates = {"blinks": rng.poisson(0.3, TRIAL_COUNT), "dropped": rng.poisson(0.8, TRIAL_COUNT)}
    assert fit_nll(simulate_plain().with_columns(**covariates)) == compute_expected_nll(
        simulate_plain()
    )


def test_column_of_unit_losses_is_an_error():
    losses = np.random.default_rng(1).integers(2, size=TRIAL_COUNT)
    with pytest.raises(InputError, match=r"'losses' .*--loss"):
        fit_nll(simulate_plain().with_columns(losses=losses))
