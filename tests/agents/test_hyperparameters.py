import math

import pytest

from tabrl import InputError
from tabrl.agents import as_agent


@pytest.mark.parametrize(
    ("agent", "name", "value"),
    [
        ("q-learning", "learning_rate", 1.5),
        ("q-learning", "trace_decay", -0.1),
        ("q-learning", "initial_value", math.inf),
        ("q-learning", "exploration", "gredy"),
        ("reinforce", "policy_rate", -1),
        ("explorer", "forgetting", 0),
        ("one-backup", "prior", -1),
        ("prioritized-sweeping", "backups", 2.5),
        ("dyna-q", "replays", -1),
        ("dyna-q", "recency_bonus", -1),
    ],
)
def test_error_names_the_invalid_hyperparameter(agent, name, value):
    with pytest.raises(InputError, match=name):
        as_agent(agent, **{name: value})
