import errno
import os
from pathlib import Path

import pytest

import tabrl
from tests.cli.output_parsing import parse_tables


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.filterwarnings("ignore::tabrl.Notice")
@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "xlsx", "json", "tabrl", "svg"])
def test_full_disk_has_same_message_for_every_format(command, suffix):
    path = Path(f"full.{suffix}")
    path.symlink_to("/dev/full")
    lines = {"tabrl": "convert forest", "svg": "solve forest --discount 0.9 --plot"}
    message = command(f"{lines.get(suffix, 'solve forest --discount 0.9 -o')} {path}", status=2)
    assert message.endswith(f"Error: {path}: {os.strerror(errno.ENOSPC)}.\n")


@pytest.mark.parametrize(
    ("line", "kind", "message"),
    [
        ("solve Taxi-v4", "graph", "48 outcomes. Choose from: policy, visits, convergence."),
        ("solve forest", "steps", "requires a solution with a horizon"),
        ("evaluate forest --policy uniform", "convergence", "Choose from: policy, visits, graph."),
        ("learn forest", "ranking", "Choose from: curves, policy."),
        ("compare forest --agent sarsa", "policy", "Choose from: curves, ranking, tuning."),
        ("bandit testbed", "policy", "Choose from: curves, choices."),
        ("estimate log.csv", "curves", "Choose from: value, policy."),
        ("fit study.csv", "comparison", "requires fits of two or more models"),
        ("recover restless", "curves", "Choose from: parameters, models."),
    ],
)
def test_unavailable_plot_kind_is_rejected_before_work(command, monkeypatch, line, kind, message):
    function_name = line.split()[0]
    monkeypatch.setattr(tabrl, function_name, lambda *_, **__: pytest.fail("the work started"))
    assert message in command(f"{line} --plot x.png --plot-kind {kind}", status=2)


@pytest.mark.parametrize(
    ("options", "row_count"), [("size=40", 40), ("size=41", 30), ("size=500 --all", 500)]
)
def test_long_table_is_truncated_without_all(command, options, row_count):
    output = command(f"solve forest --set {options}")
    assert parse_tables(output)[0]["state"] == [str(state) for state in range(row_count)]
    assert ("... and 11 more states: see --all, -o FILE or --json" in output) == (row_count == 30)
