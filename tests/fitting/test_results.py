"""The tables of a `Fits`."""

import pytest

import tabrl
from tabrl import InputError
from tests.fitting.helpers import simulate_parts


@pytest.mark.parametrize("pooled", [False, True])
def test_trial_probabilities_reproduce_the_nll_of_each_model(pooled):
    models = ["delta-softmax", "sticky-delta-softmax(learning_rate=0.2)"]
    result = tabrl.fit(simulate_parts("subject", "ab"), models, pooled=pooled, held_out=False)
    for model, nll in result.comparison()["model", "nll"].rows():
        assert -result.trials(model)["probability"].log().sum() == pytest.approx(nll)
    with pytest.raises(InputError, match="model 'kalman-softmax'"):
        result.trials("kalman-softmax")
