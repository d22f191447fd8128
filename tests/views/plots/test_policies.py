import pytest

import tabrl
from tests.views.helpers import list_texts, list_y_data


def test_one_numeric_component_gives_lines():
    solution = tabrl.solve(tabrl.load("inventory"))
    assert list(solution.values) in list_y_data(solution.plot())


def test_two_numeric_components_give_heatmaps():
    figure = tabrl.solve(tabrl.load("car-rental")).plot()
    assert figure.axes[0].images[0].get_array().shape == (21, 21, 4)


def test_learned_policy_shows_visits_of_requested_seed(grid_run):
    assert f"{grid_run.visits(2).max():,}" in list_texts(grid_run.plot(kind="policy(seed=2)"))


def test_policy_by_step_has_a_cell_per_state_and_step():
    figure = tabrl.solve(tabrl.load("startup"), horizon=6).plot(kind="steps")
    assert figure.axes[0].images[0].get_array().shape == (4, 6, 4)


@pytest.mark.parametrize("name", ["grid-4x3", "inventory", "car-rental", "startup"])
def test_every_layout_labels_its_values(name, tmp_path):
    figure = tabrl.solve(tabrl.load(name)).plot(tmp_path / "plot.svg")
    assert any(
        "Value" in (panel.get_xlabel(), panel.get_ylabel(), panel.get_title())
        for panel in figure.axes
    )
    assert "<svg" in (tmp_path / "plot.svg").read_text("utf-8")
