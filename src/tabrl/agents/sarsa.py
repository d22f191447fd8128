"""SARSA and expected SARSA: on-policy temporal-difference control."""

from dataclasses import dataclass

import numpy as np

from tabrl.agents.temporal_difference import TDControlAgent
from tabrl.agents.types import Step, Task
from tabrl.runtime.random import RandomStream
from tabrl.runtime.state_keys import declare_state

# The step whose update waits for the next action. It is one record, because an array for each field
# makes a step about 10% slower.
_PENDING_STEP = np.dtype(
    [
        ("reward", np.float64),
        ("learning_rate", np.float64),
        ("state", np.uint32),
        ("pair", np.uint32),
        ("is_valid", np.bool_),
    ],
    align=True,
)


@dataclass
class Sarsa(TDControlAgent):
    """On-policy TD control: learns its exploring policy's values from the next action taken.

    Parameters
    ----------
    learning_rate : float, str or Schedule, default "power(1, 0.5)"
        The step size α, in [0, 1].
    exploration : str or Exploration, default "epsilon-greedy"
        The rule that selects actions.
    initial_value : float, default 0
        The initial value of every pair.
    trace_decay : float, default 0
        λ, in [0, 1]. Above 0, the agent is SARSA(λ) with replacing traces.

    Notes
    -----
    Q(s, a) ← Q(s, a) + α [r + γ Q(s′, a′) − Q(s, a)]

    The update is applied when the next step reveals a′. A truncated episode has no a′, so its last
    step uses the target of `ExpectedSarsa`.

    References
    ----------
    Rummery and Niranjan (1994), "On-line Q-learning using connectionist systems".

    Examples
    --------
    >>> import tabrl
    >>> from tabrl.agents import Sarsa
    >>> run = tabrl.learn(tabrl.load("grid-4x3"), Sarsa(), steps=5000)
    >>> run.learner().recommend((3, 3))
    'right'
    """

    name = "sarsa"
    trace_decay: float = 0.0

    stored_state = declare_state(
        has_pending_step="pending_step.is_valid",
        pending_state="pending_step.state",
        pending_pair="pending_step.pair",
        pending_reward="pending_step.reward",
        pending_learning_rate="pending_step.learning_rate",
    )

    def reset(self, task: Task) -> None:
        super().reset(task)
        self.pending_step = np.zeros(1, _PENDING_STEP)

    def observe(self, step: Step, rng: RandomStream) -> None:
        pending = self.pending_step[0]
        if pending["is_valid"]:
            self._update_pending_step(step.state, self.q.values[step.pair])
        pending["is_valid"] = not (step.terminated or step.truncated)
        if pending["is_valid"]:
            pending["state"] = step.state
            pending["pair"] = step.pair
            pending["reward"] = step.reward
            pending["learning_rate"] = self._get_pair_learning_rate(step.pair)
        else:
            next_value = self._compute_on_policy_value(step.next_state)
            self._apply_td_update(step, next_value, self._get_pair_learning_rate(step.pair))

    def truncate_episode(self, state: int) -> None:
        self._update_pending_step(state, self._compute_on_policy_value(state))
        self.pending_step[0]["is_valid"] = False
        self.td_updater.clear_traces()

    def _update_pending_step(self, next_state: int, next_value: float) -> None:
        pending = self.pending_step[0]
        step = Step(
            state=pending["state"],
            pair=pending["pair"],
            reward=pending["reward"],
            next_state=next_state,
            terminated=False,
            truncated=False,
        )
        self._apply_td_update(step, next_value, pending["learning_rate"])


@dataclass
class ExpectedSarsa(TDControlAgent):
    """SARSA whose target is the expected value of the next action under its exploration rule.

    Parameters
    ----------
    learning_rate : float, str or Schedule, default "power(1, 0.5)"
        The step size α, in [0, 1].
    exploration : str or Exploration, default "epsilon-greedy"
        The rule that selects actions.
    initial_value : float, default 0
        The initial value of every pair.

    Notes
    -----
    Q(s, a) ← Q(s, a) + α [r + γ Σₐ′ π(a′ | s′) Q(s′, a′) − Q(s, a)]

    References
    ----------
    van Seijen, van Hasselt, Whiteson and Wiering (2009), "A theoretical and empirical analysis of
    Expected Sarsa".

    Examples
    --------
    >>> import tabrl
    >>> from tabrl.agents import ExpectedSarsa
    >>> run = tabrl.learn(tabrl.load("grid-4x3"), ExpectedSarsa(), steps=5000)
    >>> run.learner().recommend((3, 3))
    'right'
    """

    name = "expected-sarsa"

    def observe(self, step: Step, rng: RandomStream) -> None:
        next_value = self._compute_on_policy_value(step.next_state)
        self._apply_td_update(step, next_value, self._get_pair_learning_rate(step.pair))
