"""`Bandit`: a bandit agent for real decisions, with labelled arms and delayed rewards."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tabrl.agents.action_selection import sample_pair
from tabrl.agents.registry import Hyperparameter
from tabrl.agents.serialization import AgentArchive
from tabrl.bandits.base import BanditAgent
from tabrl.bandits.problems import MAX_ARMS
from tabrl.bandits.registry import BANDIT_AGENTS, create_bandit_agent
from tabrl.errors import InputError
from tabrl.model.labels import Labels
from tabrl.model.validation import MAX_REWARD
from tabrl.runtime.arrays import FloatArray, IndexArray
from tabrl.runtime.components import Batch, Component, Leaves, get_batch_item
from tabrl.runtime.random import create_streams
from tabrl.runtime.state_keys import collect_state, declare_state
from tabrl.utils.validation import validate_float, validate_int

ArmLabel = str | int


class Pull(NamedTuple):
    """The result of `Bandit.choose`.

    Attributes
    ----------
    arm : str or int
        The label of the chosen arm.
    probability : float
        The probability with which it was chosen. Log it as the propensity.
    """

    arm: ArmLabel
    probability: float


class _BanditState(Component):
    """All mutable state of a `Bandit`."""

    stored_state = declare_state("agent", "rng")

    def __init__(self, agent: BanditAgent, seed: int) -> None:
        self.agent = agent
        self.rng = create_streams(seed, run_count=1)[0, 0]


class Bandit:
    """Chooses among labelled arms, and learns from rewards that may arrive late or in batches.

    Calls from several threads are safe.

    Parameters
    ----------
    arms : iterable of str or int
        The distinct labels of the arms.
    agent : str or bandit agent, default "thompson"
        A bandit agent from ``tabrl list``, with any hyperparameters in parentheses, such as
        ``"ucb(c=2)"``. An agent object supplies only its hyperparameters, not what it has learned.
    seed : int, default 0
        The seed of the random choices.
    **settings : float, str or Schedule
        Hyperparameters of the named agent. They override those in parentheses.

    Attributes
    ----------
    arms : sequence of str or int
        The labels of the arms, in the order given.

    Raises
    ------
    InputError
        If `arms` is empty, has a duplicate or has a label of another type; or if the agent's name
        or a hyperparameter is invalid.

    See Also
    --------
    bandit : Simulate an agent on a bandit problem.

    Notes
    -----
    The agent's step count, which schedules use, is the number of rewards that it has received, not
    the number of calls to `choose`.

    Examples
    --------
    >>> import tabrl
    >>> pages = tabrl.Bandit(["old", "new"], "thompson", seed=1)
    >>> pages.update(["old", "old", "new", "new"], [0, 1, 1, 1])
    >>> pages.estimates
    {'old': 0.5, 'new': 1.0}
    >>> arm, probability = pages.choose()
    >>> pages.update(arm, 0)
    >>> sum(pages.counts.values())
    5
    """

    def __init__(
        self,
        arms: Iterable[ArmLabel],
        agent: BanditAgent | str = "thompson",
        *,
        seed: int = 0,
        **settings: Hyperparameter,
    ) -> None:
        self.arms = Labels("arm", arms)
        if isinstance(arms, str):
            raise InputError(f"arms must be a list of labels, not the single string {arms!r}.")
        for arm in self.arms:
            if type(arm) not in (str, int):
                raise InputError(f"Each label in arms must be a string or an integer, not {arm!r}.")
        arm_count = validate_int("The number of arms", len(self.arms), maximum=MAX_ARMS)
        state = _BanditState(create_bandit_agent(agent, arm_count, **settings), seed)
        self._batch = Batch([state])
        self._state = self._batch[0]  # Its arrays are views of the batch's.
        self._choose_arm = self._batch.compile(_choose_arm)
        self._observe_rewards = self._batch.compile(_observe_rewards)
        self._lock = threading.Lock()

    def choose(self) -> Pull:
        """Sample an arm from the agent's current policy.

        Returns
        -------
        Pull
            The named tuple ``(arm, probability)``: the arm's label, and the exact probability with
            which it was chosen.
        """
        with self._lock:
            arm_index, probability = self._choose_arm(self._batch.leaves)
        return Pull(self.arms[arm_index], probability)

    def update(
        self, arm: ArmLabel | Pull | Iterable[ArmLabel | Pull], reward: float | Iterable[float]
    ) -> None:
        """Learn from one reward, or from a batch of rewards in order.

        Parameters
        ----------
        arm : str, int or Pull, or a sequence of them
            The arm that earned each reward. It need not have come from `choose`.
        reward : float or sequence of float
            A finite number or a boolean for each arm.

        Raises
        ------
        InputError
            If an arm is unknown, a reward is invalid, or the lengths differ. The agent then learns
            from none of the batch.
        """
        arm_indices, rewards = self._parse_rewards(arm, reward)
        with self._lock:
            self._observe_rewards(self._batch.leaves, arm_indices, rewards)

    @property
    def agent(self) -> BanditAgent:
        """The agent. Its arrays are views of this bandit's state."""
        return self._state.agent

    @property
    def estimates(self) -> dict[ArmLabel, float]:
        """The estimated mean reward of each arm; for the gradient agent, its preferences."""
        return dict(zip(self.arms, self.agent.get_estimates().tolist(), strict=True))

    @property
    def counts(self) -> dict[ArmLabel, int]:
        """The number of rewards received for each arm."""
        return dict(zip(self.arms, self.agent.tries.tolist(), strict=True))

    def save(self, path: str | Path) -> None:
        """Write the arms, the agent and the random state to a file.

        Parameters
        ----------
        path : str or Path
            The file to write. An existing file is replaced atomically.
        """
        with self._lock:
            arrays = collect_state(self._state)
            AgentArchive.create("bandit", self.agent, arrays, arms=list(self.arms)).write(
                Path(path)
            )

    @classmethod
    def load(cls, path: str | Path) -> Bandit:
        """Read a file that `save` wrote.

        Parameters
        ----------
        path : str or Path
            The file to read.

        Returns
        -------
        Bandit
            A bandit that continues exactly as the saved one would have.

        Raises
        ------
        InputError
            If the file is not a bandit file, is corrupt, or holds a user-defined agent.
        """
        archive = AgentArchive.read(Path(path), "bandit")
        bandit = cls(archive.header["arms"], archive.create_agent(BANDIT_AGENTS))
        archive.restore_arrays(bandit.agent, lambda: collect_state(bandit._state))
        return bandit

    def _parse_rewards(self, arm: Any, reward: Any) -> tuple[IndexArray, FloatArray]:
        """Validate all the arguments of `update`, and convert them to arm indices and rewards."""
        is_batch = np.ndim(reward) > 0
        arms = list(arm) if is_batch else [arm]
        rewards = list(reward) if is_batch else [reward]
        if len(arms) != len(rewards):
            raise InputError(
                f"arm and reward must have equal lengths; got {len(arms):,} and {len(rewards):,}."
            )
        arm_indices = [
            self.arms.index(item.arm if isinstance(item, Pull) else item) for item in arms
        ]
        valid_rewards = [self._validate_reward(item) for item in rewards]
        return np.array(arm_indices, np.uint32), np.array(valid_rewards)

    def _validate_reward(self, value: object) -> float:
        if isinstance(value, np.bool_):  # Unlike `bool`, it is not a `numbers.Real`.
            value = int(value)
        reward = validate_float("A reward", value, minimum=-MAX_REWARD, maximum=MAX_REWARD)
        self.agent.validate_reward(reward)
        return reward


def _choose_arm(leaves: Leaves) -> tuple[int, float]:
    state = get_batch_item(leaves, 0)
    state.agent.compute_arm_probabilities(state.rng)
    probabilities = state.agent.choice_rule.weights
    arm = sample_pair(probabilities, range(len(probabilities)), state.rng)
    return arm, min(probabilities[arm], 1.0)  # A sum of frequencies can round to above 1.


def _observe_rewards(leaves: Leaves, arms: IndexArray, rewards: FloatArray) -> None:
    state = get_batch_item(leaves, 0)
    for index in range(len(arms)):
        state.agent.observe_reward(arms[index], rewards[index], state.rng)
