"""Build a summary's tables from data frames, and from arrays indexed by state."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from tabrl.model.state_action_index import NO_ACTION
from tabrl.views.text.formatting import format_number
from tabrl.views.text.summary import Column, Table, count_shown_rows

if TYPE_CHECKING:
    import polars

    from tabrl.model.labels import Labels
    from tabrl.runtime.arrays import FloatArray, IntArray


def build_frame_table(
    frame: polars.DataFrame, *, show_all_rows: bool = True, title: str = ""
) -> Table:
    """The first column labels the rows, so it is left-aligned even if it is numeric."""
    shown = frame.head(count_shown_rows(len(frame), show_all_rows))
    columns = [
        Column(
            header=series.name.replace("_", " "),
            cells=[_format_cell(value) for value in series],
            is_numeric=index > 0 and series.dtype.is_numeric(),
        )
        for index, series in enumerate(shown.iter_columns())
    ]
    return Table(columns, title, omitted_row_count=len(frame) - len(shown))


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}" if abs(value) >= 1000 else f"{value:.4g}"
    return "" if value is None else str(value)


def build_state_table(
    states: Labels,
    actions: Labels,
    *,
    policies: Mapping[str, IntArray],
    values: Mapping[str, FloatArray],
    show_all_rows: bool,
    error_bound: float = 0.0,
    included_states: IntArray | None = None,
    title: str = "",
) -> Table:
    """A row per state, with a column for each of `policies` and `values`, headed by its key."""
    if included_states is None:
        included_states = np.arange(len(states))
    shown_states = included_states[: count_shown_rows(len(included_states), show_all_rows)]

    columns = [Column("state", [_format_state(states, state) for state in shown_states.tolist()])]
    for header, policy in policies.items():
        cells = [_format_action(actions, action) for action in policy[shown_states].tolist()]
        columns.append(Column(header, cells))
    for header, array in values.items():
        cells = [format_number(value, error_bound) for value in array[shown_states].tolist()]
        columns.append(Column(header, cells, is_numeric=True))
    omitted_row_count = len(included_states) - len(shown_states)
    return Table(columns, title, omitted_row_count, row_noun="states")


def _format_state(states: Labels, state: int) -> str:
    label = states[state]
    # `texts` writes a tuple as output files do, but formats every label, so others avoid it.
    return states.texts[state] if isinstance(label, tuple) else str(label)


def _format_action(actions: Labels, action: int) -> str:
    return "" if action == NO_ACTION else str(actions[action])
