"""The operations problems have the rewards that SciPy's Poisson distribution gives."""

import numpy as np
import pytest
from scipy.stats import poisson

import tabrl


def get_expected_reward(mdp, state, action):
    pair = mdp.pair_index.find_pair(mdp.states.index(state), mdp.actions.index(action))
    return mdp.storage.rewards[pair]


def compute_expected_sales(mean_demand, stock):
    """E[min(demand, stock)] = Σ P(demand > k) over k < stock."""
    return poisson.sf(np.arange(stock), mean_demand).sum()


def test_forest_has_the_values_of_the_toolbox_example():
    assert tabrl.solve("forest").values == pytest.approx([26.244, 29.484, 33.484])


@pytest.mark.parametrize(("order", "purchase_cost"), [(0, 0), (3, 10 + 3 * 4)])
def test_inventory_reward_is_revenue_minus_costs(order, purchase_cost):
    mdp = tabrl.load("inventory", capacity=6)
    sales = compute_expected_sales(4, 2 + order)
    expected = 8 * sales - purchase_cost - 0.5 * (2 + order - sales)
    assert get_expected_reward(mdp, 2, order) == pytest.approx(expected)
    assert mdp.available(2) == [0, 1, 2, 3, 4]


def test_car_rental_reward_is_revenue_minus_the_cost_of_moves():
    mdp = tabrl.load("car-rental")
    expected = 10 * (compute_expected_sales(3, 3) + compute_expected_sales(4, 3)) - 2 * 2
    assert get_expected_reward(mdp, (5, 1), 2) == pytest.approx(expected)
    assert mdp.available((2, 1)) == [-1, 0, 1, 2]
