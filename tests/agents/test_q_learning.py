import tabrl
from tests.agents.helpers import MODEL, TERMINATED, TRUNCATED, create_rng, create_step


def test_update_bootstraps_from_the_best_next_action(train_learner):
    learner = train_learner("q-learning(0.5)", ("b", "x", 8, "c", TERMINATED), ("a", "y", 1, "b"))
    assert learner.q_values().tolist() == [[0, 0.5 * (1 + 0.5 * 4)], [4, 0], [0, 0]]


def test_truncation_bootstraps_and_termination_does_not(train_learner):
    agent = "q-learning(1, initial_value=6)"
    assert train_learner(agent, ("a", "x", 1, "b", TERMINATED)).q_values()[0, 0] == 1
    assert train_learner(agent, ("a", "x", 1, "b", TRUNCATED)).q_values()[0, 0] == 4


def test_non_greedy_action_clears_the_traces(train_learner):
    agent = "q-learning(0.5, trace_decay=0.5)"
    episode = ("a", "x", 0, "b"), ("b", "x", 8, "c", TERMINATED)
    assert train_learner(agent, *episode).q_values()[0, 0] == 0.5 * 0.25 * 8
    penalty_step = "b", "x", -2, "c", TERMINATED  # makes x non-greedy in b
    assert train_learner(agent, penalty_step, *episode).q_values()[0, 0] == 0


def test_double_q_selects_with_one_table_and_evaluates_with_the_other():
    agent = tabrl.Learner(MODEL, "double-q(1)").agent
    table_a = agent.q_table_a
    table_b = agent.q_table_b
    for pair, value_a, value_b in [(2, 9.0, 2.0), (3, 1.0, 6.0)]:
        table_a.set(1, pair, value_a)
        table_b.set(1, pair, value_b)
    agent._update_one_table(table_a, table_b, create_step(reward=3, next_state=1), create_rng())
    assert (table_a.values[0], table_b.values[0], agent.q.values[0]) == (4, 0, 2)
