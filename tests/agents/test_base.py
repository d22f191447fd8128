import numpy as np
import pytest

from tabrl import InputError
from tabrl.agents import AGENTS, Agent
from tests.agents.helpers import create_rng, create_step, create_task


class StepCountRecorder(Agent):
    """Stores in `q` the step count that `observe` saw."""

    def reset(self, task):
        self.q = np.zeros(task.n_pairs)

    def observe(self, step, rng):
        self.q[step.pair] = self.steps[0]


def test_counters_are_incremented_after_observe():
    agent = StepCountRecorder()
    agent.initialize_for_task(create_task(2, 2))
    for state, pair in [(0, 1), (1, 3), (0, 1)]:
        agent.learn_from_step(create_step(state, pair), create_rng())
    assert agent.tries.tolist() == [0, 2, 0, 1]
    assert agent.visits.tolist() == [2, 1]
    assert agent.steps[0] == 3
    pairs, values, _ = agent.conclusions()
    assert pairs.tolist() == [1, 3]
    assert values.tolist() == [2, 1]


def test_default_conclusions_require_a_value_for_each_pair():
    agent = StepCountRecorder()
    agent.initialize_for_task(create_task(2, 2))
    agent.q = np.zeros((2, 2))
    with pytest.raises(InputError, match="one value per pair"):
        agent.conclusions()


@pytest.mark.parametrize("name", AGENTS)
def test_builtin_agents_leave_common_names_free_for_subclasses(name):
    agent = AGENTS[name]()
    agent.initialize_for_task(create_task(2))
    common_names = {"alpha", "epsilon", "gamma", "queue", "reward_scale", "traces", "update"}
    assert not common_names & set(dir(agent))
