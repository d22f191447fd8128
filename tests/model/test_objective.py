"""The conversion between costs and maximised rewards."""

import numpy as np

from tabrl.model.objective import Objective


def test_costs_are_negated_in_both_directions_without_negative_zero():
    objective = Objective.from_minimize(True)
    assert (objective.quantity, objective.sign) == ("cost", -1)
    assert objective.to_maximized(np.array([2.0, -np.inf])).tolist() == [-2, np.inf]
    costs = objective.to_user(np.array([-2.0, 0.0, -0.0]))
    assert costs.tolist() == [2, 0, 0]
    assert not np.signbit(costs).any()


def test_rewards_are_returned_without_a_copy():
    objective = Objective.from_minimize(False)
    rewards = np.array([1.0, -2.0])
    assert objective.to_maximized(rewards) is rewards
    assert objective.to_user(rewards) is rewards
