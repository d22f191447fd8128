"""Problems from operations research."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from tabrl.model.mdp import MDP
from tabrl.runtime.arrays import FloatArray
from tabrl.utils.validation import validate_float, validate_int

_MAX_FOREST_SIZE = 10**6
_MAX_INVENTORY_CAPACITY = 200  # The number of outcomes is about capacity³ / 3.
_MAX_MEAN_DEMAND = 500  # exp(-demand) must not underflow.

_LOT_CAPACITY = 20
_MAX_MOVED_CARS = 5
_RENTAL_PRICE = 10
_MOVE_COST = 2  # per car


class _RentalLot(NamedTuple):
    """One day at one lot. Arrays are indexed by the number of cars in the morning."""

    transitions: FloatArray  # the distribution of the number of cars at night
    revenue: FloatArray  # expected


def build_forest(size: int = 3, fire: float = 0.1, keep: float = 4.0, cut: float = 2.0) -> MDP:
    """Let a forest age at the risk of fire, or cut it. `keep` and `cut` reward its oldest age."""
    max_age = validate_int("size", size, minimum=2, maximum=_MAX_FOREST_SIZE) - 1
    fire = validate_float("fire", fire, 0, 1)
    outcomes = []
    for age in range(max_age + 1):
        wait_reward = keep if age == max_age else 0.0
        cut_reward = cut if age == max_age else min(age, 1)
        outcomes += [
            (age, "wait", 0, fire, wait_reward),
            (age, "wait", min(age + 1, max_age), 1 - fire, wait_reward),
            (age, "cut", 0, 1.0, cut_reward),
        ]
    return MDP.from_outcomes(outcomes, start=0, discount=0.9)


def build_inventory(
    capacity: int = 20,
    demand: float = 4.0,
    price: float = 8.0,
    unit_cost: float = 4.0,
    order_cost: float = 10.0,
    holding_cost: float = 0.5,
) -> MDP:
    """Order stock, which arrives at once, against Poisson demand. Unmet demand is lost."""
    capacity = validate_int("capacity", capacity, maximum=_MAX_INVENTORY_CAPACITY)
    demand = validate_float("demand", demand, 0, _MAX_MEAN_DEMAND)
    price = validate_float("price", price)
    unit_cost = validate_float("unit_cost", unit_cost)
    order_cost = validate_float("order_cost", order_cost)
    holding_cost = validate_float("holding_cost", holding_cost)
    outcomes = []
    for stock_after_delivery in range(capacity + 1):
        sales_probabilities = _compute_censored_poisson(demand, stock_after_delivery)
        for stock in range(stock_after_delivery + 1):
            order = stock_after_delivery - stock
            purchase_cost = order_cost + unit_cost * order if order > 0 else 0.0
            for sales, probability in enumerate(sales_probabilities):
                next_stock = stock_after_delivery - sales
                profit = price * sales - (purchase_cost + holding_cost * next_stock)
                outcomes.append((stock, order, next_stock, probability, profit))
    levels = range(capacity + 1)
    return MDP.from_outcomes(outcomes, states=levels, actions=levels, start=0, discount=0.95)


def build_car_rental() -> MDP:
    """Sutton and Barto's Jack, who moves up to five cars a night between two lots of twenty."""
    first_lot = _build_rental_lot(mean_requests=3, mean_returns=3)
    second_lot = _build_rental_lot(mean_requests=4, mean_returns=2)
    states = list(itertools.product(range(_LOT_CAPACITY + 1), repeat=2))
    actions = range(-_MAX_MOVED_CARS, _MAX_MOVED_CARS + 1)  # cars from the first lot to the second
    transitions = np.zeros((len(states), len(actions), len(states)))
    rewards = np.zeros((len(states), len(actions)))
    for state, (first_cars, second_cars) in enumerate(states):
        for action, moved_cars in enumerate(actions):
            if not -second_cars <= moved_cars <= first_cars:
                continue  # A row of zeros is an unavailable action.
            first_morning = min(first_cars - moved_cars, _LOT_CAPACITY)
            second_morning = min(second_cars + moved_cars, _LOT_CAPACITY)
            transitions[state, action] = np.outer(
                first_lot.transitions[first_morning], second_lot.transitions[second_morning]
            ).ravel()
            revenue = first_lot.revenue[first_morning] + second_lot.revenue[second_morning]
            rewards[state, action] = revenue - _MOVE_COST * abs(moved_cars)
    return MDP.from_arrays(transitions, rewards, states=states, actions=actions, discount=0.9)


def _build_rental_lot(mean_requests: float, mean_returns: float) -> _RentalLot:
    transitions = np.zeros((_LOT_CAPACITY + 1, _LOT_CAPACITY + 1))
    revenue = np.zeros(_LOT_CAPACITY + 1)
    for cars in range(_LOT_CAPACITY + 1):
        for rentals, probability in enumerate(_compute_censored_poisson(mean_requests, cars)):
            revenue[cars] += _RENTAL_PRICE * rentals * probability
            remaining_cars = cars - rentals
            returns = _compute_censored_poisson(mean_returns, _LOT_CAPACITY - remaining_cars)
            transitions[cars, remaining_cars:] += probability * returns
    return _RentalLot(transitions, revenue)


def _compute_censored_poisson(mean: float, maximum: int) -> FloatArray:
    """The distribution of min(X, `maximum`), where X is Poisson with this `mean`."""
    ratios = np.append(1.0, mean / np.arange(1, maximum + 1))  # P(k) / P(k - 1)
    probabilities: FloatArray = math.exp(-mean) * np.cumprod(ratios)
    probabilities[maximum] = max(1 - probabilities[:maximum].sum(), 0.0)
    return probabilities
