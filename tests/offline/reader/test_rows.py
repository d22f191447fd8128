"""Encoding of states, actions and episode ids."""

import polars as pl
import pytest

import tabrl
from tabrl import InputError
from tests.offline.helpers import BARE_CHAIN


def test_two_spellings_of_a_label_need_the_lookalikes_option():
    log = pl.DataFrame({"action": ["wait", "go", "Wait."], "reward": [0, 1, 2]})
    with pytest.raises(InputError, match=r"'wait' and 'Wait\.'.*--lookalikes"):
        tabrl.read_log(log)
    assert tabrl.read_log(log, lookalikes="merge").action.tolist() == [0, 1, 0]
    assert tabrl.read_log(log, lookalikes="keep").action.tolist() == [0, 1, 2]


@pytest.mark.parametrize("spelling", ["low\0", "\x1b[32mlow\x1b[0m", "l\u200bow", "\ufefflow"])
def test_invisible_characters_do_not_make_a_new_state(spelling):
    log = {"state": ["low", spelling, "high"], "action": ["a"] * 3, "reward": [1, 2, 3]}
    with pytest.raises(InputError, match="--lookalikes"):
        tabrl.read_log(log, bandit=True)
    assert tabrl.read_log(log, bandit=True, lookalikes="merge").states == ["low", "high"]


def test_episode_ids_that_restart_need_both_columns(command, tmp_path):
    log = BARE_CHAIN.with_columns(user=pl.col("episode") // 2, episode=pl.col("episode") % 2)
    log.write_csv(tmp_path / "log.csv")
    line = "estimate log.csv --discount 0.5 --episodes-end terminated"
    assert "recur for each 'user'" in command(line, status=2)
    record = command(f"{line} --episode user --episode episode --json")
    assert record["value"] == pytest.approx(0.25)


def test_three_state_columns_give_the_tuples_that_occur():
    table = {"x": [0, 1, 0], "y": ["p", "q", "p"], "z": [5, 5, 6], "a": [0] * 3, "r": [1] * 3}
    log = tabrl.read_log(table, state=["x", "y", "z"], bandit=True)
    assert len(log.states) == 3
    assert [log.states[state] for state in log.state] == [(0, "p", 5), (1, "q", 5), (0, "p", 6)]
