"""Train an online agent on the steps of a log."""

from typing import NamedTuple

import numpy as np

from tabrl.agents.base import Agent
from tabrl.agents.prediction import PassiveAgent
from tabrl.learning.drivers.replay import RecordedSteps
from tabrl.learning.learner import Learner
from tabrl.offline.empirical_model import EmpiricalModel
from tabrl.runtime.arrays import BoolArray, FloatArray

# Scores for the greedy policy. An action with no estimate ranks above only one with no data.
_RECOMMENDED_SCORE = np.finfo(np.float64).max
_UNESTIMATED_SCORE = -1e300


class ReplayResult(NamedTuple):
    learner: Learner
    policy: FloatArray  # by pair of the log; the behaviour policy for a passive agent


def replay_log(model: EmpiricalModel, agent: Agent, seed: int) -> ReplayResult:
    """Train a new learner on the steps of the model's folds, in order."""
    counts = model.counts
    mdp = counts.to_mdp(model.discount)
    is_passive = isinstance(agent, PassiveAgent)
    learner = Learner(mdp, agent, seed=seed, policy="uniform" if is_passive else None)
    # The MDP has the log's pairs in the same order, but a placeholder only in a terminal state.
    index = counts.pair_index
    is_mdp_pair = index.has_action | index.is_terminal[index.pair_state]
    learner.replay(_select_recorded_steps(model, is_mdp_pair))
    if is_passive:
        return ReplayResult(learner, model.behaviour_policy)
    return ReplayResult(learner, _extract_policy(model, learner, is_mdp_pair))


def _select_recorded_steps(model: EmpiricalModel, is_mdp_pair: BoolArray) -> RecordedSteps:
    """The steps of the model's folds. An episode is truncated wherever steps are left out."""
    counts = model.counts
    log = counts.log
    is_kept = model.has_fold[counts.step_folds]
    is_continued = ~log.is_segment_start[1:] & is_kept[1:] & (log.next_state[:-1] == log.state[1:])
    is_truncated = np.append(~is_continued, True) & ~log.terminated
    mdp_pairs = (np.cumsum(is_mdp_pair) - 1).astype(np.uint32)
    return RecordedSteps(
        state=log.state[is_kept],
        pair=mdp_pairs[counts.step_pairs[is_kept]],
        reward=log.objective.to_user(log.reward[is_kept]),  # A Learner takes the user's sign.
        next_state=log.next_state[is_kept],
        terminated=log.terminated[is_kept],
        truncated=is_truncated[is_kept],
    )


def _extract_policy(model: EmpiricalModel, learner: Learner, is_mdp_pair: BoolArray) -> FloatArray:
    """The learner's recommended action or, if `model` lacks it, the best one that `model` has."""
    index = model.counts.pair_index
    recommended_pairs = index.find_pairs(np.arange(index.state_count), learner.policy)
    scores = np.zeros(index.pair_count)
    action_values = learner.agent.conclusions().q
    if action_values is not None:
        scores[is_mdp_pair] = np.nan_to_num(action_values, nan=_UNESTIMATED_SCORE)
    scores[recommended_pairs] = _RECOMMENDED_SCORE
    scores[model.behaviour_policy == 0] = -np.inf
    policy = np.zeros(len(scores))
    policy[model.problem.compute_greedy_pairs(scores)] = 1.0
    return policy
