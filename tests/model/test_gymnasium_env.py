"""`MDP.to_gymnasium` gives an environment that follows the model."""

import pytest
from gymnasium.utils.env_checker import check_env

import tabrl
from tabrl import MDP
from tabrl.catalog import PROBLEMS
from tests.model.helpers import create_machine_model


@pytest.mark.parametrize("name", PROBLEMS)
def test_built_in_problem_passes_the_env_checker_and_round_trips(name):
    mdp = tabrl.load(name)
    check_env(mdp.to_gymnasium().unwrapped, skip_render_check=True)
    if not mdp.changes and name != "car-rental":
        round_trip = MDP.from_gymnasium(mdp.to_gymnasium(), discount=mdp.discount)
        assert tabrl.solve(round_trip).start_value == pytest.approx(
            tabrl.solve(mdp).start_value, abs=2e-6
        )


def test_cost_is_negated_and_includes_the_discounted_terminal_cost():
    mdp = create_machine_model(start="ok", state_rewards={"sold": 10}, minimize=True)
    env = mdp.to_gymnasium(discount=0.5)
    assert env.reset(seed=0)[1]["action_mask"].tolist() == [1, 0, 1]
    assert env.step(2)[:4] == (2, -13, True, False)


def test_unavailable_action_has_the_effect_of_the_first_available_one():
    def run_first_step(action, seed):
        env = create_machine_model(start="worn").to_gymnasium()
        env.reset(seed=seed)
        return env.step(action)[:4]

    assert all(run_first_step(0, seed) == run_first_step(1, seed) for seed in range(10))
