import numpy as np
import pytest

from tabrl.views.plots.graph_layout import NODE_RADIUS, Edge, lay_out_nodes, route_edge


def test_chain_is_laid_out_left_to_right_at_unit_distances():
    positions = lay_out_nodes(3, [Edge(0, 1), Edge(1, 2)])
    assert positions == pytest.approx([-1, 0, 1], abs=1e-9)


def test_edge_bends_around_node_in_its_way():
    positions = np.array([-2, 0, 2], np.complex128)
    curve = route_edge(positions, Edge(0, 2), [Edge(0, 2)])
    assert np.abs(curve[:, None] - positions).min() > NODE_RADIUS
