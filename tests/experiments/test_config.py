import pytest

from tabrl import InputError
from tabrl.experiments.config import build_experiment_config


def test_problem_entry_overrides_the_run_length_of_the_comparison():
    problems = {"default": "grid-4x3", "own": {"source": "grid-4x3", "episodes": 7}}
    config = build_experiment_config({"problems": problems, "agents": "q-learning", "steps": 50})
    assert config.tasks["default"].options["steps"] == 50
    assert config.tasks["own"].options["episodes"] == 7
    assert "steps" not in config.tasks["own"].options


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"discount": 0.9}, "testbed: A bandit takes no discount"),
        ({"average": "median"}, "Unknown average 'median'"),
        ({"metric": "return"}, "testbed: Unknown metric for this problem: 'return'"),
        ({"agents": "usb"}, "Did you mean 'ucb'"),
        ({"agents": {"agent": "ucb", "grid": {"d": [1]}}}, "name in the grid of ucb: 'd'"),
        ({"agents": {"agent": "ucb", "settings": 1}}, "settings must be a table"),
        ({"grid": {"c": range(200), "window": range(1, 102)}}, "grid points is 20,200"),
        ({"seeds": 10**6, "checkpoints": 101}, "Runs × checkpoints is 101,000,000"),
    ],
)
def test_invalid_arguments_are_rejected_before_any_run(arguments, message):
    with pytest.raises(InputError, match=message):
        build_experiment_config({"problems": "testbed", "agents": "ucb"} | arguments)
