"""The conversions of `Policy`."""

import numpy as np
import pytest

from tabrl.model.labels import Labels
from tabrl.model.policy import Policy
from tabrl.model.state_action_index import StateActionIndex
from tests.model.helpers import LabelledIndex, create_machine_model


def test_deterministic_policy_shares_its_pairs_and_converts_to_every_form():
    pairs = np.array([1, 2, 4], np.uint32)
    policy = Policy.from_pairs(create_machine_model(), pairs)
    assert policy.pairs is pairs
    assert (policy.is_deterministic, policy.is_stationary) == (True, True)
    assert policy.get_probabilities().tolist() == [0, 1, 1, 0, 1]
    assert policy.to_action_indices().tolist() == [2, 1, -1]
    assert policy.to_table().tolist() == [[0, 0, 1], [0, 1, 0], [0, 0, 0]]
    assert policy.to_dict() == {"ok": "sell", "worn": "fix"}


def test_stochastic_policy_lists_only_actions_with_positive_probability():
    policy = Policy.from_probabilities(create_machine_model(), np.array([0.25, 0.75, 0, 1, 1]))
    assert policy.to_dict() == {"ok": {"run": 0.25, "sell": 0.75}, "worn": {"sell": 1}}
    assert policy.to_table().tolist() == [[0.25, 0, 0.75], [0, 0, 1], [0, 0, 0]]
    assert policy.get_step(7) is policy
    with pytest.raises(ValueError, match="deterministic"):
        policy.to_action_indices()


def test_two_dimensional_pairs_give_one_rule_per_step():
    policy = Policy.from_pairs(create_machine_model(), np.array([[0, 2, 4], [1, 3, 4]]))
    assert policy.horizon == 2
    assert policy.to_dict(0) == {"ok": "run", "worn": "fix"}
    assert policy.get_probabilities(1).tolist() == [0, 1, 0, 1, 1]
    assert policy.to_action_indices().tolist() == [[0, 1, -1], [2, 2, -1]]


def test_steps_are_created_on_demand():
    mdp = create_machine_model()
    created_steps = []

    def create_step(step):
        created_steps.append(step)
        return Policy.create_uniform(mdp)

    policy = Policy.from_steps(mdp, 10**9, create_step)
    assert policy.get_probabilities(5).tolist() == [0.5, 0.5, 0.5, 0.5, 1]
    assert created_steps == [5]


def test_uniform_policy_skips_masked_slots():
    index = StateActionIndex.create_dense(2, 4, maskable=True)
    index.pair_stop[0] = 2
    space = LabelledIndex(Labels("state", range(2)), Labels("action", range(4)), index)
    assert (
        Policy.create_uniform(space).get_probabilities().tolist() == [0.5, 0.5, 0, 0] + [0.25] * 4
    )
