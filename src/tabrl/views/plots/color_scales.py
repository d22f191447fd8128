"""Map numbers, visit counts and actions to colours."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import (
    BoundaryNorm,
    CenteredNorm,
    ListedColormap,
    LogNorm,
    Normalize,
    to_rgba,
)
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullLocator
from numpy.typing import NDArray

from tabrl.model.labels import Labels
from tabrl.model.state_action_index import NO_ACTION
from tabrl.runtime.arrays import FloatArray, IntArray
from tabrl.views.plots.axes import set_label_ticks
from tabrl.views.plots.coordinates import parse_action_numbers
from tabrl.views.plots.labels import format_compact_number, format_label
from tabrl.views.plots.style import BLACK, BLUE, GREEN, ORANGE, PURPLE, SKY_BLUE, VERMILION

_INFINITY_COLORS = {-np.inf: BLACK, np.inf: "#F4CAE4"}
# In this order, neighbours also differ in lightness.
_ACTION_COLORS = BLUE, ORANGE, GREEN, PURPLE, SKY_BLUE, VERMILION, BLACK
_MAX_NUMERIC_ACTIONS_IN_LEGEND = 4
_MAX_COLORBAR_STEPS = 15
# Limits on the ratio of the largest number to the smallest.
_MAX_LINEAR_SCALE_RATIO = 30
_MAX_LOG_SCALE_RATIO = 1e5
_MAX_DENSE_TICKS_RATIO = 300
_LUMA_WEIGHTS = 0.3, 0.6, 0.1  # of red, green and blue


class ColorScale(NamedTuple):
    """The colours of one or more arrays on a common scale. NaN is transparent."""

    title: str
    mappable: ScalarMappable | None  # None if no colour bar is needed
    colors: list[FloatArray]  # for each array, the RGBA colour of each element
    legend_handles: list[Patch]
    step_labels: list[object] | None = None  # of a discrete colour bar
    is_clipped: bool = False  # whether some numbers are below the scale

    def add_colorbar(self, panels: Sequence[Axes], **placement: Any) -> None:
        """`placement` goes to `Figure.colorbar`."""
        if self.mappable is None:
            return
        colorbar = panels[0].figure.colorbar(
            self.mappable,
            ax=panels,
            label=self.title,
            extend="min" if self.is_clipped else "neither",
            **placement,
        )
        colorbar.long_axis.set_minor_locator(NullLocator())
        if self.step_labels is not None:
            set_label_ticks(colorbar.long_axis, self.step_labels, max_count=_MAX_COLORBAR_STEPS)
        elif isinstance(self.mappable.norm, LogNorm):
            _set_log_ticks(colorbar, self.mappable.norm)


def _set_log_ticks(colorbar: Colorbar, norm: LogNorm) -> None:
    low, high = map(float, np.array(norm.inverse([0, 1])))
    multiples = (1, 3) if high < _MAX_DENSE_TICKS_RATIO * low else (1,)
    colorbar.set_ticks(LogLocator(subs=multiples, numticks=8))
    if low >= 1e-3 and high < 1e5:  # In this range, plain numbers are shorter than powers of ten.
        colorbar.long_axis.set_major_formatter(lambda value, _: format_compact_number(value))


def compute_finite_range(arrays: Sequence[FloatArray]) -> tuple[float, float]:
    """The minimum and maximum of the finite elements, or (0, 0) if there are none."""
    finite = np.concatenate([array[np.isfinite(array)] for array in arrays])
    return (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)


def create_linear_scale(
    title: str, arrays: Sequence[FloatArray], colormap: str = "viridis"
) -> ColorScale:
    low, high = compute_finite_range(arrays)
    is_constant = high - low <= 1e-9 * abs(high)  # Do not spread rounding errors over the scale.
    margin = (0.1 * abs(high) or 1.0) if is_constant else 0.0
    mappable = ScalarMappable(Normalize(low - margin, high + margin), colormap)
    return _apply_mappable(title, arrays, mappable)


def create_count_scale(title: str, counts: FloatArray) -> ColorScale:
    """For visits or probabilities: logarithmic if they vary widely, and transparent at 0."""
    positive = np.where(counts > 0, counts, np.nan)
    finite = positive[np.isfinite(positive)]
    smallest = finite.min(initial=np.inf)
    largest = finite.max(initial=0.0) or 1.0
    log_floor = largest / _MAX_LOG_SCALE_RATIO
    norm = Normalize(0, largest)
    if largest > _MAX_LINEAR_SCALE_RATIO * smallest:
        norm = LogNorm(max(smallest, log_floor), largest)
    # The lightest colours are left out, because they look like 0.
    colormap = ListedColormap(colormaps["YlOrBr"](np.linspace(0.15, 1, 256)))
    scale = _apply_mappable(title, [positive], ScalarMappable(norm, colormap))
    return scale._replace(is_clipped=smallest < log_floor)


def create_action_scale(title: str, policies: Sequence[IntArray], actions: Labels) -> ColorScale:
    """A legend entry each if the policies use few actions, and otherwise a colour bar."""
    used_actions = np.setdiff1d(np.concatenate(policies), NO_ACTION)
    action_numbers = parse_action_numbers(actions)
    max_legend_size = len(_ACTION_COLORS)
    if action_numbers is not None:
        used_actions = used_actions[np.argsort(action_numbers[used_actions])]
        max_legend_size = _MAX_NUMERIC_ACTIONS_IN_LEGEND
    labels = [actions[action] for action in used_actions.tolist()]
    action_colors = np.zeros((len(actions) + 1, 4))  # NO_ACTION indexes the transparent last row.

    if len(used_actions) <= max_legend_size:
        handles = []
        for action, label, color in zip(used_actions, labels, _ACTION_COLORS, strict=False):
            action_colors[action] = to_rgba(color)
            handles.append(Patch(color=color, label=format_label(label, 24)))
        return ColorScale(title, None, [action_colors[policy] for policy in policies], handles)

    step_colors = colormaps["cividis"](np.linspace(0, 1, len(used_actions)))
    if action_numbers is not None:
        used_numbers = action_numbers[used_actions]
        is_evenly_spaced = np.ptp(np.diff(used_numbers)) == 0
        if len(used_actions) > _MAX_COLORBAR_STEPS or not is_evenly_spaced:
            arrays = [look_up_actions(action_numbers, policy) for policy in policies]
            return create_linear_scale(title, arrays, "cividis")
        if used_numbers[0] < 0 < used_numbers[-1]:
            step_colors = colormaps["coolwarm"](CenteredNorm()(used_numbers))
    action_colors[used_actions] = step_colors
    norm = BoundaryNorm(np.arange(len(used_actions) + 1) - 0.5, len(used_actions))
    return ColorScale(
        title,
        ScalarMappable(norm, ListedColormap(step_colors)),
        colors=[action_colors[policy] for policy in policies],
        legend_handles=[],
        step_labels=labels,
    )


def look_up_actions(numbers_by_action: FloatArray, policy: IntArray) -> FloatArray:
    """The number of each action in `policy`, or NaN for NO_ACTION."""
    numbers: FloatArray = np.append(numbers_by_action, np.nan)[policy]
    return numbers


def choose_text_colors(backgrounds: FloatArray) -> NDArray[np.str_]:
    """Black or white, whichever contrasts with each RGBA colour."""
    is_dark = backgrounds[..., :3] @ _LUMA_WEIGHTS < 0.5
    is_opaque = backgrounds[..., 3] > 0
    return np.where(is_dark & is_opaque, "white", "black")


def _apply_mappable(
    title: str, arrays: Sequence[FloatArray], mappable: ScalarMappable
) -> ColorScale:
    """Infinities get colours of their own, which a legend explains."""
    colors = []
    handles = {}
    for array in arrays:
        array_colors = np.asarray(mappable.to_rgba(np.ma.masked_invalid(array)))
        for infinity, color in _INFINITY_COLORS.items():
            if (array == infinity).any():
                array_colors[array == infinity] = to_rgba(color)
                handles[infinity] = Patch(color=color, label=format_compact_number(infinity))
        colors.append(array_colors)
    has_finite = any(np.isfinite(array).any() for array in arrays)
    return ColorScale(title, mappable if has_finite else None, colors, list(handles.values()))
