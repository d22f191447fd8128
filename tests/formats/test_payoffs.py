"""Read a table of payoffs, and run a bandit on it."""

import numpy as np
import polars as pl
import pytest

import tabrl
from tabrl import InputError, Notice
from tests.formats.payoff_samples import CLICKS, RANDOM_AGENT, ROW_INDICES, read_arm_names


def test_file_with_a_title_a_counter_and_decimal_commas_is_read(tmp_path):
    path = tmp_path / "p.csv"
    path.write_text("Pilot\ntrial;left;right\n1;1,5;0\n2;0;4\n")
    with pytest.warns(Notice, match="not used: 'trial'"):
        run = tabrl.bandit(path, RANDOM_AGENT, seeds=4000)
    assert (run.arms, run.steps, run.regret) == (["left", "right"], 2, pytest.approx(1.25, abs=0.1))
    with pytest.raises(InputError, match="has 2 trials"):
        tabrl.bandit(path, steps=3, arms=[0, 1, 2])


@pytest.mark.parametrize(("steps", "best"), [(10, 0), (30, 1)])
def test_regret_is_against_the_best_column_of_the_rows_played(steps, best):
    table = np.random.default_rng(0).normal(size=(30, 3))
    table[:10, 0] += 3
    table[10:, 1] += 3
    run = tabrl.bandit(table, RANDOM_AGENT, steps=steps, seeds=1)
    trials = run.trials()
    assert run.regret == pytest.approx(table[:steps, best].sum() - trials["reward"].sum())
    assert run.best_share == pytest.approx((trials["choice"] == best).mean())


def test_columns_with_equal_totals_are_all_best():
    run = tabrl.bandit(np.array([[0.1, 0.3], [0.2, 0.0]]), RANDOM_AGENT, seeds=10)
    assert run.best_share == 1


def test_compare_measures_regret_against_the_best_column():
    table = np.column_stack(list(CLICKS.values()))
    (entry,) = tabrl.compare(table, RANDOM_AGENT, seeds=400).ranking
    assert entry.score == pytest.approx(CLICKS["T"].sum() - table.sum() / 3, abs=0.6)


def test_random_agent_has_the_expected_regret_on_reference_clicks(shared):
    run = tabrl.bandit(shared / "data/regressions/clicks.csv", RANDOM_AGENT, seeds=400)
    assert run.best_share == pytest.approx(0.25, abs=0.002)
    assert run.regret == pytest.approx(892 - (165 + 892 + 300 + 257) / 4, abs=3)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("A,B\n1,0\nl,1\n0,0\n", {}, "row 3, column 'A': 'l' is not a number"),
        ("A,B\n1,0\n,1\n0,0\n", {}, "row 3, column 'A': the cell is empty"),
        ("A,B,C\n1,0,-\n0,1,-\n0,0,5\n", {}, "row 2, column 'C': '-' is not a number"),
        ("A,B,C\n1,0,3-\n0,1,2-\n0,0,5\n", {}, "row 2, column 'C': '3-' is not a number"),
        ("A,A\n1,0\n0,1\n", {}, "different names"),
        ("5,0\n1,0\n0,1\n", {}, "header=False"),
        ("day,A\n1,0\n2,1\n3,0\n", {}, "two numeric columns"),
        ("A,B\n1,0\n1,1\n1,0\n3,1\n", {}, "row 5 is the sum"),
        ("A,B\n1,0\n", {"arms": ["A", "C"]}, r"no column 'C'.*\(--arms\)"),
        ("A,B\n1,0\n", {"arms": 2}, "two columns or more"),
    ],
)
def test_invalid_table_is_an_error(text, options, message, tmp_path):
    (tmp_path / "p.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_arm_names(tmp_path / "p.csv", **options)


def test_arms_selects_columns_of_an_array_or_a_file_with_no_header(tmp_path):
    (tmp_path / "p.csv").write_text("7,1,0\n9,0,4\n")
    with pytest.warns(Notice, match="not used: '0'"):
        assert tabrl.bandit(tmp_path / "p.csv", RANDOM_AGENT, arms=[1, 2]).steps == 2
    with pytest.warns(Notice, match="not used: '1'"):
        assert read_arm_names(np.eye(3), arms=[0, 2]) == ["0", "2"]
    with pytest.raises(InputError, match=r"testbed\(arms=5\)"):
        read_arm_names("testbed", arms=5)


def test_command_selects_arms(command):
    pl.DataFrame(CLICKS | {"month": ROW_INDICES % 12 + 1}).write_csv("p.csv")
    assert "--arms" in command("bandit p.csv", status=2)
    record = command(f"bandit p.csv --agent {RANDOM_AGENT} --arms R,T --json")
    assert record["best_share"] == pytest.approx(0.5, abs=0.01)


def test_compare_selects_arms(command):
    pl.DataFrame(CLICKS | {"month": ROW_INDICES % 12 + 1}).write_csv("p.csv")
    assert "--arms" in command(f"compare p.csv --bandit --agent {RANDOM_AGENT}", status=2)
    expected = pytest.approx((CLICKS["T"].sum() - CLICKS["R"].sum()) / 2, abs=0.6)
    record = command(f"compare p.csv --arms R,T --agent {RANDOM_AGENT} --seeds 400 --json")
    assert record["ranking"][0]["score"] == expected
    with pytest.warns(Notice, match="not used: 'S', 'month'"):
        comparison = tabrl.compare("p.csv", RANDOM_AGENT, arms=["R", "T"], seeds=400)
    assert comparison.ranking[0].score == expected
