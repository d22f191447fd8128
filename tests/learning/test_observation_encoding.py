"""Observations of each Gymnasium space map to distinct states."""

import numpy as np
import pytest
from gymnasium import spaces

import tabrl
from tabrl import InputError
from tabrl.learning.observation_encoding import ObservationEncoder
from tests.learning.helpers import ContextualBanditEnv

UNBOUNDED_BOX = spaces.Box(-np.inf, np.inf, (1,))


@pytest.mark.parametrize(
    ("space", "observations", "bins"),
    [
        (spaces.Discrete(3, start=-7), [-7, -5], None),
        (spaces.MultiDiscrete([2, 3], start=[1, 1]), [np.array([1, 3]), np.array([2, 1])], None),
        (
            spaces.Tuple([spaces.Discrete(2), spaces.MultiBinary(2)]),
            [(0, [0, 1]), (0, [1, 0])],
            None,
        ),
        (
            spaces.Dict(b=spaces.Discrete(2), a=spaces.Discrete(3)),
            [{"b": 1, "a": 0}, {"a": 2, "b": 0}],
            None,
        ),
        (spaces.Box(0, 1, (2,)), [[0.1, 0.9], [0.6, 1.0]], 2),
        (UNBOUNDED_BOX, [[-1e9], [3.0]], [[0.0, 1.0]]),
    ],
)
def test_an_agent_distinguishes_two_observations(space, observations, bins):
    env = ContextualBanditEnv(space, observations)
    run = tabrl.learn(env, "q-learning", steps=400, discount=1, bins=bins)
    assert [run.learner().recommend(observation) for observation in observations] == [5, 6]
    assert run.rollouts[0].value == 1


def test_states_are_in_row_major_order_of_their_labels():
    encoder = ObservationEncoder(spaces.MultiDiscrete([2, 3], start=[1, -1]), None)
    labels = [(1, -1), (1, 0), (1, 1), (2, -1), (2, 0), (2, 1)]
    assert list(encoder.states) == [encoder.decode(state) for state in range(6)] == labels
    assert [encoder.encode(np.array(label)) for label in labels] == list(range(6))


def test_a_value_on_an_edge_is_in_the_upper_bin():
    encoder = ObservationEncoder(spaces.Box(0, 4, (1,)), 4)
    assert [encoder.encode([value]) for value in (-9, 0.99, 1, 3, 9)] == [0, 0, 1, 3, 3]


@pytest.mark.parametrize(
    ("space", "bins", "observation"),
    [
        (spaces.Discrete(2), None, 5),
        (spaces.Discrete(2), None, 0.5),
        (spaces.MultiBinary(2), None, [1]),
        (spaces.Box(0, 1, (1,)), 2, [np.nan]),
    ],
)
def test_an_observation_outside_the_space_is_rejected(space, bins, observation):
    with pytest.raises(InputError, match=r"The observation .* is not in"):
        ObservationEncoder(space, bins).encode(observation)


@pytest.mark.parametrize(
    ("space", "bins", "message"),
    [
        (spaces.Discrete(2), 3, "have 0 components to discretize"),
        (spaces.Box(0, 1, (1,)), [2, 2], "have 1 components to discretize"),
        (spaces.Box(0, 1, (2,)), [0.25, 0.5], "a list of their own"),
        (UNBOUNDED_BOX, 4, "from -inf to inf"),
        (UNBOUNDED_BOX, [[1, 1]], "strictly increasing"),
        (spaces.Text(3), None, "cannot be encoded"),
    ],
)
def test_invalid_bins_and_spaces_are_rejected(space, bins, message):
    with pytest.raises(InputError, match=message):
        ObservationEncoder(space, bins)
