"""The driver for a live Gymnasium env."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

from tabrl.learning.adapters import Adapter
from tabrl.learning.agent_batch import AgentBatch
from tabrl.learning.drivers.single_step import NO_STEP, SingleStepDriver
from tabrl.learning.env_validation import reset_env, step_env, to_reset_seed
from tabrl.learning.run_state import NO_STATE, StopCondition
from tabrl.learning.truncation import EpisodeLimit
from tabrl.runtime.random import draw_bits
from tabrl.runtime.random_sources import seed_generators

_STEPS_PER_PAUSE = 256


class EnvDriver:
    """Implements `Driver` for a batch of one seed."""

    def __init__(self, env: Any, adapter: Adapter, episode_limit: EpisodeLimit) -> None:
        self._env = env
        self._adapter = adapter
        self._episode_limit = episode_limit

    def seed_environment(self, seed: int) -> AbstractContextManager[None]:
        return seed_generators(self._env, seed)

    def run(
        self, batch: AgentBatch, checkpoints: Sequence[StopCondition], on_pause: Callable[[], None]
    ) -> Iterator[StopCondition]:
        # Local names save attribute lookups on every step.
        env = self._env
        encode_state = self._adapter.encode_state
        decode_action = self._adapter.decode_action
        learn_and_act = SingleStepDriver(batch).learn_and_act
        short_limit = self._episode_limit.short

        reset_seed: int | None = to_reset_seed(int(draw_bits(batch.first.env_rng)))
        batch.first.reset_episode()  # A resumed learner's last episode cannot be continued.
        step_count = int(batch.first.agent.steps[0])
        episode_count = int(batch.first.episode_count[0])
        episode_length = 0
        state = NO_STATE
        for checkpoint in checkpoints:
            max_steps, max_episodes = checkpoint
            pending_step = NO_STEP  # learned from in the same kernel call as the next decision
            while step_count < max_steps and episode_count < max_episodes:
                if state == NO_STATE:
                    observation, info = reset_env(env, reset_seed)
                    state = encode_state(observation, info)
                    reset_seed = None  # Later episodes continue the env's generator.
                pair = learn_and_act(pending_step, state)
                action = decode_action(pair)
                observation, reward, terminated, truncated, info = step_env(env, action)
                step_count += 1
                episode_length += 1
                if episode_length >= short_limit:
                    truncated |= batch.first.truncation.apply_limit(
                        self._episode_limit, episode_length, has_ended=terminated or truncated
                    )
                truncated = truncated and not terminated
                next_state = encode_state(observation, None if terminated else info)
                pending_step = (state, pair, reward, next_state, terminated, truncated)
                state = next_state
                if terminated or truncated:
                    state = NO_STATE
                    episode_length = 0
                    episode_count += 1
                if step_count % _STEPS_PER_PAUSE == 0:
                    on_pause()
            learn_and_act(pending_step, NO_STATE)
            yield checkpoint
