"""A model as an environment."""

from tabrl import MDP
from tabrl.learning.environments.factory import create_environment
from tests.learning.helpers import GRID


def test_terminal_values_are_zero_except_in_terminal_states():
    values = create_environment(GRID).get_terminal_values(GRID.terminal | True, step_count=0)
    nonzero_values = {
        state: value for state, value in zip(GRID.states, values, strict=True) if value
    }
    assert nonzero_values == {(4, 3): 1, (4, 2): -1}


def test_the_hash_covers_rewards_and_the_objective_but_not_labels():
    def compute_hash(state="s", reward=1, minimize=False):
        model = MDP.from_outcomes([(state, "a", "end", 1, reward)], minimize=minimize)
        return create_environment(model).compute_hash()

    assert compute_hash(state="t") == compute_hash()
    assert len({compute_hash(), compute_hash(reward=2), compute_hash(minimize=True)}) == 3
