import numpy as np

from tests.views.helpers import list_texts


def test_grid_shows_values_arrows_and_visits(grid_solution):
    figure = grid_solution.plot(kind="visits")
    assert {"0.705", "0.388", "0.0137", "Visits per episode"} <= set(list_texts(figure))
    (arrows,) = figure.axes[0].collections
    cells = map(tuple, arrows.XY.round())
    x_directions = dict(zip(cells, np.sign(arrows.U.round(3)), strict=True))
    assert len(x_directions) == 9
    assert [x_directions[cell] for cell in [(0, 0), (0, 2), (3, 2)]] == [1, 0, -1]
