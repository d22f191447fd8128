"""The `estimate` function."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple, Unpack

import numpy as np

from tabrl.agents.base import Agent
from tabrl.agents.prediction import PassiveAgent
from tabrl.agents.registry import AgentLike, as_agent
from tabrl.errors import InputError, create_unknown_name_error
from tabrl.formats.loading import read_policy
from tabrl.formats.types import TableSource
from tabrl.learning.learner import Learner
from tabrl.model.mdp import validate_discount
from tabrl.model.objective import Objective
from tabrl.model.policy import Policy, PolicyLike
from tabrl.model.policy_parser import parse_policy
from tabrl.offline.dataset import Log
from tabrl.offline.empirical_model import EmpiricalModel
from tabrl.offline.evaluation import (
    build_model_based_estimate,
    compute_coverage_margins,
    estimate_behaviour_value,
    evaluate_policy,
)
from tabrl.offline.importance_sampling import estimate_by_importance_sampling
from tabrl.offline.intervals import ValueEstimate
from tabrl.offline.model_selection import (
    PolicyOptimizer,
    estimate_selected_value,
    select_by_cross_validation,
)
from tabrl.offline.reader.log_table import LogTableOptions, read_log
from tabrl.offline.replay import replay_log
from tabrl.offline.results import Estimate
from tabrl.offline.safe_policy_improvement import (
    REGULARIZATION_LEVELS,
    improve_policy_safely,
    solve_certainty_equivalent,
)
from tabrl.offline.transition_counts import count_transitions
from tabrl.runtime.arrays import FloatArray
from tabrl.runtime.progress import Progress
from tabrl.utils.notices import issue_notice
from tabrl.utils.specs import call_factory
from tabrl.utils.statistics import Interval
from tabrl.utils.validation import validate_float, validate_int

EstimateMethod = Literal["cautious", "certainty-equivalent"]

# Cross-validation prefers the earlier of two candidates that tie, which is the more regularized.
_CANDIDATES_BY_METHOD: dict[EstimateMethod, list[PolicyOptimizer]] = {
    "cautious": [
        partial(improve_policy_safely, regularization=level) for level in REGULARIZATION_LEVELS
    ],
    "certainty-equivalent": [solve_certainty_equivalent],
}


class _EvaluatedPolicy(NamedTuple):
    """A policy by pair and its maximized values, before conversion to an `Estimate`."""

    method: str
    policy: FloatArray
    estimates: dict[str, ValueEstimate]
    estimator: str = "model-based"
    learner: Learner | None = None


def estimate(
    log: TableSource | Log,
    *,
    discount: float | None = None,
    method: EstimateMethod = "cautious",
    policy: PolicyLike | None = None,
    agent: AgentLike | None = None,
    prior: float = 0.0,
    seed: int = 0,
    progress: bool = True,
    **columns: Unpack[LogTableOptions],
) -> Estimate:
    """Find a policy that a log supports and estimate its value, or evaluate a given policy.

    Give at most one of `method`, `policy` and `agent`.

    Parameters
    ----------
    log : str, path-like, table or Log
        A file or an in-memory table with a row per step, or the result of `read_log`.
    discount : float, optional
        The discount factor, from 0 to 1. It is required unless every episode has one step.
    method : {"cautious", "certainty-equivalent"}, default "cautious"
        "cautious" is safe policy improvement: it keeps the behaviour policy in a state unless the
        data shows an action to be better. "certainty-equivalent" is the optimal policy of the
        estimated model.
    policy : str, path-like, mapping, callable, table or result, optional
        A policy to evaluate instead: "uniform", or one by label as for `evaluate`. It must not
        have been chosen from the same log.
    agent : str, Agent or Agent subclass, optional
        An agent that learns from the steps in order. Its final policy is evaluated.
    prior : float, default 0
        The pseudocount of each pair in the returned `mdp`, with the pooled outcomes of the pair's
        state. It affects neither the policy nor its value.
    seed : int, default 0
        The seed of the split into folds, and of `agent`.
    progress : bool, default True
        Show a progress bar on a terminal.
    **columns
        The options of `read_log`, if `log` is a file or a table.

    Returns
    -------
    Estimate
        The policy, its value with a 95% interval, and the value of the behaviour policy.

    Raises
    ------
    InputError
        If an argument or the log is invalid, or if `discount` is 1 and no episode terminates.

    Warns
    -----
    Notice
        If an action's propensity varies within a state, which is evidence of confounding.

    See Also
    --------
    read_log : The columns of a log, and how its episodes are determined.

    Notes
    -----
    The state must include everything that affected both the logged action and its outcome.

    "cautious" runs policy iteration with the score

        n / (n + pseudocount) × (advantage − z_threshold × standard error)

    for an action with n steps, and 0 for the behaviour policy. Five-fold cross-validation selects
    `pseudocount` and `z_threshold`. The value of a policy that was chosen from the log is
    cross-fitted: each fold evaluates the policy that the other folds choose.

    A given policy is evaluated in the estimated model, and by ordinary, weighted and doubly robust
    per-decision importance sampling.

    Examples
    --------
    >>> import tabrl
    >>> log = tabrl.evaluate(tabrl.load("grid-4x3"), "uniform").simulate(400, seed=1)
    >>> result = tabrl.estimate(log, discount=0.9)
    >>> result.action("(3, 3)")
    'right'
    >>> result.interval.low > result.behaviour.interval.high
    True
    >>> list(tabrl.estimate(log, discount=0.9, policy="uniform").estimates)
    ['model-based', 'importance-sampling', 'weighted-importance-sampling', 'doubly-robust']
    """
    if method not in _CANDIDATES_BY_METHOD:
        raise create_unknown_name_error("method", method, _CANDIDATES_BY_METHOD)
    if sum([method != "cautious", policy is not None, agent is not None]) > 1:
        raise InputError("Give only one of method, policy and agent.")
    pseudocount = validate_float("prior", prior, minimum=0)
    seed = validate_int("seed", seed, minimum=0)
    if not isinstance(log, Log):
        log = call_factory("estimate", read_log, log, **columns)
    elif columns:
        raise InputError(f"{min(columns)} is an option of read_log, but log is already a Log.")
    discount = _validate_log_discount(log, discount)

    with Progress("Estimating", progress) as progress_bar:
        model = EmpiricalModel.from_all_folds(count_transitions(log, seed), discount)
        behaviour = estimate_behaviour_value(_remove_weights(model))
        if policy is not None:
            result = _evaluate_given_policy(model, policy)
        elif agent is not None:
            result = _train_agent(model, as_agent(agent), behaviour, seed, progress_bar.update)
        else:
            result = _optimize_policy(model, method, behaviour, seed, progress_bar.update)

    if model.counts.is_weighted and not log.is_bandit:
        issue_notice(
            "An action's propensity varies within a state, so the behaviour policy may have used a "
            "variable that the state omits. The steps are weighted by inverse propensity to remove "
            "the confounding. If that variable persists from step to step, add it to the state."
        )
    return Estimate(
        estimates={
            name: _convert_to_user_sign(value_estimate, log.objective)
            for name, value_estimate in result.estimates.items()
        },
        estimator=result.estimator,
        behaviour=_convert_to_user_sign(behaviour, log.objective),
        method=result.method,
        discount=discount,
        learner=result.learner,
        log=log,
        _policy=Policy.from_probabilities(model.counts, result.policy),
        _model=model,
        _pseudocount=pseudocount,
    )


def _validate_log_discount(log: Log, discount: float | None) -> float:
    discount = validate_discount(1.0 if discount is None and log.is_bandit else discount)
    if discount == 1 and not log.terminated.any():
        raise InputError(
            "No episode in this log terminates, so there is no total. Give a discount below 1."
        )
    return discount


def _remove_weights(model: EmpiricalModel) -> EmpiricalModel:
    """The model of the unweighted steps, which are the behaviour policy's own outcomes."""
    if not model.counts.is_weighted:
        return model
    counts = count_transitions(replace(model.counts.log, propensity=None), seed=0)
    return EmpiricalModel.from_all_folds(counts, model.discount)


def _evaluate_given_policy(model: EmpiricalModel, policy: PolicyLike) -> _EvaluatedPolicy:
    log = model.counts.log
    probabilities = parse_policy(read_policy(policy), model.counts, kind="log").get_probabilities()
    evaluation = evaluate_policy(model, probabilities)
    model_based = build_model_based_estimate(model, evaluation)
    importance_sampling_estimates = estimate_by_importance_sampling(
        model, probabilities, model_based, compute_coverage_margins(model, evaluation)
    )
    # The variance of importance weights grows with the length of an episode.
    has_reliable_weights = log.is_bandit and log.propensity is not None
    return _EvaluatedPolicy(
        method="given policy",
        policy=probabilities,
        estimates={"model-based": model_based, **importance_sampling_estimates},
        estimator="doubly-robust" if has_reliable_weights else "model-based",
    )


def _train_agent(
    model: EmpiricalModel,
    agent: Agent,
    behaviour: ValueEstimate,
    seed: int,
    report_progress: Callable[[float], None],
) -> _EvaluatedPolicy:
    def learn_policy(training_model: EmpiricalModel) -> FloatArray:
        return replay_log(training_model, agent, seed).policy

    learner, policy = replay_log(model, agent, seed)
    if isinstance(agent, PassiveAgent):
        value_estimate = behaviour
    else:
        selection = select_by_cross_validation(model, [learn_policy], seed, report_progress)
        value_estimate = estimate_selected_value(model, policy, selection)
    return _EvaluatedPolicy(str(agent), policy, {"model-based": value_estimate}, learner=learner)


def _optimize_policy(
    model: EmpiricalModel,
    method: EstimateMethod,
    behaviour: ValueEstimate,
    seed: int,
    report_progress: Callable[[float], None],
) -> _EvaluatedPolicy:
    has_one_action_per_state = np.isin(model.behaviour_policy, (0, 1)).all()
    if has_one_action_per_state and not model.counts.is_weighted:
        return _EvaluatedPolicy(method, model.behaviour_policy, {"model-based": behaviour})
    candidates = _CANDIDATES_BY_METHOD[method]
    selection = select_by_cross_validation(model, candidates, seed, report_progress)
    policy = selection.optimizer(model.policy_search_model)
    value_estimate = estimate_selected_value(model, policy, selection)
    return _EvaluatedPolicy(method, policy, {"model-based": value_estimate})


def _convert_to_user_sign(value_estimate: ValueEstimate, objective: Objective) -> ValueEstimate:
    low, high = sorted(objective.to_user(bound) for bound in value_estimate.interval)
    return value_estimate._replace(
        value=objective.to_user(value_estimate.value), interval=Interval(low, high)
    )
