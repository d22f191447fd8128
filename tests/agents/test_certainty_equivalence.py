from tests.agents.helpers import CHAIN_STEPS


def test_reward_propagates_to_every_state_in_one_step(train_learner):
    assert train_learner("certainty-equivalent", *CHAIN_STEPS).values.tolist() == [2, 4, 8]


def test_backups_use_the_optimism_of_the_exploration_rule(train_learner):
    learner = train_learner("certainty-equivalent(optimism(10, tries=1))", ("a", "x", 1, "b"))
    assert learner.agent.q.values[:2].tolist() == [1 + 0.5 * 10, 10]
