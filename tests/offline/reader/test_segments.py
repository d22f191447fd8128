"""The division of rows into episodes and segments."""

import polars as pl
import pytest

import tabrl
from tabrl import Notice
from tests.offline.helpers import CHAIN, estimate_value, shuffle_rows


def test_missing_steps_do_not_start_episodes():
    log = CHAIN.filter((pl.col("step") != 1) | (pl.col("episode") % 2 == 0))
    for table, options in (
        (log, {}),
        (log.drop("episode"), {}),
        (log.drop("step"), {"row_order": "file"}),
    ):
        result = tabrl.estimate(table, discount=0.5, policy="uniform", **options)
        assert result.value == pytest.approx(0.25)
        assert result.estimates["importance-sampling"].value == pytest.approx(0.25)
        assert "missing steps before 20 rows" in result.log.structure.row_order


def test_step_numbers_that_restart_divide_a_log_without_ids():
    log = CHAIN.select("step", "state", "action", "reward")
    assert estimate_value(log, episodes_end="terminated") == pytest.approx(0.25)


def test_shuffled_log_has_no_terminations_at_its_jumps():
    exact = tabrl.evaluate(tabrl.load("forest"), "uniform", discount=0.95)
    log = shuffle_rows(exact.simulate(100, max_episode_steps=50)).drop("episode", "terminated")
    with pytest.warns(Notice, match="not in time order"):
        result = tabrl.estimate(log.drop("step"), discount=0.95, policy="uniform")
    assert not result.log.terminated.any()
    assert result.value == pytest.approx(14.95, abs=0.05)  # The flags move a few starts.
    unflagged = log.drop("step", "truncated")
    assert estimate_value(unflagged, 0.95, policy="uniform") == pytest.approx(14.95, abs=0.005)
    starts = result.log.state[result.log.is_start]
    assert result.interval[0] < exact.values[starts].mean() < result.interval[1]
    # Step numbers show the true_value start, whatever the order.
    assert estimate_value(log, 0.95, policy="uniform") == pytest.approx(exact.start_value, abs=0.1)


@pytest.mark.parametrize("keys", [["state"], ["state", "action"]])
def test_sorted_log_has_no_terminations_at_its_jumps(keys):
    exact = tabrl.evaluate(tabrl.load("forest"), "uniform", discount=0.95)
    log = exact.simulate(50, max_episode_steps=50).drop("episode", "step", "terminated")
    with pytest.warns(Notice, match="not in time order"):
        assert not tabrl.read_log(log.sort(keys, maintain_order=True)).terminated.any()


def test_row_order_confirms_several_episodes_under_one_id():
    log = CHAIN.drop("step").with_columns(episode=pl.col("episode") // 2)
    assert estimate_value(log, row_order="file") == pytest.approx(0.25)
