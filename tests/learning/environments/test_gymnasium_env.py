"""Live envs: independent and reproducible randomness, passive policies, copies and hashes."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import pytest

import tabrl
from tabrl import MDP, InputError
from tabrl.learning.environments.factory import create_environment
from tests.learning.helpers import ContextualBanditEnv, FixedLengthEnv
from tests.learning.noise_envs import (
    MODULE_GENERATOR,
    NOISE_SOURCES,
    OPTIONS,
    NoiseEnv,
    get_expected_returns,
    get_global_generator_states,
    sample_returns,
)

# State "s" lacks action "a", which a uniform policy that ignored the mask would turn into "b".
MASKED_MODEL = MDP.from_outcomes(
    [
        ("t", "a", "end", 1, 0),
        ("s", "b", "end", 1, 0),
        ("s", "c", "end", 1, 12),
        ("t", "d", "end", 1, 4),
    ],
    start={"s": 0.5, "t": 0.5},
)


class StrictMaskWrapper(gymnasium.Wrapper):
    """Fails on a masked action. Its own `step` prevents the extraction of a model."""

    def reset(self, **options):
        observation, self.info = self.env.reset(**options)
        return observation, self.info

    def step(self, action):
        assert self.info["action_mask"][action]
        *outcome, self.info = self.env.step(action)
        return *outcome, self.info


@pytest.mark.parametrize("source_name", NOISE_SOURCES)
def test_each_seed_gets_independent_reproducible_noise(source_name):
    global_states = get_global_generator_states()
    returns = get_expected_returns(source_name)
    assert len(set(returns)) == 8
    assert get_global_generator_states() == global_states
    np.random.normal()  # noqa: NPY002
    random.random()
    MODULE_GENERATOR.normal()
    assert sample_returns(source_name) == returns


def test_learn_is_reproducible_from_several_threads():
    with ThreadPoolExecutor(3) as executor:
        results = list(executor.map(sample_returns, ["global NumPy"] * 3))
    assert results == [get_expected_returns("global NumPy")] * 3


def test_an_env_that_cannot_be_copied_runs_in_learn_but_not_in_compare():
    env = NoiseEnv(NOISE_SOURCES["RandomState"])
    env.lock = threading.Lock()
    assert tabrl.learn(env, "q-learning", **OPTIONS).to_frame()["return"].n_unique() == 4
    with pytest.raises(InputError, match="cannot be pickled"):
        tabrl.compare(env, "q-learning", **OPTIONS)


@pytest.mark.parametrize("agent", ["passive-td(power(1, 1))", "direct-utility", "passive-adp"])
@pytest.mark.parametrize("has_model", [True, False])
def test_a_uniform_policy_is_uniform_over_the_available_actions(agent, has_model, tmp_path):
    env = MASKED_MODEL.to_gymnasium(discount=1)
    env = env if has_model else StrictMaskWrapper(env)
    first_run = tabrl.learn(env, agent, steps=1000, policy="uniform", discount=1)
    first_run.learner().save(tmp_path / "agent")
    run = tabrl.learn(env, tabrl.Learner.load(tmp_path / "agent", env), steps=3000)
    indices = [MASKED_MODEL.states.index(state) for state in "st"]
    assert run.values[0, indices] == pytest.approx([6, 2], abs=0.4)
    assert (run.truth is not None) == has_model
    if has_model:
        assert run.truth.values[indices] == pytest.approx([6, 2])


def test_a_uniform_policy_includes_masked_actions_that_the_model_has():
    env = gymnasium.make("Taxi-v4")
    run = tabrl.learn(env, "passive-td", policy="uniform", discount=0.5, steps=3000)
    action_counts = run.learner().agent.tries.reshape(-1, 6).sum(axis=0)
    assert action_counts == pytest.approx([500] * 6, rel=0.2)


@pytest.mark.parametrize("form", ["optimal", "indices", "mapping", "function"])
def test_each_form_of_a_policy_has_the_exact_value_in_the_envs_model(form):
    env = gymnasium.make("CliffWalking-v1")
    solution = tabrl.solve(MDP.from_gymnasium(env), discount=0.5)
    policies = {
        "optimal": "optimal",
        "indices": solution.policy,
        "mapping": solution.to_dict(),
        "function": solution.action,
    }
    run = tabrl.learn(env, "passive-td", policy=policies[form], discount=0.5, episodes=1)
    assert run.steps == 13
    assert run.truth.start_value == pytest.approx(-2 * (1 - 0.5**13))


def test_the_optimal_policy_requires_a_model():
    with pytest.raises(InputError, match="no usable model"):
        tabrl.learn(FixedLengthEnv(1), "passive-td", policy="optimal", discount=0.5)


def test_an_env_with_too_many_pairs_is_rejected():
    env = ContextualBanditEnv(gymnasium.spaces.Discrete(10**9), [0, 0])
    with pytest.raises(InputError, match="the limit is 50,000,000 pairs"):
        tabrl.learn(env, discount=0.9)


def test_a_copy_has_its_own_env_and_is_closed_after_an_error():
    class ClosableEnv(FixedLengthEnv):
        is_closed = False

        def close(self):
            self.is_closed = True

    environment = create_environment(ClosableEnv(1))
    with pytest.raises(ZeroDivisionError), environment.open_copy() as environment_copy:
        raise ZeroDivisionError
    assert (environment.source.is_closed, environment_copy.source.is_closed) == (False, True)


def test_the_hash_covers_attributes_but_not_generator_states():
    env = NoiseEnv(NOISE_SOURCES["RandomState"])
    environment = create_environment(env)
    original_hash = environment.compute_hash()
    env.legacy_generator.normal()
    assert environment.compute_hash() == original_hash
    assert environment.compute_hash("another input") != original_hash
    env.reward_scale = 2
    assert environment.compute_hash() != original_hash
