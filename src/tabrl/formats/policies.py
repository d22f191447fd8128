"""Read a policy, or state values, from a file or a table into a mapping.

Nothing here knows the model: `tabrl.model.policy_parser` matches the labels and validates the
probabilities.
"""

from __future__ import annotations

import json
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from tabrl.errors import InputError
from tabrl.formats.tables.column_matching import ColumnSchema
from tabrl.formats.tables.label_encoding import NO_LABEL
from tabrl.formats.tables.table import InputTable
from tabrl.formats.tables.table_reader import open_table
from tabrl.formats.text_decoding import read_text_file
from tabrl.formats.transitions import (
    ACTION_COLUMN_NAMES,
    PROBABILITY_COLUMN_NAMES,
    STATE_COLUMN_NAMES,
)
from tabrl.formats.tuple_labels import parse_tuple_labels
from tabrl.formats.types import TableSource
from tabrl.runtime.arrays import IntArray

# From each state to {action: probability}. In JSON, a state may map directly to an action.
LoadedPolicy: TypeAlias = dict[Hashable, Any]

# The columns that tabrl's results write beside a policy or its values.
_RESULT_COLUMNS = (
    "action", "value", "gain", "bias", "tries", "logged_share", "advantage", "error", "changed",
)  # fmt: skip
_POLICY_SCHEMA = ColumnSchema(
    {
        "state": STATE_COLUMN_NAMES,
        "action": f"{ACTION_COLUMN_NAMES} policy",
        "probability": PROBABILITY_COLUMN_NAMES,
        "step": "step",
    },
    required=("state", "action"),
    unreported_names=_RESULT_COLUMNS,
    format_description="A policy is one table, with the columns state and action.",
)
_VALUE_SCHEMA = ColumnSchema(
    {"state": STATE_COLUMN_NAMES, "value": "value v cost"},
    required=("state", "value"),
    unreported_names=_RESULT_COLUMNS,
    format_description="State values are one table, with the columns state and value.",
)


def load_policy(
    source: TableSource, *, sheet: str | None = None
) -> LoadedPolicy | list[LoadedPolicy]:
    """Read a policy from a file or a table, in a form that `evaluate` and `learn` accept.

    Parameters
    ----------
    source : str, path or table
        A table in any container that `load` accepts, or a .json file.

        A table has the columns `state` and `action`. A stochastic policy also has `probability`,
        and a time-dependent one has `step`, from 0. Repeated rows add their probabilities, and a
        row with a blank action is skipped.

        A .json file has an object from states to actions, a list of those by step, or the output
        of a command with `--json`.
    sheet : str, optional
        The sheet of a workbook. By default, the only one that has the required columns.

    Returns
    -------
    dict or list of dict
        {state: {action: probability}}, or a list of those by step. The values in a .json file are
        returned as they are. A label that is written as a tuple, such as `(3, 4)`, is a tuple. The
        labels and probabilities are validated when the policy is used with a model.

    Raises
    ------
    InputError
        If a column is missing or ambiguous, a cell is invalid, or the JSON is malformed.
    OSError
        If the file cannot be read.

    Warns
    -----
    Notice
        If the table has columns or rows that were not used, other than the columns that tabrl
        writes beside a policy.

    See Also
    --------
    evaluate : Compute the values of a policy.

    Examples
    --------
    >>> import tabrl
    >>> table = {
    ...     "state": ["(0, 0)", "(0, 0)", "(0, 1)"],
    ...     "action": ["up", "right", "up"],
    ...     "probability": [0.25, 0.75, 1],
    ... }
    >>> tabrl.load_policy(table)
    {(0, 0): {'up': 0.25, 'right': 0.75}, (0, 1): {'up': 1.0}}
    """
    if isinstance(source, str | Path) and Path(source).suffix.lower() == ".json":
        return _read_policy_json(Path(source))
    with open_table(source, _POLICY_SCHEMA, ("probability", "step"), sheet=sheet) as table:
        step_policies = _read_policy_table(table)
    return step_policies if "step" in table else step_policies[0]


def load_values(source: TableSource, replace_infinite: bool = False) -> dict[Hashable, float]:
    """Read a table with the columns state and value. `replace_infinite` reads inf and -inf as 0."""
    with open_table(source, _VALUE_SCHEMA, ("value",)) as table:
        if replace_infinite:
            table = _replace_infinite_values(table)
        state_labels, (state,) = table.read_labels("state", "state")
        table.raise_for_invalid_rows(state == NO_LABEL, "state", "{} is blank")
        table.raise_for_invalid_rows(np.bincount(state)[state] > 1, "state", "{} is listed twice")
        states = parse_tuple_labels(state_labels)
        rows = zip(state.tolist(), table.read_numbers("value").tolist(), strict=True)
        return {states[state_index]: value for state_index, value in rows}


def _read_policy_table(table: InputTable) -> list[LoadedPolicy]:
    """The mapping of each step. A table without steps has one."""
    state_labels, (state,) = table.read_labels("state", "state")
    action_labels, (action,) = table.read_labels("action", "action")
    table.raise_for_invalid_rows(state == NO_LABEL, "state", "{} is blank")
    if "probability" in table:
        probability = table.read_numbers("probability", allow_blank=action == NO_LABEL)
    else:
        probability = np.ones(len(state))
    step = _read_steps(table) if "step" in table else np.zeros(len(state), np.int64)

    states = parse_tuple_labels(state_labels)
    actions = parse_tuple_labels(action_labels)
    step_policies: list[LoadedPolicy] = [{} for _ in range(step.max() + 1)]
    rows = zip(step.tolist(), state.tolist(), action.tolist(), probability.tolist(), strict=True)
    for step_index, state_index, action_index, row_probability in rows:
        if action_index != NO_LABEL:
            distribution = step_policies[step_index].setdefault(states[state_index], {})
            action_label = actions[action_index]
            distribution[action_label] = distribution.get(action_label, 0.0) + row_probability
    return step_policies


def _read_steps(table: InputTable) -> IntArray:
    step = table.read_numbers("step")
    # Every step has a row, so a valid step is less than the row count.
    is_invalid = (step < 0) | (step >= len(step)) | (step % 1 != 0)
    table.raise_for_invalid_rows(is_invalid, "step", "{} is not a step, counted from 0")
    return step.astype(np.int64)


def _read_policy_json(path: Path) -> LoadedPolicy | list[LoadedPolicy]:
    try:
        document = json.loads(read_text_file(path))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from None
    if isinstance(document, dict) and isinstance(document.get("policy"), dict | list):
        document = document.get("policy_by_step", document["policy"])  # the output of a command
    if isinstance(document, dict):
        return _parse_state_keys(document)
    if isinstance(document, list):
        return [_parse_state_keys(item) if isinstance(item, dict) else item for item in document]
    raise InputError(f"{path} must contain an object from states to actions.")


def _parse_state_keys(policy: dict[str, Any]) -> LoadedPolicy:
    return dict(zip(parse_tuple_labels(policy), policy.values(), strict=True))


def _replace_infinite_values(table: InputTable) -> InputTable:
    is_infinite = pl.col("value").cast(pl.String).str.contains("^-?inf$").fill_null(False)
    zero = pl.lit(0).cast(table.frame["value"].dtype)
    value = pl.when(is_infinite).then(zero).otherwise("value")
    return replace(table, frame=table.frame.with_columns(value=value))
