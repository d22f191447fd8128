"""Tuple labels are rebuilt from their text."""

import pickle
from collections import namedtuple

import pytest

import tabrl
from tabrl import MDP
from tests.formats.samples import TABLE_SUFFIXES, save_and_load

Cell = namedtuple("Cell", "x y")
Position = namedtuple("Position", "cell fuel")


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
@pytest.mark.parametrize(
    "create_state",
    [
        lambda index: (index, -1),
        lambda index: ("it's, (low)", index / 10, None, True),
        lambda index: ((index,), "007"),
        lambda index: Position(Cell(index, 0), (1, "full")),
    ],
)
def test_tuple_labels_round_trip_through_model_and_policy_files(command, create_state, suffix):
    rows = [
        (create_state(index), (step, "move"), create_state(index + step), 1, -1)
        for index in range(3)
        for step in (1, 2)
    ]
    mdp = MDP.from_outcomes(rows, discount=1)
    solution = tabrl.solve(mdp)
    loaded = save_and_load(mdp, "model.tabrl")
    assert list(map(repr, loaded.states)) == list(map(repr, mdp.states))
    assert repr(pickle.loads(pickle.dumps(loaded.states[0]))) == repr(mdp.states[0])

    command(f"solve model.tabrl -o policy{suffix}")
    policy = tabrl.load_policy(f"policy{suffix}")
    assert policy == {state: {action: 1} for state, action in solution.to_dict().items()}
    for model in (mdp, loaded, save_and_load(mdp, f"model{suffix}")):
        assert tabrl.evaluate(model, policy).values == pytest.approx(solution.values)


@pytest.mark.parametrize(
    "text", ["7", "(7)", "(007, 1)", "(a, b)", "print(1)", "(1st, 2)", "(1,2)"]
)
def test_policy_label_that_is_not_the_text_of_a_tuple_stays_text(text):
    assert list(tabrl.load_policy({"state": [text], "action": ["go"]})) == [text]
