"""Derive a model from an existing one."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

import numpy as np

from tabrl.model.alignment import align_terminals, align_vector
from tabrl.model.builders.raw_model import RawModel
from tabrl.model.mdp import MDP
from tabrl.model.options import StateValuesLike
from tabrl.runtime.arrays import compute_offsets


def extract_raw_model(mdp: MDP) -> RawModel:
    """The raw model from which `MDP` builds the same transitions and rewards again."""
    index = mdp.pair_index
    outcomes = mdp.storage.outcomes
    has_action = index.has_action
    return RawModel(
        mdp.states,
        mdp.actions,
        pair_start=compute_offsets(has_action)[index.pair_start],
        pair_action=mdp.storage.pair_action[has_action],
        row_start=outcomes.row_start[np.append(has_action, True)],
        next_state=outcomes.next_state,
        probability=outcomes.probability,
        pair_reward=mdp.storage.action_reward[has_action],
        outcome_reward=outcomes.reward,
        terminated=outcomes.terminated,
        state_reward=mdp.state_rewards.copy(),
    )


def revise_model(
    mdp: MDP,
    *,
    start: StateValuesLike | Hashable | None = None,
    terminals: Iterable[Hashable] = (),
    state_rewards: StateValuesLike | None = None,
    discount: float | None = None,
    minimize: bool | None = None,
) -> MDP:
    """`mdp` and its `changes` with the given options replaced, or `mdp` itself if there are none.

    `terminals` adds to the terminal states. A state that labelled `state_rewards` omit keeps its
    reward.
    """
    is_terminal = align_terminals(terminals, mdp.states, has_rewards=state_rewards is not None)
    replacements = (start, state_rewards, discount, minimize)
    if not is_terminal.any() and all(option is None for option in replacements):
        return mdp
    raw_model = extract_raw_model(mdp)
    if state_rewards is not None:
        rewards = align_vector("state_rewards", state_rewards, mdp.states, mdp.state_rewards)
        raw_model = replace(raw_model, state_reward=rewards)
    terminal_states = [mdp.states[state] for state in np.flatnonzero(is_terminal).tolist()]
    changes = {
        step: revise_model(
            later_model,
            start=start,
            terminals=terminal_states,
            state_rewards=state_rewards,
            discount=discount,
            minimize=minimize,
        )
        for step, later_model in mdp.changes.items()
    }
    if start is None and mdp.has_start:
        start = mdp.start
    return MDP(
        raw_model,
        start=start,
        terminals=terminal_states,
        discount=mdp.discount if discount is None else discount,
        minimize=mdp.minimize if minimize is None else minimize,
        max_episode_steps=mdp.max_episode_steps,
        name=mdp.name,
        grid=mdp.grid,
        changes=changes,
    )
