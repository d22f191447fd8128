"""`parse_policy` for models, live environments and logs."""

import pickle
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from tabrl import MDP, InputError
from tabrl.model.labels import Labels
from tabrl.model.policy_parser import parse_policy
from tabrl.model.state_action_index import NO_ACTION, StateActionIndex
from tests.model.helpers import LabelledIndex, create_machine_model

RUN_AND_SELL = {"ok": "run", "worn": "sell"}
ENV_SPACE = LabelledIndex(
    Labels("state", range(3)), Labels("action", [5, 6]), StateActionIndex.create_dense(3, 2)
)
# The log has both actions in "ok", only "service" in "worn", and no step from "sold".
LOG_SPACE = LabelledIndex(
    Labels("state", ["ok", "worn", "sold"]),
    Labels("action", ["run", "service"]),
    StateActionIndex.from_sorted_pairs(
        np.array([0, 0, 0, 1, 1, 2]), np.array([0, 1, NO_ACTION, 1, NO_ACTION, NO_ACTION]), 2
    ),
)


@pytest.fixture
def mdp():
    return create_machine_model()


@pytest.mark.parametrize(
    "policy",
    [
        RUN_AND_SELL,
        RUN_AND_SELL | {"sold": "no such action"},
        RUN_AND_SELL.__getitem__,
        {"ok": {"run": 1, "sell": 0}, "worn": "sell", "sold": None},
        pd.Series(RUN_AND_SELL),
        [0, 2, -1],
        np.array([0, 2, 1]),
        [[1, 0, 0], [0, 0, 1], [np.nan] * 3],
        SimpleNamespace(to_policy=lambda: RUN_AND_SELL),
    ],
)
def test_every_deterministic_form_gives_the_same_pairs(mdp, policy):
    assert parse_policy(policy, mdp).pairs.tolist() == [0, 3, 4]


def test_rounded_probabilities_are_rescaled(mdp):
    policy = parse_policy({"ok": {"run": 0.333, "sell": 0.666}, "worn": "fix"}, mdp)
    assert policy.get_probabilities() == pytest.approx([1 / 3, 2 / 3, 1, 0, 1], abs=1e-15)


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"ok": "run"}, "State 'worn': the policy's action is missing"),
        ({"ok": "fix", "worn": "fix"}, "State 'ok', action 'fix': .*does not have"),
        ({"ok": {"run": 0.5}, "worn": "fix"}, "State 'ok': .*sum to 0.5, not 1"),
        ({"ok": {"run": 2, "sell": -1}}, "State 'ok', action 'sell': .*negative"),
        ({"ok": {"run": np.nan}}, "State 'ok', action 'run': .*NaN"),
        ({"new": "run"}, "no state 'new'"),
        ([0, 1.5, -1], "State 'worn': the policy has 1.5"),
        ([0, 1], r"shape \(2,\)"),
        ([RUN_AND_SELL] * 2, "give its horizon, 2"),
        (object(), "holds no policy"),
    ],
)
def test_invalid_policy_raises_with_the_state(mdp, policy, message):
    with pytest.raises(InputError, match=message):
        parse_policy(policy, mdp)


@pytest.mark.parametrize(
    "steps",
    [
        [RUN_AND_SELL, {"ok": "sell", "worn": "fix"}],
        np.array([[0, 2, -1], [2, 1, -1]]),
        np.eye(3)[[[0, 2, 0], [2, 1, 0]]],
    ],
)
def test_time_dependent_policy_has_one_rule_per_step_and_can_be_pickled(mdp, steps):
    policy = pickle.loads(pickle.dumps(parse_policy(steps, mdp, horizon=2)))
    assert [policy.get_step(step).pairs.tolist() for step in (0, 1)] == [[0, 3, 4], [1, 2, 4]]
    with pytest.raises(InputError, match="has 2 steps, but the horizon is 4"):
        parse_policy(policy, mdp, horizon=4)


def test_policy_is_transferred_to_another_model_by_label(mdp):
    reordered = MDP.from_outcomes(
        (state, action, state, 1)
        for state in ("worn", "sold", "ok")
        for action in mdp.actions[::-1]
    )
    policy = parse_policy(RUN_AND_SELL | {"sold": "run"}, reordered)
    assert parse_policy(policy, reordered) is policy
    assert parse_policy(policy, mdp).to_dict() == RUN_AND_SELL


@pytest.mark.parametrize("policy", [{1: 6}, {1: 6, 2: None}, [-1, 1, 0], pd.Series([-1, 1, 0])])
def test_env_state_without_an_action_gets_the_first_action(policy):
    assert parse_policy(policy, ENV_SPACE, kind="env").to_dict() == {0: 5, 1: 6, 2: 5}


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("uniform", [0.5, 0.5, 0, 0.5, 0.5, 1]),
        ({"ok": "service", "worn": "run", "unlogged state": "run"}, [0, 1, 0, 0, 1, 1]),
        ({"ok": {"run": 0.25, "replace": 0.75}, "worn": "service"}, [0.25, 0, 0.75, 1, 0, 1]),
    ],
)
def test_probability_of_unlogged_actions_goes_to_the_placeholder(policy, expected):
    assert parse_policy(policy, LOG_SPACE, kind="log").get_probabilities().tolist() == expected


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"ok": "run"}, "'worn': the policy's action is missing"),
        ({"ok": "run", "worn": "servcie"}, "Is it 'service'"),
        ([0, 1, -1], "has no user-defined order"),
        ([RUN_AND_SELL] * 2, "must be stationary"),
    ],
)
def test_incomplete_misspelled_or_positional_log_policy_raises(policy, message):
    with pytest.raises(InputError, match=message):
        parse_policy(policy, LOG_SPACE, kind="log")
