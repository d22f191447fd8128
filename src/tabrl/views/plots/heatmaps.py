"""Policies and values as heat maps over two numeric components of the state."""

import itertools

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tabrl.runtime.arrays import BoolArray, FloatArray
from tabrl.views import figures
from tabrl.views.plots.axes import set_integer_ticks
from tabrl.views.plots.color_scales import (
    ColorScale,
    create_action_scale,
    create_count_scale,
    create_linear_scale,
)
from tabrl.views.plots.coordinates import Coordinates
from tabrl.views.plots.labels import format_compact_number
from tabrl.views.plots.state_plot_data import StatePlotData

_MAX_PLANES = 3
_MAX_CELLS_PER_POINT = 30  # Sparser points are drawn as a scatter plot.


def split_into_planes(coordinates: Coordinates) -> dict[str, BoolArray]:
    """A mask of the states in each plane, by title. Empty if the states do not form few planes.

    Two dimensions are one plane. Three are a plane for each value of the last.
    """
    if coordinates.dimension_count == 2:
        return {"": np.ones(len(coordinates.points), np.bool_)}
    last_component = coordinates.points[:, -1]
    levels = np.unique(last_component[~np.isnan(last_component)])
    if coordinates.dimension_count != 3 or len(levels) > _MAX_PLANES:
        return {}
    name = coordinates.axis_names[-1]
    return {f"{name} = {format_compact_number(level)}": last_component == level for level in levels}


def plot_heatmaps(
    data: StatePlotData, coordinates: Coordinates, planes: dict[str, BoolArray]
) -> Figure:
    """A row for each series and plane, and a column each for actions, values and visits."""
    scales = []
    if data.policies:
        scales.append(create_action_scale("Action", data.policies, data.actions))
    scales.append(create_linear_scale(data.value_name, [series.values for series in data.series]))
    if data.visits is not None:
        scales.append(create_count_scale(data.visits.title, data.visits.counts))

    row_count = len(data.series) * len(planes)
    figure, panels = figures.panels(
        row_count * len(scales), width=4.4, height=3.2 + 0.8 / row_count, max_columns=len(scales)
    )
    contents = itertools.product(range(len(data.series)), planes, scales)
    for panel, (series_index, plane_title, scale) in zip(panels, contents, strict=True):
        if series_index >= len(scale.colors):  # Only the first series has visits.
            panel.remove()
            continue
        points = np.where(planes[plane_title][:, None], coordinates.points, np.nan)
        draw_heatmap(panel, coordinates._replace(points=points), scale, series_index)
        title = f"{data.series[series_index].name} {scale.title}".strip().capitalize()
        panel.set_title(f"{title}, {plane_title}" if plane_title else title)
    figures.add_legend(figure, [handle for scale in scales for handle in scale.legend_handles])
    return figure


def draw_heatmap(
    panel: Axes, coordinates: Coordinates, scale: ColorScale, series_index: int = 0
) -> None:
    """Fill a cell around each point that is not NaN, by its first two coordinates."""
    is_shown = ~np.isnan(coordinates.points[:, 0])
    x, y = coordinates.points[is_shown, :2].T
    colors = scale.colors[series_index][is_shown]
    x_levels, columns = np.unique(x, return_inverse=True)
    y_levels, rows = np.unique(y, return_inverse=True)
    if len(x_levels) * len(y_levels) > _MAX_CELLS_PER_POINT * len(x):
        marker_area = np.clip(30_000 / len(x), 1, 30)
        panel.scatter(x, y, c=colors, s=marker_area, linewidths=0, rasterized=True)
    else:
        image = np.zeros((len(y_levels), len(x_levels), 4))
        image[rows, columns] = colors
        panel.pcolorfast(_compute_cell_edges(x_levels), _compute_cell_edges(y_levels), image)

    panel.set(xlabel=coordinates.axis_names[0], ylabel=coordinates.axis_names[1], title=scale.title)
    for axis, levels in ((panel.xaxis, x_levels), (panel.yaxis, y_levels)):
        if (levels == levels.round()).all():
            set_integer_ticks(axis)
    scale._replace(title="").add_colorbar([panel])


def _compute_cell_edges(centers: FloatArray) -> FloatArray:
    """Midway between the centres. Each outer cell is symmetric about its centre."""
    if len(centers) == 1:
        return np.array([centers[0] - 0.5, centers[0] + 0.5])
    half_gaps = np.diff(centers) / 2
    first_edge = centers[0] - half_gaps[0]
    last_edge = centers[-1] + half_gaps[-1]
    return np.concatenate([[first_edge], centers[:-1] + half_gaps, [last_edge]])
