"""Create a figure, give it a title and a legend, and save it.

Users call `panels` and `finish` for figures of their own (docs/pictures.md), so those names stay.
"""

import io
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text

from tabrl.displayable import PlotPath
from tabrl.errors import InputError
from tabrl.formats.atomic_write import open_atomic
from tabrl.views.plots.labels import capitalize_first, format_label, list_font_families
from tabrl.views.registry import PLOT_SUFFIXES

_NOTEBOOK_DPI = 110
_FILE_DPI = 160
_TRUETYPE_FONTS = 42  # Publishers reject Matplotlib's default in a PDF, which is Type 3.


class NotebookFigure(Figure):
    """A figure that a notebook can show without pyplot, and so without a display."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png", dpi=_NOTEBOOK_DPI)
        return buffer.getvalue()


def panels(
    panel_count: int,
    *,
    width: float = 4.8,
    height: float = 3.6,
    max_columns: int | None = None,
    **subplot_options: Any,
) -> tuple[Figure, list[Axes]]:
    """Create panels of `width` × `height` inches, in one row unless they exceed `max_columns`.

    `subplot_options` go to `Figure.subplots`.
    """
    column_count = min(max_columns or panel_count, panel_count)
    row_count = math.ceil(panel_count / column_count)
    figure = NotebookFigure(
        figsize=(width * column_count, height * row_count),
        layout=ConstrainedLayoutEngine(w_pad=0.08, h_pad=0.06),
    )
    axes = list(figure.subplots(row_count, column_count, squeeze=False, **subplot_options).flat)
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    for unused_panel in axes[panel_count:]:
        unused_panel.remove()
    return figure, axes[:panel_count]


def set_title(figure: Figure, source_name: str, description: str) -> None:
    """Such as "model.csv: optimal policy". `source_name` may be a path, or empty."""
    name = format_label(Path(source_name).name)
    figure.suptitle(f"{name}: {description}" if name else capitalize_first(description))


def add_legend(figure: Figure, handles: Iterable[Artist], column_count: int = 4) -> None:
    """One legend below all the panels, with one entry per distinct label."""
    by_label = {str(handle.get_label()): handle for handle in handles}
    labels = [label for label in by_label if not label.startswith("_")]
    if labels:
        figure.legend(
            [by_label[label] for label in labels],
            labels,
            loc="outside lower center",
            ncols=column_count,
            frameon=False,
        )


def finish(figure: Figure, path: PlotPath | None = None) -> Figure:
    """Give non-ASCII text its fallback fonts, and write the figure to `path` if there is one."""
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            text.set_fontfamily(list_font_families())
    if path is not None:
        _write_figure(figure, Path(path))
    return figure


def _write_figure(figure: Figure, path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix not in PLOT_SUFFIXES:
        raise InputError(f"Cannot write {path}: its suffix must be {', '.join(PLOT_SUFFIXES)}.")
    with open_atomic(path) as file, matplotlib.rc_context({"pdf.fonttype": _TRUETYPE_FONTS}):
        figure.savefig(file, format=suffix.removeprefix("."), dpi=_FILE_DPI)
