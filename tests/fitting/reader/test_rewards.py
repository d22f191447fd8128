"""Rewards from columns of gains and losses."""

import numpy as np
import polars as pl
import pytest

from tabrl import InputError, Notice
from tests.fitting.helpers import (
    IGNORE_UNUSED_COLUMNS,
    TRIAL_COUNT,
    compute_expected_nll,
    fit_nll,
    simulate_plain,
)

pytestmark = IGNORE_UNUSED_COLUMNS


def test_loss_column_is_subtracted_exactly_once():
    losses = pl.Series(np.random.default_rng(0).choice([0, 0, 3], TRIAL_COUNT))
    gross = simulate_plain().rename({"reward": "win"}).with_columns(loss=losses)
    net = gross.with_columns(reward=pl.col("win") - losses)
    assert fit_nll(gross, reward="win") == compute_expected_nll(net)
    assert fit_nll(net.rename({"reward": "net"}), reward="win") == compute_expected_nll(net)
    assert fit_nll(net.rename({"loss": "fine"})) == compute_expected_nll(net)
    with pytest.warns(Notice, match="'loss' was not subtracted"):
        assert fit_nll(net) == compute_expected_nll(net)
    with pytest.raises(InputError, match="may already include the losses"):
        fit_nll(net.drop("win"))
    assert fit_nll(net.drop("win"), ignore="loss") == compute_expected_nll(net)
    with pytest.raises(InputError, match="both signs"):
        fit_nll(gross.with_columns(loss=losses - 1), reward="win")
