"""The grid problems have their textbook values."""

import pytest

import tabrl


def test_grid_4x3_has_the_textbook_values():
    solution = tabrl.solve("grid-4x3")
    expected = {(1, 1): 0.705, (3, 2): 0.660, (3, 3): 0.918, (4, 1): 0.388, (4, 2): -1}
    assert {state: round(solution.value(state), 3) for state in expected} == expected


def test_cliff_takes_13_steps_and_a_fall_costs_100():
    solution = tabrl.solve("cliff")
    start = solution.mdp.states.index((3, 0))
    assert solution.start_value == pytest.approx(-13)
    assert solution.q_values()[start, solution.mdp.actions.index("right")] == pytest.approx(-113)


@pytest.mark.parametrize(("shortcut", "path_lengths"), [(True, [16, 10]), (False, [10, 16])])
def test_changing_maze_changes_its_shortest_path(shortcut, path_lengths):
    maze = tabrl.load("changing-maze", change_at=7, shortcut=shortcut)
    values = [tabrl.solve(model).start_value for model in (maze, maze.changes[7])]
    assert values == pytest.approx([0.95 ** (length - 1) for length in path_lengths], abs=1e-6)
