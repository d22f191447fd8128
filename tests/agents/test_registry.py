import pytest

from tabrl import InputError
from tabrl.agents import AGENTS, Boltzmann, QLearning, as_agent


@pytest.mark.parametrize("name", AGENTS)
def test_str_of_an_agent_is_a_spec_that_recreates_it(name):
    agent = as_agent(name)
    assert type(agent) is AGENTS[name]
    assert as_agent(str(agent)) == agent


def test_spec_class_and_instance_give_equal_agents_that_share_no_state():
    rule = Boltzmann(2)
    expected = QLearning(exploration=rule)
    for agent in (
        as_agent("q-learning(exploration=greedy)", exploration=rule),
        as_agent(QLearning, exploration=rule),
        as_agent(expected),
    ):
        assert agent == expected
        assert agent.exploration is not rule


def test_hyperparameters_cannot_be_set_on_an_instance():
    with pytest.raises(InputError, match=r"^learning_rate cannot be set .* QLearning"):
        as_agent(QLearning(), learning_rate=0.5)
