"""The .tabrl format stores a whole model, and rejects a damaged file."""

import json

import numpy as np
import pytest

import tabrl
from tabrl import MDP, InputError, Notice
from tests.formats.samples import list_outcomes


def test_archive_stores_the_options_grid_and_changes(tmp_path):
    maze = tabrl.load("changing-maze")
    tabrl.save(maze, tmp_path / "m.tabrl")
    loaded = tabrl.load(tmp_path / "m.tabrl")
    assert (loaded.discount, loaded.name, loaded.grid.arrows) == (
        0.95,
        "changing-maze",
        maze.grid.arrows,
    )
    assert np.array_equal(loaded.start, maze.start)
    assert np.array_equal(loaded.grid.cells, maze.grid.cells)
    assert (
        list_outcomes(loaded.changes[3000])
        == list_outcomes(maze.changes[3000])
        != list_outcomes(maze)
    )
    with pytest.warns(Notice, match="cannot store the model's grid or changes"):
        tabrl.save(maze, tmp_path / "m.csv")


@pytest.mark.parametrize(
    ("name", "array"),
    [
        ("0.row_start", np.array([0, 9, 99, 1, 2, 3, 9], np.uint32)),
        ("0.next_state", np.full(9, 77, np.uint32)),
        ("0.pair_action", np.full(6, 5, np.int32)),
        ("0.probability", np.array([print], object)),
        ("header", np.frombuffer(b'{"format": "tabrl model", "version": 99}', np.uint8)),
    ],
)
def test_damaged_archive_is_an_error(tmp_path, name, array):
    path = tmp_path / "m.tabrl"
    tabrl.save(tabrl.load("forest"), path)
    with np.load(path) as archive:
        arrays = {**archive, name: array}
    with path.open("wb") as file:
        np.savez(file, **arrays)
    with pytest.raises(InputError, match=r"damaged|newer tabrl"):
        tabrl.load(path)


def test_keys_of_version_1_are_unchanged(tmp_path):
    mdp = MDP.from_outcomes(
        [("a", "go", "a", 0.5, 1, True), ("a", "go", "b", 0.5, 2, False)],
        start="a",
        state_rewards={"b": 3},
    )
    tabrl.save(mdp, tmp_path / "model.tabrl")
    with np.load(tmp_path / "model.tabrl") as archive:
        header = json.loads(archive["header"].tobytes())
        array_keys = {key.removeprefix("0.") for key in archive}
    assert array_keys == {
        "header", "pair_start", "pair_action", "row_start", "next_state", "probability",
        "pair_reward", "outcome_reward", "ends", "state_reward", "start",
    }  # fmt: skip
    assert list(header) == ["format", "version", "states", "actions", "eras"]
    assert list(header["eras"][0]) == [
        "begins", "arrows", "discount", "minimize", "max_episode_steps", "name",
    ]  # fmt: skip
