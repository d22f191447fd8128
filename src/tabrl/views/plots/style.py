"""The colours and line styles that all plots share."""

from typing import Any

Style = dict[str, Any]  # keyword arguments of a Matplotlib artist

# Okabe and Ito's palette, which colour-blind readers can distinguish.
BLUE = "#0072B2"
VERMILION = "#D55E00"
GREEN = "#009E73"
PURPLE = "#CC79A7"
ORANGE = "#E69F00"
SKY_BLUE = "#56B4E9"
BLACK = "#000000"
SERIES_COLORS = BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY_BLUE, BLACK
GRAY = "#666666"

_LINE_STYLES = "-", "--", "-.", ":"

CHARACTER_WIDTH = 0.085  # in inches, at the default font size
MAX_VECTOR_MARKERS = 5000  # More are rasterized, to keep SVG and PDF files small.


def get_series_color(index: int) -> str:
    return SERIES_COLORS[index % len(SERIES_COLORS)]


def get_series_line_style(index: int) -> str:
    return _LINE_STYLES[index % len(_LINE_STYLES)]
