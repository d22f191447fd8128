from tabrl.agents import DynaQ
from tests.agents.helpers import TERMINATED, create_rng, create_step, create_task


def test_each_replay_is_one_more_update(train_learner):
    learner = train_learner("dyna-q(0.5, replays=2)", ("a", "x", 8, "b", TERMINATED))
    assert learner.q_values()[0, 0] == 8 * (1 - 0.5**3)


def test_recency_bonus_grows_with_the_root_of_the_time_since_the_last_try():
    agent = DynaQ(replays=0, recency_bonus=0.5)
    agent.initialize_for_task(create_task(2, 1))
    rng = create_rng()
    for _ in range(16):
        agent.learn_from_step(create_step(pair=0, reward=3, next_state=1), rng)
    steps = {agent._simulate_step(rng) for _ in range(20)}
    tried_step = create_step(pair=0, reward=3 + 0.5 * 1, next_state=1)
    untried_step = create_step(pair=1, reward=0.5 * 4, next_state=0)
    assert steps == {tried_step, untried_step}
