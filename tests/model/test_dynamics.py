"""Row selection and mixing, against known matrices."""

import numpy as np

from tabrl.model.dynamics import (
    EPISODE_END,
    mix_pairs,
    restrict_to_policy,
    select_pairs,
    to_csr_array,
)
from tests.model.helpers import create_machine_model


def to_rows(dynamics):
    """The dense matrix, with the termination probability as a last column."""
    return np.column_stack(
        [to_csr_array(dynamics).toarray(), dynamics.termination_probability]
    ).tolist()


def test_restrict_to_policy_selects_one_row_per_state():
    chain = restrict_to_policy(create_machine_model().storage.dynamics, np.uint32([0, 2, 4]))
    assert to_rows(chain) == [[0.75, 0.25, 0, 0], [0.5, 0, 0, 0.5], [0, 0, 0, 1]]


def test_mix_pairs_averages_the_rows_of_each_state():
    weights = np.array([0.5, 0.5, 0.25, 0.75, 1])
    chain = mix_pairs(create_machine_model().storage.dynamics, weights)
    assert to_rows(chain) == [[0.375, 0.125, 0.5, 0], [0.125, 0, 0.75, 0.125], [0, 0, 0, 1]]


def test_select_pairs_turns_removed_states_into_termination():
    selected = select_pairs(
        create_machine_model().storage.dynamics,
        pairs=np.uint32([0, EPISODE_END]),
        pair_start=np.uint32([0, 2]),
        state_map=np.uint32([0, EPISODE_END, EPISODE_END]),
    )
    assert to_rows(selected) == [[0.75, 0.25], [0, 1]]
