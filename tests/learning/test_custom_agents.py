"""A user's agent is validated by what its code refers to, not by its names."""

from dataclasses import dataclass

import numpy as np
import pytest

import tabrl
from tabrl import InputError
from tabrl.agents import Exploration, QLearning
from tests.runtime.custom_agents import MODEL, define_agent


@pytest.mark.parametrize(
    ("definitions", "expression"),
    [
        ("", "np.random.random()"),
        ("", "gaussian()"),
        ("", "random.random()"),
        ("draw = random.uniform", "draw(0, 1)"),
        ("", "(module := np).random.rand()"),
        ("@numba.njit\ndef draw(): return np.random.rand()", "draw()"),
        ("generator = np.random.default_rng(0)", "generator.normal()"),
    ],
)
def test_an_unseeded_draw_in_a_helper_is_rejected(definitions, expression):
    with pytest.raises(InputError, match=r"(compute_value|draw) uses a generator that the seed"):
        tabrl.Learner(MODEL, define_agent(definitions, expression))


@pytest.mark.parametrize(
    ("definitions", "expression"),
    [
        ("", "np.sqrt(self.random)"),
        ("random = 0.25", "random"),
        ("from tabrl.agents import uniform as random", "random(rng)"),
    ],
)
def test_the_name_random_is_accepted(definitions, expression):
    assert tabrl.Learner(MODEL, define_agent(definitions, expression)).steps == 0


def test_an_unseeded_draw_in_an_exploration_rule_is_rejected():
    class Noisy(Exploration):
        def weigh(self, q, choice):
            self.weights[0] = np.random.rand()  # noqa: NPY002

    with pytest.raises(InputError, match=r"Noisy\.weigh uses a generator"):
        tabrl.Learner(MODEL, QLearning(exploration=Noisy()))


@pytest.mark.parametrize(
    ("expression", "is_accepted"),
    [
        ("np.random.default_rng(0).random(task.n_pairs)", True),
        ("np.random.default_rng().random(task.n_pairs)", False),
        ("gaussian(size=task.n_pairs)", False),
    ],
)
def test_reset_may_draw_only_from_a_fixed_seed(expression, is_accepted):
    namespace = {"__name__": "__main__"}
    agent_class = define_agent("", "0.0", namespace=namespace)
    exec(f"def reset(self, task): self.q = {expression}", namespace)
    agent_class.reset = namespace["reset"]
    if is_accepted:
        assert tabrl.Learner(MODEL, agent_class).values[0] == np.random.default_rng(0).random()
    else:
        with pytest.raises(InputError, match="reset uses a generator"):
            tabrl.Learner(MODEL, agent_class)


def test_only_builtin_hyperparameters_are_validated():
    @dataclass
    class CustomAgent(QLearning):
        learning_rate: float = 0.5
        prior: float = -1
        temperature: str = "warm"
        bound: float = np.inf

    agent = CustomAgent()
    assert (agent.prior, agent.temperature, agent.bound) == (-1, "warm", np.inf)
    with pytest.raises(InputError, match="learning_rate must be between 0 and 1"):
        CustomAgent(learning_rate=2)


@pytest.mark.parametrize("method", ["__init__", "reset"])
def test_an_attribute_that_tabrl_maintains_cannot_be_assigned(method):
    def assign_steps(self, *_):
        self.steps = 5

    agent_class = type("NStep", (define_agent("", "0.0"),), {method: assign_steps})
    with pytest.raises(InputError, match=r"NStep assigns `self\.steps`"):
        tabrl.Learner(MODEL, agent_class())
