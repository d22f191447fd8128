"""Learning curves, aggregated over seeds and drawn with bands."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from tabrl.utils.statistics import compute_t_interval
from tabrl.views.plots.axes import mark_infinities, set_integer_ticks
from tabrl.views.plots.color_scales import compute_finite_range
from tabrl.views.plots.labels import format_distinct_labels
from tabrl.views.plots.style import Style, get_series_color, get_series_line_style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

    from tabrl.runtime.arrays import FloatArray

_AXIS_LABELS = {
    "step": "Steps",
    "episode": "Episodes",
    "backups": "Backups",
    "return": "Return per episode",
    "policy_value": "Exact value of the policy",
    "regret": "Cumulative regret",
    "reward": "Reward per pull",
    "best_share": "Share of pulls on a best arm",
    "rms_error": "RMS error of the values",
}
_Y_MARGIN = 0.08  # as a fraction of the range


class Band(NamedTuple):
    """A curve and the interval around it. Each array has an element per checkpoint."""

    x: FloatArray
    center: FloatArray
    low: FloatArray
    high: FloatArray


def is_infinity_marker(line: Line2D) -> bool:
    return line.get_label() in ("∞", "−∞")


def compute_quartile_band(frame: pl.DataFrame, x_column: str, y_column: str) -> Band:
    """The median over seeds, between the first and third quartiles."""
    y = pl.col(y_column).cast(pl.Float64)
    quartiles = _aggregate_by_checkpoint(
        frame,
        x_column,
        center=y.median(),
        low=y.quantile(0.25, "lower"),
        high=y.quantile(0.75, "higher"),
    )
    return Band(**quartiles)


def compute_mean_band(frame: pl.DataFrame, x_column: str, y_column: str) -> Band:
    """The mean over seeds, with its 95% t-interval."""
    y = pl.col(y_column).cast(pl.Float64)
    moments = _aggregate_by_checkpoint(
        frame,
        x_column,
        center=y.mean(),
        standard_error=y.std() / y.count().sqrt(),
        seed_count=y.count(),
    )
    mean = moments["center"]
    interval = compute_t_interval(mean, moments["standard_error"], moments["seed_count"])
    return Band(moments["x"], mean, interval.low, interval.high)


def _aggregate_by_checkpoint(
    frame: pl.DataFrame, x_column: str, *, center: pl.Expr, **statistics: pl.Expr
) -> dict[str, FloatArray]:
    """The median "x", "center" and `statistics`, at each checkpoint where a seed has a value."""
    aggregated = (
        frame.group_by(checkpoint=pl.int_range(pl.len()).over("seed"))
        .agg(x=pl.col(x_column).median(), center=center, **statistics)
        .drop_nulls("center")
        .sort("checkpoint")
        .drop("checkpoint")
    )
    return {column.name: column.cast(pl.Float64).to_numpy() for column in aggregated.iter_columns()}


def draw_curves(
    panel: Axes,
    frames: Mapping[str, pl.DataFrame],
    x_column: str,
    y_column: str,
    compute_band: Callable[[pl.DataFrame, str, str], Band] = compute_quartile_band,
) -> None:
    """A curve for each of `frames`, which map a legend label to the result of `to_frame`."""
    bands = {label: compute_band(frame, x_column, y_column) for label, frame in frames.items()}
    handles = draw_bands(panel, bands)
    panel.set(
        xlabel=_AXIS_LABELS.get(x_column, x_column), ylabel=_AXIS_LABELS.get(y_column, y_column)
    )
    if len(frames) > 1:
        panel.legend(handles=handles, frameon=False)


def draw_bands(panel: Axes, bands: Mapping[str, Band]) -> list[Line2D]:
    """An infinite bound extends to the panel's edge. Returns legend handles."""
    bottom, top = _compute_y_limits(panel, list(bands.values()))
    labels = format_distinct_labels(bands, 40)
    lines = []
    infinity_markers = {}
    for index, (name, band) in enumerate(bands.items()):
        color = get_series_color(index)
        lines += panel.plot(
            band.x,
            band.center,
            get_series_line_style(index),
            color=color,
            label=labels[name],
            **_get_isolated_point_style(band.center),
        )
        low, high = np.clip([band.low, band.high], bottom, top)
        panel.fill_between(band.x, low, high, color=color, alpha=0.18, linewidth=0)
        for marker in mark_infinities(panel, band.x, band.center, color, index):
            infinity_markers[marker.get_label()] = marker
    panel.set_ylim(bottom, top)
    set_integer_ticks(panel.xaxis)
    return [*lines, *infinity_markers.values()]


def _compute_y_limits(panel: Axes, bands: list[Band]) -> tuple[float, float]:
    """Include the curves and what is already drawn, and the intervals up to that range again."""
    line_range = compute_finite_range([panel.dataLim.intervaly, *(band.center for band in bands)])
    bounds = [bound for band in bands for bound in (band.low, band.high)]
    band_bottom, band_top = compute_finite_range([np.array(line_range), *bounds])
    line_bottom, line_top = line_range
    max_extension = line_top - line_bottom or np.inf  # A huge interval must not flatten the curves.
    bottom = max(band_bottom, line_bottom - max_extension)
    top = min(band_top, line_top + max_extension)
    margin = _Y_MARGIN * (top - bottom or abs(top) or 1.0)
    return bottom - margin, top + margin


def _get_isolated_point_style(y: FloatArray) -> Style:
    """Markers for the finite points that have no finite neighbour, which a line would not show."""
    is_finite = np.pad(np.isfinite(y), 1)
    is_isolated = is_finite[1:-1] & ~is_finite[:-2] & ~is_finite[2:]
    return {"marker": "o", "markersize": 3, "markevery": is_isolated} if is_isolated.any() else {}
