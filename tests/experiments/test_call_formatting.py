from pathlib import Path

import numpy as np

import tabrl
from tabrl.agents import QLearning
from tabrl.experiments.call_formatting import format_compare_call
from tests.experiments.helpers import TwoActionEnv, run_comparison


def test_formatted_call_reproduces_the_ranking():
    grid = {"initial_value": np.linspace(0, 1, 2)}
    comparison = run_comparison(agents=[QLearning(0.5), "sarsa"], grid=grid)
    repeated = eval(
        comparison.about["rerun"].removeprefix("import tabrl").strip(), {"tabrl": tabrl}
    )
    assert repeated.ranking == comparison.ranking


def test_object_without_a_literal_becomes_a_placeholder():
    source = format_compare_call({"problems": {"env": TwoActionEnv()}, "out": Path("study")})
    assert source.splitlines()[3:] == [
        "    problems={'env': your_TwoActionEnv},",
        "    out='study',",
        ")",
        "# Each your_... is an object that your script created.",
    ]
