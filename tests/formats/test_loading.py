"""A model that is saved and loaded is unchanged, unless `load` overrides its options."""

import polars as pl
import pytest
from hypothesis import given, settings

import tabrl
from tabrl import MDP
from tests.formats.samples import (
    TABLE_SUFFIXES,
    create_random_model,
    generate_models,
    list_outcomes,
    save_and_load,
)


@pytest.mark.filterwarnings("ignore::tabrl.Notice")
@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".parquet", ".xlsx", ".tabrl"])
@given(mdp=generate_models())
@settings(max_examples=30)
def test_round_trip_preserves_outcomes_and_labels(tmp_path_factory, suffix, mdp):
    path = tmp_path_factory.getbasetemp() / f"round_trip{suffix}"
    tabrl.save(mdp, path)
    loaded = tabrl.load(path)
    assert (list_outcomes(loaded), loaded.minimize) == (list_outcomes(mdp), mdp.minimize)
    assert set(loaded.states) == set(mdp.states)


@pytest.mark.parametrize("suffix", [*TABLE_SUFFIXES, ".tabrl"])
@pytest.mark.parametrize("seed", range(8))
def test_saved_model_solves_to_the_same_result(seed, suffix, tmp_path):
    mdp = create_random_model(seed)
    loaded = save_and_load(mdp, tmp_path / f"model{suffix}")
    assert (loaded.minimize, loaded.max_episode_steps) == (mdp.minimize, mdp.max_episode_steps)
    assert list(map(loaded.states.index, mdp.states)) == list(range(5))
    for terminals in ([], [mdp.states[2]]):
        expected = tabrl.solve(tabrl.load(mdp, terminals=terminals))
        actual = tabrl.solve(tabrl.load(loaded, terminals=terminals))
        assert actual.values == pytest.approx(expected.values, abs=1e-5)
        assert actual.start_value == pytest.approx(expected.start_value, abs=1e-5)


@pytest.mark.parametrize("suffix", [None, ".tabrl", *TABLE_SUFFIXES])
def test_value_of_a_state_made_terminal_is_its_state_reward(suffix, tmp_path):
    mdp = MDP.from_arrays([[[0, 1], [0, 1]]], [0, 5], discount=0.9)
    source = mdp if suffix is None else save_and_load(mdp, tmp_path / f"model{suffix}")
    assert tabrl.solve(tabrl.load(source, terminals=[1])).values == pytest.approx([4.5, 5])


def test_load_replaces_the_state_rewards_that_it_names():
    table = pl.DataFrame(
        [("a", "go", "b", 1), ("b", "go", "goal", 0), ("goal", None, None, 8)],
        ["state", "action", "next_state", "reward"],
        orient="row",
    )
    for state_rewards, expected in (
        ({"b": 2}, [4, 6, 8]),
        ({"goal": 4}, [2, 2, 4]),
        ([1, 0, 0], [2, 0, 0]),
    ):
        mdp = tabrl.load(table, state_rewards=state_rewards, discount=0.5)
        assert tabrl.solve(mdp).values == pytest.approx(expected)


def test_script_function_receives_every_option_unchanged(write_file):
    script = write_file(
        "import tabrl\n"
        "def create(goal=1, reward=2):\n"
        "    return tabrl.MDP.from_outcomes([('a', 'go', f'goal {goal}', 1, reward)])\n",
        "loading_example.py",
    )
    mdp = tabrl.load(f"{script}:create", goal=None, reward=7, discount=1)
    assert list(mdp.states) == ["a", "goal None"]
    assert tabrl.solve(mdp).values == pytest.approx([7, 0])
