"""A labelled `P` or `R` is aligned to the model's labels, whatever its container and order."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tabrl
from tabrl import MDP, InputError
from tests.model.helpers import DISCOUNT, LABEL_SETS, RandomModel, solve_values


def test_sorted_frame_is_read_by_its_labels():
    labels = ["ok", "broken"]
    frame = pd.DataFrame([[0.9, 0.1], [0, 1]], labels, labels).sort_index().sort_index(axis=1)
    for transitions in ([frame], frame, frame.set_axis(pd.CategoricalIndex(frame.index))):
        mdp = MDP.from_arrays(transitions, [[1], [0]], states=labels)
        assert solve_values(mdp) == pytest.approx([1 / 0.19, 0])


def test_from_arrays_is_invariant_to_container_and_order(example):
    states = example.states
    actions = example.actions
    matrices = example.create_matrices(example.transitions)
    by_pair = example.create_pair_frame(example.transitions)
    transition_forms = [
        matrices,
        dict(zip(actions[::-1], matrices[::-1], strict=True)),
        by_pair,
        by_pair.swaplevel(),
        by_pair.swaplevel().rename_axis([None, None]),
        pd.concat(matrices),
    ]
    reward_frame = example.create_frame(example.rewards, actions)
    transition_rewards = np.repeat(example.rewards[:, :, None], len(states), axis=2)
    reward_by_pair = example.create_pair_frame(transition_rewards)
    reward_forms = [
        example.rewards,
        reward_frame,
        reward_frame.to_dict("index"),
        reward_by_pair,
        reward_by_pair.iloc[:, 0],
        reward_by_pair.iloc[:, 0].swaplevel(),
        reward_by_pair.iloc[:, 0].to_dict(),
        reward_by_pair.iloc[:, 0].rename("reward").reset_index(),
        example.create_matrices(transition_rewards),
    ]
    for transitions in transition_forms:
        for rewards in reward_forms:
            mdp = MDP.from_arrays(transitions, rewards, states=states, actions=actions)
            assert solve_values(mdp) == pytest.approx(example.values, abs=1e-5)


def test_labels_of_frames_become_the_labels_of_the_model(example):
    matrices = example.create_matrices(example.transitions)
    rewards = example.create_frame(example.rewards, example.actions)
    by_action = dict(zip(example.actions, matrices, strict=True))
    for transitions in (by_action, example.create_pair_frame(example.transitions)):
        solution = tabrl.solve(MDP.from_arrays(transitions, rewards), discount=DISCOUNT)
        assert list(map(solution.value, example.states)) == pytest.approx(example.values, abs=1e-5)
        assert set(solution.mdp.actions) == set(example.actions)


def test_lists_of_series_are_read_by_their_labels(example):
    states = example.states
    actions = example.actions
    rows = list(map(example.create_series, example.transitions.reshape(-1, len(states))))
    per_state = [example.shuffle(pd.Series(row, actions)) for row in example.rewards]
    per_action = list(map(example.create_series, example.rewards.T))
    for rewards in (per_state, per_action):
        mdp = MDP.from_arrays(rows, rewards, states=states, actions=actions)
        assert solve_values(mdp) == pytest.approx(example.values, abs=1e-5)
    indices = np.indices(example.rewards.shape).reshape(2, -1)
    mdp = MDP.from_pairs(rows, example.rewards.ravel(), *indices, states=states)
    assert solve_values(mdp) == pytest.approx(example.values, abs=1e-5)


def test_shuffled_default_index_gives_the_default_states():
    example = RandomModel(*LABEL_SETS["range"], seed=0)
    matrices = [pd.DataFrame(example.transitions[:, index]).iloc[::-1, ::-1] for index in (0, 1)]
    mdp = MDP.from_arrays(matrices, example.rewards)
    assert solve_values(mdp) == pytest.approx(example.values, abs=1e-5)


@pytest.mark.parametrize("name", ["text", "from one", "tuple"])
def test_default_index_that_does_not_hold_the_states_is_read_by_position(name):
    example = RandomModel(*LABEL_SETS[name], seed=0)
    matrices = [example.transitions[:, index] for index in range(2)]
    for convert in (pd.DataFrame, lambda array: pl.DataFrame(array, orient="row")):
        mdp = MDP.from_arrays(
            list(map(convert, matrices)),
            convert(example.rewards),
            states=example.states,
            actions=example.actions,
        )
        solution = tabrl.solve(mdp, discount=DISCOUNT)
        assert solution.values == pytest.approx(example.values, abs=1e-5)
        evaluation = tabrl.evaluate(mdp, pd.Series(solution.policy), discount=DISCOUNT)
        assert evaluation.values == pytest.approx(example.values, abs=1e-5)


def test_frames_with_a_column_of_states_are_read_by_it():
    transitions = {"from": ["broken", "ok"], "ok": [0, 0.9], "broken": [1, 0.1]}
    rewards = {"run": [0, 1], "state": ["broken", "ok"]}
    for create_frame in (pd.DataFrame, pl.DataFrame):
        options = {"strict": False} if create_frame is pl.DataFrame else {}
        mdp = MDP.from_arrays([create_frame(transitions, **options)], create_frame(rewards))
        assert tabrl.solve(mdp, discount=DISCOUNT).value("ok") == pytest.approx(1 / 0.19)


def test_transposed_reward_frame_is_read_by_its_labels():
    example = RandomModel(*LABEL_SETS["square text"], seed=0)
    rewards = example.create_frame(example.rewards, example.actions).T
    mdp = MDP.from_arrays(
        example.transitions, rewards, layout="SAS", states=example.states, actions=example.actions
    )
    assert solve_values(mdp) == pytest.approx(example.values, abs=1e-5)


def create_identity(rows, columns):
    return pd.DataFrame(np.eye(len(rows), len(columns)), list(rows), list(columns))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"P": [create_identity("abx", "abc")]}, r"P\[0\]: There is no state 'x'"),
        ({"P": [create_identity("abc", "abb")]}, "has the state 'b' twice"),
        ({"P": create_identity("ab", "abc")}, "P has no entry for the state 'c'"),
        ({"P": [create_identity("abc", "cba").reset_index(drop=True)]}, "only one axis"),
        ({"P": pd.Series({"a": 1.0})}, "tabrl.load"),
        ({"R": pd.Series({"a": 1, "c": 2})}, "R has no entry for the state 'b'"),
        ({"R": dict.fromkeys("abcxy", 1)}, "no state 'x'.*Also unknown: 'y'"),
        ({"state_rewards": pd.Series([1, 2])}, "2 entries with the default index"),
        ({"state_rewards": create_identity("abc", "xy")}, "one column of values"),
        ({"start": pd.Series([0.5, 0.5], ["a", "a"])}, "start has the state 'a' twice"),
        ({"states": [0, 1, 2], "state_rewards": {1: 5, "1.0": 6}}, "state 1 twice"),
        ({"start": {"a"}}, "start must be an array"),
        ({"states": [0, 1, 2], "terminals": pd.Series({2: 1, 1: 0})}, "a mask or a list"),
        ({"states": [0, 1, 2], "terminals": {2: -10}}, "only selects states.*state_rewards"),
        ({"states": [0, 1, 2], "terminals": [0, 0, 1]}, "a mask or a list"),
    ],
)
def test_missing_surplus_and_ambiguous_labels_raise(arguments, message):
    defaults = {"P": [np.eye(3)], "R": np.zeros(3), "states": list("abc")}
    with pytest.raises(InputError, match=message):
        MDP.from_arrays(**defaults | arguments)


def test_unlabelled_rewards_by_pair_need_pairs_in_order():
    frames = {action: create_identity("abc", "abc") for action in ("run", "fix")}
    with pytest.raises(InputError, match="Give R the index of P"):
        MDP.from_arrays(pd.concat(frames), np.arange(6))


def test_unsorted_numeric_reward_labels_need_the_order_of_the_states():
    transitions = [np.array([[0.9, 0.1], [0, 1]])]
    rewards = {7: 0, 5: 1}
    with pytest.raises(tabrl.InputError, match="states="):
        tabrl.MDP.from_arrays(transitions, rewards)
    mdp = tabrl.MDP.from_arrays(transitions, rewards, states=[5, 7])
    assert tabrl.solve(mdp, discount=0.9).value(5) == pytest.approx(1 / 0.19)
