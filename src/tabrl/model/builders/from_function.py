"""Build a model by breadth-first search over the user's action and outcome functions."""

from array import array
from collections.abc import Callable, Hashable, Iterable, Mapping
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tabrl.errors import InputError
from tabrl.model.builders.raw_model import RawModel, build_from_pair_rows
from tabrl.model.labels import Labels
from tabrl.runtime.arrays import BoolArray, FloatArray, IndexArray, IntArray
from tabrl.runtime.progress import Progress

ActionFunction: TypeAlias = Callable[[Any], Iterable[Hashable] | None]
OutcomeFunction: TypeAlias = Callable[[Any, Any], Iterable[tuple[Any, ...]] | Mapping[Any, float]]

DEFAULT_MAX_STATES = 2_000_000
_MAX_OUTCOMES = 200_000_000
# Outcomes are converted to arrays in blocks of about this many, while they are in the CPU cache.
_BLOCK_SIZE = 512

# The items of an outcome tuple, and the defaults of the last two.
_NEXT_STATE, _PROBABILITY, _REWARD, _TERMINATED = range(4)
_OPTIONAL_DEFAULTS = (0.0, False)
_MIN_OUTCOME_LENGTH = 2
_MAX_OUTCOME_LENGTH = 4
_VALID_OUTCOME_LENGTHS = set(range(_MIN_OUTCOME_LENGTH, _MAX_OUTCOME_LENGTH + 1))
_FORMAT_REQUIREMENT = (
    "must give tuples (next_state, probability), each optionally with a reward and then whether "
    "the episode ends. States must be hashable: use tuples or frozen dataclasses"
)
_CONVERSION_ERRORS = (TypeError, ValueError, IndexError)


class _LabelIndexer(dict[Hashable, int]):
    """Maps labels to indices. Looking up a new label assigns it the next index."""

    def __init__(self, labels: Iterable[Hashable] = ()) -> None:
        self.labels = list(labels)
        self.update((label, index) for index, label in enumerate(self.labels))

    def __missing__(self, label: Hashable) -> int:
        index = self[label] = len(self.labels)
        self.labels.append(label)
        return index


class _PairColumns(NamedTuple):
    state: IntArray
    action: IntArray
    row_stop: IntArray  # one past the pair's last outcome


class _OutcomeColumns(NamedTuple):
    next_state: IndexArray
    probability: FloatArray
    reward: FloatArray
    terminated: BoolArray


def build_from_function(
    start_states: Iterable[Hashable],
    actions: ActionFunction | Iterable[Hashable],
    outcomes: OutcomeFunction,
    max_states: int,
) -> RawModel:
    """The raw model of `MDP.from_function`. `start_states` must be distinct."""
    search = _BreadthFirstSearch(start_states, _to_action_function(actions), outcomes)
    states = search.states.labels
    with Progress("Finding states") as progress:
        while search.expanded_count < len(states):
            search.expand_block()
            if len(states) > max_states or search.outcome_count > _MAX_OUTCOMES:
                raise InputError(
                    f"Found more than {max_states:,} states or {_MAX_OUTCOMES:,} outcomes; the "
                    f"latest state is {states[-1]!r}. Check that every part of a state is bounded, "
                    "or raise max_states."
                )
            progress.update(search.expanded_count / len(states), f"{len(states):,} so far")
    return search.to_raw_model()


class _BreadthFirstSearch:
    """The queue is `states.labels[expanded_count:]`."""

    def __init__(
        self,
        start_states: Iterable[Hashable],
        list_actions: ActionFunction,
        list_outcomes: OutcomeFunction,
    ) -> None:
        self.states = _LabelIndexer(start_states)
        self.actions = _LabelIndexer()
        self.expanded_count = 0
        self.outcome_count = 0
        self._list_actions = list_actions
        self._list_outcomes = list_outcomes
        self._pair_fields = array("q")  # the rows of `_PairColumns`, flattened
        self._outcome_blocks: list[_OutcomeColumns] = []

    def expand_block(self) -> None:
        """Expand the next states in the queue, and enqueue the new states that they reach."""
        outcomes = self._call_user_functions()
        try:
            self._outcome_blocks.append(_convert_outcomes(outcomes, self.states))
        except _CONVERSION_ERRORS:
            raise self._create_format_error(outcomes) from None
        self.outcome_count += len(outcomes)

    def to_raw_model(self) -> RawModel:
        pairs = self._get_pair_columns()
        outcomes = _OutcomeColumns._make(
            map(np.concatenate, zip(*self._outcome_blocks, strict=True))
        )
        return build_from_pair_rows(
            Labels("state", self.states.labels, distinct=True),
            Labels("action", self.actions.labels),
            pair_state=pairs.state,
            pair_action=pairs.action,
            row_start=np.append(0, pairs.row_stop),
            next_state=outcomes.next_state,
            probability=outcomes.probability,
            reward=outcomes.reward,
            terminated=outcomes.terminated,
        )

    def _call_user_functions(self) -> list[Any]:
        """Record the pairs of one block of states, and return their unconverted outcomes."""
        # This loop runs once per pair, so it uses local names and one flat list.
        list_actions = self._list_actions
        list_outcomes = self._list_outcomes
        action_indices = self.actions
        state_index = self.expanded_count
        first_outcome = self.outcome_count
        outcomes: list[Any] = []
        pair_fields: list[int] = []
        for state in self.states.labels[state_index : state_index + _BLOCK_SIZE]:
            actions = list_actions(state)
            if isinstance(actions, str):
                raise InputError(f"The actions must be a list, such as [{actions!r}].")
            for action in () if actions is None else actions:
                row = list_outcomes(state, action)
                if row is None:
                    raise InputError(
                        f"outcomes({state!r}, {action!r}) {_FORMAT_REQUIREMENT}. It gave None."
                    )
                outcomes += row.items() if hasattr(row, "items") else row
                pair_fields += (state_index, action_indices[action], first_outcome + len(outcomes))
            state_index += 1
            if len(outcomes) >= _BLOCK_SIZE:
                break
        self.expanded_count = state_index
        self._pair_fields.fromlist(pair_fields)
        return outcomes

    def _get_pair_columns(self) -> _PairColumns:
        table = np.asarray(self._pair_fields, np.int64).reshape(-1, len(_PairColumns._fields))
        return _PairColumns._make(table.T)

    def _create_format_error(self, outcomes: list[Any]) -> InputError:
        """The error for the first outcome of a block that cannot be converted."""
        pairs = self._get_pair_columns()
        for index, outcome in enumerate(outcomes, start=self.outcome_count):
            try:
                _convert_outcomes([outcome], self.states)
            except _CONVERSION_ERRORS:
                pair = np.searchsorted(pairs.row_stop, index, side="right")
                state = self.states.labels[pairs.state[pair]]
                action = self.actions.labels[pairs.action[pair]]
                return InputError(
                    f"outcomes({state!r}, {action!r}) {_FORMAT_REQUIREMENT}. It gave {outcome!r}."
                )
        return InputError(f"outcomes {_FORMAT_REQUIREMENT}.")


def _to_action_function(actions: ActionFunction | Iterable[Hashable]) -> ActionFunction:
    if callable(actions):
        return actions
    # A string stays one, so that the search rejects it.
    action_list = actions if isinstance(actions, str) else list(actions)
    return lambda state: action_list


def _convert_outcomes(outcomes: list[Any], states: _LabelIndexer) -> _OutcomeColumns:
    """Split outcome tuples into columns, in C loops. New next states are added to `states`."""
    outcome_count = len(outcomes)
    lengths = set(map(len, outcomes))
    if not lengths <= _VALID_OUTCOME_LENGTHS:
        raise ValueError("An outcome has too few or too many items.")
    item_count = max(lengths, default=0)
    if len(lengths) > 1:
        outcomes = [
            (*outcome, *_OPTIONAL_DEFAULTS[len(outcome) - _MIN_OUTCOME_LENGTH :])
            for outcome in outcomes
        ]
        item_count = _MAX_OUTCOME_LENGTH

    def read_column(item: int) -> FloatArray:
        if item >= item_count:
            return np.zeros(outcome_count)
        return np.fromiter(map(itemgetter(item), outcomes), np.float64, outcome_count)

    next_states = map(states.__getitem__, map(itemgetter(_NEXT_STATE), outcomes))
    flags = read_column(_TERMINATED)
    if item_count > _TERMINATED and not np.isin(flags, (0, 1)).all():
        raise ValueError("A termination flag is not True or False.")
    return _OutcomeColumns(
        next_state=np.fromiter(next_states, np.uint32, outcome_count),
        probability=read_column(_PROBABILITY),
        reward=read_column(_REWARD),
        terminated=flags.astype(np.bool_),
    )
