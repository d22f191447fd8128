import pytest

import tabrl
from tabrl.agents import Step
from tests.agents.helpers import MODEL, TERMINATED, TRUNCATED


def observe_in_python(learner, state, action, reward, next_state, terminated, truncated):
    adapter = learner._problem.adapter
    state_index = adapter.encode_state(state)
    pair = adapter.find_pair(state_index, action)
    step = Step(state_index, pair, reward, adapter.encode_state(next_state), terminated, truncated)
    learner._run_state.learn_from_step(step, 0.0)


@pytest.fixture(params=["compiled", "python"])
def train_learner(request):
    """A function that returns a `Learner` after the given steps. See `helpers.TERMINATED`."""
    observe = tabrl.Learner.observe if request.param == "compiled" else observe_in_python

    def train(agent, *steps, model=MODEL, **options):
        learner = tabrl.Learner(model, agent, **options)
        for state, action, reward, next_state, *flags in steps:
            terminated = TERMINATED in flags
            truncated = TRUNCATED in flags
            observe(learner, state, action, reward, next_state, terminated, truncated)
        return learner

    return train
