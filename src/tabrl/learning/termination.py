"""Decide whether an environment's episodes end by themselves, so that they need no restarts.

The answer sets only the default episode limit. Agents never see it.
"""

import bisect
import random
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from tabrl.learning.adapters import Adapter, Info
from tabrl.learning.env_validation import reset_env, step_env
from tabrl.model.graph import UNREACHABLE
from tabrl.model.mdp import MDP
from tabrl.model.policy import Policy
from tabrl.planning.api import evaluate
from tabrl.planning.model_conversion import create_bellman_operator
from tabrl.runtime.arrays import BoolArray, FloatArray
from tabrl.runtime.random_sources import copy_with_shared_globals, seed_generators

_MAX_PROBE_EPISODES = 20
_MAX_PROBE_STEPS = 10_000  # after which no further episode starts


def is_model_episodic(mdp: MDP, policy: Policy | None) -> bool:
    """Whether termination is reachable from every reachable state, under `policy` if there is one.

    Without a policy, there must also be no end component with a positive reward: an agent might
    stay in it, and need a restart to see the rest of the model.
    """
    problem = create_bellman_operator(mdp, 1.0)
    if not problem.can_terminate:
        return False
    graph = problem.graph
    is_allowed = (policy or Policy.create_uniform(mdp)).get_probabilities() > 0
    is_terminating = graph.is_terminating
    distances = graph.compute_distances(is_terminating & is_allowed, is_allowed)
    needs_restart = distances == UNREACHABLE
    is_rewarding = (problem.rewards > 0) & ~is_terminating
    if policy is None and is_rewarding.any():
        end_components = graph.find_end_components(is_allowed)
        needs_restart |= graph.find_states_with_pairs(end_components.is_internal & is_rewarding)
    if not needs_restart.any():
        return True
    return not (needs_restart & find_reachable_states(mdp, policy)).any()


def has_reachable_termination(mdp: MDP) -> bool:
    """Whether any policy ends an episode with positive probability."""
    dynamics = mdp.storage.compact
    terminating_states = dynamics.pair_state[dynamics.termination_probability > 0]
    if len(terminating_states) == 0:
        return False
    return bool(find_reachable_states(mdp)[terminating_states].any())


def find_reachable_states(mdp: MDP, policy: Policy | None = None) -> BoolArray:
    """By state: whether `policy`, or else any policy, can reach it from a start state."""
    return evaluate(mdp, policy or "uniform", discount=0, progress=False).find_reachable_states()


def measure_longest_episode(
    env: Any, adapter: Adapter, policy: Policy | None, max_length: int
) -> int | None:
    """The longest of a few episodes on a copy of `env`, or None if one exceeds `max_length`.

    Actions are drawn from `policy`, or else uniformly from those that the action mask allows.
    """
    probabilities = None if policy is None else policy.get_probabilities()
    sample_action = partial(_sample_action, adapter, probabilities, random.Random(0))
    try:
        env_copy = copy_with_shared_globals(env)
        with seed_generators(env_copy, 0):
            return _run_probe_episodes(env_copy, sample_action, max_length)
    except Exception:  # The env cannot be copied, or it fails, which training will report.
        return max_length


def _run_probe_episodes(
    env: Any, sample_action: Callable[[Any, Info], Any], max_length: int
) -> int | None:
    lengths: list[int] = []
    while len(lengths) < _MAX_PROBE_EPISODES and sum(lengths) < _MAX_PROBE_STEPS:
        observation, info = reset_env(env, seed=len(lengths))
        for length in range(1, max_length + 1):
            action = sample_action(observation, info)
            observation, _, terminated, truncated, info = step_env(env, action)
            if terminated or truncated:
                lengths.append(length)
                break
        else:
            return None
    return max(lengths)


def _sample_action(
    adapter: Adapter,
    pair_probabilities: FloatArray | None,
    generator: random.Random,
    observation: Any,
    info: Info,
) -> Any:
    """Does not pass `info` to the adapter, so that the probe leaves no mask in it."""
    if pair_probabilities is not None:
        pairs = adapter.pair_index.get_pair_slice(adapter.encode_state(observation))
        cumulative = pair_probabilities[pairs].cumsum()
        action_index = bisect.bisect(cumulative, generator.random() * cumulative[-1])
    elif (mask := info.get("action_mask")) is not None:
        action_index = generator.choice(np.flatnonzero(mask).tolist())
    else:
        action_index = generator.randrange(len(adapter.actions))
    return adapter.actions[action_index]
