"""`MDP.from_function` finds the reachable states, and reports malformed outcomes."""

import pandas as pd
import pytest

import tabrl
from tabrl import MDP, InputError


def test_search_finds_the_reachable_states():
    def outcomes(state, action):
        return (
            {state + 1: 1.0} if action == "step" else [(state * 2, 0.5, 1), (state, 0.5, 0, True)]
        )

    mdp = MDP.from_function([1], lambda state: ["step", "double"] if state < 4 else [], outcomes)
    assert sorted(mdp.states) == [1, 2, 3, 4, 6]
    assert tabrl.solve(mdp, discount=1).start_value == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("outcomes", "message"),
    [
        (lambda state, action: [(state + 1, 1.0)], "more than 1,000 states"),
        (lambda state, action: [([state], 1.0)], r"outcomes\(0, 'go'\).*hashable"),
        (lambda state, action: (state, 1.0), r"outcomes\(0, 'go'\) must give tuples"),
        (lambda state, action: None, "It gave None"),
        (
            lambda state, action: [(state, 0.5)],
            "State 0, action 'go': the probabilities sum to 0.5",
        ),
    ],
)
def test_malformed_outcomes_raise_with_the_call(outcomes, message):
    with pytest.raises(InputError, match=message):
        MDP.from_function([0], ["go"], outcomes, max_states=1000)


def test_series_is_read_by_its_labels():
    distribution = pd.Series({"b": 0.25, "a": 0.75})
    mdp = MDP.from_function(distribution, ["go"], lambda state, action: distribution)
    assert (mdp.states, mdp.start.tolist()) == (["b", "a"], [0.25, 0.75])


def test_malformed_outcome_in_a_later_block_names_its_state_and_action():
    def list_outcomes(state, action):
        return [(state + 1, 1.0, 0, "no" if (state, action) == (3, "right") else False)]

    with pytest.raises(InputError, match=r"outcomes\(3, 'right'\).*It gave \(4, 1.0, 0, 'no'\)"):
        MDP.from_function([0], ["left", "right"], list_outcomes)
