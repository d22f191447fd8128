"""An agent for the user's own interaction loop."""

from __future__ import annotations

import copy
import threading
from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING

from tabrl.agents import Agent, Conclusions, as_agent
from tabrl.agents.registry import AgentLike
from tabrl.agents.serialization import AgentArchive
from tabrl.errors import InputError
from tabrl.learning.adapters import Info
from tabrl.learning.agent_batch import AgentBatch
from tabrl.learning.drivers.replay import RecordedSteps, replay_steps
from tabrl.learning.drivers.single_step import NO_STEP, SingleStepDriver
from tabrl.learning.env_validation import validate_reward
from tabrl.learning.environments.base import Bins, EnvironmentSource
from tabrl.learning.estimates import compute_conclusions
from tabrl.learning.learner_archive import create_archive, restore_archive
from tabrl.learning.problem import LearningProblem, initialize_run
from tabrl.learning.run_state import NO_STATE, STREAM_COUNT, RunState
from tabrl.learning.step_frames import convert_frame_to_steps
from tabrl.model.labels import Label
from tabrl.model.policy import PolicyLike
from tabrl.runtime.arrays import BoolArray, FloatArray, IntArray
from tabrl.runtime.random import create_streams

if TYPE_CHECKING:
    import polars

_BOOLEANS = (False, True)  # `in` also accepts 0, 1 and NumPy's booleans.
_NO_OBSERVATION = object()


class Learner:
    """One agent that acts and learns when you call it.

    Its methods are thread-safe, and it can be copied and pickled.

    Parameters
    ----------
    world : MDP or gymnasium.Env
        The environment. It supplies the states and actions; the learner never steps it.
    agent : str or Agent, default "explorer"
        A name with optional hyperparameters, or an `Agent`, which is copied.
    discount : float, optional
        From 0 to 1. The default is the model's. It is required for an env.
    seed : int, default 0
        Determines the agent's random numbers.
    policy : policy or "optimal", optional
        For a passive agent, the policy that it follows and evaluates.
    bins : int or sequence, optional
        The discretization of continuous observations, as for `learn`.
    **settings
        Hyperparameters of a named agent, such as `learning_rate` and `exploration`.

    Attributes
    ----------
    policy : ndarray of int, shape (S,)
        The index of the recommended action in each state.
    values : ndarray, shape (S,)
        The estimated value of each state.
    steps : int
        The number of steps that it has learned from.
    agent : Agent
        The agent, with its current arrays.

    Raises
    ------
    InputError
        If an argument is invalid.

    Examples
    --------
    >>> import tabrl
    >>> outcomes = [("start", "go", "end", 1.0, 4.0), ("start", "wait", "start", 1.0, 0.0)]
    >>> model = tabrl.MDP.from_outcomes(outcomes, discount=0.9)
    >>> learner = tabrl.Learner(model, "q-learning", learning_rate=0.5)
    >>> learner.observe("start", "go", 4.0, "end", terminated=True)
    >>> learner.recommend("start")
    'go'
    >>> learner.q_values()[0].tolist()
    [2.0, 0.0]
    """

    def __init__(
        self,
        world: EnvironmentSource,
        agent: AgentLike = "explorer",
        *,
        discount: float | None = None,
        seed: int = 0,
        policy: PolicyLike | None = None,
        bins: Bins | None = None,
        **settings: object,
    ) -> None:
        fresh_agent = as_agent(agent, **settings)
        problem, initial_state = initialize_run(world, fresh_agent, discount, policy, bins)
        self._initialize(problem, AgentBatch(initial_state, create_streams(seed, 1, STREAM_COUNT)))

    def _initialize(self, problem: LearningProblem, batch: AgentBatch) -> None:
        self._problem = problem
        self._adapter = problem.adapter
        self._batch = batch
        self._driver = SingleStepDriver(batch)
        self._lock = threading.Lock()
        self._cached_conclusions: Conclusions | None = None
        # The argument of the latest `act`, and its state, until the next `observe`.
        self._acted_observation = _NO_OBSERVATION
        self._acted_state = NO_STATE

    @classmethod
    def load(
        cls, path: str | Path, world: EnvironmentSource, agent: Agent | None = None
    ) -> Learner:
        """Read a learner that `save` wrote.

        Parameters
        ----------
        path : str or Path
            The file.
        world : MDP or gymnasium.Env
            An environment with the states and actions of the one in which it learned.
        agent : Agent, optional
            Required for a user-defined agent: an instance with the same hyperparameters.

        Returns
        -------
        Learner
            A learner that continues exactly as the saved one would have.

        Raises
        ------
        InputError
            If the file is damaged, or does not match `world` or `agent`.
        """
        problem, run_state = restore_archive(AgentArchive.read(Path(path), "learner"), world, agent)
        return resume_learner(problem, run_state, cls)

    def save(self, path: str | Path) -> None:
        """Write everything that `load` needs to resume, including the random streams.

        Parameters
        ----------
        path : str or Path
            The file to write. An existing one is replaced atomically.
        """
        with self._lock:
            create_archive(self._problem, self._run_state).write(Path(path))

    def act(self, observation: object, info: Info | None = None) -> Label:
        """Select the next action, including exploration.

        Parameters
        ----------
        observation : object
            An env's observation, or a model's state label.
        info : mapping, optional
            The `info` that came with `observation`. It may hold an `action_mask`.

        Returns
        -------
        hashable
            The action, or None in a model's terminal state.

        Raises
        ------
        InputError
            If the observation is not a state, or the mask is invalid or has changed.
        """
        adapter = self._adapter
        with self._lock:
            state = adapter.encode_state(observation, info)
            self._acted_observation = observation
            self._acted_state = state
            pair = self._driver.learn_and_act(NO_STEP, state)
        return adapter.decode_action(pair)

    def observe(
        self,
        observation: object,
        action: Hashable,
        reward: float,
        next_observation: object,
        terminated: bool = False,
        truncated: bool = False,
        info: Info | None = None,
    ) -> None:
        """Learn from one step. If it does not begin where the last ended, a new episode starts.

        Parameters
        ----------
        observation : object
            The observation before the step.
        action : hashable
            The action that was taken. It need not be the one that `act` returned.
        reward : float
            The reward, or the cost if the model minimises. For a step into a terminal state, it
            includes that state's own reward, discounted.
        next_observation : object
            The observation after the step.
        terminated : bool, default False
            Whether the episode ended, so that the agent must not bootstrap.
        truncated : bool, default False
            Whether a time limit ended the episode. The agent still bootstraps.
        info : mapping, optional
            The `info` that came with `next_observation`. It may hold an `action_mask`.

        Raises
        ------
        InputError
            If an observation is not a state, the action is unavailable, or `reward` is not finite.
        """
        if terminated not in _BOOLEANS or truncated not in _BOOLEANS:
            raise InputError(
                "terminated and truncated must each be True or False, "
                f"not {terminated!r} and {truncated!r}."
            )
        reward = validate_reward(reward)
        terminated = bool(terminated)
        truncated = bool(truncated and not terminated)
        adapter = self._adapter
        with self._lock:
            # An env may reuse one array for every observation, and so have overwritten this one.
            is_encoded = observation is self._acted_observation
            self._acted_observation = _NO_OBSERVATION
            state = self._acted_state if is_encoded else adapter.encode_state(observation)
            pair = adapter.find_pair(state, action)
            next_state = adapter.encode_state(next_observation, None if terminated else info)
            self._cached_conclusions = None
            step = (state, pair, reward, next_state, terminated, truncated)
            self._driver.learn_and_act(step, NO_STATE)
            if terminated:
                self._update_terminal_values(next_state)

    def replay(self, steps: polars.DataFrame | RecordedSteps) -> None:
        """Learn from recorded steps, as if each row were passed to `observe`.

        Parameters
        ----------
        steps : polars.DataFrame or pandas.DataFrame
            Steps in time order, with the columns that `simulate` writes: `state`, `action`,
            `reward` (or `cost`, if the model minimises), `next_state`, `terminated` and
            `truncated`. Optional `episode` and `step` columns separate episodes.

        Raises
        ------
        InputError
            If a column is missing, or a row has an unknown state or action or an invalid reward.

        Warns
        -----
        Notice
            If the frame has any other column.
        """
        with self._lock:
            if not isinstance(steps, RecordedSteps):
                steps = convert_frame_to_steps(steps, self._adapter)
            self._cached_conclusions = None
            replay_steps(self._batch, steps, self._adapter.pair_index)
            self._update_terminal_values(self._run_state.has_terminated_in)

    def recommend(self, observation: object, info: Info | None = None) -> Label:
        """Get the action that the agent estimates to be best, without exploration.

        Parameters
        ----------
        observation : object
            An env's observation, or a model's state label.
        info : mapping, optional
            The `info` that came with `observation`. It may hold an `action_mask`.

        Returns
        -------
        hashable
            The action, or None in a model's terminal state.
        """
        with self._lock:
            state = self._adapter.encode_state(observation, info)
            return self._adapter.decode_action(self._get_conclusions().pairs[state])

    @property
    def policy(self) -> IntArray:
        """The index of the recommended action in each state; -1 in a model's terminal states."""
        with self._lock:
            return self._adapter.pair_index.get_actions(self._get_conclusions().pairs)

    @property
    def values(self) -> FloatArray:
        """The estimated value of each state."""
        with self._lock:
            return self._get_conclusions().values.copy()

    def q_values(self) -> FloatArray:
        """Get the estimated action values.

        Returns
        -------
        ndarray, shape (S, A)
            NaN where an action is unavailable or the agent has no estimate.

        Raises
        ------
        InputError
            If the agent keeps no action values.
        """
        with self._lock:
            q = self._get_conclusions().q
            if q is None:
                raise InputError(f"{self.agent} keeps no action values.")
            return self._adapter.pair_index.to_table(q)

    @property
    def agent(self) -> Agent:
        """The agent, with its current arrays."""
        return self._run_state.agent

    @property
    def steps(self) -> int:
        """The number of steps that the agent has learned from."""
        return int(self.agent.steps[0])

    def __repr__(self) -> str:
        return f"<Learner after {self.steps:,} steps: {self.agent}>"

    def __getstate__(self) -> tuple[AgentArchive, EnvironmentSource, Agent]:
        """For `copy` and `pickle`, which would otherwise keep the addresses of the arrays."""
        with self._lock:
            archive = copy.deepcopy(create_archive(self._problem, self._run_state))
        return archive, self._problem.environment.source, self.agent

    def __setstate__(self, state: tuple[AgentArchive, EnvironmentSource, Agent]) -> None:
        problem, run_state = restore_archive(*state)
        self._initialize(problem, AgentBatch(run_state))

    @property
    def _run_state(self) -> RunState:
        return self._batch.first

    def _get_conclusions(self) -> Conclusions:
        """The caller must hold the lock."""
        if self._cached_conclusions is None:
            self._cached_conclusions = compute_conclusions(self._run_state)
        return self._cached_conclusions

    def _update_terminal_values(self, states: int | BoolArray) -> None:
        """Only `values` reads these: an observed reward already includes the terminal reward."""
        terminal_values = self._problem.environment.get_terminal_values(states, self.steps)
        self._run_state.terminal_values[states] = terminal_values


def resume_learner(
    problem: LearningProblem, run_state: RunState, learner_class: type[Learner] = Learner
) -> Learner:
    """A learner that continues from a copy of `run_state`."""
    learner = learner_class.__new__(learner_class)
    learner._initialize(problem, AgentBatch(run_state))
    return learner


def copy_learner_state(
    learner: Learner, source: EnvironmentSource
) -> tuple[LearningProblem, RunState]:
    """The learner's problem for `source`, which must match it, and a copy of its state."""
    with learner._lock:
        archive = create_archive(learner._problem, learner._run_state)
        return restore_archive(archive, source, learner.agent)
