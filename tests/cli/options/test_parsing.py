import pytest

from tabrl import InputError
from tabrl.cli.options.parsing import parse_assignments, split_items


@pytest.mark.parametrize(
    ("assignment", "expected"),
    [
        ("size=3", {"size": 3}),
        ("is-slippery=false", {"is_slippery": False}),
        ("rate=0.1,0.3", {"rate": [0.1, 0.3]}),
        ("map_name=8x8", {"map_name": "8x8"}),
        ("rule=boltzmann(2)", {"rule": "boltzmann(2)"}),
    ],
)
def test_assignment_value_is_literal_or_text(assignment, expected):
    assert parse_assignments("--set", [assignment]) == expected


def test_assignment_without_equals_sign_names_its_flag():
    with pytest.raises(InputError, match="--grid must be NAME=VALUE; got 'size'"):
        parse_assignments("--grid", ["size"])


def test_only_a_single_value_is_split_at_commas():
    assert split_items(["a,b"]) == ["a", "b"]
    assert split_items(["a,b", "c"]) == ["a,b", "c"]
    assert split_items([]) is None
