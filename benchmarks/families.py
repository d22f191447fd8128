"""Generators of planning problems. Each takes a size and a random generator."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage, sparse, stats

ICU_SEPSIS_PATH = Path(__file__).parents[2] / "shared/data/icu_sepsis/dynamics.npz"


@dataclass
class ArrayModel:
    P: object  # sparse (S*A, S), or dense (S, A, S)
    R: np.ndarray  # (S, A)
    discount: float

    def to_csr_array(self):
        if sparse.issparse(self.P):
            return self.P
        return sparse.csr_array(self.P.reshape(self.R.size, -1))

    def shuffle_states(self, rng):
        """The same problem with its states renumbered at random."""
        state_count, action_count = self.R.shape
        order = rng.permutation(state_count)
        if sparse.issparse(self.P):
            rows = (order[:, None] * action_count + np.arange(action_count)).ravel()
            P = self.P[rows][:, order].sorted_indices()
        else:
            P = np.ascontiguousarray(self.P[order][:, :, order])
        return replace(self, P=P, R=self.R[order])


def _build_transition_matrix(successors, probabilities):
    """A sparse (S*A, S) matrix from (S, A, K) successors and probabilities."""
    state_count, action_count, row_length = successors.shape
    probabilities = np.broadcast_to(probabilities, successors.shape)
    row_offsets = np.arange(0, successors.size + 1, row_length, dtype=np.int32)
    matrix = sparse.csr_array(
        (probabilities.flatten(), successors.astype(np.int32).ravel(), row_offsets),
        shape=(state_count * action_count, state_count),
    )
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _draw_distributions(rng, shape):
    weights = rng.random(shape)
    weights /= weights.sum(axis=-1, keepdims=True)
    return weights


def generate_random(size, rng, actions=5, successors=20, discount=0.99):
    shape = size, actions, successors
    next_states = rng.integers(size, size=shape, dtype=np.int32)
    P = _build_transition_matrix(next_states, _draw_distributions(rng, shape))
    return ArrayModel(P, rng.random((size, actions)), discount)


def generate_dense(size, rng, actions=20):
    P = _draw_distributions(rng, (size, actions, size))
    return ArrayModel(P, rng.random((size, actions)), discount=0.99)


def generate_inventory(size, rng, actions=60):
    """Order up to 59 units at a fixed cost, against Poisson demand. Unmet demand is lost."""
    demand = np.arange(40)
    demand_probabilities = stats.poisson.pmf(demand, rng.uniform(12, 20))
    demand_probabilities /= demand_probabilities.sum()
    price = rng.uniform(4, 6)
    order_fee = rng.uniform(10, 30)
    unit_cost = 2
    holding_cost = 0.02

    stock, order = np.ogrid[:size, :actions]
    available = np.minimum(stock + order, size - 1)
    remaining = np.maximum(available[..., None] - demand, 0)
    revenue = price * (available - remaining @ demand_probabilities)
    R = revenue - unit_cost * order - order_fee * (order > 0) - holding_cost * available
    return ArrayModel(_build_transition_matrix(remaining, demand_probabilities), R, discount=0.999)


def generate_replacement(size, rng):
    """Keep, repair or replace a machine whose wear rises by 0 to 4 in each step."""
    wear = np.arange(size)
    repaired_wear = np.maximum(wear - size // 50, 0)
    wear_after_action = np.stack([wear, repaired_wear, np.zeros_like(wear)], axis=1)
    successors = np.minimum(wear_after_action[..., None] + np.arange(5), size - 1)
    operating_costs = 40 * (wear_after_action / size) ** rng.uniform(0.5, 1.5)
    action_costs = np.array([0, rng.uniform(60, 100), rng.uniform(800, 1200)])
    P = _build_transition_matrix(successors, rng.dirichlet(np.full(5, 5.0)))
    return ArrayModel(P, -operating_costs - action_costs, discount=0.9995)


def generate_tandem_queue(size, rng):
    """Two queues in series, each with a slow server and a fast, expensive one."""
    state = np.arange(size * size)
    first_length, second_length = np.divmod(state, size)
    after_arrival = np.where(first_length < size - 1, state + size, state)
    can_transfer = (first_length > 0) & (second_length < size - 1)
    after_transfer = np.where(can_transfer, state - size + 1, state)
    after_departure = np.where(second_length > 0, state - 1, state)
    successors = np.stack([after_arrival, after_transfer, after_departure, state], axis=1)

    is_fast = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])  # by action and queue
    rates = np.column_stack([np.full(4, rng.uniform(0.24, 0.29)), 0.2 + 0.15 * is_fast])
    probabilities = np.column_stack([rates, 1 - rates.sum(axis=1)])
    holding_costs = 0.1 * (first_length + rng.uniform(1, 2) * second_length)
    service_costs = is_fast @ rng.uniform(1, 3, 2)
    P = _build_transition_matrix(successors[:, None].repeat(4, axis=1), probabilities)
    return ArrayModel(P, -holding_costs[:, None] - service_costs, discount=0.9995)


def generate_maze(size, rng, discount=0.999, slip=0.1, wall_fraction=0.25):
    """Random walls, a cost of 1 per step, and an absorbing goal. Moves slip to either side."""
    regions, _ = ndimage.label(rng.random((size, size)) > wall_fraction)
    largest_region = np.bincount(regions.ravel())[1:].argmax() + 1
    is_free = np.pad(regions == largest_region, 1)
    rows, columns = np.nonzero(is_free)
    state_at = np.cumsum(is_free).reshape(is_free.shape) - 1
    next_states = []
    for row_step, column_step in [(-1, 0), (0, 1), (1, 0), (0, -1)]:
        neighbours = rows + row_step, columns + column_step
        next_states.append(np.where(is_free[neighbours], state_at[neighbours], state_at[is_free]))
    directions = (np.arange(4)[:, None] + [0, 1, 3]) % 4  # by action: ahead, right and left
    successors = np.stack(next_states, axis=1)[:, directions]
    R = -np.ones((len(rows), 4))
    goal = len(rows) - 1
    successors[goal] = goal
    R[goal] = 0
    P = _build_transition_matrix(successors, [1 - 2 * slip, slip, slip])
    return ArrayModel(P, R, discount)


def load_icu_sepsis(size, rng):
    data = np.load(ICU_SEPSIS_PATH)
    P = data["tx_mat"]
    R = (P * data["r_mat"]).sum(axis=2)
    return ArrayModel(sparse.csr_array(P.reshape(-1, size)), R, discount=1.0)


class Family(NamedTuple):
    generate: Callable
    sizes: tuple[int, ...]  # The last is also run with its states shuffled.


FAMILIES = {
    "random": Family(generate_random, (500, 20_000, 200_000)),
    "dense": Family(generate_dense, (300, 800)),
    "inventory": Family(generate_inventory, (500, 3000)),
    "replacement": Family(generate_replacement, (5000, 50_000)),
    "tandem_queue": Family(generate_tandem_queue, (50, 150)),
    "maze": Family(generate_maze, (100, 400)),
    "undiscounted_maze": Family(partial(generate_maze, discount=1.0), (100, 400)),
}
if ICU_SEPSIS_PATH.exists():
    FAMILIES["icu_sepsis"] = Family(load_icu_sepsis, (716,))
