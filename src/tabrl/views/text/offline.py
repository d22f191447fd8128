"""The summary of an `Estimate`."""

import polars as pl

from tabrl.offline.dataset import LogStructure
from tabrl.offline.results import Estimate
from tabrl.views.text.formatting import format_count, format_interval
from tabrl.views.text.summary import Block, Paragraph, Summary, SummaryOptions, Table
from tabrl.views.text.tables import build_frame_table

_SUGGESTED_PAIR_COUNT = 5
_ACTION_AS_TEXT = pl.col("action").cast(pl.String)  # so that an integer label is left-aligned


def summarize_estimate(estimate: Estimate, options: SummaryOptions) -> Summary:
    blocks: list[Block] = [
        _describe_log(estimate),
        _describe_structure(estimate.log.structure),
        *_describe_policy_changes(estimate, options.show_all_rows),
    ]
    if estimate.learner is not None:
        frame = pl.DataFrame([estimate.states.to_series("state")])
        frame = frame.with_columns(value=estimate.learner.values)
        title = "The agent's own estimates"
        blocks.append(build_frame_table(frame, show_all_rows=options.show_all_rows, title=title))

    suggested_pairs = estimate.where_to_collect(_SUGGESTED_PAIR_COUNT).with_columns(_ACTION_AS_TEXT)
    if not suggested_pairs.is_empty():
        blocks.append(build_frame_table(suggested_pairs, title="More data would help most on"))

    quantity = estimate.log.objective.value_name.capitalize()
    interval = format_interval(*estimate.interval)
    blocks.append(_build_estimator_table(estimate))
    blocks.append(Paragraph(f"{quantity} of the policy: {estimate.value:.4g} {interval}"))
    return Summary(blocks)


def _describe_log(estimate: Estimate) -> Paragraph:
    log = estimate.log
    sizes = (
        format_count(len(log.state), "step"),
        format_count(int(log.is_start.sum()), "episode"),
        format_count(len(log.states), "state"),
    )
    return Paragraph(
        f"{log.name}: {', '.join(sizes)}", f"Discount {estimate.discount:.10g}; {estimate.method}"
    )


def _describe_structure(structure: LogStructure) -> Paragraph:
    episode_ends = ", ".join(
        f"{group.episode_count:,} {group.ending} ({group.reason})"
        for group in structure.episode_ends
    )
    return Paragraph(
        f"Row order: {structure.row_order}",
        f"Episode ends: {episode_ends}",
        f"Start states: {structure.start_states}",
    )


def _describe_policy_changes(estimate: Estimate, show_all_rows: bool) -> list[Block]:
    evidence = estimate.to_frame()
    changes = evidence.filter("changed").drop("changed").with_columns(_ACTION_AS_TEXT)
    changed_count = changes["state"].n_unique()
    total = format_count(evidence["state"].n_unique(), "state")
    heading = Paragraph(
        f"The policy differs from the logged behaviour in {changed_count:,} of {total}."
    )
    if changes.is_empty():
        return [heading]
    changes = changes.sort("tries", descending=True, maintain_order=True)
    return [heading, build_frame_table(changes, show_all_rows=show_all_rows)]


def _build_estimator_table(estimate: Estimate) -> Table:
    value_estimates = {**estimate.estimates, "logged behaviour": estimate.behaviour}
    rows = [
        (name, result.value, *result.interval, round(result.effective_samples))
        for name, result in value_estimates.items()
    ]
    header = ["estimate", "value", "low", "high", "effective samples"]
    return build_frame_table(pl.DataFrame(rows, header, orient="row"))
