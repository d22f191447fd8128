"""The maximum-likelihood model of counted transitions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabrl.errors import InputError
from tabrl.model.builders.raw_model import RawModel, build_from_outcome_columns
from tabrl.model.dynamics import Dynamics
from tabrl.model.labels import Labels
from tabrl.model.state_action_index import StateActionIndex
from tabrl.runtime.arrays import BoolArray, FloatArray, IndexArray, compute_offsets, expand_offsets

# A prior gives each pair every outcome of its state, so the model can be far larger than the data.
MAX_PRIOR_OUTCOMES = 200_000_000


class CountedTransitions(NamedTuple):
    """One element for each distinct (pair, next_state, terminated) that was observed."""

    pair: NDArray[np.integer]
    next_state: IndexArray
    terminated: BoolArray
    weight: FloatArray  # the number of observations, which weighting may make fractional


def build_from_counts(
    index: StateActionIndex,
    transitions: CountedTransitions,
    *,
    pair_counts: FloatArray,
    mean_rewards: FloatArray,
    pseudocount: float = 0.0,
    states: Labels | None = None,
    actions: Labels | None = None,
) -> RawModel:
    """The model with P(o | s, a) = (n(s, a, o) + m n(s, o) / n(s)) / (n(s, a) + m).

    Here o is an outcome, n counts observations and m is `pseudocount`. Pairs with no transition
    are left out, so a state with none is terminal.

    Parameters
    ----------
    index
        The state and action of each pair.
    transitions
        The counts n(s, a, o). They must be sorted by pair if `pseudocount` is not 0.
    pair_counts
        n(s, a), by pair.
    mean_rewards
        The reward of each transition.
    pseudocount
        The weight of a Dirichlet prior whose mean is the state's pooled outcome distribution.
    states, actions
        The labels. By default, the indices.
    """
    pairs = transitions.pair
    weights = transitions.weight
    sources: slice | NDArray[np.integer] = slice(None)  # the transition that each outcome copies
    if pseudocount:
        prior_pairs, prior_sources = _list_prior_outcomes(index, pairs)
        state_counts = index.sum_by_state(pair_counts)[index.pair_state[prior_pairs]]
        prior_weights = pseudocount * (weights[prior_sources] / state_counts)
        sources = np.append(np.arange(len(pairs)), prior_sources)
        pairs = np.append(pairs, prior_pairs)
        weights = np.append(weights, prior_weights)
    return build_from_outcome_columns(
        Labels("state", range(index.state_count)) if states is None else states,
        Labels("action", range(index.action_count)) if actions is None else actions,
        state=index.pair_state[pairs],
        action=index.pair_action[pairs],
        next_state=transitions.next_state[sources],
        probability=weights / (pair_counts[pairs] + pseudocount),
        reward=mean_rewards[sources],
        terminated=transitions.terminated[sources],
    )


def build_dynamics_from_counts(
    index: StateActionIndex, transitions: CountedTransitions, *, pair_counts: FloatArray
) -> Dynamics:
    """The frequencies n(s, a, o) / n(s, a), with one row for every pair of `index`.

    Unlike `build_from_counts`, this keeps the numbering of pairs and validates nothing, so it suits
    repeated fits to subsets of one log. A pair with no observations terminates the episode.
    `transitions` must be sorted by pair, and may have weights of 0.
    """
    pairs, next_states, terminated, weights = transitions
    is_observed = pair_counts > 0
    denominators = np.where(is_observed, pair_counts, 1.0)
    is_entry = (weights > 0) & ~terminated
    termination_counts = np.bincount(pairs, weights * terminated, index.pair_count)
    return Dynamics(
        index.pair_start,
        compute_offsets(np.bincount(pairs[is_entry], minlength=index.pair_count)),
        next_states[is_entry],
        (weights / denominators[pairs])[is_entry],
        np.where(is_observed, termination_counts / denominators, 1.0),
    )


def _list_prior_outcomes(
    index: StateActionIndex, transition_pairs: NDArray[np.integer]
) -> tuple[NDArray[np.integer], NDArray[np.integer]]:
    """Every combination of an observed pair and a transition from the same state, as columns."""
    observed_pairs = np.unique(transition_pairs)
    observed_states = index.pair_state[observed_pairs]
    transition_states = index.pair_state[transition_pairs]
    first_transitions = np.searchsorted(transition_states, observed_states)
    row_lengths = np.bincount(transition_states)[observed_states]
    if (outcome_count := int(row_lengths.sum())) > MAX_PRIOR_OUTCOMES:
        raise InputError(
            f"With a prior this model would have {outcome_count:,} more outcomes; the limit is "
            f"{MAX_PRIOR_OUTCOMES:,} outcomes."
        )
    row_start = compute_offsets(row_lengths)
    rows = expand_offsets(row_start)
    offsets_in_row = np.arange(outcome_count) - row_start[rows]
    return observed_pairs[rows], first_transitions[rows] + offsets_in_row
