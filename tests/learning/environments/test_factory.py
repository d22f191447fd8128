"""Each source gets the implementation with the capabilities that it can provide."""

import gymnasium
import pytest

from tabrl import InputError
from tabrl.learning.environments.factory import create_environment
from tests.learning.helpers import GRID, FixedLengthEnv


@pytest.mark.parametrize(("source", "expected"), [(GRID, True), (FixedLengthEnv(1), False)])
def test_only_a_model_is_parallel_reproducible_and_compiled(source, expected):
    environment = create_environment(source)
    assert environment.source is source
    assert environment.supports_parallel_seeds is expected
    assert environment.is_reproducible is expected
    assert environment.has_compiled_steps is expected


def test_model_extraction_can_be_disabled():
    env = gymnasium.make("FrozenLake-v1")
    assert len(create_environment(env).model.states) == 16
    assert create_environment(env, extract_model=False).model is None


@pytest.mark.parametrize(
    ("source", "bins", "message"),
    [(GRID, 4, "not for a model"), ([1, 2], None, r"gymnasium.Env, not \[1, 2\]")],
)
def test_invalid_sources_are_rejected(source, bins, message):
    with pytest.raises(InputError, match=message):
        create_environment(source, bins)
