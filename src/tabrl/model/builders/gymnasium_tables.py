"""Read Gymnasium's transition table, `P[state][action]`."""

import numbers
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from tabrl.errors import InputError
from tabrl.model.builders.from_outcomes import build_from_outcomes
from tabrl.model.builders.raw_model import RawModel

TransitionDict = dict[Any, dict[Any, Any]]

ROW_FORMAT = "a list of (probability, next_state, reward, terminated)"
_TABLE_OUTCOME_LENGTH = 4


def to_label(observation: Any) -> Hashable:
    """An observation as a hashable built-in value: arrays, lists and dicts become tuples."""
    if isinstance(observation, np.ndarray | np.generic):
        observation = observation.tolist()
    if isinstance(observation, Mapping):
        observation = [observation[key] for key in sorted(observation)]
    if isinstance(observation, list | tuple):
        return tuple(map(to_label, observation))
    label: Hashable = observation
    return label


def is_transition_dict(source: Any) -> bool:
    """Whether `source` looks like Gymnasium's `P`, and not like a dict of columns."""
    if not isinstance(source, Mapping) or not source:
        return False
    return all(
        isinstance(rows_by_action, Mapping)
        and all(isinstance(row, list | tuple) for row in rows_by_action.values())
        for rows_by_action in source.values()
    )


def read_table_without_env(source: Any) -> RawModel:
    """The raw model of a table that comes without its environment."""
    table = parse_table(source)
    if table is None:
        raise InputError(f"`P[state][action]` must be {ROW_FORMAT}.")
    all_actions = (action for rows_by_action in table.values() for action in rows_by_action)
    actions = _sort_if_integers(list(dict.fromkeys(all_actions)))
    labels = {state: to_label(state) for state in table}
    action_map = {to_label(action): action for action in actions}
    outcomes = flatten_transition_table(table, labels, action_map, reward_map=None)
    return build_from_table_outcomes(outcomes, list(labels.values()), list(map(to_label, actions)))


def parse_table(source: Any) -> TransitionDict | None:
    """`P` as nested dicts, with integer states in order. None if it has another form."""
    try:
        table = {
            state: _to_dict(rows_by_action) for state, rows_by_action in _to_dict(source).items()
        }
        rows = (row for rows_by_action in table.values() for row in rows_by_action.values())
        if all(len(outcome) == _TABLE_OUTCOME_LENGTH for row in rows for outcome in row):
            return {state: table[state] for state in _sort_if_integers(list(table))}
    except TypeError:
        pass
    return None


def _sort_if_integers(keys: list[Any]) -> list[Any]:
    return sorted(keys) if all(isinstance(key, numbers.Integral) for key in keys) else keys


def _to_dict(items: Any) -> dict[Any, Any]:
    return dict(items if isinstance(items, Mapping) else enumerate(items))


def flatten_transition_table(
    table: TransitionDict,
    labels: dict[Any, Hashable],
    action_map: dict[Any, Any],
    reward_map: dict[Any, Any] | None,
) -> list[tuple[Any, ...]]:
    """The tuples that `MDP.from_outcomes` takes, as the outermost wrapper shows them.

    `labels` maps the table's states to observations, `action_map` the outer actions to the table's,
    and `reward_map` the table's rewards to the outer ones.
    """
    return [
        (
            labels[state],
            action,
            labels.get(next_state, next_state),
            probability,
            reward if reward_map is None else reward_map[reward],
            terminated,
        )
        for state, rows_by_action in table.items()
        if not _is_terminal(state, rows_by_action)
        for action, inner_action in action_map.items()
        for probability, next_state, reward, terminated in rows_by_action.get(inner_action, ())
    ]


def _is_terminal(state: Hashable, rows_by_action: dict[Any, Any]) -> bool:
    """In Gymnasium, every action of a terminal state terminates in that state with reward 0."""
    return all(
        terminated and next_state == state and reward == 0
        for row in rows_by_action.values()
        for _, next_state, reward, terminated in row
    )


def build_from_table_outcomes(
    outcomes: list[tuple[Any, ...]], states: list[Hashable], actions: Sequence[Any]
) -> RawModel:
    # `P` need not list a state in which an episode has terminated.
    final_states = [next_state for _, _, next_state, _, _, terminated in outcomes if terminated]
    return build_from_outcomes(outcomes, dict.fromkeys(states + final_states), actions)
