"""The JSON record of each result type.

The keys are a released interface. Each is spelled out here, so renaming an attribute cannot change
one.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from tabrl.model.state_action_index import NO_ACTION
from tabrl.views.json_output import Record, encode_floats, encode_frame, encode_numbers

if TYPE_CHECKING:
    from tabrl.bandits.results import BanditRun
    from tabrl.experiments.ranking import RankingEntry
    from tabrl.experiments.results import Comparison
    from tabrl.fitting.recovery import Recovery
    from tabrl.fitting.results import Fit, Fits
    from tabrl.learning.results import Run
    from tabrl.learning.rollouts import RolloutEstimate
    from tabrl.model.labels import Labels
    from tabrl.model.mdp import MDP
    from tabrl.offline.dataset import LogStructure
    from tabrl.offline.intervals import ValueEstimate
    from tabrl.offline.results import Estimate
    from tabrl.planning.results import Evaluation, Solution
    from tabrl.runtime.arrays import FloatArray, IntArray


def build_model_record(mdp: MDP) -> Record:
    return {"states": len(mdp.states), "actions": len(mdp.actions)}


def build_evaluation_record(evaluation: Evaluation) -> Record:
    mdp = evaluation.mdp
    terminal_states = np.flatnonzero(mdp.terminal).tolist()
    record = {
        "model": mdp.name,
        "criterion": evaluation.criterion,
        "discount": evaluation.discount,
        "horizon": evaluation.horizon,
        "minimize": mdp.minimize,
        "terminal_states": [mdp.states.texts[state] for state in terminal_states],
        "start_value": encode_numbers(evaluation.start_value),
        "error_bound": evaluation.error_bound,
        "values": _encode_state_values(mdp.states, evaluation.values),
    }
    if evaluation.gain is not None:
        record["gain"] = _encode_state_values(mdp.states, evaluation.gain)
    return record


def build_solution_record(solution: Solution) -> Record:
    mdp = solution.mdp
    policy_by_step = [
        _encode_policy(mdp.states, mdp.actions, policy) for policy in np.atleast_2d(solution.policy)
    ]
    record = build_evaluation_record(solution) | {
        "policy": policy_by_step[0],
        "policy_loss": solution.policy_loss,
        "method": solution.method,
        "iterations": solution.iterations,
    }
    if solution.horizon:
        record["policy_by_step"] = policy_by_step
    if solution.iterates is not None:
        record["iterates"] = encode_numbers(solution.iterates)
    return record


def build_run_record(run: Run) -> Record:
    seed = run.typical_seed
    record: Record = {
        "agent": run.agent,
        "discount": run.discount,
        "steps": run.steps,
        "seeds": run.seeds,
        "max_episode_steps": run.max_episode_steps,
        "cut_episodes": run.cut_episodes.tolist(),
        "typical_seed": seed,
        "policy": _encode_policy(run.states, run.actions, run.policies[seed]),
        "values": _encode_state_values(run.states, run.values[seed]),
    }
    if run.mdp is not None:
        record["policy_values"] = encode_numbers(run.policy_values)
        record["rms_errors"] = encode_numbers(run.rms_errors)
        record["optimal_value"] = encode_numbers(run.optimal_value)
    if run.rollouts is not None:
        record["rollouts"] = [_encode_rollout_estimate(estimate) for estimate in run.rollouts]
    return record


def _encode_rollout_estimate(estimate: RolloutEstimate) -> Record:
    return {
        "value": estimate.value,
        "low": estimate.low,
        "high": estimate.high,
        "episodes": estimate.episodes,
        "cut": estimate.cut,
    }


def build_bandit_run_record(run: BanditRun) -> Record:
    return {
        "problem": run.problem,
        "agent": run.agent,
        "steps": run.steps,
        "seeds": run.seeds,
        "regret": run.regret,
        "reward": run.reward,
        "best_share": run.best_share,
        "interval": encode_numbers(run.interval),
    }


def build_estimate_record(estimate: Estimate) -> Record:
    record = {
        "method": estimate.method,
        "discount": estimate.discount,
        "policy": {
            str(state): {str(action): probability for action, probability in distribution.items()}
            for state, distribution in estimate.to_dict().items()
        },
        **_encode_value_estimate(estimate.estimates[estimate.estimator]),
        "estimator": estimate.estimator,
        "estimates": {
            estimator: _encode_value_estimate(value_estimate)
            for estimator, value_estimate in estimate.estimates.items()
        },
        "behaviour": _encode_value_estimate(estimate.behaviour),
        "structure": _encode_log_structure(estimate.log.structure),
        "evidence": encode_frame(estimate.to_frame()),
        "collect": encode_frame(estimate.where_to_collect()),
    }
    if estimate.learner is not None:
        record["learned_values"] = _encode_state_values(estimate.states, estimate.learner.values)
    return record


def _encode_value_estimate(estimate: ValueEstimate) -> Record:
    return {
        "value": encode_numbers(estimate.value),
        "interval": encode_numbers(estimate.interval),
        "effective_samples": encode_numbers(estimate.effective_samples),
    }


def _encode_log_structure(structure: LogStructure) -> Record:
    return {
        "row_order": structure.row_order,
        "episode_ends": [
            {"ending": group.ending, "reason": group.reason, "episode_count": group.episode_count}
            for group in structure.episode_ends
        ],
        "start_states": structure.start_states,
    }


def build_fits_record(fits: Fits) -> Record:
    return {
        "fits": [_encode_fit(fit) for fit in fits.fits],
        "comparison": encode_frame(fits.comparison()),
    }


def _encode_fit(fit: Fit) -> Record:
    return {
        "subject": fit.subject,
        "model": fit.model,
        "nll": encode_numbers(fit.nll),
        "aic": encode_numbers(fit.aic),
        "bic": encode_numbers(fit.bic),
        "held_out_nll": encode_numbers(fit.held_out_nll),
        "trials": fit.trials,
        "parameters": fit.parameters,
        "at_bound": fit.at_bound,
        "unidentified": fit.unidentified,
        "errors": encode_floats(fit.errors),
    }


def build_recovery_record(recovery: Recovery) -> Record:
    return {
        "models": encode_frame(recovery.models),
        "correlations": encode_frame(recovery.correlations()),
    }


def build_comparison_record(comparison: Comparison) -> Record:
    return {
        "ranking": [_encode_ranking_entry(entry) for entry in comparison.ranking],
        "tuning": encode_frame(comparison.tuning_frame()),
        "problems": comparison.about["problems"],
        "seeds": comparison.seeds,
        "new_runs": comparison.new_runs,
        "cuts": {
            problem.label: comparison.describe_truncations(problem)
            for problem in comparison.problems
        },
    }


def _encode_ranking_entry(entry: RankingEntry) -> Record:
    return {
        "problem": entry.problem,
        "rank": entry.rank,
        "agent": entry.agent,
        "metric": entry.metric,
        "score": encode_numbers(entry.score),
        "low": encode_numbers(entry.low),
        "high": encode_numbers(entry.high),
        "iqm": encode_numbers(entry.iqm),
        "mean": encode_numbers(entry.mean),
        "tied_with": entry.tied_with,
        "steps_to_share": encode_numbers(entry.steps_to_share),
        "reached": entry.reached,
        "variant": entry.variant,
        "settings": entry.settings,
    }


def _encode_state_values(states: Labels, values: FloatArray) -> Record:
    return dict(zip(states.texts, encode_numbers(values), strict=True))


def _encode_policy(states: Labels, actions: Labels, policy: IntArray) -> Record:
    """State → action. An integer label stays a number, and any other becomes text."""
    encoded_actions: dict[int, int | str | None] = {NO_ACTION: None}
    for action, label in enumerate(actions):
        encoded_actions[action] = label if type(label) is int else actions.texts[action]
    return dict(zip(states.texts, map(encoded_actions.get, policy.tolist()), strict=True))
