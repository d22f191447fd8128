"""A log's rows as arrays of label indices and flags."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tabrl.errors import InputError
from tabrl.formats.tables.column_lists import list_roles
from tabrl.formats.tables.label_encoding import NO_LABEL
from tabrl.formats.tables.table import InputTable
from tabrl.formats.types import LookalikeMode
from tabrl.model.labels import Labels
from tabrl.runtime.arrays import BoolArray, IndexArray, IntArray

_FLAG_ROLES = "terminated", "truncated", "done"


class EncodedRows(NamedTuple):
    states: Labels
    actions: Labels
    state: IndexArray
    action: IndexArray  # NO_LABEL in a row that only holds an episode's final state
    next_state: IndexArray | None  # NO_LABEL where blank; None if the log has no such column
    episode: IndexArray | None  # a code for each episode id
    flags: dict[str, BoolArray]  # by role, for those of _FLAG_ROLES that the log has

    def reorder(self, order: IntArray | None) -> EncodedRows:
        """The rows at the indices `order`, or these rows if `order` is None."""
        if order is None:
            return self
        return self._replace(
            state=self.state[order],
            action=self.action[order],
            next_state=None if self.next_state is None else self.next_state[order],
            episode=None if self.episode is None else self.episode[order],
            flags={role: flags[order] for role, flags in self.flags.items()},
        )

    def find_marked_ends(self) -> BoolArray:
        """The rows that declare the end of an episode, by a flag or by having no action."""
        is_final_state = self.action == NO_LABEL
        is_marked = np.zeros(len(self.state), np.bool_)
        for flags in self.flags.values():
            is_marked |= flags
        is_marked[:-1] &= ~is_final_state[1:]  # The final state's row still belongs to the episode.
        is_marked |= is_final_state
        return is_marked

    def find_id_ends(self) -> BoolArray:
        """The last row with each episode id, or of the log if it has no ids."""
        is_end = np.zeros(len(self.state), np.bool_)
        if self.episode is not None:
            is_end[:-1] = self.episode[1:] != self.episode[:-1]
        is_end[-1] = True
        return is_end

    def find_jumps(self) -> BoolArray:
        """The rows whose next state is not the state of the following row."""
        is_jump = np.zeros(len(self.state), np.bool_)
        if self.next_state is not None:
            is_jump[:-1] = self.next_state[:-1] != self.state[1:]
        return is_jump


class _EncodedStates(NamedTuple):
    labels: Labels
    columns: list[IndexArray]  # the state and, if the log has it, the next state


def encode_rows(table: InputTable, lookalikes: LookalikeMode | None) -> EncodedRows:
    states, (state, *next_state) = _encode_states(table, lookalikes)
    actions, (action,) = table.read_labels("action", "action", lookalikes=lookalikes)
    return EncodedRows(
        states=states,
        actions=actions,
        state=state,
        action=action,
        next_state=next_state[0] if next_state else None,
        episode=_encode_episodes(table),
        flags={role: table.read_flags(role) for role in _FLAG_ROLES if role in table},
    )


def _encode_episodes(table: InputTable) -> IndexArray | None:
    """A code for each combination of values in the episode columns."""
    episode = None
    for role in list_roles(table, "episode"):
        codes = table.read_codes(role)
        table.raise_for_invalid_rows(codes == NO_LABEL, role, "{} is blank")
        if episode is not None:
            keys = episode.astype(np.uint64) << np.uint64(32) | codes
            codes = np.unique(keys, return_inverse=True)[1].astype(np.uint32)
        episode = codes
    return episode


def _encode_states(table: InputTable, lookalikes: LookalikeMode | None) -> _EncodedStates:
    roles = list_roles(table, "state")
    next_roles = list_roles(table, "next_state")
    if not roles:
        return _EncodedStates(Labels("state", ["all"]), [np.zeros(len(table.frame), np.uint32)])
    if next_roles and len(next_roles) != len(roles):
        raise InputError(
            f"The state has {len(roles)} columns, but the next state has {len(next_roles)}."
        )
    variables = []
    for index, role in enumerate(roles):
        variable_roles = [role, next_roles[index]] if next_roles else [role]
        variable = _EncodedStates(
            *table.read_labels("state", *variable_roles, lookalikes=lookalikes)
        )
        table.raise_for_invalid_rows(variable.columns[0] == NO_LABEL, role, "{} is blank")
        variables.append(variable)
    return variables[0] if len(variables) == 1 else _combine_state_variables(variables)


def _combine_state_variables(variables: Sequence[_EncodedStates]) -> _EncodedStates:
    """States whose labels are tuples. Only the combinations that occur get an index."""
    first, *others = variables
    tuples = [(label,) for label in first.labels]
    combined = np.concatenate(first.columns)
    for labels, columns in others:
        indices = np.concatenate(columns)
        is_known = (combined != NO_LABEL) & (indices != NO_LABEL)
        keys = combined[is_known].astype(np.int64) * len(labels) + indices[is_known]
        distinct_keys, combined[is_known] = np.unique(keys, return_inverse=True)
        combined[~is_known] = NO_LABEL
        index_pairs = (divmod(key, len(labels)) for key in distinct_keys.tolist())
        tuples = [(*tuples[prefix], labels[last]) for prefix, last in index_pairs]
    states = Labels("state", tuples, distinct=True)
    return _EncodedStates(states, np.split(combined, len(first.columns)))
