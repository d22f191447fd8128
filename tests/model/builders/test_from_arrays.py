"""`MDP.from_arrays` reads every documented shape, and rejects an ambiguous one."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sparse

import tabrl
from tabrl import MDP, InputError
from tests.model.helpers import (
    FOREST_REWARDS,
    FOREST_SAS,
    FOREST_TRANSITION_REWARDS,
    FOREST_TRANSITIONS,
    FOREST_VALUES,
    SELF_LOOPS,
    RandomModel,
    solve_values,
)

REWARDS_BY_ACTION = [np.zeros((2, 2)), np.ones((2, 2))]


@pytest.mark.parametrize(
    "transitions",
    [
        FOREST_TRANSITIONS,
        FOREST_SAS,
        FOREST_SAS.copy(),
        FOREST_SAS.tolist(),
        list(FOREST_TRANSITIONS),
        FOREST_SAS.reshape(6, 3),
        [*map(sparse.csc_matrix, FOREST_TRANSITIONS)],
    ]
    + [
        convert(FOREST_SAS.reshape(6, 3))
        for convert in (sparse.csr_array, sparse.coo_matrix, sparse.lil_array)
    ],
)
@pytest.mark.parametrize(
    "rewards",
    [
        FOREST_REWARDS,
        FOREST_REWARDS.ravel(),
        FOREST_TRANSITION_REWARDS,
        FOREST_TRANSITION_REWARDS.transpose(1, 0, 2),
        sparse.csr_array(FOREST_TRANSITION_REWARDS.reshape(6, 3)),
        [sparse.csr_array(FOREST_TRANSITION_REWARDS[:, action]) for action in range(2)],
    ],
)
def test_every_layout_gives_the_same_model(transitions, rewards):
    assert solve_values(MDP.from_arrays(transitions, rewards)) == pytest.approx(FOREST_VALUES)


def test_square_array_requires_layout():
    array = np.array([[[1.0, 0], [1, 0]], [[0, 1], [0, 1]]])
    with pytest.raises(InputError, match="ambiguous"):
        MDP.from_arrays(array, [0, 1])
    assert solve_values(MDP.from_arrays(array, [0, 1], layout="SAS")) == pytest.approx([0, 10])
    assert solve_values(MDP.from_arrays(array, [0, 1], layout="ASS")) == pytest.approx([9, 10])


def test_square_matrix_list_requires_layout():
    with pytest.raises(InputError, match="ambiguous"):
        MDP.from_arrays([np.eye(2), np.eye(2)[::-1]], [0, 1])


def test_model_does_not_alias_or_modify_the_input_arrays():
    rounded = sparse.csr_array(FOREST_SAS.reshape(6, 3) * 0.9995)
    rewards = FOREST_REWARDS.copy()
    before = rounded.copy()
    for copy in (False, True):
        with pytest.warns(tabrl.Notice, match="Rescaled 6"):
            MDP.from_arrays(rounded, rewards, copy=copy)
        assert (rounded != before).nnz == 0
    exact = sparse.csr_array(FOREST_SAS.reshape(6, 3))
    mdp = MDP.from_arrays(exact, rewards)
    exact.data[:] = 7
    exact.indices[:] = 99
    rewards[:] = 7
    assert solve_values(mdp) == pytest.approx(FOREST_VALUES)


def test_zeros_in_a_mostly_dense_array_are_removed():
    dense = np.full((100, 2, 100), 0.01)
    dense[41, 1] = 0
    dense[42, 1, :2] = (0, 0.02)
    mdp = MDP.from_arrays(dense, np.zeros(100))
    assert mdp.available(41) == [0]
    assert len(mdp.storage.outcomes.probability) == 19_899


@pytest.mark.parametrize("terminals", [[], [3]])
@pytest.mark.parametrize("copy", [True, False])
def test_dense_and_sparse_storage_give_the_same_results(terminals, copy):
    rng = np.random.default_rng(0)
    array = rng.dirichlet(np.ones(12), (12, 3))
    rewards = rng.normal(size=(12, 3))
    forms = array, array.transpose(1, 0, 2).copy(), sparse.csr_array(array.reshape(36, 12))
    models = [MDP.from_arrays(form, rewards, terminals=terminals, copy=copy) for form in forms]

    def compute_results(mdp):
        methods = "auto", "gauss-seidel", "policy-iteration", "linear-programming"
        rows = [tabrl.solve(mdp, discount=0.9, method=method).values for method in methods]
        rows.append(tabrl.solve(mdp, criterion="average").gain)
        rows.append(tabrl.evaluate(mdp, "uniform", discount=0.9).values)
        return np.array([*rows, tabrl.learn(mdp, "q-learning", discount=0.9, steps=99).values[0]])

    for mdp in models[:2]:
        assert compute_results(mdp) == pytest.approx(compute_results(models[2]), abs=2e-6)


@pytest.mark.parametrize(
    "transitions", [SELF_LOOPS, sparse.csr_array(SELF_LOOPS), pd.DataFrame(SELF_LOOPS)]
)
@pytest.mark.parametrize("convert", [np.array, sparse.csr_array, pd.DataFrame])
def test_list_of_reward_matrices_has_one_per_action(transitions, convert):
    rewards = list(map(convert, REWARDS_BY_ACTION))
    assert solve_values(MDP.from_arrays(transitions, rewards)) == pytest.approx([10, 10])


def test_square_reward_array_requires_layout_unless_all_readings_agree():
    array = np.array(REWARDS_BY_ACTION)
    for rewards in (array, array.tolist()):
        with pytest.raises(InputError, match=r"R has shape .* ambiguous"):
            MDP.from_arrays(SELF_LOOPS, rewards)
    assert solve_values(MDP.from_arrays(SELF_LOOPS, list(array))) == pytest.approx([10, 10])
    assert solve_values(MDP.from_arrays(SELF_LOOPS, array, layout="SAS")) == pytest.approx([0, 10])
    assert solve_values(MDP.from_arrays(SELF_LOOPS, np.ones((2, 2, 2)))) == pytest.approx([10, 10])
    with pytest.raises(InputError, match="drop layout"):
        MDP.from_arrays(SELF_LOOPS, array, layout="ASS")
    with pytest.raises(InputError, match="R is a list of matrices"):
        MDP.from_arrays(SELF_LOOPS.reshape(2, 2, 2), REWARDS_BY_ACTION, layout="SAS")


@pytest.mark.parametrize(("state_count", "action_count"), [(3, 2), (2, 3), (3, 1), (3, 3)])
def test_ssa_layout_gives_the_same_values(state_count, action_count):
    example = RandomModel(range(state_count), range(action_count), seed=1)
    transitions = np.asfortranarray(example.transitions.transpose(0, 2, 1))
    by_transition = np.repeat(example.rewards[:, None], state_count, axis=1)
    layout = "SSA" if state_count == action_count else None
    for rewards in (example.rewards, by_transition):
        mdp = MDP.from_arrays(transitions, rewards, layout=layout)
        assert solve_values(mdp) == pytest.approx(example.values, abs=1e-5)
