"""Parse the `start` argument of the `MDP` builders."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from tabrl.errors import InputError
from tabrl.model.alignment import align_vector
from tabrl.model.input_conversion import clip_rounding_residues
from tabrl.model.labelled_input import is_labelled, is_pandas_object
from tabrl.model.labels import Labels
from tabrl.model.validation import PROBABILITY_SUM_TOLERANCE
from tabrl.runtime.arrays import FloatArray


def parse_start_distribution(start: object, states: Labels) -> FloatArray:
    """The start probability of each state, from one state or from probabilities by state."""
    if _is_single_state(start, states):
        start = {start: 1.0}
    probabilities = clip_rounding_residues(align_vector("start", start, states))
    is_valid = probabilities >= 0
    if not is_valid.all():
        state = int(np.argmin(is_valid))
        raise InputError(
            f"State {states[state]!r}: the start probability is {probabilities[state]}."
        )
    total = probabilities.sum()
    if abs(total - 1) > PROBABILITY_SUM_TOLERANCE:
        raise InputError(f"The start probabilities sum to {total:.10g}, not 1.")
    probabilities /= total
    return probabilities


def parse_start_states(start: Any) -> Mapping[Any, float]:
    """The `start` of `MDP.from_function`, whose states are not yet known, as a distribution."""
    if is_pandas_object(start):
        start = _read_series(start)
    # A string or a tuple is probably one state, which must not be read as several.
    is_collection = isinstance(start, Iterable) and not isinstance(start, str | tuple)
    start_states = list(start) if is_collection else []
    if not start_states:
        raise InputError(f"start must be a list of states, such as [{start!r}], or a mapping.")
    if isinstance(start, Mapping):
        return start
    if not all(isinstance(state, Hashable) for state in start_states):
        raise InputError("States must be hashable: use tuples or frozen dataclasses.")
    return {state: count / len(start_states) for state, count in Counter(start_states).items()}


def _is_single_state(start: object, states: Labels) -> bool:
    if isinstance(start, tuple):  # It could also hold one probability per state.
        return len(start) != len(states) or states.find(start) is not None
    return isinstance(start, Hashable) and not is_labelled(start)


def _read_series(series: Any) -> Iterable[Hashable] | Mapping[Any, float]:
    """A Series of floats that sum to 1 holds probabilities. Any other Series lists states."""
    if series.ndim != 1:
        raise InputError("start must be a list of states, a mapping or a Series; got a DataFrame.")
    is_distribution = (
        series.dtype.kind == "f" and abs(series.sum() - 1) <= PROBABILITY_SUM_TOLERANCE
    )
    start: Iterable[Hashable] = series.to_dict() if is_distribution else series.tolist()
    return start
