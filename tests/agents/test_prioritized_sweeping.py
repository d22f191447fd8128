import pytest

from tabrl.runtime.heap import get_max_priority
from tests.agents.helpers import CHAIN_STEPS, TERMINATED


@pytest.mark.parametrize(
    ("backups", "expected"), [(0, [0, 0, 8]), (1, [0, 4, 8]), (2, [2, 4, 8]), (9, [2, 4, 8])]
)
def test_each_backup_propagates_the_reward_by_one_state(train_learner, backups, expected):
    learner = train_learner("prioritized-sweeping", *CHAIN_STEPS, backups=backups)
    assert learner.values.tolist() == expected


def test_predecessor_with_the_higher_probability_is_backed_up_first(train_learner):
    learner = train_learner(
        "prioritized-sweeping(backups=1)",
        ("a", "x", 0, "c"),
        ("a", "x", 0, "a", TERMINATED),
        ("b", "x", 0, "c"),
        ("c", "x", 8, "a", TERMINATED),
    )
    assert learner.values.tolist() == [0, 4, 8]
    assert get_max_priority(learner.agent.backup_heap) == 0.5 * 8
