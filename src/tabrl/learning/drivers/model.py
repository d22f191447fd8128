"""The compiled driver, which simulates a model for a whole batch of seeds."""

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from tabrl.agents.types import Step
from tabrl.learning.agent_batch import AgentBatch
from tabrl.learning.run_state import NO_STATE, UNLIMITED, RunState, StopCondition
from tabrl.learning.truncation import EpisodeLimit
from tabrl.model.mdp import MDP
from tabrl.model.sampling import ModelSampler, create_sampler, sample_start_state, sample_step
from tabrl.runtime.arrays import to_index
from tabrl.runtime.components import Leaves, get_batch_item

# The results of `_simulate_steps`.
_FINISHED = 0
_BUDGET_EXHAUSTED = 1
_AGENT_FULL = 2

# A kernel cannot be interrupted, so its step budget adapts to keep each call about this short.
_TARGET_CALL_SECONDS = 0.02
_INITIAL_STEP_BUDGET = 100
_MAX_BUDGET_GROWTH_FACTOR = 10


class Phase(NamedTuple):
    """An interval of steps in which the model does not change."""

    sampler: ModelSampler
    stop_step: int


def create_phases(mdp: MDP) -> list[Phase]:
    stop_steps = [first_step for first_step, _ in mdp.phases[1:]] + [UNLIMITED]
    return [
        Phase(create_sampler(model), stop_step)
        for (_, model), stop_step in zip(mdp.phases, stop_steps, strict=True)
    ]


class ModelDriver:
    """Implements `Driver`. Threads may share one, since the step budget affects no result."""

    def __init__(self, phases: Sequence[Phase], episode_limit: EpisodeLimit) -> None:
        self._phases = phases
        self._episode_limit = episode_limit
        self._step_budget = _INITIAL_STEP_BUDGET

    def seed_environment(self, seed: int) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()  # A model draws only from `RunState.env_rng`.

    def run(
        self, batch: AgentBatch, checkpoints: Sequence[StopCondition], on_pause: Callable[[], None]
    ) -> Iterator[StopCondition]:
        for checkpoint in checkpoints:
            for phase in self._phases:
                stop = StopCondition(min(checkpoint.steps, phase.stop_step), checkpoint.episodes)
                is_finished = False
                while not is_finished:
                    is_finished = self._advance_batch(batch, phase.sampler, stop)
                    on_pause()
            yield checkpoint

    def _advance_batch(self, batch: AgentBatch, sampler: ModelSampler, stop: StopCondition) -> bool:
        """Make one kernel call, and return whether every seed has reached `stop`."""
        step_budget = self._step_budget
        start_time = time.perf_counter()
        status: int = batch.call_kernel(
            _simulate_steps, batch.size, sampler, stop, self._episode_limit, step_budget
        )
        if status == _AGENT_FULL:
            batch.grow()
        elif status == _BUDGET_EXHAUSTED:
            growth_factor = _TARGET_CALL_SECONDS / (time.perf_counter() - start_time)
            self._step_budget = int(step_budget * min(growth_factor, _MAX_BUDGET_GROWTH_FACTOR)) + 1
        return status == _FINISHED


def _simulate_steps(
    leaves: Leaves,
    seed_count: int,
    sampler: ModelSampler,
    stop: StopCondition,
    episode_limit: EpisodeLimit,
    step_budget: int,
) -> int:
    """Advance each seed in turn to `stop`, within `step_budget` steps in total."""
    for seed in range(seed_count):
        run_state: RunState = get_batch_item(leaves, seed)
        rng = run_state.env_rng
        state = run_state.state[0]
        first_step = run_state.agent.steps[0]
        # One comparison per step guards both the successor table and the episode limit, since a
        # second would slow the loop by 5%.
        min_checked_length = 0 if len(run_state.successors.codes) else episode_limit.short
        for _ in range(min(stop.steps - first_step, step_budget)):
            if run_state.agent.is_full():
                break
            if state == NO_STATE:
                if run_state.episode_count[0] >= stop.episodes:
                    break
                state = sample_start_state(sampler, rng)
            pair = run_state.select_pair(state)
            next_state, reward, terminal_reward, terminated = sample_step(sampler, pair, rng)
            length = run_state.episode_length[0] + 1
            truncated = False
            if length >= min_checked_length:
                run_state.successors.record(
                    Step(state, pair, reward, next_state, terminated, truncated)
                )
                if length >= episode_limit.short:
                    truncated = run_state.truncation.apply_limit(episode_limit, length, terminated)
            step = Step(state, pair, reward, next_state, terminated, truncated)
            run_state.learn_from_step(step, terminal_reward)
            state = to_index(NO_STATE) if terminated or truncated else next_state
        run_state.state[0] = state
        if not run_state.has_reached(stop):
            return _AGENT_FULL if run_state.agent.is_full() else _BUDGET_EXHAUSTED
        step_budget -= run_state.agent.steps[0] - first_step
    return _FINISHED
