import pytest

from tabrl.agents import CountModel
from tabrl.agents.stochasticity import StochasticityEstimate
from tests.agents.helpers import create_step, create_task


@pytest.mark.parametrize(
    ("changes", "mismatch_count"),
    [
        ({}, 0),
        ({"truncated": True}, 0),
        ({"reward": 1}, 1),
        ({"next_state": 1}, 1),
        ({"terminated": True}, 1),
    ],
)
def test_second_try_is_a_mismatch_if_its_outcome_or_reward_differs(changes, mismatch_count):
    model = CountModel(create_task(1, 1))
    model.record(create_step())
    estimate = StochasticityEstimate()
    estimate.record_second_try(create_step(**changes), model)
    assert estimate.compute_mismatch_rate(pseudocount=1) == (mismatch_count + 1) / 2
