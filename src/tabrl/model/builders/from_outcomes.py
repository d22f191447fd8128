"""Build a model from a list of labelled outcomes."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tabrl.errors import InputError
from tabrl.model.builders.misspellings import NO_DECLARATIONS, Declarations, find_misspelled_state
from tabrl.model.builders.raw_model import RawModel, build_from_outcome_columns
from tabrl.model.input_conversion import to_bool_array, to_float_array
from tabrl.model.label_keys import collect_leaves, has_dotted_indices
from tabrl.model.labelled_input import is_labelled
from tabrl.model.labels import Labels
from tabrl.runtime.arrays import IntArray

OutcomeLike: TypeAlias = Sequence[Any] | Mapping[str, Any]

# Users write these names in dicts and named tuples.
_REQUIRED_FIELDS = ("state", "action", "next_state", "probability")
_FIELD_DEFAULTS = {"reward": 0.0, "ends": False}
_FIELDS = (*_REQUIRED_FIELDS, *_FIELD_DEFAULTS)
# The items that complete an outcome of each valid length.
_PADDING_BY_LENGTH = {4: (0.0, False), 5: (False,), 6: ()}
# The first characters of text that may represent a number or a tuple.
_NUMERIC_PREFIXES = tuple("0123456789-.([")


class _LabelledColumns(NamedTuple):
    """The fields of all outcomes, as the user gave them."""

    state: tuple[Any, ...]
    action: tuple[Any, ...]
    next_state: tuple[Any, ...]
    probability: tuple[Any, ...]
    reward: tuple[Any, ...]
    terminated: tuple[Any, ...]

    def describe_row(self, row: int) -> str:
        return f"State {self.state[row]!r}, action {self.action[row]!r}"

    def encode(self, column: tuple[Any, ...], labels: Labels) -> IntArray:
        """The index in `labels` of each item of `column`, with one lookup per distinct item."""
        try:
            indices = {label: labels.index(label) for label in dict.fromkeys(column)}
        except InputError as error:
            row = next(row for row, label in enumerate(column) if labels.find(label) is None)
            raise InputError(f"{self.describe_row(row)}: {error}") from None
        return np.fromiter(map(indices.__getitem__, column), np.int64, len(column))


def build_from_outcomes(
    outcomes: Iterable[OutcomeLike],
    states: Iterable[Hashable] | None = None,
    actions: Iterable[Hashable] | None = None,
    declarations: Declarations = NO_DECLARATIONS,
) -> RawModel:
    """The raw model of `MDP.from_outcomes`.

    A next state that `states` or `declarations` names is not checked for misspelling.
    """
    columns = _read_columns(outcomes)
    try:
        state_labels = _collect_states(columns) if states is None else Labels("state", states)
        action_labels = Labels(
            "action", dict.fromkeys(columns.action) if actions is None else actions
        )
    except TypeError as error:
        raise InputError(f"States and actions must be hashable ({error}).") from None
    state_indices = columns.encode(columns.state, state_labels)
    next_state_indices = columns.encode(columns.next_state, state_labels)
    terminated = to_bool_array("Whether an outcome ends", columns.terminated)
    if states is None:
        is_defined = declarations.find_states(state_labels)
        is_defined[state_indices] = True
        match = find_misspelled_state(state_labels, is_defined, next_state_indices[~terminated])
        if match is not None:
            misspelled, intended = match
            row = int(np.argmax(next_state_indices == misspelled))
            raise InputError(
                f"{columns.describe_row(row)}: the next state {state_labels[misspelled]!r} has no "
                f"outcomes. Is it meant to be {state_labels[intended]!r}? If it is a terminal "
                f"state, pass terminals=[{state_labels[misspelled]!r}]."
            )
    return build_from_outcome_columns(
        state_labels,
        action_labels,
        state=state_indices,
        action=columns.encode(columns.action, action_labels),
        next_state=next_state_indices,
        probability=to_float_array("The probabilities", columns.probability),
        reward=to_float_array("The rewards", columns.reward),
        terminated=terminated,
    )


def _read_columns(outcomes: Iterable[OutcomeLike]) -> _LabelledColumns:
    if is_labelled(outcomes):
        raise InputError(
            f"outcomes must be a list of tuples; got {type(outcomes).__name__}. For a data frame "
            "or a dict of columns, use tabrl.load."
        )
    rows = list(map(_read_outcome, outcomes))
    if not rows:
        raise InputError("The model has no outcomes.")
    return _LabelledColumns._make(zip(*rows, strict=True))


def _read_outcome(outcome: Any) -> tuple[Any, ...]:
    """All six fields. A dict, or a named tuple with these field names, is read by name."""
    if type(outcome) is not tuple:
        fields = outcome._asdict() if hasattr(outcome, "_asdict") else outcome
        if isinstance(fields, Mapping):
            if set(_REQUIRED_FIELDS) <= fields.keys() <= set(_FIELDS):
                return tuple(fields.get(name, _FIELD_DEFAULTS.get(name)) for name in _FIELDS)
            if isinstance(outcome, Mapping) or _has_field_order_conflict(fields):
                raise _create_format_error(outcome)
        if isinstance(outcome, str) or not isinstance(outcome, Iterable):
            raise _create_format_error(outcome)
        outcome = tuple(outcome)
    padding = _PADDING_BY_LENGTH.get(len(outcome))
    if padding is None:
        raise _create_format_error(outcome)
    return (*outcome, *padding)


def _has_field_order_conflict(names: Iterable[str]) -> bool:
    """Whether reading a named tuple by position would contradict one of its field names."""
    return any(name in _FIELDS and _FIELDS.index(name) != index for index, name in enumerate(names))


def _create_format_error(outcome: object) -> InputError:
    return InputError(
        "An outcome is (state, action, next_state, probability), then optionally a "
        f"reward and whether the episode ends. This one is not: {outcome!r}."
    )


def _collect_states(columns: _LabelledColumns) -> Labels:
    """The states with outcomes, and then each next state that is no representation of one."""
    with_outcomes = Labels("state", dict.fromkeys(columns.state), distinct=True)
    others = [label for label in dict.fromkeys(columns.next_state) if label not in with_outcomes]
    labels = [*with_outcomes, *others]
    if others and _may_have_equivalent_labels(labels) and not has_dotted_indices(labels):
        others = [label for label in others if not with_outcomes.find_all(label)]
    return Labels("state", [*with_outcomes, *others], distinct=True)


def _may_have_equivalent_labels(labels: list[Any]) -> bool:
    """Whether unequal labels could be one number or tuple, which takes a slow lookup to decide."""
    return any(
        leaf.startswith(_NUMERIC_PREFIXES) if isinstance(leaf, str) else type(leaf) is not int
        for leaf in collect_leaves(labels)
    )
