"""Read Anthony Cassandra's .mdp and .pomdp files.

`cassandra_parser` turns the text into the arrays T(a, s, s'), O(a, s', o) and R(a, s, s', o). This
module builds the MDP from them.
"""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tabrl.errors import InputError
from tabrl.formats.cassandra_parser import (
    OBSERVATION_AXIS,
    CassandraParser,
    parse_cassandra,
    validate_entry_count,
)
from tabrl.formats.text_decoding import read_text_file
from tabrl.model.builders.raw_model import build_from_outcome_columns
from tabrl.model.mdp import MDP
from tabrl.model.validation import PROBABILITY_SUM_TOLERANCE
from tabrl.runtime.arrays import FloatArray, IntArray, compute_offsets


class _Outcomes(NamedTuple):
    """The nonzero entries of T, as parallel arrays."""

    action: IntArray
    state: IntArray
    next_state: IntArray
    probability: FloatArray


def read_cassandra(path: Path, *, fully_observed: bool = False) -> MDP:
    """Read an MDP. With `fully_observed`, read a POMDP as its fully observed MDP."""
    parser = parse_cassandra(str(path), read_text_file(path), allows_observations=fully_observed)
    try:
        return _build_model(parser)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _build_model(parser: CassandraParser) -> MDP:
    outcomes = _list_outcomes(parser)
    rewards = parser.get_array("R")
    if rewards.is_axis_specified(OBSERVATION_AXIS) and rewards.shape[OBSERVATION_AXIS] > 1:
        reward = _average_over_observations(parser, outcomes)
    else:
        reward = rewards.get_values([outcomes.action, outcomes.state, outcomes.next_state, 0])
    raw_model = build_from_outcome_columns(
        parser.labels["state"],
        parser.labels["action"],
        outcomes.state,
        outcomes.action,
        outcomes.next_state,
        outcomes.probability,
        reward,
    )
    return MDP(raw_model, start=parser.start, discount=parser.discount, minimize=parser.minimize)


def _list_outcomes(parser: CassandraParser) -> _Outcomes:
    """Expand T. The format has no unavailable actions, so every row must have an entry."""
    transitions = parser.get_array("T")
    validate_entry_count(transitions.compute_nonzero_bound())
    (action, state, next_state), probability = transitions.list_nonzero_entries()
    action_count, state_count, _ = transitions.shape
    entry_counts = np.bincount(action * state_count + state, minlength=action_count * state_count)
    if not entry_counts.all():
        empty_row = int(entry_counts.argmin())
        raise InputError(f"{_describe_row(parser, empty_row)}: no transitions are given.")
    return _Outcomes(action, state, next_state, probability)


def _average_over_observations(parser: CassandraParser, outcomes: _Outcomes) -> FloatArray:
    """The reward of each outcome: r(a, s, s') = sum over o of O(a, s', o) R(a, s, s', o)."""
    observations = parser.get_array("O")
    validate_entry_count(observations.compute_nonzero_bound())
    entry_indices, entry_probability = observations.list_nonzero_entries()
    entry_action, entry_next_state, entry_observation = entry_indices

    # A row of O is the distribution for one (a, s'). Only the rows of outcomes must sum to 1.
    state_count = observations.shape[1]
    row_count = math.prod(observations.shape[:2])
    entry_row = entry_action * state_count + entry_next_state
    outcome_row = outcomes.action * state_count + outcomes.next_state
    row_sums = np.bincount(entry_row, weights=entry_probability, minlength=row_count)
    is_unnormalized = np.abs(row_sums[outcome_row] - 1) > PROBABILITY_SUM_TOLERANCE
    invalid_rows = np.concatenate([outcome_row[is_unnormalized], entry_row[entry_probability < 0]])
    if len(invalid_rows):
        raise InputError(
            f"{_describe_row(parser, int(invalid_rows[0]))}: rewards depend on observations, whose "
            "probabilities here are not a distribution."
        )

    # The sum has one term for each outcome and each entry in the outcome's row of O.
    row_lengths = np.bincount(entry_row, minlength=row_count)
    term_counts = row_lengths[outcome_row]
    validate_entry_count(int(term_counts.sum()))
    term_outcome = np.repeat(np.arange(len(outcome_row)), term_counts)
    index_in_row = np.arange(len(term_outcome)) - compute_offsets(term_counts)[term_outcome]
    term_entry = compute_offsets(row_lengths)[outcome_row[term_outcome]] + index_in_row
    term_reward = parser.get_array("R").get_values(
        [
            outcomes.action[term_outcome],
            outcomes.state[term_outcome],
            outcomes.next_state[term_outcome],
            entry_observation[term_entry],
        ]
    )
    weighted_sums = np.bincount(
        term_outcome,
        weights=entry_probability[term_entry] * term_reward,
        minlength=len(outcome_row),
    )
    mean_reward: FloatArray = weighted_sums / row_sums[outcome_row]
    return mean_reward


def _describe_row(parser: CassandraParser, row: int) -> str:
    """Name a row of T or O, whose index is action * state_count + state."""
    states = parser.labels["state"]
    action, state = divmod(row, len(states))
    return f"State {states[state]!r}, action {parser.labels['action'][action]!r}"
