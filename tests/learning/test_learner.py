"""`Learner.observe` and `Learner.replay` report the values of terminal states."""

import pytest

import tabrl
from tests.learning.helpers import GRID, GRID_EXITS


@pytest.mark.parametrize("agent", ["q-learning", "explorer", "passive-td"])
def test_replay_gives_terminal_states_their_own_rewards(agent, tmp_path):
    learner = tabrl.Learner(GRID, agent, policy="uniform" if agent == "passive-td" else None)
    learner.replay(tabrl.evaluate(GRID, "uniform").simulate(50))
    assert learner.values[GRID_EXITS].tolist() == [1, -1]
    learner.save(tmp_path / "agent")
    assert tabrl.Learner.load(tmp_path / "agent", GRID).values[GRID_EXITS].tolist() == [1, -1]


def test_observe_keeps_the_value_of_a_terminal_state():
    learner = tabrl.learn(GRID, "q-learning", steps=2000).learner()
    learner.observe((3, 3), GRID.actions[0], 0.96, (4, 3), terminated=True)
    assert learner.values[GRID_EXITS].tolist() == [1, -1]


def test_returned_estimates_are_copies_and_follow_later_steps():
    model = tabrl.MDP.from_outcomes([("s", "a", "end", 1, 0)], discount=0.5)
    learner = tabrl.Learner(model, "q-learning(0.5)")
    learner.observe("s", "a", 8, "end", terminated=True)
    earlier_values = learner.values
    earlier_q_values = learner.q_values()
    learner.observe("s", "a", 8, "end", terminated=True)
    assert (earlier_values[0], earlier_q_values[0, 0]) == (4, 4)
    assert (learner.values[0], learner.q_values()[0, 0]) == (6, 6)
