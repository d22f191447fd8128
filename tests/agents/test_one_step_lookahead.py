from tests.agents.helpers import CHAIN_STEPS


def test_one_backup_updates_only_the_current_state(train_learner):
    assert train_learner("one-backup", *CHAIN_STEPS).values.tolist() == [0, 0, 8]


def test_active_td_learns_state_values_and_looks_ahead_for_action_values(train_learner):
    learner = train_learner("active-td(learning_rate=0.5)", *CHAIN_STEPS)
    assert learner.values.tolist() == [0, 0, 4]
    assert learner.q_values()[1, 0] == 0.5 * 4
