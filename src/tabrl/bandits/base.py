"""The base class of bandit agents: agents for a task with one state, whose pairs are the arms."""

import numpy as np

from tabrl.agents.exploration import Exploration
from tabrl.agents.hyperparameters import ValidatedAgent
from tabrl.agents.q_table import Table
from tabrl.agents.types import Step, Task
from tabrl.runtime.arrays import FloatArray
from tabrl.runtime.random import RandomStream
from tabrl.runtime.state_keys import declare_state

BANDIT_STATE = 0  # the index of the only state


class BanditAgent(ValidatedAgent):
    """Keeps a score for each arm in `q`, from which an exploration rule selects the arm.

    A subclass's `reset` creates both, and its `observe` updates the scores.
    """

    q: Table
    choice_rule: Exploration

    stored_state = declare_state("q", "choice_rule")

    def initialize_arms(self, arm_count: int) -> None:
        """Discard everything learned, and allocate the arrays for `arm_count` arms."""
        first = np.array([0, arm_count], np.uint32)
        self.initialize_for_task(Task(first, first[1:], discount=0.0))
        self.choice_rule.reset(self.task)

    def act(self, state: int, rng: RandomStream) -> int:
        return self.choice_rule.choose(self.q, self.create_choice(BANDIT_STATE), rng)

    def observe_reward(self, arm: int, reward: float, rng: RandomStream) -> None:
        step = Step(BANDIT_STATE, arm, reward, BANDIT_STATE, terminated=True, truncated=False)
        self.learn_from_step(step, rng)

    def compute_arm_probabilities(self, rng: RandomStream) -> None:
        """Compute the probability that `act` selects each arm, for `get_arm_probability`."""
        self.choice_rule.weigh(self.q, self.create_choice(BANDIT_STATE))

    def get_arm_probability(self, arm: int) -> float:
        """The result of the last call to `compute_arm_probabilities`."""
        return float(self.choice_rule.weights[arm])

    def validate_reward(self, reward: float) -> None:
        """Raise if `observe` would reject `reward`. Compiled code cannot call this method."""

    def get_estimates(self) -> FloatArray:
        """The estimated mean reward of each arm. Compiled code cannot call this method."""
        return self.q.values
