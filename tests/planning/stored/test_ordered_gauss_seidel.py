"""Best-first search and ordered sweeps, against Dijkstra's algorithm and dense policy iteration."""

import numpy as np
import pytest
from scipy.sparse.csgraph import dijkstra

from tabrl.model.graph import build_predecessor_index
from tabrl.planning.stored.best_first_search import run_best_first_search
from tests.planning.helpers import (
    create_random_transitions,
    create_stored_problem,
    solve_by_dense_policy_iteration,
)

STATE_COUNT = 80


def test_deterministic_costs_give_the_order_and_distances_of_dijkstra():
    rng = np.random.default_rng(0)
    transitions = create_random_transitions(rng, STATE_COUNT, 3, row_length=1)
    transitions[:, 0] = np.eye(STATE_COUNT, k=-1)  # Every state can reach state 0,
    transitions[0] = 0  # which terminates.
    costs = rng.uniform(1, 9, (STATE_COUNT, 3))
    costs[0] = 0
    edge_costs = np.where(transitions > 0, costs[:, :, np.newaxis], np.inf).min(axis=1)
    distances = dijkstra(edge_costs.T, indices=0)

    problem = create_stored_problem(transitions, -costs, discount=1.0)
    index = build_predecessor_index(problem.dynamics, problem.graph.pair_state)
    search = run_best_first_search(problem.dynamics, problem.rewards, 1.0, index)
    assert search.order.tolist() == np.argsort(distances).tolist()
    assert search.values == pytest.approx(-distances, rel=1e-13)
    assert problem.run_ordered_sweeps(lambda _: 1e-9) == pytest.approx(-distances, rel=1e-13)


@pytest.mark.parametrize("discount", [0.99, 1.0])
def test_shuffled_slippery_corridor_converges_to_the_optimal_values(discount):
    forward = np.eye(STATE_COUNT, k=-1)  # State 0 terminates in this direction.
    backward = np.eye(STATE_COUNT, k=1)
    backward[-1, -1] = 1
    transitions = np.stack(
        [0.9 * forward + 0.1 * backward, 0.6 * forward + 0.4 * np.eye(STATE_COUNT)], axis=1
    )
    rng = np.random.default_rng(1)
    permutation = rng.permutation(STATE_COUNT)
    transitions = transitions[permutation][:, :, permutation]
    problem = create_stored_problem(transitions, -rng.uniform(1, 2, (STATE_COUNT, 2)), discount)
    values = problem.run_ordered_sweeps(lambda _: 1e-9)
    assert values == pytest.approx(solve_by_dense_policy_iteration(problem), abs=1e-6)


def test_local_maximum_is_fixed_at_the_value_of_repeating_its_reward():
    cycle = np.roll(np.eye(4), 1, axis=1)[:, np.newaxis]
    problem = create_stored_problem(cycle, [0, 0, 0, 1], discount=0.5)
    assert problem.run_ordered_sweeps(lambda _: 1e-9).tolist() == [0.25, 0.5, 1, 2]
