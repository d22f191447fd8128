"""The manual's examples run in order, and each command prints or writes the right numbers.

Every `$ tabrl` line needs a check below, against the Python call or an independent value.
"""

import json
import re
import runpy
import shlex
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from python_calamine import CalamineWorkbook

import tabrl
from tabrl.cli.main import main
from tests.cli.output_parsing import parse_floats, parse_numbers, parse_tables

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]
CODE_BLOCK = re.compile(r"(?s)```(\w+) ?(\S*)\n(.*?)```")  # language, file name, content
COMMAND = re.compile(r"(?m)^\$ tabrl (.*)")
TAXI_START_VALUE = 6.327464
FROZEN_LAKE_START_VALUE = 0.542026

CHECKS = {}


def register_check(command):
    """The decorated function gets the output of `command`, in the directory where it ran."""

    def register(check):
        CHECKS[command] = check
        return check

    return register


def read_page(page):
    return (ROOT / page).read_text("utf-8")


@pytest.mark.parametrize("page", PAGES)
def test_examples_run_and_commands_give_expected_results(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    namespace = {"__name__": "__main__"}
    for language, file_name, content in CODE_BLOCK.findall(read_page(page)):
        if file_name:
            Path(file_name).write_text(content, "utf-8")
        elif language == "python":
            exec(content, namespace)
        for command in COMMAND.findall(content):
            capsys.readouterr()
            with pytest.raises(SystemExit) as exit_info:
                main(shlex.split(command))
            output, errors = capsys.readouterr()
            assert exit_info.value.code == 0, errors
            CHECKS[command](output)


def test_every_command_has_a_check_and_every_check_a_command():
    assert {line for page in PAGES for line in COMMAND.findall(read_page(page))} == set(CHECKS)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_files(page):
    for link in re.findall(r"\]\(([^)#]+)", read_page(page)):
        assert ((ROOT / page).parent / link).exists(), link


def assert_csv_equals(path, expected):
    assert_frame_equal(pl.read_csv(path, schema=expected.schema), expected)


def assert_plot_equals(path, result, kind=None):
    """A PNG file is reproducible to the byte."""
    result.plot("expected.png", kind)
    assert Path(path).read_bytes() == Path("expected.png").read_bytes()


def assert_ranking_equals(output, comparison):
    (table,) = parse_tables(output)
    assert table["agent"] == [entry.agent for entry in comparison.ranking]
    assert parse_floats(table["rank"]) == [entry.rank for entry in comparison.ranking]
    for header, field in (("mean", "mean"), ("interquartile mean", "iqm")):
        expected = [getattr(entry, field) for entry in comparison.ranking]
        assert parse_floats(table[header]) == pytest.approx(expected, rel=1e-4)


def assert_estimate_equals(output, estimate):
    expected = [estimate.value, *estimate.interval]
    assert parse_numbers(output, "Value of the policy:") == pytest.approx(expected, rel=1e-3)


@register_check("solve Taxi-v4 --discount 0.99 -o policy.csv")
def check_taxi_solution(output):
    assert parse_numbers(output, "Start value:")[0] == pytest.approx(TAXI_START_VALUE, abs=2e-6)
    assert_csv_equals("policy.csv", tabrl.solve(tabrl.load("Taxi-v4"), discount=0.99).to_frame())


@register_check("evaluate Taxi-v4 --discount 0.99 --policy policy.csv")
def check_taxi_evaluation(output):
    assert parse_numbers(output, "Start value:")[0] == pytest.approx(TAXI_START_VALUE, abs=2e-6)


@register_check(
    "learn FrozenLake-v1 --discount 0.99 --agent q-learning --seeds 32 --plot curves.png"
)
def check_frozen_lake_run(output):
    run = tabrl.learn(tabrl.load("FrozenLake-v1"), "q-learning", discount=0.99, seeds=32)
    expected = np.quantile(run.policy_values, [0.5, 0, 1], method="lower")
    assert parse_numbers(output, "learned policy:") == pytest.approx(expected, abs=1e-6)
    optimum = parse_numbers(output, "Optimal value:")[0]
    assert optimum == pytest.approx(FROZEN_LAKE_START_VALUE, abs=2e-6)
    assert Path("curves.png").read_bytes().startswith(b"\x89PNG")


@register_check("list")
def check_listing(output):
    listed_names = set(re.findall(r"(?m)^  (\S+)", output))
    assert {"grid-4x3", "value-iteration", "q-learning", "testbed", "thompson"} <= listed_names


@register_check(
    'bandit "bernoulli([0.1, 0.5], payoffs=[10, 1])" --agent epsilon-greedy -o curves.csv'
)
def check_bernoulli_bandit(output):
    run = tabrl.bandit("bernoulli([0.1, 0.5], payoffs=[10, 1])", "epsilon-greedy")
    regret, *interval = parse_numbers(output, "Regret:")
    assert [regret, *interval] == pytest.approx([run.regret, *run.interval], rel=1e-5)
    # The arms' means are 1 and 0.5, so each pull of the second adds 0.5 to the regret.
    assert regret == pytest.approx(0.5 * 1000 * (1 - run.best_share), rel=1e-5)
    assert_csv_equals("curves.csv", run.to_frame())


@register_check(
    "fit study.csv --model kalman-softmax --fixed decay=1 --fixed centre=0 --trials trials.csv"
)
def check_kalman_fit(output):
    assert {"decay 1", "centre 0"} <= set(re.search(r"fixed: (.*)", output)[1].split(", "))
    trials = pl.read_csv("trials.csv")
    assert trials["choice"].to_list() == pl.read_csv("study.csv")["choice"].to_list()
    nll = trials.group_by("subject", maintain_order=True).agg(-pl.col("probability").log().sum())
    expected = nll["probability"].to_list()
    by_subject, by_model = parse_tables(output)
    assert parse_floats(by_subject["nll"]) == pytest.approx(expected, rel=1e-3)
    assert parse_floats(by_model["nll"]) == pytest.approx([sum(expected)], rel=1e-3)


@register_check("recover restless --model delta-softmax --model delta-epsilon-greedy --subjects 10")
def check_recovery(output):
    recovery = tabrl.recover(["delta-softmax", "delta-epsilon-greedy"], "restless", subjects=10)
    for table, frame in zip(
        parse_tables(output), (recovery.models, recovery.correlations()), strict=True
    ):
        first_labels, second_labels, numbers = table.values()
        assert list(zip(first_labels, second_labels, strict=True)) == frame[:, :2].rows()
        assert parse_floats(numbers) == pytest.approx(frame[:, 2].to_list(), rel=1e-3)


@register_check("solve forest --set size=10 --horizon 5 --json")
def check_forest_horizon(output):
    record = json.loads(output)
    solution = tabrl.solve(tabrl.load("forest", size=10), horizon=5)
    assert record["values"] == {str(state): solution.value(state) for state in range(10)}
    assert [list(policy.values()) for policy in record["policy_by_step"]] == [
        [solution.action(state, step) for state in range(10)] for step in range(5)
    ]


def learn_cliff(steps):
    return tabrl.learn(tabrl.load("cliff"), "sarsa(trace_decay=0.9)", steps=steps)


@register_check('learn cliff --agent "sarsa(trace_decay=0.9)" --steps 5000 --save cliff.agent')
def check_saved_learner(output):
    assert parse_numbers(output, "Optimal value:") == [-13]
    learner = tabrl.Learner.load("cliff.agent", tabrl.load("cliff"))
    assert np.array_equal(learner.values, learn_cliff(5000).values[0])


@register_check("learn cliff --resume cliff.agent --steps 5000 --curves curves.csv")
def check_resumed_learner(output):
    run = learn_cliff(10_000)
    assert parse_numbers(output, "learned policy:") == pytest.approx(run.policy_values, abs=1e-6)
    curves = pl.read_csv("curves.csv")
    assert curves["step"].to_list() == list(range(5100, 10_001, 100))
    assert curves["rms_error"][-1] == pytest.approx(run.rms_errors[0])


@register_check(
    "compare grid-4x3 --agent q-learning --agent sarsa --steps 5000 --seeds 32 --out study"
)
def check_stored_comparison(output):
    comparison = tabrl.compare(
        "grid-4x3", ["q-learning", "sarsa"], steps=5000, seeds=32, out="study"
    )
    assert comparison.new_runs == 0  # So the command stored exactly the runs of this call.
    assert "After 64 new runs" in output
    assert_ranking_equals(output, comparison)


@register_check(
    "compare testbed --agent ucb --agent epsilon-greedy --grid epsilon=0.01,0.1 --plot regret.pdf"
)
def check_bandit_comparison(output):
    comparison = tabrl.compare("testbed", ["ucb", "epsilon-greedy"], grid={"epsilon": [0.01, 0.1]})
    assert_ranking_equals(output, comparison)
    assert Path("regret.pdf").read_bytes().startswith(b"%PDF")


@register_check("compare study.toml --seeds 30")
def check_experiment_file(output):
    comparison = tabrl.compare("study.toml", seeds=30)
    assert comparison.new_runs == 0
    assert "harsh grid: 30 seeds of 10,000 steps" in output
    assert_ranking_equals(output, comparison)


@register_check("solve cliffs.grid")
def check_grid_file(output):
    expected = tabrl.solve(tabrl.load("cliffs.grid")).start_value
    assert parse_numbers(output, "Start value:")[0] == pytest.approx(expected, abs=1e-6)


@register_check("estimate log.csv --discount 0.95 -o policy.csv --save estimated.tabrl")
def check_estimated_policy(output):
    estimate = tabrl.estimate("log.csv", discount=0.95)
    assert_estimate_equals(output, estimate)
    assert_csv_equals("policy.csv", estimate.to_frame())
    saved_model_values = tabrl.solve(tabrl.load("estimated.tabrl")).values
    assert np.array_equal(saved_model_values, tabrl.solve(estimate.mdp).values)


@register_check("estimate log.csv --discount 0.95 --policy policy.csv")
def check_evaluated_policy(output):
    assert_estimate_equals(output, tabrl.estimate("log.csv", discount=0.95, policy="policy.csv"))


@register_check("convert startup startup.csv --plot startup.svg")
def check_converted_model(output):
    assert "4 states, 2 actions, 13 outcomes" in output
    solution = tabrl.solve(tabrl.load("startup.csv"), discount=0.9)
    assert solution.value("PU") == pytest.approx(31.585104)
    assert "startup: transitions" in Path("startup.svg").read_text("utf-8")


@register_check('bandit restless --steps 300 --plot pulls.png --plot-kind "choices(seed=3)"')
def check_choice_plot(output):
    run = tabrl.bandit("restless", steps=300)
    assert parse_numbers(output, "Regret:")[0] == pytest.approx(run.regret, rel=1e-5)
    assert_plot_equals("pulls.png", run, "choices(seed=3)")


@register_check(
    "solve examples/stock.py:model --set delivery_fee=25 -o orders.xlsx --plot stock.png"
)
def check_model_from_script(output):
    solution = tabrl.solve(runpy.run_path("examples/stock.py")["model"](delivery_fee=25))
    (table,) = parse_tables(output)
    assert parse_floats(table["value"]) == pytest.approx(solution.values, abs=1e-6)
    sheet = CalamineWorkbook.from_path("orders.xlsx").get_sheet_by_index(0, load_merged_cells=False)
    header, *rows = sheet.to_python()
    assert header == ["state", "action", "value"]
    assert np.array(rows) == pytest.approx(solution.to_frame().to_numpy())


@register_check("solve shop.csv --discount 0.99 -o orders.csv --plot shop.png")
def check_model_from_spreadsheet(output):
    # Under the optimal policy, both states lead to empty with probability 0.9, and else to full.
    rewards = np.array([0.9 * 3 - 0.1 * 6.5, 0.9 * 9 - 0.1 * 0.5])
    expected = rewards + 0.99 * (rewards @ [0.9, 0.1]) / (1 - 0.99)
    orders = pl.read_csv("orders.csv")
    assert orders.select("state", "action").rows() == [("empty", "order"), ("full", "wait")]
    assert orders["value"].to_numpy() == pytest.approx(expected, abs=1e-6)
    assert parse_floats(parse_tables(output)[0]["value"]) == pytest.approx(expected, abs=2e-6)
