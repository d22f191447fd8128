from collections import Counter

import numpy as np
import pytest

from tabrl.agents import Choice, Table
from tabrl.agents.exploration import as_exploration
from tests.agents.helpers import create_rng, create_task

SAMPLE_COUNT = 4000


def create_decision(spec, values, tries=None):
    """The rule, table and choice for a task with one state."""
    task = create_task(len(values))
    table = Table(task)
    for pair, value in enumerate(values):
        table.set(0, pair, value)
    rule = as_exploration(spec)
    rule.reset(task)
    tries = np.array(tries or [1] * len(values))
    return rule, table, Choice(0, task.pairs(0), tries, visits=tries.sum(), steps=tries.sum())


@pytest.mark.parametrize(
    ("spec", "values", "tries", "expected"),
    [
        ("greedy", [2, 2, 2, 2], None, [0.25] * 4),
        ("greedy", [2, 1, 2, 0], None, [0.5, 0, 0.5, 0]),
        ("random", [9, 1], None, [0.5, 0.5]),
        ("epsilon-greedy(0.3)", [1, 5, 2], None, [0.1, 0.8, 0.1]),
        ("epsilon-greedy(0.3, others=true)", [1, 5, 2], None, [0.15, 0.7, 0.15]),
        ("epsilon-greedy(0.3, others=true)", [5, 5, 2], None, [0.425, 0.425, 0.15]),
        ("boltzmann(1)", [1000, 999], None, [0.731059, 0.268941]),
        ("boltzmann(0)", [1000, 999], None, [1, 0]),
        ("optimism(9, tries=3)", [8, 0, 0], [5, 2, 3], [0, 1, 0]),
        ("count-bonus(2)", [1, 0.6], [15, 3], [0, 1]),
        ("ucb", [99, 0], [1, 0], [0, 1]),
    ],
)
def test_probabilities_expected_value_and_samples_agree(spec, values, tries, expected):
    rule, table, choice = create_decision(spec, values, tries)
    rule.weigh(table, choice)
    assert rule.weights == pytest.approx(expected, abs=1e-6)

    expected_value = np.dot(expected, values)
    assert rule.compute_expected_value(table, choice) == pytest.approx(expected_value, abs=1e-3)

    rng = create_rng()
    counts = Counter(int(rule.choose(table, choice, rng)) for _ in range(SAMPLE_COUNT))
    frequencies = [counts[pair] / SAMPLE_COUNT for pair in choice.pairs]
    assert frequencies == pytest.approx(expected, abs=0.025)


def test_default_ucb_score_is_that_of_ucb1():
    rule, table, choice = create_decision("ucb", [0.5, 0], tries=[1, 9])
    rule.weigh(table, choice)
    assert rule.scores[0] == pytest.approx(2.645966)
