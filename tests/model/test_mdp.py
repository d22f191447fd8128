"""The options and properties of `MDP`."""

import inspect
import re

import pytest

import tabrl
from tabrl import MDP, InputError
from tabrl.model.options import MDPOptions
from tests.model.helpers import create_machine_model


def test_terminal_state_value_is_its_state_reward():
    mdp = MDP.from_outcomes([("a", "go", "b", 1)], state_rewards={"a": 1, "b": 10}, start="a")
    solution = tabrl.solve(mdp, discount=0.5)
    assert solution.values == pytest.approx([6, 10])
    assert solution.policy.tolist() == [0, -1]
    assert solution.action("b") is None
    assert solution.start_value == pytest.approx(6)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"start": (9, 9)}, r"no state \(9, 9\)"),
        ({"terminals": [(9, 9)]}, r"no state \(9, 9\)"),
        ({"start": {(1, 1): 0.5}}, "sum to 0.5"),
        ({"discount": 1.5}, "between 0 and 1"),
    ],
)
def test_invalid_option_raises(settings, message):
    with pytest.raises(InputError, match=message):
        tabrl.load("grid-4x3", **settings)


def test_default_start_is_uniform_over_non_terminal_states():
    mdp = create_machine_model()
    assert (mdp.start.tolist(), mdp.has_start) == ([0.5, 0.5, 0], False)


def test_absorbing_state_is_final_only_if_its_reward_is_zero():
    mdp = MDP.from_outcomes([(0, "go", 1, 1), (1, "go", 1, 1), (2, "go", 2, 1, 5), (3, "go", 4, 1)])
    assert mdp.final.tolist() == [False, True, False, False, True]


def test_expected_reward_of_a_fair_bet_is_exactly_zero():
    mdp = MDP.from_outcomes([(0, "bet", 0, 0.1, 0.9), (0, "bet", 0, 0.9, -0.3 / 3)])
    assert 0.1 * 0.9 + 0.9 * (-0.3 / 3) != 0
    assert mdp.storage.rewards.tolist() == [0]


def test_changes_apply_from_their_steps():
    second = create_machine_model(name="second")
    third = create_machine_model(name="third")
    mdp = create_machine_model(name="first", changes={4: third, 2: second})
    names = [mdp.get_model_at(step).name for step in range(5)]
    assert names == ["first", "first", "second", "second", "third"]


@pytest.mark.parametrize("options", [{"terminals": ["worn"]}, {"minimize": True}])
def test_change_with_other_pairs_or_objective_raises(options):
    with pytest.raises(InputError, match="same states and actions"):
        create_machine_model(changes={1: create_machine_model(**options)})


@pytest.mark.parametrize("name", [name for name in vars(MDP) if name.startswith("from_")])
def test_builder_documents_every_option(name):
    options = set(inspect.signature(MDP).parameters) - {"raw_model"}
    assert options == MDPOptions.__optional_keys__
    assert options <= set(re.findall(r"(?m)^(\w+) : ", inspect.getdoc(getattr(MDP, name))))
