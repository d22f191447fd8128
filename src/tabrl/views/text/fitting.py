"""The summaries of `Fits` and a `Recovery`."""

import polars as pl

from tabrl.fitting.recovery import Recovery
from tabrl.fitting.results import Fit, Fits
from tabrl.views.text.formatting import format_count
from tabrl.views.text.summary import Block, Paragraph, Summary, SummaryOptions, Table
from tabrl.views.text.tables import build_frame_table


def summarize_fits(fits: Fits, options: SummaryOptions) -> Summary:
    dataset = fits.choices
    sizes = (
        format_count(len(dataset.subjects), "subject"),
        format_count(len(dataset.trials.arm), "trial"),
        f"{format_count(len(dataset.arms), 'arm')} {dataset.arms!r}",
    )
    comparison = fits.comparison()
    blocks: list[Block] = [Paragraph(f"{dataset.name}: {', '.join(sizes)}")]
    for model in comparison["model"]:
        blocks.append(_build_parameter_table(fits.select_fits(model), options.show_all_rows))
    blocks.append(build_frame_table(comparison))
    return Summary(blocks)


def summarize_recovery(recovery: Recovery, options: SummaryOptions) -> Summary:
    return Summary([build_frame_table(recovery.models), build_frame_table(recovery.correlations())])


def _build_parameter_table(model_fits: list[Fit], show_all_rows: bool) -> Table:
    """A row per subject, for the fits of one model. The fixed parameters are in the title."""
    first_fit = model_fits[0]
    free_names = list(first_fit.errors)
    fixed_parameters = ", ".join(
        f"{name} {_format_fixed_parameter(model_fits, name)}"
        for name in first_fit.parameters
        if name not in free_names
    )
    rows = [
        {
            "subject": "pooled" if fit.subject is None else str(fit.subject),
            **{name: _format_free_parameter(fit, name) for name in free_names},
            "nll": fit.nll,
        }
        for fit in model_fits
    ]
    title = f"{first_fit.model}; fixed: {fixed_parameters or 'nothing'}"
    return build_frame_table(pl.DataFrame(rows), show_all_rows=show_all_rows, title=title)


def _format_fixed_parameter(model_fits: list[Fit], name: str) -> str:
    values = sorted({fit.parameters[name] for fit in model_fits})
    if len(values) == 1:
        return f"{values[0]:.4g}"
    return f"{values[0]:.4g} to {values[-1]:.4g} by subject"


def _format_free_parameter(fit: Fit, name: str) -> str:
    if name in fit.unidentified:
        uncertainty = "unidentified"
    elif name in fit.at_bound:
        uncertainty = "at a bound"
    else:
        uncertainty = f"± {fit.errors[name]:.2g}"
    return f"{fit.parameters[name]:.4g} {uncertainty}"
