"""The summaries of an `Evaluation` and a `Solution`."""

from tabrl.model.labels import Labels
from tabrl.planning.results import Evaluation, Solution
from tabrl.runtime.arrays import FloatArray, IntArray
from tabrl.views.text.formatting import format_count, format_number
from tabrl.views.text.grids import GridPanel, draw_grid_panels
from tabrl.views.text.models import describe_model
from tabrl.views.text.summary import Block, Column, Paragraph, Summary, SummaryOptions, Table
from tabrl.views.text.tables import build_state_table

# The table of iterates without `--all`. It also has the last iterate.
_LEADING_ITERATE_COUNT = 11
_ITERATE_STATE_COUNT = 8


def summarize_evaluation(evaluation: Evaluation, options: SummaryOptions) -> Summary:
    return Summary(
        [
            Paragraph(*describe_model(evaluation.mdp), _describe_criterion(evaluation)),
            _build_value_block(evaluation, None, options.show_all_rows),
            _describe_start_value(evaluation),
        ]
    )


def summarize_solution(solution: Solution, options: SummaryOptions) -> Summary:
    mdp = solution.mdp
    method_line = f"{_describe_criterion(solution)}; {solution.method}"
    blocks: list[Block] = [Paragraph(*describe_model(mdp), method_line)]
    if solution.iterates is not None:
        blocks.append(_build_iterate_table(solution.iterates, mdp.states, options.show_all_rows))
    first_policy = solution.policy if solution.horizon is None else solution.policy[0]
    blocks.append(_build_value_block(solution, first_policy, options.show_all_rows))
    blocks.append(_describe_start_value(solution))
    return Summary(blocks)


def _describe_criterion(evaluation: Evaluation) -> str:
    if evaluation.gain is not None:
        return f"Average {evaluation.mdp.objective.quantity} per step"
    text = f"Discount {evaluation.discount:.10g}"
    return f"{text}, {format_count(evaluation.horizon, 'step')}" if evaluation.horizon else text


def _build_value_block(
    evaluation: Evaluation, policy: IntArray | None, show_all_rows: bool
) -> Block:
    """A drawing of the grid if there is one and it fits, and otherwise a table."""
    mdp = evaluation.mdp
    if evaluation.gain is None:
        quantity = mdp.objective.value_name
        values = {quantity: evaluation.values}
    else:
        quantity = "bias"
        values = {"gain": evaluation.gain, quantity: evaluation.values}
    title = quantity.capitalize() if policy is None else f"Policy and {quantity}"
    if evaluation.horizon is not None:
        title += " at the first step"

    if mdp.grid is not None and not show_all_rows:
        drawing = draw_grid_panels(mdp.grid, [GridPanel(title, policy, evaluation.values)])
        if drawing is not None:
            return drawing
    return build_state_table(
        mdp.states,
        mdp.actions,
        policies={} if policy is None else {"action": policy},
        values=values,
        show_all_rows=show_all_rows,
        error_bound=evaluation.error_bound,
        title=title if evaluation.horizon else "",
    )


def _describe_start_value(evaluation: Evaluation) -> Paragraph:
    mdp = evaluation.mdp
    if evaluation.gain is None:
        quantity = mdp.objective.value_name
    else:
        quantity = "cost per step" if mdp.minimize else "gain"
    label = f"Start {quantity}" if mdp.has_start else f"Mean {quantity} over states"
    value = format_number(evaluation.start_value, evaluation.error_bound)
    return Paragraph(f"{label}: {value}   (error at most {evaluation.error_bound:.1e})")


def _build_iterate_table(iterates: FloatArray, states: Labels, show_all_rows: bool) -> Table:
    """A row per iteration of value iteration, and a column per state."""
    iterations = list(range(len(iterates)))
    state_count = len(states)
    if not show_all_rows:
        iterations = sorted({*iterations[:_LEADING_ITERATE_COUNT], iterations[-1]})
        state_count = min(state_count, _ITERATE_STATE_COUNT)
    columns = [Column("iteration", list(map(str, iterations)), is_numeric=True)]
    for state in range(state_count):
        cells = [format_number(value) for value in iterates[iterations, state].tolist()]
        columns.append(Column(str(states[state]), cells, is_numeric=True))
    return Table(columns)
