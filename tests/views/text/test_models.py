import tabrl


def test_unnamed_model_is_summarized_with_its_outcomes():
    mdp = tabrl.MDP.from_outcomes([("a", "go", "b", 1, 2.5)], minimize=True, discount=0.5)
    assert str(mdp).splitlines() == [
        "An MDP: 2 states, 1 action, 1 outcome; minimising cost",
        "Terminal, with no actions: 'b'",
        "Discount 0.5",
        "",
        "state  action  next state  ends   probability  cost",
        "─────  ──────  ──────────  ─────  ───────────  ────",
        "a      go      b           False            1   2.5",
    ]
