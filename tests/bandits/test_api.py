import numpy as np
import pytest

import tabrl
from tabrl import InputError


@pytest.mark.parametrize(
    ("problem", "options", "message"),
    [
        ("tesbed", {}, "Did you mean 'testbed'"),
        ("testbed", {"arms": [0, 1]}, r"arms applies only to a table.*testbed\(arms=5\)"),
        (np.eye(2), {"steps": 3}, "got steps=3, and a table of payoffs has 2 trials"),
        ("testbed", {"seeds": 10**6, "checkpoints": 101}, "checkpoints is 101"),
    ],
)
def test_invalid_arguments_are_rejected(problem, options, message):
    with pytest.raises(InputError, match=message):
        tabrl.bandit(problem, **options)
