import numpy as np
import pytest

from tabrl import InputError
from tabrl.experiments.agent_grid import parse_grid
from tabrl.experiments.config import build_experiment_config
from tests.experiments.helpers import run_comparison


def list_variant_labels(agent, grid):
    config = build_experiment_config({"problems": "testbed", "agents": agent, "grid": grid})
    return [[variant.label for variant in variants] for variants in config.variants.values()]


def test_grid_value_replaces_a_placeholder_in_a_nested_spec():
    agent = "q-learning(exploration=epsilon-greedy(e))"
    (entry,) = run_comparison(agents=agent, grid={"e": [0.25]}).ranking
    assert "epsilon=0.25" in entry.settings


def test_shared_grid_applies_only_to_unset_hyperparameters():
    agents = ["ucb", "ucb(1)", "ucb(c=1)", {"agent": "ucb", "label": "set", "settings": {"c": 1}}]
    assert list_variant_labels([*agents, "thompson"], {"c": [1, 2]}) == [
        ["c=1", "c=2"],
        *[[None]] * 4,
    ]


def test_agent_grid_overrides_the_shared_grid_and_forms_a_product_with_it():
    agent = {"agent": "ucb", "grid": {"c": [3]}}
    assert list_variant_labels(agent, {"c": [1, 2], "window": [5, 6]}) == [
        ["c=3, window=5", "c=3, window=6"]
    ]


def test_grid_is_converted_to_lists_of_python_values():
    grid = parse_grid({"a-b": np.arange(2), "c": range(2), "d": np.float64(0.5), "e": "text"})
    assert repr(grid) == "{'a_b': [0, 1], 'c': [0, 1], 'd': [0.5], 'e': ['text']}"


@pytest.mark.parametrize("grid", [{"c": []}, {"c": [1, 1]}, [1, 2]])
def test_empty_duplicated_or_unnamed_values_are_rejected(grid):
    with pytest.raises(InputError, match="grid must"):
        parse_grid(grid)
