"""Place the nodes, edges and edge labels of a small directed graph.

A point is the complex number x + iy, in inches.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabrl.runtime.arrays import FloatArray

Points = NDArray[np.complex128]

NODE_RADIUS = 0.42

_RESTART_COUNT = 12
_MAJORIZATION_ITERATIONS = 300
# Distances in a larger graph are capped, so that a long chain curls up to fit a page.
_MAX_UNCAPPED_NODES = 7
_MAX_TARGET_DISTANCE = 4
_MIN_NODE_DISTANCE = 0.9

_CURVE_POINT_COUNT = 200
_NODE_CLEARANCE = 1.3 * NODE_RADIUS
# Sideways offsets of an edge's control points as fractions of its length, in order of preference.
_ONE_WAY_BENDS = 0, 0.22, -0.22, 0.35, 0.5
_TWO_WAY_BENDS = 0.22, 0.35, 0.5
_LOOP_DIRECTION_COUNT = 24
_LOOP_CONTROL_DISTANCE = 1.35
_LOOP_HALF_ANGLE = 0.55
_LABEL_FRACTIONS = np.array([0.5, 0.42, 0.58, 0.34, 0.66, 0.26, 0.74])  # along the edge, likewise
_LOOP_LABEL_GAP = 0.05


class Edge(NamedTuple):
    source: int
    target: int

    @property
    def is_loop(self) -> bool:
        return self.source == self.target


class Box(NamedTuple):
    center: complex
    half_size: complex  # half the width + i × half the height


def lay_out_nodes(node_count: int, edges: Collection[Edge]) -> Points:
    """Positions whose distances approximate the graph's, with adjacent nodes about 1 apart."""
    if node_count == 1:
        return np.zeros(1, np.complex128)
    target_distances = _compute_target_distances(node_count, edges)
    positions, min_distance = _minimize_stress(target_distances)
    positions -= positions.mean()
    positions *= np.exp(-0.5j * np.angle((positions**2).sum()))  # The principal axis is horizontal.
    if positions[0].real > positions[-1].real:
        positions = -positions
    return positions / min(min_distance / _MIN_NODE_DISTANCE, 1)


def _compute_target_distances(node_count: int, edges: Collection[Edge]) -> FloatArray:
    from scipy.sparse.csgraph import shortest_path

    adjacency = np.zeros((node_count, node_count))
    for edge in edges:
        adjacency[edge] = 1
    distances: FloatArray = shortest_path(adjacency, directed=False, unweighted=True)
    distances[np.isinf(distances)] = max(distances[np.isfinite(distances)].max(), 1)
    if node_count > _MAX_UNCAPPED_NODES:
        return np.minimum(distances, _MAX_TARGET_DISTANCE)
    return distances


def _minimize_stress(distances: FloatArray) -> tuple[Points, float]:
    """Stress majorization: minimize Σ (|z_i − z_j| − d_ij)² / d_ij² over the positions z.

    Returns the best of several restarts, and the smallest distance between two of its nodes.
    """
    node_count = len(distances)
    weights = np.divide(1, distances**2, out=np.zeros_like(distances), where=distances > 0)
    generator = np.random.default_rng(0)
    layouts = generator.normal(size=(_RESTART_COUNT, node_count, 2)) @ np.array([1, 1j])
    layouts[0] = np.arange(node_count)  # a straight line, which suits a chain
    for _ in range(_MAJORIZATION_ITERATIONS):
        offsets = layouts[:, :, None] - layouts[:, None]
        # [restart, i, j] is where node j would put node i.
        proposals = layouts[:, None] + distances * np.exp(1j * np.angle(offsets))
        weighted_means = (weights * proposals).sum(axis=2) / weights.sum(axis=1)
        layouts = (layouts + weighted_means) / 2  # Damping prevents oscillation.
    stresses = (weights * (np.abs(offsets) - distances) ** 2).sum(axis=(1, 2))
    best = np.argmin(stresses)
    return layouts[best], np.abs(offsets[best])[distances > 0].min()


def route_edge(positions: Points, edge: Edge, edges: Collection[Edge]) -> Points:
    """The points of a curve from the border of the edge's source to that of its target."""
    route = _route_loop if edge.is_loop else _route_arc
    curve = route(positions, edge, edges)
    is_outside_source = np.abs(curve - positions[edge.source]) > NODE_RADIUS
    is_outside_target = np.abs(curve - positions[edge.target]) > NODE_RADIUS
    visible_part: Points = curve[is_outside_source & is_outside_target]
    return visible_part


def _route_loop(positions: Points, loop: Edge, edges: Collection[Edge]) -> Points:
    """A loop in the direction that is furthest from the node's other edges."""
    node = loop.source
    center = positions[node]
    neighbors = [
        edge.target if edge.source == node else edge.source
        for edge in edges
        if node in edge and not edge.is_loop
    ]
    directions = 1j * np.exp(2j * np.pi * np.arange(_LOOP_DIRECTION_COUNT) / _LOOP_DIRECTION_COUNT)
    angles = np.abs(np.angle(directions[:, None] / (positions[neighbors] - center)))
    clearances = angles.min(axis=1, initial=np.pi)
    # Rounding makes near ties go to the first direction, which is up.
    reach = _LOOP_CONTROL_DISTANCE * directions[np.argmax(clearances.round(1))]
    first_control = center + reach * np.exp(1j * _LOOP_HALF_ANGLE)
    second_control = center + reach * np.exp(-1j * _LOOP_HALF_ANGLE)
    return _sample_bezier(center, first_control, second_control, center)


def _route_arc(positions: Points, edge: Edge, edges: Collection[Edge]) -> Points:
    """The straightest arc that avoids the other nodes, and the reverse edge if there is one."""
    start = positions[edge.source]
    end = positions[edge.target]
    other_nodes = np.delete(positions, list(edge))
    has_reverse = Edge(edge.target, edge.source) in edges
    for bend in _TWO_WAY_BENDS if has_reverse else _ONE_WAY_BENDS:
        first_control = start + (end - start) * (1 / 3 + 1j * bend)
        second_control = start + (end - start) * (2 / 3 + 1j * bend)
        curve = _sample_bezier(start, first_control, second_control, end)
        if (np.abs(curve[:, None] - other_nodes) > _NODE_CLEARANCE).all():
            break
    return curve


def _sample_bezier(p0: complex, p1: complex, p2: complex, p3: complex) -> Points:
    """The cubic Bézier curve with these control points."""
    t = np.linspace(0, 1, _CURVE_POINT_COUNT)
    curve: Points = (1 - t) ** 3 * p0 + 3 * t * (1 - t) * ((1 - t) * p1 + t * p2) + t**3 * p3
    return curve


def place_edge_label(
    edge: Edge, curve: Points, half_size: complex, obstacles: Sequence[Box]
) -> Box:
    """On the curve where it overlaps `obstacles` least, or just beyond the tip of a loop."""
    candidates = curve[(len(curve) * _LABEL_FRACTIONS).astype(int)]
    if edge.is_loop:
        tip = candidates[0]
        direction = np.exp(1j * np.angle(tip - (curve[0] + curve[-1]) / 2))
        x_offset = direction.real * (half_size.real + _LOOP_LABEL_GAP)
        y_offset = direction.imag * (half_size.imag + _LOOP_LABEL_GAP)
        return Box(tip + x_offset + 1j * y_offset, half_size)

    centers, half_sizes = np.array(obstacles).T
    offsets = candidates[:, None] - centers
    min_separations = half_size + half_sizes
    overlap_widths = (min_separations.real - np.abs(offsets.real)).clip(0)
    overlap_heights = (min_separations.imag - np.abs(offsets.imag)).clip(0)
    return Box(candidates[np.argmin((overlap_widths * overlap_heights).sum(axis=1))], half_size)
