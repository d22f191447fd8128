"""Read Cassandra .mdp and .pomdp files."""

import pytest

import tabrl
from tabrl import InputError
from tests.formats.samples import CASSANDRA, PREAMBLE


@pytest.mark.parametrize(
    "text",
    [
        CASSANDRA,
        PREAMBLE + "start include: 0\nT: * : * : b 1\nT: R : a\n1 0\nR: * : * : * 9\n"
        "R: go\n0 4\n0 0\nR: R : a\n0 0\nR: R:b:*:*: 1",
        PREAMBLE
        + "start exclude: b\nT: * uniform T: go : * : a 0 T: go : * : b : 1.0 T: R : a reset "
        "T: R : b : a 0 T: 1 : 1 : 1 1 R: go : a : * : * 4 R: R : b : b : 1",
        CASSANDRA.replace("start: a", "start: # which?\n 1.0 0.0").replace("reward", "rewards"),
    ],
)
def test_equivalent_statements_give_the_same_model(load_content, text):
    solution = tabrl.solve(load_content(text, ".mdp"))
    assert (solution.values, solution.start_value) == (pytest.approx([5, 2]), pytest.approx(5))


def test_pomdp_needs_the_fully_observed_option(load_content):
    text = (
        PREAMBLE.replace("reward", "cost") + "observations: 2\nT: * identity\nO: * : *\n0.25 0.75\n"
    )
    text += "R: * : * : *\n4 8\nR: R : a\n0 2\n0 0\n"
    with pytest.raises(InputError, match=r"POMDP.*--fully-observed"):
        load_content(text, ".pomdp")
    assert tabrl.solve(load_content(text, ".pomdp", fully_observed=True)).values == pytest.approx(
        [3, 14]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CASSANDRA.replace("a : b 4", "c : b 4"), "line 10: there is no state 'c'"),
        (CASSANDRA.replace("0 1\n0 1", "0 1\n0"), "line 6: expected 4 numbers"),
        (CASSANDRA.replace("T: R identity", ""), "State 'a', action 'R': no transitions"),
        ("states: 2000000000\nactions: 2\nT: * uniform", "line 1: there must be from 1 to"),
        ("states: 1000000\nactions: 2\nT: * uniform", "too large"),
        ("states: 2\nactions: 2\nT: 0 : 1000000000000 : 0 1", "no state '1000000000000'"),
    ],
)
def test_invalid_file_is_an_error(load_content, text, message):
    with pytest.raises(InputError, match=message):
        load_content(text, ".mdp")
