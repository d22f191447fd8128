"""Stored problems built from NumPy arrays, and independent references."""

import numpy as np
import polars as pl
import scipy.sparse
import scipy.sparse.linalg

from tabrl.model.dynamics import Dynamics, to_csr_array
from tabrl.model.graph import TransitionGraph
from tabrl.planning.operator import compute_relative_error
from tabrl.planning.stored.problem import CsrOperator


def create_dynamics(transitions):
    """From an (S, A, S) array. What a row lacks of 1 is its termination probability."""
    state_count, action_count, _ = transitions.shape
    rows = scipy.sparse.csr_array(transitions.reshape(-1, state_count))
    termination = 1 - rows.sum(axis=1)
    return Dynamics(
        np.arange(state_count + 1, dtype=np.uint32) * np.uint32(action_count),
        rows.indptr.astype(np.uint32),
        rows.indices.astype(np.uint32),
        rows.data,
        np.where(termination > 1e-12, termination, 0.0),
    )


def create_stored_problem(transitions, rewards, discount):
    rewards = np.array(rewards, float).ravel()
    return CsrOperator(
        TransitionGraph(create_dynamics(np.asarray(transitions, float))),
        rewards,
        np.zeros(len(rewards)),
        discount,
        compute_relative_error(len(transitions)),
    )


def create_random_transitions(rng, state_count, action_count, row_length):
    transitions = np.zeros((state_count, action_count, state_count))
    for row in transitions.reshape(-1, state_count):
        next_states = rng.choice(state_count, row_length, replace=False)
        row[next_states] = rng.dirichlet(np.ones(row_length))
    return transitions


def create_random_problem(seed, state_count=30, action_count=3, row_length=4, discount=0.9):
    rng = np.random.default_rng(seed)
    transitions = create_random_transitions(rng, state_count, action_count, row_length)
    rewards = rng.normal(size=(state_count, action_count))
    return create_stored_problem(transitions, rewards, discount)


def to_dense_matrix(problem):
    """P, with one row per pair."""
    return to_csr_array(problem.dynamics).toarray()


def compute_dense_action_values(problem, values):
    """Q as an (S, A) table."""
    action_values = problem.rewards + problem.discount * to_dense_matrix(problem) @ values
    return action_values.reshape(problem.state_count, -1)


def build_policy_system(problem, policy_pairs):
    """I - γP, as a dense matrix."""
    return np.eye(problem.state_count) - problem.discount * to_dense_matrix(problem)[policy_pairs]


def solve_by_dense_policy_iteration(problem):
    """The optimal values of a discounted problem."""
    policy_pairs = problem.get_first_pairs()
    while True:
        system = build_policy_system(problem, policy_pairs)
        values = np.linalg.solve(system, problem.rewards[policy_pairs])
        action_values = compute_dense_action_values(problem, values)
        if (action_values.max(axis=1) - values).max() < 1e-12 * max(1, np.abs(values).max()):
            return values
        policy_pairs = problem.get_first_pairs() + action_values.argmax(axis=1)


def evaluate_with_scipy(model, policy):
    """A policy's values in a model of `benchmarks.families`. At discount 1, the last state ends."""
    state_count, action_count = model.R.shape
    pairs = np.arange(state_count) * action_count + policy
    matrix = model.discount * model.to_csr_array()[pairs]
    if model.discount == 1:
        matrix = matrix.multiply(np.arange(state_count) < state_count - 1)
    system = (scipy.sparse.eye(state_count) - matrix).tocsc()
    return scipy.sparse.linalg.spsolve(system, model.R.ravel()[pairs])


def compute_returns(steps, discount, column="reward"):
    """The discounted return of each episode in a frame from `simulate`."""
    discounted = pl.col(column) * discount ** pl.col("step")
    return steps.group_by("episode").agg(discounted.sum())[column].to_numpy()
