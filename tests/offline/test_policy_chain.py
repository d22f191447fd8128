"""Policies that never terminate, at discount 1."""

import math

import pytest

import tabrl
from tests.offline.helpers import build_loop_log


@pytest.mark.parametrize(("loop_reward", "expected"), [(-1, -math.inf), (0, 0), (1, math.inf)])
def test_non_terminating_policy_has_the_value_that_evaluate_gives(loop_reward, expected):
    result = tabrl.estimate(build_loop_log(loop_reward), discount=1, policy={"s": "stay"})
    assert result.value == expected
    for estimate in result.estimates.values():
        assert estimate.interval[0] <= expected <= estimate.interval[1]
