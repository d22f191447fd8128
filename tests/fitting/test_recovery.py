"""Model and parameter recovery."""

import polars as pl
import pytest

import tabrl


def test_recovery_finds_the_generating_model():
    result = tabrl.recover(
        ["kalman-softmax", "delta-softmax", "delta-epsilon-greedy"], subjects=8, steps=400
    )
    assert result.models.filter(pl.col("generated_by") == pl.col("best_model"))["share"].min() > 0.6
    assert result.correlations().filter(parameter="learning_rate")["correlation"].min() > 0.8


def test_pooled_recovery_is_an_input_error():
    with pytest.raises(tabrl.InputError, match="pooled cannot be True"):
        tabrl.recover("delta-softmax", subjects=2, steps=10, pooled=True)
