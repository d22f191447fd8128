"""The statistics are e-values, which bounds their false-alarm rate."""

import numpy as np
import pytest

from tabrl.model.builders.frequency_tests import (
    compute_count_log_e_value,
    compute_event_log_e_value,
)


def test_evidence_has_mean_one_under_the_true_probabilities():
    """That is what bounds the false-alarm rate. The sum is over all sequences of six draws."""
    sequences = (np.arange(64)[:, None] >> np.arange(6)) % 2 == 1
    weights = np.where(sequences, 0.2, 0.8).prod(axis=1)
    evidence = [
        compute_count_log_e_value([item.sum(), 6 - item.sum()], [0.2, 0.8]) for item in sequences
    ]
    assert weights @ np.exp(evidence) == pytest.approx(1)
    evidence = np.exp([compute_event_log_e_value(item, np.full(6, 0.2)) for item in sequences])
    for threshold in (2, 10, 100):
        assert 0 < weights @ (evidence >= threshold) <= 1 / threshold
