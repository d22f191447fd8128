from tests.agents.helpers import TERMINATED, TRUNCATED


def test_update_bootstraps_from_the_action_taken(train_learner):
    learner = train_learner(
        "sarsa(0.5)",
        ("b", "x", 8, "c", TERMINATED),
        ("b", "y", -4, "c", TERMINATED),
        ("a", "x", 3, "b"),
        ("b", "y", -2, "c", TERMINATED),
    )
    assert learner.q_values()[:2].tolist() == [[0.5 * (3 - 1), 0], [4, -2]]


def test_traces_are_replaced_not_accumulated(train_learner):
    steps = ("a", "x", 0, "a"), ("a", "x", 0, "b"), ("b", "x", 8, "c", TERMINATED)
    assert train_learner("sarsa(0.5, trace_decay=1)", *steps).q_values()[0, 0] == 0.5 * 0.5 * 8


def test_truncated_episode_uses_the_expected_next_value(train_learner):
    agent = "sarsa(1, epsilon-greedy(0.5))"
    first_step = "b", "x", 8, "c", TERMINATED
    expected = 1 + 0.5 * (0.75 * 8)
    flagged = train_learner(agent, first_step, ("a", "x", 1, "b", TRUNCATED))
    assert flagged.q_values()[0, 0] == expected

    unflagged = train_learner(agent, first_step, ("a", "x", 1, "b"))
    assert unflagged.q_values()[0, 0] == 0
    unflagged.agent.truncate_episode(1)
    assert unflagged.agent.q.values[0] == expected


def test_expected_sarsa_averages_over_the_exploration_rule(train_learner):
    steps = ("b", "x", 8, "c", TERMINATED), ("a", "x", 1, "b")
    learner = train_learner("expected-sarsa(1, epsilon-greedy(0.5))", *steps)
    assert learner.q_values()[0, 0] == 1 + 0.5 * (0.75 * 8)
