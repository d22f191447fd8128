from collections import namedtuple

import numpy as np
import pytest

from tabrl.model.labels import Labels
from tabrl.views.plots.coordinates import parse_coordinates

Stock = namedtuple("Stock", "shelf day orders")


@pytest.mark.parametrize(
    ("labels", "axis_names", "points"),
    [
        ([3, 5], ["State"], [[3], [5]]),
        (["(0, 1)", "(2, 3)"], ["State[0]", "State[1]"], [[0, 1], [2, 3]]),
        ([Stock(0, 7, 1), Stock(2, 7, 3)], ["shelf", "orders"], [[0, 1], [2, 3]]),
        ([3, 5, "done"], ["State"], [[3], [5], [np.nan]]),
    ],
)
def test_varying_numeric_components_become_axes(labels, axis_names, points):
    is_terminal = np.array([label == "done" for label in labels])
    coordinates = parse_coordinates(Labels("state", labels), is_terminal)
    assert coordinates.axis_names == axis_names
    assert np.array_equal(coordinates.points, points, equal_nan=True)


def test_nonnumeric_labels_have_no_coordinates():
    assert parse_coordinates(Labels("state", [1, "full"]), np.array([False, False])) is None
