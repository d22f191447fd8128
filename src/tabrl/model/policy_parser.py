"""Convert and validate everything that users pass as a policy.

The stages are: reduce the input to mappings or an array (`normalize`), split a time-dependent
policy (`split_into_steps`), and match each step's (state, action, probability) entries to pairs
(`parse_stationary`).
"""

from __future__ import annotations

import difflib
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from tabrl.errors import InputError
from tabrl.model.alignment import find_indices
from tabrl.model.input_conversion import clip_rounding_residues, to_float_array
from tabrl.model.labelled_input import is_labelled, is_missing, is_pandas_object
from tabrl.model.labels import Labels
from tabrl.model.policy import HasPolicy, Policy, PolicyLike
from tabrl.model.policy_alignment import align_policy, convert_policy_to_mapping, read_policy_array
from tabrl.model.state_action_index import NO_ACTION, NO_PAIR, StateActionSpace
from tabrl.model.validation import PROBABILITY_SUM_TOLERANCE
from tabrl.runtime.arrays import BoolArray, FloatArray, IntArray

SpaceKind = Literal["model", "env", "log"]

# A smaller probability left over for a log's placeholder pair is rounding error.
_MIN_PLACEHOLDER_PROBABILITY = 1e-12
# The `difflib` similarity from which an unknown action counts as a misspelling of a logged one.
_MIN_MISSPELLING_SIMILARITY = 0.8
_UNLOGGED = -1  # in place of a state index


class _Entries(NamedTuple):
    """A stationary policy as columns, with states and actions as indices."""

    state: IntArray
    action: IntArray
    probability: FloatArray

    def select(self, mask: BoolArray) -> _Entries:
        return _Entries(self.state[mask], self.action[mask], self.probability[mask])


class _LabelMatches(NamedTuple):
    """The rows of a mapping that apply to non-terminal states, and their labels as indices."""

    rows: list[int]
    states: IntArray
    actions: IntArray


def parse_policy(
    policy: PolicyLike,
    space: StateActionSpace,
    *,
    horizon: int | None = None,
    kind: SpaceKind = "model",
) -> Policy:
    """Validate `policy` and convert it to a `Policy` over `space`.

    Parameters
    ----------
    policy
        "uniform"; a mapping or a function from each state to an action or to
        {action: probability}; (S,) action indices; (S, A) probabilities; a pandas or Polars
        object with such content; a `Policy`; or a result that has one. Its entries for terminal
        states are ignored. Paths and "optimal" are for the caller to resolve.
    space
        The states, actions and pairs.
    horizon
        If given, `policy` may also have one item per step: a list of mappings, a frame with a row
        per step, or an array of shape (horizon, S) or (horizon, S, A). Each step is validated
        when it is first used.
    kind
        What `space` describes, which decides how incomplete input is treated.

        - "model": the policy must cover every non-terminal state, with available actions.
        - "env": the space also lists states that are terminal or cannot occur. A state for which
          the policy has no action gets action 0.
        - "log": the space lists only what was observed. Other states are ignored, and the
          probability of other actions goes to the state's placeholder pair. Arrays are rejected,
          because the user does not know the log's state order.

    Raises
    ------
    InputError
        If the policy is malformed. The message names the state and the action.
    """
    parser = _PARSERS[kind](space)
    if isinstance(policy, HasPolicy):
        policy = policy.to_policy()
    if isinstance(policy, Policy):
        return parser.transfer(policy, horizon)
    normalized = parser.normalize(policy)
    steps = None if horizon is None else parser.split_into_steps(normalized, horizon)
    if steps is None:
        return parser.parse_stationary(normalized)
    return Policy.from_steps(space, len(steps), partial(parser.parse_step, steps))


@dataclass(frozen=True)
class _PolicyParser:
    """The rules for a model. Subclasses override those that differ for an env or a log."""

    space: StateActionSpace

    def transfer(self, policy: Policy, horizon: int | None) -> Policy:
        """The policy over this space that takes the actions with the same labels."""
        if policy.horizon is not None:
            self._validate_step_count(policy.horizon, horizon)
        if policy.space is self.space:
            return policy
        if policy.horizon is None:
            return self._transfer_step(policy, 0)
        return Policy.from_steps(self.space, policy.horizon, partial(self._transfer_step, policy))

    def _transfer_step(self, policy: Policy, step: int) -> Policy:
        rule = policy.get_step(step)
        can_use_indices = (
            rule.is_deterministic
            and rule.space.states == self.space.states
            and rule.space.actions == self.space.actions
        )
        return self.parse_stationary(
            rule.to_action_indices() if can_use_indices else rule.to_dict()
        )

    def normalize(self, policy: Any) -> Any:
        """Replace a function or a data frame by a mapping, a list of mappings or an array."""
        if callable(policy):
            active_states = np.flatnonzero(~self.space.pair_index.is_terminal).tolist()
            return _tabulate_function(policy, [self.space.states[state] for state in active_states])
        if isinstance(policy, list | tuple) and policy and all(map(is_labelled, policy)):
            return [self.normalize(step_policy) for step_policy in policy]
        return self._normalize_labelled(policy)

    def _normalize_labelled(self, policy: Any) -> Any:
        array = read_policy_array(policy)
        return policy if array is None else align_policy(array, self.space)

    def split_into_steps(self, policy: Any, horizon: int) -> Sequence[Any] | FloatArray | None:
        """One item per step of a normalized policy, or None if the policy is stationary."""
        if isinstance(policy, Mapping | str):
            return None
        if (
            isinstance(policy, list)
            and policy
            and all(isinstance(item, Mapping) for item in policy)
        ):
            self._validate_step_count(len(policy), horizon)
            return policy
        array = _to_policy_array(policy)
        table_shape = (len(self.space.states), len(self.space.actions))
        if array.shape not in ((horizon, len(self.space.states)), (horizon, *table_shape)):
            return None
        if array.shape == table_shape:
            # With horizon = S = A, floats are probabilities and integers are action indices.
            if np.asarray(policy).dtype.kind == "f":
                return None
            is_one_hot = (array >= 0).all() and (array.sum(axis=1) == 1).all()
            has_integer_dtype = hasattr(policy, "dtype") and policy.dtype.kind != "b"
            if is_one_hot and not has_integer_dtype:
                raise InputError(
                    f"The policy has shape {table_shape}, so it could be (S, A) probabilities "
                    "or (horizon, S) action indices. Pass a NumPy array of floats for the first, "
                    "or of integers for the second."
                )
        return array.copy()  # Steps are parsed later, and the caller may modify the array.

    def parse_step(self, steps: Sequence[Any] | FloatArray, step: int) -> Policy:
        return self.parse_stationary(steps[step])

    def parse_stationary(self, policy: Any) -> Policy:
        """Parse a normalized policy that is the same at every step."""
        if isinstance(policy, str) and policy == "uniform":
            return self._create_uniform()
        if isinstance(policy, Mapping):
            return self._build_policy(self._read_mapping(policy))
        if isinstance(policy, list) and policy and isinstance(policy[0], Mapping):
            self._validate_step_count(len(policy), horizon=None)
        return self._build_policy(self._read_array(policy))

    def _validate_step_count(self, step_count: int, horizon: int | None) -> None:
        if horizon is None:
            raise InputError(
                f"This policy changes from step to step, so give its horizon, {step_count:,}."
            )
        if step_count != horizon:
            raise InputError(
                f"The policy has {step_count:,} steps, but the horizon is {horizon:,}."
            )

    def _create_uniform(self) -> Policy:
        return Policy.create_uniform(self.space)

    def _read_mapping(self, policy: Mapping[Any, Any]) -> _Entries:
        """The entries of the non-terminal states. A terminal state's action may be any value."""
        choices = list(_iterate_choices(policy))
        state_labels = [state for state, _, _ in choices]
        action_labels = [action for _, action, _ in choices]
        rows, states, actions = self._find_labels(state_labels, action_labels)
        probabilities = to_float_array(
            "The policy's probabilities", [choices[row][2] for row in rows]
        )
        return _Entries(states, actions, probabilities)

    def _find_labels(self, state_labels: list[Any], action_labels: list[Any]) -> _LabelMatches:
        states = find_indices("policy", state_labels, self.space.states)
        rows = np.flatnonzero(~self.space.pair_index.is_terminal[states]).tolist()
        actions = find_indices("policy", [action_labels[row] for row in rows], self.space.actions)
        return _LabelMatches(rows, states[rows], actions)

    def _read_array(self, policy: Any) -> _Entries:
        """The entries of the non-terminal states in (S, A) probabilities or (S,) action indices."""
        index = self.space.pair_index
        array = _to_policy_array(policy)
        if array.shape == (index.state_count, index.action_count):
            states, actions = np.nonzero(array)
            entries = _Entries(states, actions, array[states, actions])
            return entries.select(~index.is_terminal[states])
        if array.shape != (index.state_count,):
            raise InputError(
                f"The policy has shape {array.shape}. It must be ({index.state_count},) action "
                f"indices or ({index.state_count}, {index.action_count}) probabilities."
            )
        states = np.flatnonzero(~index.is_terminal & (array != NO_ACTION))
        values = array[states]
        is_valid = (values >= 0) & (values < index.action_count) & (values == np.floor(values))
        if not is_valid.all():
            row = is_valid.argmin()
            raise InputError(
                f"State {self.space.states[states[row]]!r}: the policy has {values[row]:g}, "
                f"which is not the index of one of the {index.action_count} actions."
            )
        return _Entries(states, values.astype(np.int64), np.ones(len(states)))

    def _build_policy(self, entries: _Entries) -> Policy:
        """Validate the entries of the non-terminal states, and rescale them to sum to 1."""
        index = self.space.pair_index
        entries = entries._replace(probability=clip_rounding_residues(entries.probability))
        entries = entries.select(entries.probability != 0)
        pairs = self._find_pairs(entries)
        self._validate_entries(entries, pairs)

        is_terminal = index.is_terminal
        if (entries.probability == 1).all():
            entry_counts = np.bincount(entries.state, minlength=index.state_count)
            if np.array_equal(entry_counts, ~is_terminal):  # one entry per non-terminal state
                chosen_pairs = index.first_pairs.copy()
                chosen_pairs[entries.state] = pairs
                return Policy.from_pairs(self.space, chosen_pairs)

        weights = np.bincount(pairs, entries.probability, index.pair_count).astype(np.float64)
        weights[index.first_pairs[is_terminal]] = 1.0
        totals = index.sum_by_state(weights)
        self._validate_totals(totals)
        weights /= np.repeat(totals, np.diff(index.pair_start))
        return self._create_stochastic(weights)

    def _find_pairs(self, entries: _Entries) -> IntArray:
        return self.space.pair_index.find_pairs(entries.state, entries.action)

    def _create_stochastic(self, probabilities: FloatArray) -> Policy:
        return Policy.from_probabilities(self.space, probabilities)

    def _validate_entries(self, entries: _Entries, pairs: IntArray) -> None:
        for is_invalid, description in (
            (~(entries.probability > 0), "a probability that is negative or NaN"),
            (pairs == NO_PAIR, "an action that the state does not have"),
        ):
            if is_invalid.any():
                row = is_invalid.argmax()
                location = f"State {self.space.states[entries.state[row]]!r}"
                if entries.action[row] != NO_ACTION:
                    location += f", action {self.space.actions[entries.action[row]]!r}"
                raise InputError(f"{location}: the policy has {description}.")

    def _validate_totals(self, totals: FloatArray) -> None:
        is_invalid = np.abs(totals - 1) > PROBABILITY_SUM_TOLERANCE
        if not is_invalid.any():
            return
        state = int(is_invalid.argmax())
        label = self.space.states[state]
        if totals[state] != 0:
            raise InputError(
                f"State {label!r}: the policy's probabilities sum to {totals[state]:.10g}, not 1."
            )
        raise InputError(f"State {label!r}: the policy's action is missing.")


class _EnvPolicyParser(_PolicyParser):
    """An env lists states that cannot occur, so a state without an action gets action 0."""

    def _normalize_labelled(self, policy: Any) -> Any:
        is_series = is_pandas_object(policy) and policy.ndim == 1
        array = read_policy_array(policy) if is_series else None
        if array is not None and array.rows.is_default:
            return array.values  # Action indices, in which -1 may stand for any state's action.
        return super()._normalize_labelled(policy)

    def _read_mapping(self, policy: Mapping[Any, Any]) -> _Entries:
        return self._fill_missing_states(super()._read_mapping(policy))

    def _read_array(self, policy: Any) -> _Entries:
        entries = super()._read_array(policy)
        return self._fill_missing_states(entries) if np.ndim(policy) == 1 else entries

    def _fill_missing_states(self, entries: _Entries) -> _Entries:
        entry_counts = np.bincount(entries.state, minlength=self.space.pair_index.state_count)
        missing_states = np.flatnonzero(entry_counts == 0)
        return _Entries(
            state=np.append(entries.state, missing_states),
            action=np.append(entries.action, np.zeros_like(missing_states)),
            probability=np.append(entries.probability, np.ones(len(missing_states))),
        )


class _LogPolicyParser(_PolicyParser):
    """A log lists only observed states and actions, in an order that the user does not know."""

    def _transfer_step(self, policy: Policy, step: int) -> Policy:
        return self.parse_stationary(policy.get_step(step).to_dict())

    def _normalize_labelled(self, policy: Any) -> Any:
        return convert_policy_to_mapping(policy)

    def _validate_step_count(self, step_count: int, horizon: int | None) -> None:
        raise InputError(
            f"A policy that is evaluated on a log must be stationary; got {step_count:,} steps."
        )

    def _read_array(self, policy: Any) -> _Entries:
        _validate_array_like(policy)
        raise InputError(
            f"A log has no user-defined order of its {len(self.space.states):,} states, so the "
            'policy must be "uniform" or a mapping from each state to an action or to '
            "{action: probability}."
        )

    def _find_labels(self, state_labels: list[Any], action_labels: list[Any]) -> _LabelMatches:
        matches = map(self.space.states.find, state_labels)
        states = np.array([_UNLOGGED if match is None else match for match in matches], np.int64)
        is_used = (states != _UNLOGGED) & ~self.space.pair_index.is_terminal[states]
        rows = np.flatnonzero(is_used).tolist()
        actions = _find_logged_actions(action_labels, self.space.actions)
        return _LabelMatches(rows, states[rows], actions[rows])

    def _find_pairs(self, entries: _Entries) -> IntArray:
        return self.space.pair_index.find_pairs_or_placeholders(entries.state, entries.action)

    def _create_uniform(self) -> Policy:
        probabilities = np.where(self.space.pair_index.has_action, 1 / len(self.space.actions), 0.0)
        return self._create_stochastic(probabilities)

    def _create_stochastic(self, probabilities: FloatArray) -> Policy:
        """Give each placeholder pair the probability that the state's logged actions leave."""
        index = self.space.pair_index
        placeholders = index.stop_pairs - 1
        probabilities[placeholders] = 0.0
        remainders = 1 - index.sum_by_state(probabilities)
        probabilities[placeholders] = np.where(
            remainders > _MIN_PLACEHOLDER_PROBABILITY, remainders, 0.0
        )
        return Policy.from_probabilities(self.space, probabilities)


_PARSERS: dict[SpaceKind, type[_PolicyParser]] = {
    "model": _PolicyParser,
    "env": _EnvPolicyParser,
    "log": _LogPolicyParser,
}


def _validate_array_like(policy: object) -> None:
    if not (isinstance(policy, Sequence) or hasattr(policy, "__array__")):
        raise InputError(f"policy cannot be {type(policy).__name__}, which holds no policy.")


def _to_policy_array(policy: object) -> FloatArray:
    _validate_array_like(policy)
    return to_float_array('A policy that is not a mapping or "uniform"', policy)


def _tabulate_function(function: Callable[[Any], Any], states: list[Any]) -> dict[Any, Any]:
    """The mapping from each state to `function(state)`: an action, or {action: probability}."""
    try:
        inspect.signature(function).bind(None)
    except TypeError as error:
        raise InputError(f"A policy function must take one argument, the state: {error}.") from None
    except ValueError:  # Some built-in functions have no signature.
        pass
    return {state: function(state) for state in states}


def _iterate_choices(policy: Mapping[Any, Any]) -> Iterator[tuple[Any, Any, Any]]:
    """Each (state, action, probability) of a mapping, except those whose action is missing."""
    for state, choice in policy.items():
        is_distribution = isinstance(choice, Mapping) or is_pandas_object(choice)
        for action, probability in choice.items() if is_distribution else [(choice, 1.0)]:
            if not is_missing(action):
                yield state, action, probability


def _find_logged_actions(labels: list[Any], actions: Labels) -> IntArray:
    """The index in `actions` of each label, or `NO_ACTION` for one that was never logged."""
    indices = {label: _find_logged_action(label, actions) for label in dict.fromkeys(labels)}
    return np.array([indices[label] for label in labels], np.int64)


def _find_logged_action(label: Any, actions: Labels) -> int:
    if actions.find_all(label):
        return actions.index(label)
    # An action that was never logged only widens an interval, so a misspelling would go unnoticed.
    logged_texts = {text.casefold(): text for text in actions.texts}
    text = str(label).casefold()
    has_digits = any(map(str.isdigit, text))  # "dose 3" is not a misspelling of "dose 4".
    cutoff = 1.0 if has_digits else _MIN_MISSPELLING_SIMILARITY
    if matches := difflib.get_close_matches(text, logged_texts, n=1, cutoff=cutoff):
        raise InputError(f"The log has no action {label!r}. Is it {logged_texts[matches[0]]!r}?")
    return NO_ACTION
