"""Fixtures of the model tests."""

import pytest

from tests.model.helpers import LABEL_SETS, RandomModel


@pytest.fixture(params=[(name, seed) for name in LABEL_SETS for seed in range(3)], ids=str)
def example(request):
    name, seed = request.param
    return RandomModel(*LABEL_SETS[name], seed)
