"""An online estimate of the scale of returns, for agents that have no hyperparameter for it."""

import numpy as np

from tabrl.agents.types import Step
from tabrl.runtime.components import Component
from tabrl.runtime.state_keys import declare_state

MIN_RETURN_SCALE = 1e-150  # the scale until a nonzero reward is observed
_MIN_DISCOUNT_COMPLEMENT = 0.01  # caps the effective horizon 1 / (1 − γ) at 100 steps


class RewardScale(Component):
    """The extreme rewards observed so far.

    A terminating step occurs once per episode, so its rewards are kept apart from the others.
    """

    stored_state = declare_state("max_gain", "max_loss", "max_terminal_reward")

    def __init__(self, discount: float) -> None:
        self.horizon = 1 / max(1 - discount, _MIN_DISCOUNT_COMPLEMENT)
        self.max_gain = np.zeros(1)  # the largest reward of a non-terminating step
        self.max_loss = np.zeros(1)  # the largest negated reward of a non-terminating step
        self.max_terminal_reward = np.zeros(1)  # in absolute value

    def record(self, step: Step) -> None:
        if step.terminated:
            self.max_terminal_reward[0] = max(self.max_terminal_reward[0], abs(step.reward))
        else:
            self.max_gain[0] = max(self.max_gain[0], step.reward)
            self.max_loss[0] = max(self.max_loss[0], -step.reward)

    def compute_return_scale(
        self, gain_weight: float, loss_weight: float, terminal_weight: float
    ) -> float:
        """A bound on the absolute return, with each kind of reward multiplied by its weight."""
        step_scale = gain_weight * self.max_gain[0] + loss_weight * self.max_loss[0]
        return_scale = step_scale * self.horizon + terminal_weight * self.max_terminal_reward[0]
        return float(max(return_scale, MIN_RETURN_SCALE))
