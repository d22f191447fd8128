"""The summary of a `Run`."""

import numpy as np

from tabrl.errors import TabrlError
from tabrl.learning.results import Run
from tabrl.learning.rollouts import RolloutEstimate
from tabrl.learning.truncation import describe_truncations
from tabrl.planning.results import Solution
from tabrl.runtime.arrays import FloatArray
from tabrl.views.text.formatting import format_count, format_interval, format_number
from tabrl.views.text.grids import GridPanel, draw_grid_panels
from tabrl.views.text.models import describe_model
from tabrl.views.text.summary import Block, Paragraph, Summary, SummaryOptions
from tabrl.views.text.tables import build_state_table

MAX_IMPLICIT_EVALUATION_SIZE = 1_000_000  # seeds × outcomes
_OPTIMALITY_TOLERANCE = 2e-6  # twice the tolerance to which a learned policy is evaluated


def summarize_run(run: Run, options: SummaryOptions) -> Summary:
    """Unless `options` allow it, printing neither starts a long solve nor fails because of one."""
    heading = _describe_run(run, options.source_name or "An env")
    outcome_count = 0 if run.mdp is None else run.mdp.storage.outcome_count
    is_quick = run.seeds * outcome_count <= MAX_IMPLICIT_EVALUATION_SIZE
    if is_quick or options.allow_long_evaluation:
        try:
            return Summary([heading, *_build_evaluation_blocks(run, options.show_all_rows)])
        except TabrlError:
            if options.allow_long_evaluation:
                raise
    hint = Paragraph("policy_values and optimal_value evaluate it against the model.")
    return Summary([heading, hint])


def _describe_run(run: Run, source_name: str) -> Paragraph:
    if run.mdp is None:
        environment = [f"{source_name}: run live, with no model"]
    else:
        environment = describe_model(run.mdp)
    if run.episodes:
        length = format_count(run.episodes, "episode")
    else:
        length = format_count(run.steps, "step")
    config = f"Discount {run.discount:.10g}; {format_count(run.seeds, 'seed')} of {length}"
    return Paragraph(*environment, run.agent, config)


def _build_evaluation_blocks(run: Run, show_all_rows: bool) -> list[Block]:
    blocks = [_build_policy_block(run, show_all_rows), _describe_performance(run)]
    if run.cut_episodes.any():
        blocks.append(Paragraph(describe_truncations(int(run.cut_episodes.sum()))))
    return blocks


def _build_policy_block(run: Run, show_all_rows: bool) -> Block:
    """The typical seed's policy and values, beside the exact ones if the model gives them."""
    mdp = run.mdp
    seed = run.typical_seed
    policy = run.policies[seed]
    policies = {"action": policy}
    values = {"estimate": run.values[seed]}

    exact = run.truth
    if exact is not None and mdp is not None and run.states == mdp.states:
        exact_policy = exact.policy if isinstance(exact, Solution) else policy
        learned_title = f"Learned (seed {seed})" if run.seeds > 1 else "Learned"
        exact_title = "True" if run.is_passive else "Optimal"
        if mdp.grid is not None and not show_all_rows:
            panels = [
                GridPanel(learned_title, policy, run.values[seed]),
                GridPanel(exact_title, exact_policy, exact.values),
            ]
            if (drawing := draw_grid_panels(mdp.grid, panels)) is not None:
                return drawing
        if not run.is_passive:
            policies = {learned_title.lower(): policy, "optimal": exact_policy}
        values[f"{exact_title.lower()} value"] = exact.values

    return build_state_table(
        run.states,
        run.actions,
        policies=policies,
        values=values,
        show_all_rows=show_all_rows,
        included_states=np.flatnonzero(run.visited),
    )


def _describe_performance(run: Run) -> Paragraph:
    if run.rollouts is not None:
        return _describe_rollouts(run.rollouts, run.typical_seed)
    exact = run.truth
    if exact is None or run.policy_values is None:
        return Paragraph("With no model, the estimates cannot be checked.")
    if run.is_passive and run.rms_errors is not None:
        return Paragraph(f"RMS error of the estimates: {_format_spread(run.rms_errors)}")

    optimum = format_number(exact.start_value)
    if run.seeds > 1:
        tolerance = _OPTIMALITY_TOLERANCE + 2 * exact.error_bound
        is_optimal = np.isclose(run.policy_values, exact.start_value, rtol=0, atol=tolerance)
        optimum += f"   (reached by {is_optimal.sum():,} of {run.seeds:,} seeds)"
    return Paragraph(
        f"Exact value of the learned policy: {_format_spread(run.policy_values)}",
        f"Optimal value:                     {optimum}",
    )


def _describe_rollouts(estimates: list[RolloutEstimate], seed: int) -> Paragraph:
    shown = estimates[seed]
    lines = [
        f"Value of the learned policy, from {shown.episodes:,} evaluation episodes: "
        f"{shown.value:.4g} {format_interval(shown.low, shown.high)}"
    ]
    if shown.cut:
        lines.append(f"The time limit truncated {shown.cut:,}; their later rewards are omitted.")
    if len(estimates) > 1:
        values = np.array([estimate.value for estimate in estimates])
        lines.append(f"Over the seeds: {_format_spread(values)}")
    return Paragraph(*lines)


def _format_spread(values: FloatArray) -> str:
    """The lower median over seeds, and the range if there are several."""
    ordered = np.sort(values).tolist()
    median = format_number(ordered[(len(ordered) - 1) // 2])
    if len(ordered) == 1:
        return median
    return f"{median}   (median; from {format_number(ordered[0])} to {format_number(ordered[-1])})"
