"""The summary of an `MDP`."""

import numpy as np

from tabrl.model.mdp import MDP
from tabrl.utils.text import format_truncated_list
from tabrl.views.outcomes import list_outcomes
from tabrl.views.text.formatting import format_count
from tabrl.views.text.summary import (
    Column,
    Paragraph,
    Summary,
    SummaryOptions,
    Table,
    count_shown_rows,
)

_MAX_LISTED_TERMINAL_STATES = 12


def summarize_model(mdp: MDP, options: SummaryOptions) -> Summary:
    lines = describe_model(mdp)
    if mdp.discount is not None:
        lines.append(f"Discount {mdp.discount:.10g}")
    if mdp.storage.outcome_count == 0:
        return Summary([Paragraph(*lines)])
    return Summary([Paragraph(*lines), _build_outcome_table(mdp, options.show_all_rows)])


def describe_model(mdp: MDP) -> list[str]:
    """The lines that start the summary of a model, and of any result on it."""
    sizes = (
        format_count(len(mdp.states), "state"),
        format_count(len(mdp.actions), "action"),
        format_count(mdp.storage.outcome_count, "outcome"),
    )
    name = mdp.name or "An MDP"
    objective = "; minimising cost" if mdp.minimize else ""
    lines = [f"{name}: {', '.join(sizes)}{objective}"]
    # A misspelled next state in a table becomes a terminal state, so let the user check them.
    if mdp.terminal.any() and mdp.grid is None:
        lines.append(f"Terminal, with no actions: {_list_terminal_states(mdp)}")
    if mdp.changes:
        lines.append(f"The model changes after {min(mdp.changes):,} steps of learning.")
    return lines


def _list_terminal_states(mdp: MDP) -> str:
    states = np.flatnonzero(mdp.terminal).tolist()
    return format_truncated_list(
        states, _MAX_LISTED_TERMINAL_STATES, lambda state: repr(mdp.states[state])
    )


def _build_outcome_table(mdp: MDP, show_all_rows: bool) -> Table:
    outcome_count = mdp.storage.outcome_count
    outcomes = list_outcomes(mdp, count_shown_rows(outcome_count, show_all_rows))
    columns = [
        Column("state", [str(mdp.states[outcome.state]) for outcome in outcomes]),
        Column("action", [str(mdp.actions[outcome.action]) for outcome in outcomes]),
        Column("next state", [str(mdp.states[outcome.next_state]) for outcome in outcomes]),
    ]
    if outcomes[0].is_terminated is not None:
        columns.append(Column("ends", [str(outcome.is_terminated) for outcome in outcomes]))
    probabilities = [f"{outcome.probability:.6g}" for outcome in outcomes]
    rewards = [f"{outcome.reward:.6g}" for outcome in outcomes]
    columns.append(Column("probability", probabilities, is_numeric=True))
    columns.append(Column(mdp.objective.quantity, rewards, is_numeric=True))
    return Table(columns, omitted_row_count=outcome_count - len(outcomes), row_noun="outcomes")
