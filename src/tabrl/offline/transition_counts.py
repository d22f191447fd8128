"""A log's sufficient statistics: the sums for each distinct transition, in each fold."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tabrl.model.builders.from_counts import CountedTransitions, build_from_counts
from tabrl.model.labels import Labels
from tabrl.model.mdp import MDP
from tabrl.model.state_action_index import NO_ACTION, StateActionIndex
from tabrl.offline.dataset import Log
from tabrl.offline.folds import FOLD_COUNT, FoldArray, FoldSeed, assign_folds, rank_labels
from tabrl.offline.transition_hashing import (
    DistinctTransitions,
    TransitionSums,
    aggregate_transitions,
)
from tabrl.offline.value_bounds import RewardRange, compute_reward_range
from tabrl.runtime.arrays import BoolArray, FloatArray, IndexArray, IntArray

_MIN_WEIGHT_RANGE = 1e-3  # Weights that vary less come from the rounding of logged propensities.


@dataclass(frozen=True, eq=False)
class TransitionCounts:
    """The counts of a log, which is also a `StateActionSpace`.

    Each state has a pair for each action that was logged in it, and then a placeholder pair that
    stands for every other action.

    If a pair's propensity varies, the behaviour policy used a variable that the state omits. Its
    steps are then weighted by inverse propensity, which removes the confounding.
    """

    log: Log
    pair_index: StateActionIndex
    step_folds: FoldArray
    step_weights: FloatArray | None  # None if every weight would be 1
    transitions: DistinctTransitions
    transition_pairs: IntArray
    pair_counts: FloatArray  # the steps of each pair in the whole log
    design_effect: FloatArray  # by pair: the factor by which weighting inflates a mean's variance
    fold_start_counts: IntArray  # (folds, states): the episodes that start in each state

    @property
    def states(self) -> Labels:
        return self.log.states

    @property
    def actions(self) -> Labels:
        return self.log.actions

    @property
    def is_weighted(self) -> bool:
        return self.step_weights is not None

    @cached_property
    def placeholder_pairs(self) -> IndexArray:
        """The placeholder pair of each state."""
        return self.pair_index.stop_pairs - np.uint32(1)

    @cached_property
    def step_pairs(self) -> IntArray:
        return self.pair_index.find_pairs(self.log.state, self.log.action)

    @cached_property
    def reward_range(self) -> RewardRange:
        return compute_reward_range(self.log)

    @cached_property
    def action_ranks(self) -> FloatArray:
        """By pair, the action's alphabetical rank in [0, 1), to break ties in any row order."""
        ranks = rank_labels(self.actions)[self.pair_index.pair_action]
        scaled_ranks: FloatArray = ranks / len(self.actions)
        return scaled_ranks

    def sum_folds(self, is_included: BoolArray) -> TransitionSums:
        """The sums by transition over the folds for which `is_included` is true."""
        fold_sums = self.transitions.fold_sums
        return TransitionSums._make(sums[is_included].sum(axis=0) for sums in fold_sums)

    def sum_by_pair(self, transition_values: FloatArray) -> FloatArray:
        sums = np.bincount(self.transition_pairs, transition_values, self.pair_index.pair_count)
        return sums.astype(np.float64, copy=False)

    def sum_by_state(self, pair_values: FloatArray) -> FloatArray:
        return self.pair_index.sum_by_state(pair_values)

    def expand_to_pairs(self, state_values: FloatArray) -> FloatArray:
        """For each pair, the element of `state_values` for its state."""
        return state_values[self.pair_index.pair_state]

    def weight_transitions(self, weights: FloatArray) -> CountedTransitions:
        return CountedTransitions(
            pair=self.transition_pairs,
            next_state=self.transitions.next_state,
            terminated=self.transitions.terminated,
            weight=weights,
        )

    def to_mdp(self, discount: float, pseudocount: float = 0.0) -> MDP:
        """The maximum-likelihood model of the whole log, in the user's sign."""
        sums = self.sum_folds(np.ones(FOLD_COUNT, np.bool_))
        raw_model = build_from_counts(
            self.pair_index,
            self.weight_transitions(sums.weight),
            pair_counts=self.pair_counts,
            mean_rewards=self.log.objective.to_user(sums.reward / sums.weight),
            pseudocount=pseudocount,
            states=self.states,
            actions=self.actions,
        )
        return MDP(
            raw_model,
            start=self.fold_start_counts.sum(axis=0) / self.fold_start_counts.sum(),
            discount=discount,
            minimize=self.log.minimize,
            name=self.log.name,
        )


def count_transitions(log: Log, seed: FoldSeed) -> TransitionCounts:
    """Count the steps of `log`, in folds that `seed` determines."""
    step_folds = assign_folds(log, seed)
    weighting = _compute_propensity_weighting(log)
    step_weights = None if weighting is None else weighting.step_weights
    transitions = aggregate_transitions(log, step_folds, step_weights)
    pair_index = _build_pair_index(log, transitions)
    transition_pairs = pair_index.find_pairs(transitions.state, transitions.action)
    # Weights have mean 1 in each pair, so their sum is the count except for rounding.
    transition_weights = transitions.fold_sums.weight.sum(axis=0)
    pair_counts = np.bincount(transition_pairs, transition_weights, pair_index.pair_count).round()
    design_effect = np.ones(pair_index.pair_count)
    if weighting is not None:
        design_effect[pair_index.has_action] = weighting.design_effect
    return TransitionCounts(
        log=log,
        pair_index=pair_index,
        step_folds=step_folds,
        step_weights=step_weights,
        transitions=transitions,
        transition_pairs=transition_pairs,
        pair_counts=pair_counts.astype(np.float64, copy=False),
        design_effect=design_effect,
        fold_start_counts=_count_starts(log, step_folds),
    )


def _build_pair_index(log: Log, transitions: DistinctTransitions) -> StateActionIndex:
    """The logged pairs, and a placeholder that sorts after them in every state."""
    action_count = len(log.actions)
    stride = action_count + 1
    logged_keys = transitions.state * stride + transitions.action
    placeholder_keys = np.arange(len(log.states)) * stride + action_count
    pair_state, pair_action = np.divmod(np.union1d(logged_keys, placeholder_keys), stride)
    pair_action[pair_action == action_count] = NO_ACTION
    return StateActionIndex.from_sorted_pairs(pair_state, pair_action, action_count)


def _count_starts(log: Log, step_folds: FoldArray) -> IntArray:
    state_count = len(log.states)
    start_rows = np.flatnonzero(log.is_start)
    keys = step_folds[start_rows].astype(np.int64) * state_count + log.state[start_rows]
    return np.bincount(keys, minlength=FOLD_COUNT * state_count).reshape(FOLD_COUNT, state_count)


class _PropensityWeighting(NamedTuple):
    step_weights: FloatArray  # inverse propensities, scaled to mean 1 in each pair
    design_effect: FloatArray  # by logged pair: the mean squared weight


def _compute_propensity_weighting(log: Log) -> _PropensityWeighting | None:
    """None if the log has no propensities, or if they are constant in each pair."""
    if log.propensity is None:
        return None
    pair_keys = log.state.astype(np.int64) * len(log.actions) + log.action
    _, pairs, pair_counts = np.unique(pair_keys, return_inverse=True, return_counts=True)
    weights = 1 / log.propensity
    weights /= (np.bincount(pairs, weights) / pair_counts)[pairs]
    if not np.ptp(weights) > _MIN_WEIGHT_RANGE:
        return None
    return _PropensityWeighting(weights, np.bincount(pairs, weights**2) / pair_counts)
