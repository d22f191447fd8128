import pytest


@pytest.mark.parametrize(
    ("terminal_width", "expected_line"),
    [
        (42, "│  0.705 ↑   0.655 ←   0.611 ←   0.388 ← │"),
        (41, "│  0.7 ↑   0.7 ←   0.6 ←   0.4 ← │"),
        (20, "│ ↑ ← ← ← │"),
        (7, "(1, 1)  up       0.705308"),
    ],
)
def test_grid_loses_detail_to_fit_terminal(
    grid_solution, monkeypatch, terminal_width, expected_line
):
    monkeypatch.setenv("COLUMNS", str(terminal_width))
    assert expected_line in str(grid_solution).splitlines()


def test_panels_are_stacked_if_they_do_not_fit_side_by_side(grid_run, monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    assert "Optimal" in str(grid_run).splitlines()
