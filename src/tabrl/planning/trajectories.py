"""Sample episodes of a model under a policy. Rewards stay in the user's sign throughout."""

from typing import NamedTuple

import numpy as np
import polars

from tabrl.errors import InputError
from tabrl.model.alias_table import AliasTable, build_alias_table, sample_entry
from tabrl.model.mdp import MDP
from tabrl.model.policy import Policy
from tabrl.model.sampling import (
    CONTINUES,
    REACHES_TERMINAL,
    TERMINATES,
    ModelSampler,
    create_sampler,
    sample_outcome,
    sample_start_state,
)
from tabrl.runtime.arrays import (
    BoolArray,
    FloatArray,
    IndexArray,
    IntArray,
    compute_offsets,
    to_index,
)
from tabrl.runtime.jit import kernel
from tabrl.runtime.random import RandomStream, create_streams
from tabrl.utils.validation import validate_int

MAX_ROWS = 200_000_000
_ROWS_PER_CALL = 1_000_000


class _Steps(NamedTuple):
    """The columns of the output, with one row per step."""

    step: IndexArray
    state: IndexArray
    pair: IndexArray
    next_state: IndexArray
    reward: FloatArray
    terminated: BoolArray


class _StagedModel(NamedTuple):
    """A model for each stage. Step t uses stage t, or the last one if there are fewer."""

    sampler: ModelSampler  # the rows of each distinct model in turn
    row_offsets: IntArray  # by stage: the first row of its model
    final_values: FloatArray  # by step and state, with only one row if there is no horizon


class _StagedPolicy(NamedTuple):
    table: AliasTable  # with a row for each stage and state
    pairs: IndexArray  # by entry of `table`


def simulate_episodes(
    mdp: MDP,
    policy: Policy,
    *,
    discount: float,
    values_by_step: FloatArray | None,
    episode_count: int,
    max_episode_steps: int,
    seed: int,
) -> polars.DataFrame:
    """One row per step. `values_by_step` is that of a result with a horizon.

    The last reward of an episode includes the discounted value of its last state, if that state is
    final or is reached at the horizon.
    """
    episode_count = validate_int("episodes", episode_count, maximum=MAX_ROWS)
    max_episode_steps = validate_int("max_episode_steps", max_episode_steps, maximum=MAX_ROWS)
    rng = create_streams(seed, 1)[0, 0]
    is_stationary = values_by_step is None or (policy.is_stationary and not mdp.changes)
    stage_count = 1 if is_stationary else max_episode_steps
    staged_model = _build_staged_model(mdp, values_by_step, stage_count)
    staged_policy = _build_staged_policy(policy, stage_count)

    chunks: list[_Steps] = []
    total_row_count = 0
    while episode_count:
        capacity = min(max_episode_steps * episode_count, max_episode_steps + _ROWS_PER_CALL)
        buffer = _allocate_steps(capacity)
        row_count, episode_count = _sample_episodes(
            staged_model, staged_policy, discount, episode_count, max_episode_steps, rng, buffer
        )
        chunks.append(_Steps._make(column[:row_count] for column in buffer))
        total_row_count += row_count
        if total_row_count > MAX_ROWS:
            raise InputError(
                f"The episodes exceed the limit of {MAX_ROWS:,} steps in total. Decrease episodes "
                "or max_episode_steps."
            )
    steps = _Steps._make(map(np.concatenate, zip(*chunks, strict=True)))
    return _create_frame(mdp, steps, max_episode_steps)


def _allocate_steps(capacity: int) -> _Steps:
    return _Steps(
        step=np.empty(capacity, np.uint32),
        state=np.empty(capacity, np.uint32),
        pair=np.empty(capacity, np.uint32),
        next_state=np.empty(capacity, np.uint32),
        reward=np.empty(capacity),
        terminated=np.empty(capacity, np.bool_),
    )


def _create_frame(mdp: MDP, steps: _Steps, max_episode_steps: int) -> polars.DataFrame:
    return polars.DataFrame(
        {
            "episode": np.cumsum(steps.step == 0) - 1,
            "step": steps.step.astype(np.int64),
            "state": mdp.states.to_series("state", steps.state),
            "action": mdp.actions.to_series("action", mdp.pair_index.pair_action[steps.pair]),
            mdp.objective.quantity: steps.reward,
            "next_state": mdp.states.to_series("next_state", steps.next_state),
            "terminated": steps.terminated,
            "truncated": ~steps.terminated & (steps.step == max_episode_steps - 1),
        }
    )


def _build_staged_model(
    mdp: MDP, values_by_step: FloatArray | None, stage_count: int
) -> _StagedModel:
    if values_by_step is None:
        models = [mdp]
        is_final = mdp.final
        final_values = np.where(mdp.terminal, mdp.state_rewards, 0.0)[np.newaxis]
    else:
        models = [mdp.get_model_at(stage) for stage in range(stage_count)]
        is_final = mdp.final_in_every_phase
        final_values = np.ascontiguousarray(values_by_step)
    model_indices = {model: index for index, model in enumerate(dict.fromkeys(models))}
    samplers = [create_sampler(model, mdp.start, is_final) for model in model_indices]
    rows_per_model = mdp.pair_index.pair_count + 1  # The last row is the start distribution.
    row_offsets = np.array([model_indices[model] for model in models]) * rows_per_model
    return _StagedModel(_concatenate_samplers(samplers), row_offsets, final_values)


def _concatenate_samplers(samplers: list[ModelSampler]) -> ModelSampler:
    """One sampler that has the rows of each in turn."""
    if len(samplers) == 1:
        return samplers[0]
    tables = [sampler.alias_table for sampler in samplers]
    entry_offsets = compute_offsets(np.array([len(table.alias) for table in tables]))
    alias_table = AliasTable(
        compute_offsets(np.concatenate([np.diff(table.row_start) for table in tables])),
        np.concatenate([table.keep_threshold for table in tables]),
        np.concatenate([table.alias + entry_offsets[index] for index, table in enumerate(tables)]),
    )
    # The entries of the start distribution have a next state, but no reward or episode effect.
    padding = (0, len(samplers[0].next_state) - len(samplers[0].reward))
    return ModelSampler(
        alias_table,
        np.concatenate([sampler.next_state for sampler in samplers]),
        np.concatenate([np.pad(sampler.reward, padding) for sampler in samplers]),
        np.concatenate([np.pad(sampler.episode_effect, padding) for sampler in samplers]),
        samplers[0].terminal_reward,
        all(sampler.is_deterministic for sampler in samplers),
    )


def _build_staged_policy(policy: Policy, stage_count: int) -> _StagedPolicy:
    pair_state = policy.space.pair_index.pair_state
    pairs = []
    probabilities = []
    row_lengths = []
    for stage in range(stage_count):
        pair_probabilities = policy.get_probabilities(stage)
        support = np.flatnonzero(pair_probabilities)
        pairs.append(support)
        probabilities.append(pair_probabilities[support])
        row_lengths.append(np.bincount(pair_state[support]))
    row_start = compute_offsets(np.concatenate(row_lengths))
    table = build_alias_table(row_start, np.concatenate(probabilities))
    return _StagedPolicy(table, np.concatenate(pairs).astype(np.uint32))


@kernel
def _sample_episodes(
    model: _StagedModel,
    policy: _StagedPolicy,
    discount: float,
    episode_count: int,
    max_episode_steps: int,
    rng: RandomStream,
    steps: _Steps,
) -> tuple[int, int]:
    """Fill `steps` with whole episodes. Return the row count, and the episodes that remain."""
    sampler = model.sampler
    state_count = len(sampler.terminal_reward)
    last_stage = len(model.row_offsets) - 1
    horizon = len(model.final_values) - 1  # 0 if there is none
    row = 0
    while episode_count and row + max_episode_steps <= len(steps.step):
        state = sample_start_state(sampler, rng)
        for step in range(max_episode_steps):
            stage = min(step, last_stage)
            pair = policy.pairs[sample_entry(policy.table, stage * state_count + state, rng)]
            outcome = sample_outcome(sampler, model.row_offsets[stage] + pair, rng)
            next_state = to_index(sampler.next_state[outcome])
            episode_effect = sampler.episode_effect[outcome]
            reward = sampler.reward[outcome]
            reaches_horizon = step + 1 == horizon and episode_effect != TERMINATES
            if episode_effect == REACHES_TERMINAL or reaches_horizon:
                reward += discount * model.final_values[min(step + 1, horizon), next_state]
            terminated = episode_effect != CONTINUES

            steps.step[row] = step
            steps.state[row] = state
            steps.pair[row] = pair
            steps.next_state[row] = next_state
            steps.reward[row] = reward
            steps.terminated[row] = terminated
            row += 1
            if terminated:
                break
            state = next_state
        episode_count -= 1
    return row, episode_count
