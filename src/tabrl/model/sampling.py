"""Sample start states and steps from a model, in compiled code."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabrl.errors import InputError
from tabrl.model.alias_table import AliasTable, build_alias_table, sample_entry
from tabrl.runtime.arrays import (
    BoolArray,
    FloatArray,
    IndexArray,
    compute_offsets,
    find_true_indices,
    to_index,
)
from tabrl.runtime.jit import inline
from tabrl.runtime.random import RandomStream

if TYPE_CHECKING:  # A real import would add every builder to the cache key of each driver's kernel.
    from tabrl.model.mdp import MDP

# The effect of an outcome on the episode.
CONTINUES = 0
TERMINATES = 1  # The outcome itself ends the episode.
REACHES_TERMINAL = 2  # Its next state does, and that state's own reward is due.


class ModelSampler(NamedTuple):
    """A model's outcomes and start distribution, as arrays for sampling.

    The alias table has one row per pair and a last row for the start distribution. Its entries
    index `next_state`; those of the pairs also index `reward` and `episode_effect`.
    """

    alias_table: AliasTable
    next_state: IndexArray
    reward: FloatArray  # in the user's sign
    episode_effect: NDArray[np.uint8]  # CONTINUES, TERMINATES or REACHES_TERMINAL
    terminal_reward: FloatArray  # by state; 0 if it is not terminal
    is_deterministic: bool  # whether every pair has exactly one outcome


def create_sampler(
    mdp: "MDP", start: FloatArray | None = None, final: BoolArray | None = None
) -> ModelSampler:
    """A sampler whose episodes begin as in `start` and end in the states that `final` selects.

    The defaults are `mdp.start` and `mdp.final`. Episodes never begin in a final state.
    """
    start = mdp.start if start is None else start
    final = mdp.final if final is None else final
    start_states = find_true_indices((start > 0) & ~final)
    if len(start_states) == 0:
        raise InputError("No episode has a first step: all start states are terminal.")
    start_probabilities = start[start_states] / start[start_states].sum()

    outcomes = mdp.storage.outcomes
    row_lengths = np.diff(outcomes.row_start)
    rewards = np.repeat(outcomes.pair_reward, row_lengths)
    if outcomes.reward is not None:
        rewards += outcomes.reward
    effects = np.where(final, REACHES_TERMINAL, CONTINUES).astype(np.uint8)[outcomes.next_state]
    if outcomes.terminated is not None:
        effects[outcomes.terminated] = TERMINATES
    alias_table = build_alias_table(
        compute_offsets(np.append(row_lengths, len(start_states))),
        np.append(outcomes.probability, start_probabilities),
    )
    return ModelSampler(
        alias_table=alias_table,
        next_state=np.append(outcomes.next_state, start_states),
        reward=rewards,
        episode_effect=effects,
        terminal_reward=np.where(
            mdp.terminal, mdp.storage.rewards[mdp.pair_index.first_pairs], 0.0
        ),
        is_deterministic=bool(row_lengths.max() == 1),
    )


@inline
def sample_start_state(sampler: ModelSampler, rng: RandomStream) -> int:
    last_row = len(sampler.alias_table.row_start) - 2
    return to_index(sampler.next_state[sample_entry(sampler.alias_table, last_row, rng)])


@inline
def sample_outcome(sampler: ModelSampler, pair: int, rng: RandomStream) -> int:
    """The index of a random outcome of `pair`. A deterministic model draws no random number."""
    return (
        sampler.alias_table.row_start[pair]
        if sampler.is_deterministic
        else sample_entry(sampler.alias_table, pair, rng)
    )


@inline
def sample_step(
    sampler: ModelSampler, pair: int, rng: RandomStream
) -> tuple[int, float, float, bool]:
    """Return (next_state, reward, terminal_reward, terminated) for one step from `pair`.

    `terminal_reward` is the undiscounted reward of a terminal next state, and otherwise 0.
    """
    outcome = sample_outcome(sampler, pair, rng)
    next_state = sampler.next_state[outcome]
    effect = sampler.episode_effect[outcome]
    terminal_reward = sampler.terminal_reward[next_state] if effect == REACHES_TERMINAL else 0.0
    return next_state, sampler.reward[outcome], terminal_reward, effect != CONTINUES
