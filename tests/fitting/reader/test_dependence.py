"""Tests of dependence between columns."""

import numpy as np

from tabrl.fitting.reader.dependence import is_dependent


def test_g_test_conditions_on_a_common_cause():
    rng = np.random.default_rng(0)
    cause = rng.integers(2, size=400)
    first = cause ^ (rng.random(400) < 0.15)
    second = cause ^ (rng.random(400) < 0.15)
    assert is_dependent(first, second, strata=np.zeros(400, np.int64))
    assert not is_dependent(first, second, strata=cause)
