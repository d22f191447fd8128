"""The example scripts give the results that they describe, and imports go one way."""

import ast
import re
import runpy
from pathlib import Path

import pytest

import tabrl

ROOT = Path(__file__).parents[1]
PACKAGES = re.findall(r"(?m)^\| `(\w+)` \|", (ROOT / "docs/architecture.md").read_text("utf-8"))


@pytest.mark.parametrize(
    ("name", "order"),
    [
        ("passive", ["ADP", "TD"]),
        ("rates", ["10/(9 + n)", "0.1", "1/n"]),
        ("exploration", ["greedy", "Boltzmann, cooling"]),
        ("cliff", ["Q-learning", "SARSA"]),
        ("sweeping", ["prioritized sweeping", "one backup"]),
    ],
)
def test_the_classic_comparisons_rank_their_agents_as_described(name, order):
    figure = runpy.run_path(str(ROOT / "examples/classics.py"))["COMPARISONS"][name]()
    final_values = {line.get_label(): line.get_ydata()[-1] for line in figure.axes[0].lines}
    assert sorted(order, key=final_values.get) == order
    assert figure.axes[0].get_yscale() != "log" or figure.axes[0].get_ylim()[0] > 0


def test_imports_run_one_way():
    source = Path(tabrl.__file__).parent
    assert set(PACKAGES) == {path.parent.name for path in source.glob("*/__init__.py")}
    for path in source.glob("*/**/*.py"):
        higher_packages = PACKAGES[: PACKAGES.index(path.relative_to(source).parts[0])]
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("tabrl."):
                package = node.module.split(".")[1]
                assert package not in higher_packages, path
