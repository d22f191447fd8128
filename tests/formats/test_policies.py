"""Read policies and state values into mappings."""

import json

import pytest

import tabrl
from tabrl import InputError
from tabrl.formats.policies import load_values


def test_policy_table_with_steps_is_a_list_of_mappings(write_file):
    path = write_file("step,state,action,p\n1,a,x,1\n0,a,x,0.25\n0,a,y,0.5\n0,a,x,0.25\n0,end,,\n")
    assert tabrl.load_policy(path) == [{"a": {"x": 0.5, "y": 0.5}}, {"a": {"x": 1}}]


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ({"(0, 1)": "up"}, {(0, 1): "up"}),
        ({"policy": {"a": "x"}, "values": {"a": 1}}, {"a": "x"}),
        ({"policy": {"a": "x"}, "policy_by_step": [{"a": "y"}]}, [{"a": "y"}]),
    ],
)
def test_json_policy_is_read(write_file, document, expected):
    assert tabrl.load_policy(write_file(json.dumps(document), "policy.json")) == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("where,action\na,x\n", "no column for the state.*A policy is one table"),
        ("s,state,action\na,a,x\n", "could both be the state. A policy is one table"),
        ("state,action,probabilty\na,x,1\n", "meant to be 'probability'.*correct its name"),
        ("step,state,action\n0.5,a,x\n", "row 2, column 'step': 0.5 is not a step"),
    ],
)
def test_policy_errors_do_not_suggest_the_options_of_a_model(write_file, content, message):
    with pytest.raises(InputError, match=message) as raised:
        tabrl.load_policy(write_file(content))
    assert "(--" not in str(raised.value)


def test_infinite_values_are_an_error_unless_replaced(write_file):
    path = write_file("state,value\na,2.5\nb,-inf\n")
    assert load_values(path, True) == {"a": 2.5, "b": 0}
    with pytest.raises(InputError, match=r"row 3.*not a finite number"):
        load_values(path)
