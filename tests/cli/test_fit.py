import math

import pytest

from tabrl.cli.fit import ChoiceTableFlags


def test_zero_inverse_temperature_has_chance_likelihood(command, tmp_path):
    (tmp_path / "study.csv").write_text("choice,reward\n" + "1,0\n2,1\n" * 5)
    record = command("fit study.csv --model delta-softmax --fixed inverse_temperature=0 --json")
    assert record["fits"][0]["nll"] == pytest.approx(10 * math.log(2))


@pytest.mark.parametrize(
    ("values", "expected"), [(["3"], 3), (["0,1"], ["0", "1"]), (["a"], ["a"]), (None, None)]
)
def test_arms_are_a_count_or_labels(values, expected):
    assert ChoiceTableFlags(arms=values).build_arguments()["arms"] == expected


def test_repeated_where_collects_values_by_column():
    options = ChoiceTableFlags(where=["phase=a", "day=1", "phase=b=c"])
    assert options.build_arguments()["where"] == {"phase": ["a", "b=c"], "day": ["1"]}
