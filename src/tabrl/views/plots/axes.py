"""Ticks and annotations of one panel."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from tabrl.runtime.arrays import FloatArray
from tabrl.views.plots.labels import format_compact_number, format_label

_MAX_UNROTATED_LABEL_LENGTH = 2
_MAX_UNROTATED_CHARACTERS = 24  # over all the ticks of an axis
# Each series marks its infinities in its own row, up to this many rows.
_INFINITY_ROW_COUNT = 8
_ROWS_PER_PANEL_HEIGHT = 40


def set_integer_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(lambda value, _: f"{value:z,.0f}".replace("-", "−"))


def set_label_ticks(
    axis: Axis, labels: Sequence[object], max_count: int = 20, max_length: int = 20
) -> None:
    """Put `labels[i]` at position i. Of more than `max_count`, show an evenly spaced subset."""
    indices = range(0, len(labels), math.ceil(len(labels) / max_count))
    texts = [format_label(labels[index], max_length) for index in indices]
    axis.set_ticks(indices, texts)
    length = max(map(len, texts))
    is_crowded = (
        length > _MAX_UNROTATED_LABEL_LENGTH and length * len(texts) > _MAX_UNROTATED_CHARACTERS
    )
    if isinstance(axis, XAxis) and is_crowded:
        axis.set_ticklabels(texts, rotation=45, ha="right", rotation_mode="anchor")


def mark_infinities(
    panel: Axes, x: FloatArray, y: FloatArray, color: str, series_index: int = 0
) -> list[Line2D]:
    """Mark the points whose `y` is infinite at the top or bottom edge. Returns legend handles."""
    inset = series_index % _INFINITY_ROW_COUNT / _ROWS_PER_PANEL_HEIGHT
    handles = []
    for infinity, height, marker in ((-np.inf, inset, "v"), (np.inf, 1 - inset, "^")):
        positions = x[y == infinity]
        if len(positions):
            handles += panel.plot(
                positions,
                np.full(len(positions), height),
                marker,
                transform=panel.get_xaxis_transform(),
                color=color,
                label=format_compact_number(infinity),
                clip_on=False,
                markersize=5,
            )
    return handles


def show_message(panel: Axes, message: str) -> None:
    """Say why the panel is empty."""
    panel.text(0.5, 0.5, message, ha="center", transform=panel.transAxes)
