"""A batch compiles the current code of a user-defined agent."""

import pytest

import tabrl
from tests.learning.helpers import GRID, GRID_OPTIMAL_VALUE, CustomQLearning


class AllocatingAgent(CustomQLearning):
    def observe(self, step, rng):
        pairs = self.task.pairs(step.next_state)
        # The product allocates an array.
        next_value = 0.0 if step.terminated else (1 * self.q[pairs.start : pairs.stop]).max()
        self.q[step.pair] += 0.1 * (step.reward + next_value - self.q[step.pair])


def test_a_custom_agent_may_allocate_arrays():
    run = tabrl.learn(GRID, AllocatingAgent(), steps=100_000, seeds=3)
    assert run.policy_values == pytest.approx(GRID_OPTIMAL_VALUE, abs=0.03)


def test_a_redefined_agent_never_runs_its_old_code():
    namespace = {"CustomQLearning": CustomQLearning, "__name__": "__main__"}

    def define_and_train(expression, bonus):
        """Redefine the class, as a notebook cell would, and return the value that it assigns."""
        namespace["BONUS"] = bonus
        exec(
            "class EditedAgent(CustomQLearning):\n"
            "    def observe(self, step, rng):\n"
            f"        self.q[step.pair] = {expression}",
            namespace,
        )
        return tabrl.learn(GRID, namespace["EditedAgent"], steps=5).values.max()

    assert define_and_train("BONUS", bonus=2) == 2
    assert define_and_train("BONUS", bonus=3) == 3
    assert define_and_train("BONUS + 1", bonus=3) == 4
