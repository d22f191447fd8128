"""What `learn` returns."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from tabrl.displayable import Displayable
from tabrl.learning.learner import Learner, resume_learner
from tabrl.learning.metrics import MEASURES, build_curve_frame
from tabrl.learning.policy_evaluator import PolicyEvaluator
from tabrl.learning.problem import LearningProblem
from tabrl.learning.providers import CurveProvider, RunStateProvider
from tabrl.learning.rollouts import RolloutEstimate
from tabrl.model.labels import Label, Labels
from tabrl.model.mdp import MDP
from tabrl.model.policy import convert_actions_to_mapping
from tabrl.planning.results import Evaluation, Solution
from tabrl.runtime.arrays import BoolArray, FloatArray, IndexArray, IntArray
from tabrl.runtime.progress import Progress
from tabrl.utils.validation import validate_int

if TYPE_CHECKING:
    import polars

# Seeds × states in one call of the evaluator, which can neither report progress nor be interrupted.
_STATES_PER_EVALUATION = 20_000


@dataclass(eq=False, repr=False, kw_only=True)
class Run(Displayable):
    """The result of `learn`: several seeds of one agent in one environment.

    A method with a `seed` parameter takes the index of one of the runs, and defaults to
    `typical_seed`. Values are in the model's own terms: costs if it minimises.

    Attributes
    ----------
    agent : str
        The agent's name and hyperparameters.
    seeds : int
        The number of independent runs.
    steps : int
        The first seed's total number of steps. Seeds differ in it only if `episodes` was given.
    episodes : int or None
        Each seed's total number of episodes, if that was the stopping condition.
    discount : float
        The discount.
    max_episode_steps : int
        The length at which episodes were truncated.
    policies : ndarray of int, shape (seeds, S)
        Each seed's recommended action in each state, as an index into `actions`; -1 in a model's
        terminal states.
    values : ndarray, shape (seeds, S)
        Each seed's own estimate of each state's value.
    rollouts : list of RolloutEstimate or None
        If the model is unknown and the agent is not passive, a Monte Carlo estimate of each
        policy's value: `value`, its 95% interval `low` and `high`, `episodes` and `cut`.
    cut_episodes : ndarray of int, shape (seeds,)
        The number of episodes that a default limit truncated.
    states, actions : Labels
        The labels, in index order.
    mdp : MDP or None
        The model at the end of the run, if it is known.
    optimal : Solution or None
        The exact solution of `mdp`.
    optimal_value : float or None
        Its start value.
    truth : Evaluation or None
        The exact values that `values` estimate.
    policy_values : ndarray of shape (seeds,), or None
        The exact start value of each seed's policy.
    rms_errors : ndarray of shape (seeds,), or None
        The root mean square error of each seed's `values`.
    typical_seed : int
        The seed with the median result.
    visited : ndarray of bool, shape (S,)
        The states in which the typical seed acted.
    is_passive : bool
        Whether the agent evaluated a given policy.
    has_changed : bool
        Whether the model changed during the run.

    Notes
    -----
    The quantities that need the model are computed on first use. Two others come from lazy
    providers that `learn` supplies, and which repeat the training of a simulated model:

    - The curves, for `to_frame` and `plot`, unless `learn` was given `checkpoints`. All seeds are
      trained once more, and the curves are kept.
    - The agent of any seed but the first, for `learner` and `visits`. That seed is trained again
      on each call.

    The repetition is exact. A live env is never run again: both are stored during training.

    Examples
    --------
    >>> import tabrl
    >>> run = tabrl.learn("cliff", "q-learning", learning_rate=0.5, episodes=500, seeds=3)
    >>> run.policies.shape == (3, len(run.states))
    True
    >>> run.policy_values.round(6).tolist()
    [-13.0, -13.0, -13.0]
    >>> run.to_frame().height
    150
    """

    agent: str
    seeds: int
    steps: int
    episodes: int | None
    discount: float
    max_episode_steps: int
    policies: IntArray
    values: FloatArray
    rollouts: list[RolloutEstimate] | None
    cut_episodes: IntArray
    _problem: LearningProblem
    _pairs: IndexArray  # `policies` as pair indices
    _is_visited: BoolArray  # by seed and state
    _curve_provider: CurveProvider
    _run_state_provider: RunStateProvider
    _show_progress: bool

    @property
    def states(self) -> Labels:
        """The state labels, in index order."""
        return self._problem.adapter.states

    @property
    def actions(self) -> Labels:
        """The action labels, in index order."""
        return self._problem.adapter.actions

    @property
    def mdp(self) -> MDP | None:
        """The model at the end of the run, or None if it is unknown."""
        model = self._problem.model
        return None if model is None else model.get_model_after(self.steps)

    @property
    def has_changed(self) -> bool:
        """Whether the model changed during the run."""
        return self.mdp is not self._problem.model

    @property
    def is_passive(self) -> bool:
        """Whether the agent evaluated a given policy."""
        return self._problem.is_passive

    @property
    def optimal(self) -> Solution | None:
        """The exact solution of `mdp`, or None if the model is unknown."""
        return None if self._evaluator is None else self._evaluator.optimal

    @property
    def truth(self) -> Evaluation | None:
        """What `values` estimate: `optimal`, or the exact values of a passive agent's policy."""
        return None if self._evaluator is None else self._evaluator.ground_truth

    @property
    def optimal_value(self) -> float | None:
        """The optimal start value, or None if the model is unknown."""
        return None if self.optimal is None else self.optimal.start_value

    @cached_property
    def policy_values(self) -> FloatArray | None:
        """The exact start value of each seed's policy, or None if the model is unknown."""
        evaluator = self._evaluator
        if evaluator is None:
            return None
        values = np.empty(self.seeds)
        chunk_size = 1 + _STATES_PER_EVALUATION // len(self.states)
        with Progress("Evaluating", self._show_progress) as progress:
            for first_seed in range(0, self.seeds, chunk_size):
                rows = slice(first_seed, first_seed + chunk_size)
                values[rows] = evaluator.compute_policy_values(self._pairs[rows])
                progress.update(first_seed / self.seeds)
        return values

    @cached_property
    def rms_errors(self) -> FloatArray | None:
        """Each seed's RMS error over the reachable states, or None if the model is unknown."""
        return None if self._evaluator is None else self._evaluator.compute_rms_errors(self.values)

    @cached_property
    def typical_seed(self) -> int:
        """The seed with the median policy value or, for a passive agent, the median RMS error."""
        if self.seeds == 1:
            return 0
        scores: FloatArray | None
        if self.rollouts is not None:
            scores = np.array([estimate.value for estimate in self.rollouts])
        else:
            scores = self.rms_errors if self.is_passive else self.policy_values
        if scores is None:
            return 0
        return int(np.argsort(scores, kind="stable")[(self.seeds - 1) // 2])

    @property
    def visited(self) -> BoolArray:
        """By state: whether the typical seed acted in it."""
        is_visited: BoolArray = self._is_visited[self.typical_seed]
        return is_visited

    def visits(self, seed: int | None = None) -> IntArray:
        """Count the steps that one seed took from each state.

        Parameters
        ----------
        seed : int, optional
            The index of the run. The default is `typical_seed`.

        Returns
        -------
        ndarray of int, shape (S,)
            The visit counts.
        """
        run_state = self._run_state_provider.get_run_state(self._resolve_seed(seed))
        return run_state.agent.visits.copy()

    def action(self, state: Hashable, seed: int | None = None) -> Label:
        """Get the action that one seed recommends in a state.

        Parameters
        ----------
        state : hashable
            One of `states`.
        seed : int, optional
            The index of the run. The default is `typical_seed`.

        Returns
        -------
        hashable
            One of `actions`, or None in a model's terminal state.
        """
        pair = self._pairs[self._resolve_seed(seed), self.states.index(state)]
        return self._problem.adapter.decode_action(pair)

    def to_dict(self, seed: int | None = None) -> dict[Label, Label]:
        """Convert one seed's policy to a dictionary.

        Parameters
        ----------
        seed : int, optional
            The index of the run. The default is `typical_seed`.

        Returns
        -------
        dict
            The action in each state, without a model's terminal states.
        """
        action_indices = self.policies[self._resolve_seed(seed)]
        return convert_actions_to_mapping(self.states, self.actions, action_indices)

    def to_policy(self) -> dict[Label, Label]:
        """Get the policy that this run stands for when it is passed as a `policy` argument.

        Returns
        -------
        dict
            The typical seed's action in each state, as from `to_dict`.
        """
        return self.to_dict()

    def policy_frame(self, seed: int | None = None) -> polars.DataFrame:
        """Convert one seed's policy and values to a data frame.

        Parameters
        ----------
        seed : int, optional
            The index of the run. The default is `typical_seed`.

        Returns
        -------
        polars.DataFrame
            One row per state, with the columns `state`, `action` and `value`.
        """
        import polars

        seed = self._resolve_seed(seed)
        states = self.states.to_series("state")
        actions = self.actions.to_series("action", self.policies[seed])
        return polars.DataFrame([states, actions]).with_columns(value=self.values[seed])

    def learner(self, seed: int | None = None) -> Learner:
        """Get one seed's final agent, to query, save or train further.

        In a simulated model, any seed but the first is trained again; see the notes on `Run`.

        Parameters
        ----------
        seed : int, optional
            The index of the run. The default is `typical_seed`.

        Returns
        -------
        Learner
            A learner with its own copy of the agent.
        """
        run_state = self._run_state_provider.get_run_state(self._resolve_seed(seed))
        return resume_learner(self._problem, run_state)

    def to_frame(self) -> polars.DataFrame:
        """Get the learning curves.

        If `learn` recorded none, the first call repeats the training; see the notes on `Run`.

        Returns
        -------
        polars.DataFrame
            One row per seed and checkpoint, with the columns `seed`, `step`, `episode` and
            `return`, and those of `policy_value`, `optimal_value`, `regret`, `rms_error`,
            `backups` and `cut_episodes` that apply. docs/learning.md defines them.
        """
        return build_curve_frame(self._curve_provider.get_curves(), MEASURES)

    def __repr__(self) -> str:
        return f"<Run of {self.seeds:,} × {self.steps:,} steps: {self.agent}>"

    @property
    def _evaluator(self) -> PolicyEvaluator | None:
        mdp = self.mdp
        return None if mdp is None else self._problem.get_evaluator(mdp)

    def _resolve_seed(self, seed: int | None) -> int:
        if seed is None:
            return self.typical_seed
        return validate_int("seed", seed, minimum=0, maximum=self.seeds - 1)
