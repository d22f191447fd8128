"""The per-state arrays that a policy plot shows, whichever result they come from."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tabrl.model.state_action_index import NO_ACTION
from tabrl.planning.results import Evaluation, Solution

if TYPE_CHECKING:
    from tabrl.learning.results import Run
    from tabrl.model.labels import Labels
    from tabrl.model.mdp import MDP
    from tabrl.runtime.arrays import BoolArray, FloatArray, IntArray


class Series(NamedTuple):
    name: str
    policy: IntArray | None  # NO_ACTION where there is none to show
    values: FloatArray  # NaN where there is none to show


class Visits(NamedTuple):
    title: str
    counts: FloatArray


class StatePlotData(NamedTuple):
    states: Labels
    actions: Labels
    mdp: MDP | None
    value_name: str  # such as "Value" or "Cost"
    series: list[Series]  # one, or a learned one and the exact one
    visits: Visits | None = None

    @property
    def is_terminal(self) -> BoolArray:
        return np.zeros(len(self.states), np.bool_) if self.mdp is None else self.mdp.terminal

    @property
    def policies(self) -> list[IntArray]:
        """The policy of each series. Empty if one has no policy, or if none has any action."""
        policies = [series.policy for series in self.series if series.policy is not None]
        has_action = any((policy != NO_ACTION).any() for policy in policies)
        return policies if has_action and len(policies) == len(self.series) else []


def extract_evaluation_data(evaluation: Evaluation) -> StatePlotData:
    mdp = evaluation.mdp
    series = _extract_series("", evaluation)
    return StatePlotData(mdp.states, mdp.actions, mdp, get_value_name(evaluation), [series])


def extract_run_data(run: Run, seed: int) -> StatePlotData:
    """What `seed` learned in the states that it visited, beside the exact values if known."""
    mdp = run.mdp if run.mdp is not None and run.mdp.states == run.states else None
    visit_counts = run.visits(seed).astype(np.float64)
    is_visited = visit_counts > 0
    has_value = is_visited if mdp is None else is_visited | mdp.terminal

    exact_series = []
    if mdp is not None and (exact := run.truth) is not None:
        exact_series.append(_extract_series("True" if run.is_passive else "Optimal", exact))
    policy: IntArray | None = np.where(is_visited, run.policies[seed], NO_ACTION)
    if run.is_passive:  # It follows the policy that it evaluates.
        policy = exact_series[0].policy if exact_series else None
    learned_series = Series("Learned", policy, np.where(has_value, run.values[seed], np.nan))
    return StatePlotData(
        run.states,
        run.actions,
        mdp,
        value_name="Value" if run.mdp is None else run.mdp.objective.value_name.capitalize(),
        series=[learned_series, *exact_series],
        visits=Visits("Visits", visit_counts),
    )


def get_value_name(evaluation: Evaluation) -> str:
    if evaluation.gain is not None:
        return "Bias"
    return evaluation.mdp.objective.value_name.capitalize()


def describe_policy(evaluation: Evaluation, *, include_values: bool = False) -> str:
    """The title of a plot of `evaluation`."""
    text = "optimal policy" if isinstance(evaluation, Solution) else "given policy"
    if include_values:
        text += f" and {get_value_name(evaluation).lower()}"
    return text if evaluation.horizon is None else f"{text}, first step"


def _extract_series(name: str, evaluation: Evaluation) -> Series:
    """The values at the first step, and the policy if it is deterministic."""
    if isinstance(evaluation, Solution):
        return Series(name, np.atleast_2d(evaluation.policy)[0], evaluation.values)
    is_taken = evaluation.get_pair_probabilities() > 0
    actions = evaluation.mdp.pair_index.pair_action[is_taken].astype(np.int64)
    is_deterministic = len(actions) == len(evaluation.values)
    has_policy = is_deterministic and (actions != NO_ACTION).any()
    return Series(name, actions if has_policy else None, evaluation.values)
