import tabrl
from tabrl.views.outcomes import list_outcomes


def test_outcomes_equal_those_that_built_the_model():
    rows = [("a", "x", "a", 0.25, 1), ("a", "x", "b", 0.75, -2), ("b", "y", "a", 1, 3)]
    mdp = tabrl.MDP.from_outcomes(rows)
    listed = [
        (
            mdp.states[outcome.state],
            mdp.actions[outcome.action],
            mdp.states[outcome.next_state],
            outcome.probability,
            outcome.reward,
        )
        for outcome in list_outcomes(mdp, 3)
    ]
    assert listed == rows
