"""Convert learner and bandit files of earlier formats to the current one.

Format 1 stored `str(agent)`, and each array under its attribute path in release 0.1.0.
"""

import re
from typing import Literal

import numpy as np

from tabrl.formats.archive import Arrays
from tabrl.runtime.state_keys import CUSTOM_KEY_PREFIX

FileKind = Literal["learner", "bandit"]

# The format 1 attribute for each declared key that differs from it. After "#" comes the index or
# record field of an array that has since been split.
_FORMAT_1_AGENT_NAMES = {
    # Table
    "greedy_pairs": "leader",
    "second_best_bound": "rival",
    # CountModel
    "transition_counts": "transitions#count",
    "transition_reward_sums": "transitions#reward_sum",
    "transition_states": "transitions#state",
    "transition_pairs": "transitions#pair",
    "transition_next_states": "transitions#next_state",
    "transition_terminated": "transitions#ends",
    "transition_pair_links": "transitions#next_of_pair",
    "transition_predecessor_links": "transitions#next_arrival",
    "pair_heads": "first_of_pair",
    "predecessor_heads": "first_arrival",
    "visited_states": "states_left",
    "visited_state_count": "n_states_left",
    # UCB exploration
    "inverse_sqrt_tries": "spread",
    "cached_tries": "spread_at",
    # Temporal-difference agents and eligibility traces
    "td_updater": "credit",
    "learning_rates": "rates",
    "last_visit_times": "last_time",
    "time": "now",
    "has_pending_step": "is_waiting",
    "pending_state": "waiting_at#0",
    "pending_pair": "waiting_at#1",
    "pending_reward": "waiting_with#0",
    "pending_learning_rate": "waiting_with#1",
    "q_table_a": "first",
    "q_table_b": "second",
    "pair_update_counts": "updates",
    "last_try_times": "last_tried",
    "state_value_table": "utility",
    # Model-based agents
    "max_abs_reward": "largest_reward",
    "backup_count": "backups_done",
    "lookahead_q": "outlook",
    "queue_size": "queue.size",
    "queue_items": "queue.item",
    "queue_priorities": "queue.priority",
    "queue_slots": "queue.slot",
    # Optimistic planning and posterior sampling
    "observed_reward_scale": "stakes",
    "max_gain": "gain",
    "max_loss": "loss",
    "max_terminal_reward": "prize",
    "stochasticity_estimate": "surprises",
    "second_try_count": "second_tries",
    "mismatch_count": "count",
    "is_stochastic": "is_chancy",
    "optimistic_value": "utopia",
    "exploration_weight": "curiosity",
    "tried_pair_count": "first_tries",
    "backup_queue": "changed",
    "push_count": "added",
    "pop_count": "taken",
    "is_queued": "holds",
    "propagated_values": "passed_on",
    "backup_weights": "weight",
    "backup_budget": "savings",
    "reward_squared_deviations": "scatter",
    "last_sample_step": "drawn_at",
    "tries_at_last_sample": "tries_when_drawn",
    "sampled_probabilities": "chance",
    "sampled_rewards": "reward",
    # Direct utility estimation and policy gradients
    "return_counts": "samples",
    "baseline_update_counts": "samples",
    "mean_observed_returns": "mean_seen",
    "mean_bootstrapped_returns": "mean_unseen",
    "action_preferences": "preference",
    "softmax_weights": "weight",
    "softmax_totals": "total",
    "likeliest_pairs": "favourite",
}
_FORMAT_1_NAMES: dict[FileKind, dict[str, str]] = {
    "learner": {
        **_FORMAT_1_AGENT_NAMES,
        "env_rng": "world_rng",
        "episode_length": "episode#0",
        "episode_count": "episode#1",
        "episode_return": "returns#0",
        "total_return": "returns#1",
        "has_terminated_in": "ended_in",
    },
    "bandit": {
        **_FORMAT_1_AGENT_NAMES,
        "agent": "player",
        "choice_rule": "rule",
        "statistics": "seen",
        "sum_of_squares": "squares",
        "total_count": "total",
        "next_slot": "place",
        "upper_cusum": "rises",
        "lower_cusum": "falls",
        "change_count": "changes",
        "reward_statistics": "history",
        "short_term_utility": "short",
        "long_term_utility": "long",
    },
}


def migrate_arrays(kind: FileKind, version: int, arrays: Arrays, initial: Arrays) -> Arrays:
    """The arrays of a file in format `version`, by their current keys.

    `initial` holds the arrays of a fresh learner or bandit with the same hyperparameters.
    """
    if version > 1:
        return arrays
    arrays = _rename_format_1_keys(arrays, list(initial), _FORMAT_1_NAMES[kind])
    if kind == "learner":
        return _complete_format_1_learner(arrays, initial)
    return _complete_format_1_bandit(arrays)


def is_format_1_spec_of(stored_spec: str, current_spec: str) -> bool:
    """Whether the specs are equal, but for hyperparameters that only `current_spec` has."""
    stored_name, *stored_items = re.findall(r"[^(),\s]+", stored_spec) or [""]
    current_name, *current_items = re.findall(r"[^(),\s]+", current_spec) or [""]
    remaining_items = iter(current_items)  # `in` consumes it, so this tests for a subsequence.
    return stored_name == current_name and all(item in remaining_items for item in stored_items)


def _rename_format_1_keys(arrays: Arrays, keys: list[str], old_names: dict[str, str]) -> Arrays:
    """An array that matches none of `keys` keeps its name, so that the caller can report it."""
    renamed = {}
    unmatched = dict(arrays)
    for key in keys:
        names = (
            old_names.get(name, name.removeprefix(CUSTOM_KEY_PREFIX)) for name in key.split(".")
        )
        old_key, _, selector = ".".join(names).partition("#")
        if old_key not in arrays:
            continue
        array = arrays[old_key]
        if selector:
            array = array[[int(selector)]] if selector.isdigit() else array[selector]
        renamed[key] = array
        unmatched.pop(old_key, None)
    return unmatched | renamed


def _complete_format_1_learner(arrays: Arrays, initial: Arrays) -> Arrays:
    """Format 1 recorded no successors, and truncated every episode at the short limit."""
    new_keys = "successors.codes", "truncation.count", "truncation.max_episode_length"
    added = {key: initial[key] for key in new_keys}
    return arrays | added | {"truncation.has_fallen_back": np.ones(1, np.bool_)}


def _complete_format_1_bandit(arrays: Arrays) -> Arrays:
    arrays.pop("player.parameters", None)  # A choice model's hyperparameters determine them.
    if "agent.is_binary" in arrays:  # Thompson sampling took only rewards of 0 and 1 as binary.
        has_success = arrays["agent.statistics.sum_of_squares"].any()
        arrays["agent.origin"] = np.zeros(1)
        arrays["agent.gap"] = np.array([has_success], np.float64)
    return arrays
