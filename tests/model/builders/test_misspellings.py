"""A next state with no rows is terminal, unless it is a likely misspelling of another state."""

import itertools
import string

import numpy as np
import polars as pl
import pytest

import tabrl
from tabrl import MDP, InputError
from tabrl.formats.transitions import create_transition_frame


def create_rows(states, terminals):
    return [(state, "go", state, 1, 0) for state in states] + [
        (states[0], f"leave {index}", terminal, 1, 1) for index, terminal in enumerate(terminals)
    ]


def load_frame(rows, **settings):
    columns = ["state", "action", "next_state", "probability", "reward"]
    return tabrl.load(pl.DataFrame(rows, columns, orient="row"), **settings)


BUILDERS = [MDP.from_outcomes, load_frame]


@pytest.mark.parametrize("build", BUILDERS)
@pytest.mark.parametrize(
    ("state", "misspelled"),
    [
        ("broken", "borken"),
        ("broken", "brken"),
        ("broken", "brokenn"),
        ("broken", "broke"),
        ("broken", "brokan"),
        ("broken", "roken"),
        ("broken", "Broken"),
        ("broken", "broken\0"),
        ("broken", "broken\x1b[0m"),
        ("broken", "\x1b[1;31mbroken\x1b[m"),
        ("broken", "bro\u200bken"),
        ("broken", "\ufeffbroken"),
        ("broken", "broken;"),
        ("broken", "'broken'"),
        ("broken", "br\N{CYRILLIC SMALL LETTER O}ken"),
        ("low", "lwo"),
        ("high", "hihg"),
        ("usé", "use"),
        ("very low", "verylow"),
        ("very low", "very-low"),
        ("very_low", "veryLow"),
        ("very low", "very  low"),
        ("very low", "very\xa0low"),
        ("machine 2 broken", "machine 2 borken"),
        ("state 1", "state1"),
        ("3", "3\0"),
        ("1", "1,0"),
        ("0,5", "0.5"),
        ("-1", "−1"),
        ("0, 1", "0,1"),
        ("True", "1"),
        ("0.3333333333333333", "0.3333333"),
    ],
)
def test_misspelled_next_state_raises_unless_declared(build, state, misspelled):
    rows = create_rows(["working", state], ["end", misspelled])
    with pytest.raises(InputError, match="terminals=") as error:
        build(rows)
    assert f"{misspelled!r} has no" in str(error.value)
    assert f"meant to be {state!r}" in str(error.value)
    for settings in ({"terminals": iter([misspelled])}, {"state_rewards": {misspelled: 1}}):
        assert build(rows, **settings).terminal.tolist() == [False, False, True, True]


@pytest.mark.parametrize("build", BUILDERS)
@pytest.mark.parametrize(
    ("states", "terminals"),
    [
        (["send", "mend", "spend"], ["end"]),
        (["new", "worn", "own", "cold", "old", "edit"], ["won", "sold", "exit", "gone"]),
        (["fair", "busy", "last", "deal", "none"], ["fail", "bust", "lost", "dead", "done"]),
        (["hired", "healthy", "stage II", "stage III"], ["fired", "wealthy", "stage IV"]),
        (["s7", "s8", "s10"], ["s9", "s1", "s100", "s-8", "s01"]),
        (["state_a", "roomB", "level 12"], ["state_b", "roomC", "level 21"]),
        (["1_12", "(1, 12)", "1-2"], ["11_2", "(11, 2)", "12", "-12"]),
        (["007", "1.1", "1.9"], ["7", "1.10"]),
        (["1,1", "1,2"], ["1,10", "1,20"]),
        (["0.1", "0.2"], ["0.3", "0.21"]),
        (["H", "HT", "HHT"], ["HTH", "HHH", "HHTH"]),
        (["rbb", "Rbb", "rBb", "rbB", "RBb"], ["RBB"]),
        (["LGA", "SFO"], ["LAG"]),
        (["sectora", "sectorb"], ["sectorc"]),
        (["abc_d", "ab_cd", "a_bcd"], ["abcd_", "_abcd"]),
        (["s", "A"], ["s'", "A+", "A-"]),
    ],
)
def test_ordinary_terminal_states_are_accepted(build, states, terminals):
    mdp = build(create_rows(states, terminals))
    assert list(itertools.compress(mdp.states, mdp.terminal)) == terminals


@pytest.mark.parametrize("blank", [" ", "_", ".", "-", "b", "0"])
def test_tic_tac_toe_boards_are_accepted(blank):
    rows = []
    boards = {blank * 9}
    lines = ["012", "345", "678", "036", "147", "258", "048", "246"]
    for mark in "xoxoxo":
        moves = [
            (board, index, board[:index] + mark + board[index + 1 :], 1)
            for board in sorted(boards)
            if not any({board[int(square)] for square in line} in ({"x"}, {"o"}) for line in lines)
            for index in range(9)
            if board[index] == blank
        ]
        rows += moves
        boards = {move[2] for move in moves}
    assert MDP.from_outcomes(rows).terminal.sum() == 1520 + 120


def test_random_identifiers_and_permutations_are_accepted():
    letters = np.random.default_rng(0).choice(list(string.ascii_lowercase), (6000, 4))
    identifiers = list(dict.fromkeys(map("".join, letters)))
    assert (
        MDP.from_outcomes(create_rows(identifiers[500:], identifiers[:500])).terminal.sum() == 500
    )
    goal, *others = map("".join, itertools.permutations("abcde"))
    assert MDP.from_outcomes(create_rows(others, [goal])).terminal.sum() == 1


def test_misspelling_is_found_among_many_states():
    states = [f"stock {index} {level}" for index in range(5000) for level in ("high", "low")]
    with pytest.raises(InputError, match="meant to be 'stock 4321 high'"):
        MDP.from_outcomes(create_rows(states, ["stock 5000 high", "stock 4321 hgih"]))


@pytest.mark.parametrize(
    ("states", "misspelled"),
    [([("broken", 1), ("new", 1)], ("borken", 1)), ([0.0, 0.2], 1 - 0.8 - 0.2)],
)
def test_misspelling_is_found_in_tuples_and_floats(states, misspelled):
    with pytest.raises(InputError, match="meant to be"):
        MDP.from_outcomes(create_rows(states, [misspelled]))


def test_misspelling_of_a_terminal_state_with_a_reward_raises():
    with pytest.raises(InputError, match="meant to be 'goal'"):
        MDP.from_outcomes(create_rows(["a"], ["goal", "gaol"]), state_rewards={"goal": 10})


def test_next_state_of_an_ending_outcome_is_not_checked():
    mdp = MDP.from_outcomes([("broken", "go", "borken", 1, 5, True)])
    assert tabrl.solve(tabrl.load(create_transition_frame(mdp)), discount=1).value(
        "broken"
    ) == pytest.approx(5)
