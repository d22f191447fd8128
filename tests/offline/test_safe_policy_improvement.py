"""Which actions replace the behaviour policy."""

import pytest

import tabrl
from tabrl.offline.empirical_model import EmpiricalModel
from tabrl.offline.safe_policy_improvement import Regularization, improve_policy_safely
from tabrl.offline.transition_counts import count_transitions
from tests.offline.helpers import (
    build_loop_log,
)


@pytest.mark.parametrize("method", ["cautious", "certainty-equivalent"])
@pytest.mark.parametrize(("loop_reward", "action", "value"), [(-1, "leave", -2), (0, "stay", 0)])
def test_recommendation_loops_only_where_that_is_better(method, loop_reward, action, value):
    result = tabrl.estimate(build_loop_log(loop_reward), discount=1, method=method)
    assert (result.to_dict(), result.value) == ({"s": {action: 1}}, pytest.approx(value))


@pytest.mark.parametrize(("z_threshold", "expected"), [(0.95, [1, 0, 0]), (1.03, [0.5, 0.5, 0])])
def test_action_needs_an_advantage_of_z_threshold_standard_errors(z_threshold, expected):
    # The advantage of "a" is 0.1, and its standard error is sqrt(200 / 198 / 100).
    table = {"action": ["a"] * 100 + ["b"] * 100, "reward": [1.2, -0.8] * 50 + [1.0, -1.0] * 50}
    model = EmpiricalModel.from_all_folds(count_transitions(tabrl.read_log(table), seed=0), 0.5)
    policy = improve_policy_safely(model, Regularization(pseudocount=10, z_threshold=z_threshold))
    assert policy.tolist() == expected
