"""The result of `estimate`."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from tabrl.displayable import Displayable
from tabrl.learning.learner import Learner
from tabrl.model.labels import Labels
from tabrl.model.mdp import MDP
from tabrl.model.policy import Policy
from tabrl.model.state_action_index import NO_ACTION
from tabrl.offline.dataset import Log
from tabrl.offline.empirical_model import EmpiricalModel
from tabrl.offline.folds import rank_labels
from tabrl.offline.intervals import ValueEstimate
from tabrl.offline.value_of_information import compute_information_values
from tabrl.runtime.arrays import FloatArray, IntArray
from tabrl.utils.statistics import Interval

# Smaller quantities are rounding error.
_MIN_POLICY_CHANGE = 1e-9
_MIN_INFORMATION_VALUE = 1e-12


@dataclass(frozen=True, eq=False, repr=False)
class Estimate(Displayable):
    """A policy for a log and estimates of its value, as `estimate` returns them.

    Values are in the log's sign: for a log of costs, they are expected costs.

    Attributes
    ----------
    value : float
        The policy's expected discounted return from the logged start states, by `estimator`.
    interval : Interval
        An approximate 95% confidence interval for `value`, as a tuple `(low, high)`.
    estimates : dict of str to ValueEstimate
        The `value`, `interval` and `effective_samples` by each estimator: "model-based", and for
        a given policy also "importance-sampling", "weighted-importance-sampling" and
        "doubly-robust".
    estimator : str
        The key in `estimates` from which `value` and `interval` are taken.
    behaviour : ValueEstimate
        The value of the behaviour policy, which generated the log.
    method : str
        The source of the policy: the `method` argument, "given policy", or the agent's spec.
    discount : float
        The discount factor of all values.
    learner : Learner or None
        The agent after it replayed the log, if `agent` was given.
    log : Log
        The steps that were read. `log.structure` states how they were divided into episodes.

    Examples
    --------
    >>> import tabrl
    >>> log = {"action": ["repair", "replace"] * 100, "cost": [5, 2] * 100}
    >>> result = tabrl.estimate(log)
    >>> result.action("all")
    'replace'
    >>> round(result.value, 6), round(result.behaviour.value, 6)
    (2.0, 3.5)
    >>> result.to_frame().select("action", "tries", "advantage").rows()
    [('replace', 100, 1.5)]
    """

    estimates: dict[str, ValueEstimate]
    estimator: str
    behaviour: ValueEstimate
    method: str
    discount: float
    learner: Learner | None
    log: Log
    _policy: Policy
    _model: EmpiricalModel  # of the whole log; its values are maximized
    _pseudocount: float

    @property
    def value(self) -> float:
        """The policy's expected discounted return from the logged start states."""
        return self.estimates[self.estimator].value

    @property
    def interval(self) -> Interval[float]:
        """An approximate 95% confidence interval for `value`."""
        return self.estimates[self.estimator].interval

    @property
    def states(self) -> Labels:
        """The labels of the S states in the log, in the order that every array uses."""
        return self.log.states

    @property
    def actions(self) -> Labels:
        """The labels of the A actions in the log, in the order that every array uses."""
        return self.log.actions

    @property
    def policy(self) -> FloatArray:
        """The (S, A) probabilities of the logged pairs. A state that is never left has zeros."""
        return self._policy.to_table()

    @property
    def counts(self) -> IntArray:
        """The (S, A) number of steps with each state and action."""
        counts = self._model.counts
        return counts.pair_index.to_table(counts.pair_counts.astype(np.int64), fill_value=0)

    @cached_property
    def mdp(self) -> MDP:
        """The maximum-likelihood model, with the prior. A state that is never left is terminal."""
        return self._model.counts.to_mdp(self.discount, self._pseudocount)

    @cached_property
    def likeliest_actions(self) -> IntArray:
        """The (S,) index of each state's most probable action, or -1 if the log never leaves it.

        Ties are broken by the alphabetical order of the actions.
        """
        index = self._model.counts.pair_index
        pairs = self._find_policy_pairs()
        action_ranks = rank_labels(self.actions)[index.pair_action[pairs]]
        pairs = pairs[np.lexsort((action_ranks, -self._policy.get_probabilities()[pairs]))]
        states, first_indices = np.unique(index.pair_state[pairs], return_index=True)
        actions = np.full(len(self.states), NO_ACTION)
        actions[states] = index.pair_action[pairs[first_indices]]
        return actions

    @property
    def model_values(self) -> FloatArray:
        """The (S,) values of the policy in the estimated model, which include selection bias."""
        return self.log.objective.to_user(self._state_values.copy())

    def action(self, state: Hashable) -> Hashable | None:
        """Look up the policy's most probable action.

        Parameters
        ----------
        state : hashable
            The label of a state in the log.

        Returns
        -------
        hashable or None
            The action's label, or None if the log never leaves `state`.

        Raises
        ------
        InputError
            If `state` is not in the log.
        """
        action = self.likeliest_actions[self.states.index(state)]
        return None if action == NO_ACTION else self.actions[action]

    def to_dict(self) -> dict[Hashable, dict[Hashable, float]]:
        """Convert the policy to a mapping, which `evaluate` and `estimate` accept.

        Returns
        -------
        dict
            `{state: {action: probability}}` for the logged pairs with a positive probability.
        """
        return self._policy.to_dict()

    def to_policy(self) -> dict[Hashable, dict[Hashable, float]]:
        """Provide the policy when this result is passed as a `policy` argument.

        Returns
        -------
        dict
            The same as `to_dict`.
        """
        return self.to_dict()

    def to_frame(self) -> pl.DataFrame:
        """Tabulate the policy and the evidence for it.

        Returns
        -------
        polars.DataFrame
            A row for each `state` and `action` that the policy takes, with these columns.

            - `tries`: the number of logged steps.
            - `probability`, `logged_share`: the action's probability under the policy, and its
              frequency in the log.
            - `advantage`: the estimated gain from taking the action once and then following the
              behaviour policy. Higher is better, for costs too.
            - `error`: the standard error of `advantage`.
            - `changed`: whether the policy differs from the behaviour policy in this state.
        """
        model = self._model
        counts = model.counts
        pairs = self._find_policy_pairs()
        probabilities = self._policy.get_probabilities()
        policy_changes = counts.sum_by_state(np.abs(probabilities - model.behaviour_policy))
        # The action's own steps are part of the baseline, which reduces the variance.
        errors = model.action_value_errors * np.sqrt(np.maximum(1 - model.behaviour_policy, 0))
        return self._create_pair_frame(pairs).with_columns(
            probability=probabilities[pairs],
            logged_share=model.behaviour_policy[pairs],
            advantage=model.compute_advantages(model.behaviour_values)[pairs],
            error=errors[pairs],
            changed=counts.expand_to_pairs(policy_changes)[pairs] > _MIN_POLICY_CHANGE,
        )

    def where_to_collect(self, rows: int = 10) -> pl.DataFrame:
        """List the states and actions on which more data would be most valuable.

        Parameters
        ----------
        rows : int, default 10
            The maximum number of rows.

        Returns
        -------
        polars.DataFrame
            `state`, `action`, `tries` and `at_stake`, in decreasing order of `at_stake`: the
            state's occupancy under the policy, times the expected gain there from knowing the
            action's value. `action` is null if the log never leaves the state, or if a given
            policy takes an action there that the log lacks.
        """
        information_values = compute_information_values(
            self._model, self._policy.get_probabilities(), self._state_values
        )
        pairs = np.argsort(-information_values, kind="stable")[:rows]
        return (
            self._create_pair_frame(pairs)
            .with_columns(at_stake=information_values[pairs])
            .filter(pl.col("at_stake") > _MIN_INFORMATION_VALUE)
        )

    def __repr__(self) -> str:
        low, high = self.interval
        return f"<Estimate, {self.method}: {self.value:.4g} (95% interval {low:.4g} to {high:.4g})>"

    @cached_property
    def _state_values(self) -> FloatArray:
        return self._model.compute_values(self._policy.get_probabilities())

    def _find_policy_pairs(self) -> IntArray:
        """The logged pairs that the policy takes with a positive probability."""
        has_action = self._model.counts.pair_index.has_action
        return np.flatnonzero((self._policy.get_probabilities() > 0) & has_action)

    def _create_pair_frame(self, pairs: IntArray) -> pl.DataFrame:
        counts = self._model.counts
        return pl.DataFrame(
            [
                self.states.to_series("state", counts.pair_index.pair_state[pairs]),
                self.actions.to_series("action", counts.pair_index.get_actions(pairs)),
                pl.Series("tries", counts.pair_counts[pairs].astype(np.int64)),
            ]
        )
