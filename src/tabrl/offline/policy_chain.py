"""The Markov chain of a policy in an empirical model, with a finite value at discount 1.

A closed class is a set of states that the chain can neither leave nor terminate in. In an
empirical model it may be a real loop, or an artefact of a few samples.
"""

from typing import NamedTuple

import numpy as np

from tabrl.offline.transition_counts import TransitionCounts
from tabrl.planning.stored.problem import CsrOperator
from tabrl.runtime.arrays import BoolArray, FloatArray

# A closed class is taken to be real if the log has this many steps in it. By the rule of three,
# the probability of leaving it in one step is then below 0.1.
MIN_LOOP_STEPS = 30


class PolicyChain(NamedTuple):
    problem: CsrOperator  # has one pair per state
    policy: FloatArray  # by pair; in a closed class, it takes the placeholder pair
    is_closed: BoolArray  # by state
    is_confirmed_loop: BoolArray  # by state: in a closed class with MIN_LOOP_STEPS logged steps
    step_rewards: FloatArray  # by state, before closed classes were made terminal


def build_transient_chain(problem: CsrOperator, policy: FloatArray) -> PolicyChain:
    """The chain of a policy that is discounted, or is known to terminate."""
    chain = problem.mix_pairs(policy)
    no_states = np.zeros(chain.state_count, np.bool_)
    return PolicyChain(
        problem=chain,
        policy=policy,
        is_closed=no_states,
        is_confirmed_loop=no_states,
        step_rewards=chain.rewards,
    )


def terminate_closed_classes(
    chain: PolicyChain, problem: CsrOperator, counts: TransitionCounts, unknown_value: float
) -> PolicyChain:
    """Make a plain `chain` of `problem` terminate when it enters a closed class.

    A class with no rewards has value 0. Any other has no finite total, and is given
    `unknown_value` plus the rewards that were logged in it.
    """
    no_states = chain.is_closed
    component, is_closed = chain.problem.graph.find_end_components(~no_states)
    if not is_closed.any():
        return chain
    classes = component[is_closed]

    def sum_over_class(state_values: FloatArray) -> FloatArray:
        """For each closed state, the sum over its class."""
        return np.bincount(classes, state_values[is_closed])[classes].astype(np.float64)

    step_counts = counts.sum_by_state(counts.pair_counts * (chain.policy > 0))
    is_confirmed_loop = is_closed.copy()
    is_confirmed_loop[is_closed] = sum_over_class(step_counts) >= MIN_LOOP_STEPS
    has_rewards = sum_over_class(np.abs(chain.step_rewards)) > 0
    class_values = unknown_value + sum_over_class(step_counts * chain.step_rewards)

    policy = np.where(is_closed[counts.pair_index.pair_state], 0.0, chain.policy)
    policy[counts.placeholder_pairs[is_closed]] = 1.0
    terminating_chain = problem.mix_pairs(policy)
    rewards = terminating_chain.rewards.copy()
    rewards[is_closed] = np.where(has_rewards, class_values, 0.0)
    return PolicyChain(
        problem=terminating_chain.replace_rewards(rewards),
        policy=policy,
        is_closed=is_closed,
        is_confirmed_loop=is_confirmed_loop,
        step_rewards=chain.step_rewards,
    )
