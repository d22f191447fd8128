"""Parsing of model names."""

import pytest

import tabrl
from tabrl import InputError
from tabrl.fitting.model_spec import parse_model_spec


@pytest.mark.parametrize("model", [len, [], None])
def test_model_must_be_named(model):
    with pytest.raises(tabrl.InputError, match="model must be a name"):
        tabrl.fit({"choice": [1, 2], "reward": [0, 1]}, model)


def test_values_in_brackets_override_fixed_and_foreign_names_are_dropped():
    spec = parse_model_spec(
        "sticky-delta-softmax(learning_rate=0.5)",
        fixed={"learning_rate": 0.1, "initial_value": 2, "decay": 1},
    )
    assert spec.family == "delta-softmax"
    assert spec.is_sticky
    assert spec.fixed == {"learning_rate": 0.5, "initial_value": 2}


def test_fixed_parameter_must_belong_to_some_model():
    with pytest.raises(InputError, match="parameter 'decay'"):
        tabrl.fit({"choice": [1, 2], "reward": [0, 1]}, "delta-softmax", fixed={"decay": 1})
