"""What `solve` and `evaluate` return."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias, overload

import numpy as np

from tabrl.displayable import Displayable
from tabrl.errors import InputError
from tabrl.model.labels import Label
from tabrl.model.mdp import MDP
from tabrl.model.policy import Policy
from tabrl.model.state_action_index import NO_ACTION
from tabrl.planning import occupancy
from tabrl.planning.criteria.average_reward import compute_bias_advantages
from tabrl.planning.criteria.dispatch import Criterion
from tabrl.planning.model_conversion import OperatorSequence
from tabrl.runtime.arrays import BoolArray, FloatArray, IndexArray, IntArray, compute_max_abs
from tabrl.utils.validation import validate_int

if TYPE_CHECKING:
    import polars
    import scipy.sparse

PolicyMapping: TypeAlias = dict[Label, Label]


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Evaluation(Displayable):
    """The values of a policy, as `evaluate` returns them.

    Arrays are in the order of `mdp.states`. Values are costs if the model minimizes.

    Attributes
    ----------
    mdp : MDP
        The model.
    criterion : {"discounted", "total", "horizon", "average"}
        What the values measure.
    discount : float
        The discount that was used. It is 1 under the total and average criteria.
    values : ndarray of shape (S,)
        The value of each state: with a horizon at step 0, and under the average
        criterion the bias. With discount 1, a value may be ±∞.
    error_bound : float
        A proven bound on the error of `values`, or under the average criterion of `gain`.
    gain : ndarray of shape (S,), or None
        Under the average criterion, the long-run reward per step from each state.
    values_by_step : ndarray of shape (horizon + 1, S), or None
        With a horizon, the values before each step. The last row is the terminal values.

    Notes
    -----
    If V is the exact value function of the policy, then, including rounding::

        max |values - V| ≤ error_bound

    The bias has no proven bound, and is NaN where it cannot be computed.

    Examples
    --------
    >>> import tabrl
    >>> evaluation = tabrl.evaluate(tabrl.load("random-walk"), "uniform")
    >>> round(evaluation.value(3), 6)
    0.5
    >>> round(evaluation.episode_length(), 6)
    9.0
    """

    mdp: MDP
    criterion: Criterion
    discount: float
    values: FloatArray
    error_bound: float
    gain: FloatArray | None = None
    values_by_step: FloatArray | None = None
    _policy: Policy

    @property
    def horizon(self) -> int | None:
        """The number of steps, or None if there is no horizon."""
        return None if self.values_by_step is None else len(self.values_by_step) - 1

    @property
    def start_value(self) -> float:
        """The mean of `values`, or of `gain` if there is one, under the start distribution."""
        return self._compute_start_mean(self.values if self.gain is None else self.gain)

    def value(self, state: Hashable, step: int = 0) -> float:
        """Look up the value of one state.

        Parameters
        ----------
        state : hashable
            The state's label.
        step : int, default 0
            With a horizon, the step, counted from 0.

        Returns
        -------
        float
            The value, or under the average criterion the bias.
        """
        step = self._validate_step(step)
        values = self.values if self.values_by_step is None else self.values_by_step[step]
        return float(values[self.mdp.states.index(state)])

    def q_values(self, step: int = 0) -> FloatArray:
        """Compute the value of taking each action once, and then following the policy.

        Parameters
        ----------
        step : int, default 0
            With a horizon, the step at which the action is taken.

        Returns
        -------
        ndarray of shape (S, A)
            r + γPv, with NaN for an unavailable action. Under the average criterion it is
            r - gain + P bias, and infinite for an action that makes the gain worse.
        """
        action_values = self._compute_maximized_action_values(self._validate_step(step))
        return self.mdp.pair_index.to_table(self.mdp.objective.to_user(action_values))

    def visits(self, discounted: bool = False) -> FloatArray:
        """Compute the expected number of visits to each state in an episode.

        Parameters
        ----------
        discounted : bool, default False
            Weight a visit at step t by `discount ** t`, which gives the occupancy measure.

        Returns
        -------
        ndarray of shape (S,)
            The visits, from the start distribution. They may be infinite.

        Raises
        ------
        ConvergenceError
            If episodes are too long to compute the visits in float64.
        """
        mdp = self.mdp
        chains = self._create_chains(self.discount if discounted else 1.0)
        start = mdp.start.copy()  # A read-only array would need kernels of its own.
        if self.horizon is None:
            return occupancy.compute_occupancy(chains.get_operator(), start, mdp.final)
        return occupancy.compute_finite_horizon_occupancy(
            chains.get_operator, self.horizon, start, mdp.final_in_every_phase
        )

    def transition_matrix(self, step: int = 0) -> scipy.sparse.csr_array:
        """Build the transition matrix of the policy's Markov chain.

        Parameters
        ----------
        step : int, default 0
            With a horizon, the step whose policy and model to use.

        Returns
        -------
        scipy.sparse.csr_array of shape (S, S)
            Each row sums to 1 minus the probability that the episode terminates.
        """
        chain = self._create_chains(self.discount).get_operator(self._validate_step(step))
        matrix = occupancy.create_transition_matrix(chain)
        matrix.sum_duplicates()
        return matrix

    def find_reachable_states(self) -> BoolArray:
        """Find the states that an episode can visit under the policy.

        Returns
        -------
        ndarray of bool, of shape (S,)
            Whether each state is visited with positive probability.
        """
        if self.horizon is not None:
            return self.visits() > 0
        chain = self._create_chains(self.discount).get_operator()
        return occupancy.find_reachable_states(chain, self.mdp.start)

    def episode_length(self) -> float:
        """Compute the expected number of steps in an episode.

        Returns
        -------
        float
            The length, from the start distribution. It may be infinite.

        Raises
        ------
        ConvergenceError
            If episodes are too long to compute their length in float64.
        """
        if self.horizon is not None:
            return float(self.visits()[~self.mdp.final_in_every_phase].sum())
        chain = self._create_chains(discount=1.0).get_operator()
        return self._compute_start_mean(occupancy.compute_episode_lengths(chain, self.mdp.final))

    def get_pair_probabilities(self, step: int = 0) -> FloatArray:
        """Get the policy's probability of each available state-action pair.

        Parameters
        ----------
        step : int, default 0
            With a horizon, the step, counted from 0.

        Returns
        -------
        ndarray
            One probability per pair, in the order of `mdp.pair_index`. Do not modify it.
        """
        return self._policy.get_probabilities(step)

    def simulate(
        self, episodes: int = 1, *, max_episode_steps: int | None = None, seed: int = 0
    ) -> polars.DataFrame:
        """Sample episodes under the policy.

        Parameters
        ----------
        episodes : int, default 1
            The number of episodes.
        max_episode_steps : int, optional
            Truncate an episode after this many steps. By default it is the horizon, else
            the model's limit, else ten steps per state and at least 100.
        seed : int, default 0
            The random seed.

        Returns
        -------
        polars.DataFrame
            One row per step, with the columns episode, step, state, action, reward (cost,
            if the model minimizes), next_state, terminated and truncated. The last reward
            of an episode includes, discounted, the reward of a terminal state or the
            terminal value of the state at the horizon.
        """
        from tabrl.planning.trajectories import simulate_episodes

        step_limit = self.mdp.resolve_episode_limit(max_episode_steps or self.horizon)
        if self.horizon is not None:
            step_limit = min(step_limit, self.horizon)
        return simulate_episodes(
            self.mdp,
            self._policy,
            discount=self.discount,
            values_by_step=self.values_by_step,
            episode_count=episodes,
            max_episode_steps=step_limit,
            seed=seed,
        )

    def to_frame(self) -> polars.DataFrame:
        """Convert the values to a table.

        Returns
        -------
        polars.DataFrame
            One row per state, or with a horizon per step and state. The columns are step
            (with a horizon), state, action (for a `Solution`) and value, or under the
            average criterion gain and bias.
        """
        import polars

        states = self.mdp.states.to_series("state")
        action_column = self._create_action_column()
        if self.values_by_step is not None:
            values = self.values_by_step[:-1].ravel()
            steps, state_indices = np.divmod(np.arange(len(values)), len(states))
            key_columns = {"step": steps, "state": states.gather(state_indices)}
            return polars.DataFrame({**key_columns, **action_column, "value": values})
        if self.gain is None:
            value_columns = {"value": self.values}
        else:
            value_columns = {"gain": self.gain, "bias": self.values}
        return polars.DataFrame({"state": states, **action_column, **value_columns})

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} on {self.mdp.name or 'an MDP'}, {self.criterion}: start value "
            f"{self.start_value:.7g}, error at most {self.error_bound:.1e}>"
        )

    @cached_property
    def _operators(self) -> OperatorSequence:
        return OperatorSequence(self.mdp, self.discount)

    def _create_chains(self, discount: float) -> OperatorSequence:
        return OperatorSequence(self.mdp, discount, self._policy)

    def _create_action_column(self) -> dict[str, polars.Series]:
        return {}

    def _validate_step(self, step: int) -> int:
        if self.horizon is None and step != 0:
            raise InputError(f"step must be 0 for a result without a horizon; got step={step!r}.")
        return validate_int("step", step, minimum=0, maximum=(self.horizon or 1) - 1)

    def _compute_start_mean(self, values: FloatArray) -> float:
        start = self.mdp.start
        with np.errstate(invalid="ignore"):  # The mean of +∞ and -∞ is NaN.
            return float((start * np.where(start > 0, values, 0.0)).sum())

    def _compute_maximized_action_values(self, step: int) -> FloatArray:
        """Q by pair, as rewards to maximize, in a new array."""
        operator = self._operators.get_operator(step)
        objective = self.mdp.objective
        next_values = objective.to_maximized(
            self.values if self.values_by_step is None else self.values_by_step[step + 1]
        )
        if self.gain is None:
            return operator.compute_action_values(next_values)
        gain = objective.to_maximized(self.gain)
        advantages = compute_bias_advantages(operator, gain, self.error_bound, bias=next_values)
        action_values: FloatArray = advantages + next_values[self.mdp.pair_index.pair_state]
        return action_values


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Solution(Evaluation):
    """An optimal policy and its values, as `solve` returns them.

    It has every method of `Evaluation`. Arrays are in the order of `mdp.states`. Values
    are costs if the model minimizes.

    Attributes
    ----------
    mdp : MDP
        The model.
    criterion : {"discounted", "total", "horizon", "average"}
        What was optimized.
    discount : float
        The discount that was used. It is 1 under the total and average criteria.
    values : ndarray of shape (S,)
        The optimal value of each state: with a horizon at step 0, and under the average
        criterion the bias of the policy. With discount 1, a value may be ±∞.
    error_bound : float
        A proven bound on the error of `values`, or under the average criterion of `gain`.
    gain : ndarray of shape (S,), or None
        Under the average criterion, the optimal long-run reward per step from each state.
    values_by_step : ndarray of shape (horizon + 1, S), or None
        With a horizon, the values before each step. The last row is the terminal values.
    policy_loss : float
        A proven bound on how much worse than optimal the policy is, in any state.
    method : str
        The method, and for "auto" the techniques that it used.
    iterations : int
        The number of Bellman backups.
    convergence : ndarray of shape (iterations, 2)
        The residual and the error bound of each backup. The bound is infinite for a
        backup that proves none. With a horizon, the array is empty.
    iterates : ndarray of shape (iterations + 1, S), or None
        With `iterates=True`, row k has the values after k iterations.

    Notes
    -----
    If V* is the exact optimal value function and Vπ is that of the returned policy,
    then, including rounding::

        max |values - V*| ≤ error_bound
        max |Vπ - V*| ≤ policy_loss

    Under the average criterion, both hold for the gain. `solve` derives the bounds.

    Examples
    --------
    >>> import tabrl
    >>> solution = tabrl.solve("grid-4x3")
    >>> solution.action((1, 1))
    'up'
    >>> round(solution.value((1, 1)), 3)
    0.705
    >>> solution.policy_loss < 1e-5
    True
    """

    policy_loss: float
    method: str
    iterations: int
    convergence: FloatArray
    iterates: FloatArray | None = None

    @cached_property
    def policy(self) -> IntArray:
        """Indices into `mdp.actions`, with -1 in a terminal state: (S,), or (horizon, S)."""
        return self._policy.to_action_indices()

    @property
    def policy_pairs(self) -> IndexArray:
        """The policy as indices into the pairs of `mdp.pair_index`, shaped like `policy`."""
        assert self._policy.pairs is not None
        return self._policy.pairs

    def action(self, state: Hashable, step: int = 0) -> Label:
        """Look up the policy's action in one state.

        Parameters
        ----------
        state : hashable
            The state's label.
        step : int, default 0
            With a horizon, the step, counted from 0.

        Returns
        -------
        hashable or None
            The action's label, or None in a terminal state.
        """
        pair = self._get_step_pairs(self._validate_step(step))[self.mdp.states.index(state)]
        action = self.mdp.pair_index.pair_action[pair]
        return None if action == NO_ACTION else self.mdp.actions[action]

    @overload
    def to_dict(self, step: int) -> PolicyMapping: ...

    @overload
    def to_dict(self, step: None = None) -> PolicyMapping | list[PolicyMapping]: ...

    def to_dict(self, step: int | None = None) -> PolicyMapping | list[PolicyMapping]:
        """Convert the policy to a mapping from state labels to action labels.

        Parameters
        ----------
        step : int, optional
            With a horizon, return only this step.

        Returns
        -------
        dict, or list of dict
            The mapping, without terminal states. With a horizon and no `step`, a list
            with one mapping per step.
        """
        if step is None and self.horizon is not None:
            return list(map(self._policy.to_dict, range(self.horizon)))
        return self._policy.to_dict(self._validate_step(step or 0))

    def to_policy(self) -> Policy:
        """Get the policy in the form that `evaluate` and `learn` use internally.

        Returns
        -------
        Policy
            The deterministic policy, with the model's labels.
        """
        return self._policy

    def best_actions(self, state: Hashable, step: int = 0) -> list[Label]:
        """List the actions whose values tie for best, to within the error bound.

        Parameters
        ----------
        state : hashable
            The state's label.
        step : int, default 0
            With a horizon, the step, counted from 0.

        Returns
        -------
        list
            Action labels; none in a terminal state. With discount 1, the list may include
            an action that cycles with zero reward and makes no progress. `action` never
            returns such an action in place of one that attains the value.
        """
        index = self.mdp.pair_index
        pairs = index.get_pair_slice(self.mdp.states.index(state))
        action_values = self._compute_maximized_action_values(self._validate_step(step))[pairs]
        is_tied = action_values >= action_values.max() - self._tie_tolerance
        actions = index.pair_action[pairs][is_tied]
        return [self.mdp.actions[action] for action in actions if action != NO_ACTION]

    def action_gaps(self, step: int = 0) -> FloatArray:
        """Compute how much worse the second-best action of each state is than the best.

        Parameters
        ----------
        step : int, default 0
            With a horizon, the step, counted from 0.

        Returns
        -------
        ndarray of shape (S,)
            The gaps: 0 for a tie, and NaN in a state with fewer than two actions.
        """
        step = self._validate_step(step)
        index = self.mdp.pair_index
        policy_pairs = self._get_step_pairs(step)
        action_values = self._compute_maximized_action_values(step)
        best_values = action_values[policy_pairs]
        action_values[policy_pairs] = -np.inf
        second_values = np.maximum.reduceat(action_values, index.first_pairs)
        has_gap = best_values - self._tie_tolerance > second_values
        gaps = np.subtract(
            best_values, second_values, out=np.zeros_like(best_values), where=has_gap
        )
        return np.where(np.diff(index.pair_start) > 1, gaps, np.nan)

    @cached_property
    def _tie_tolerance(self) -> float:
        """The largest computed difference between two action values that are really equal."""
        value_scale = compute_max_abs(self.values[np.isfinite(self.values)])
        return 2 * (self.error_bound + self._operators.get_operator().relative_error * value_scale)

    def _get_step_pairs(self, step: int) -> IndexArray:
        policy_pairs: IndexArray = (
            self.policy_pairs if self.horizon is None else self.policy_pairs[step]
        )
        return policy_pairs

    def _create_action_column(self) -> dict[str, polars.Series]:
        return {"action": self.mdp.actions.to_series("action", self.policy.ravel())}
