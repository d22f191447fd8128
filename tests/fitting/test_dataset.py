"""The arrays of a study's trials."""

import numpy as np

from tabrl.fitting.dataset import MISSED_TRIAL, Trials


def test_arms_are_renumbered_in_order_of_first_choice():
    arms = np.array([5, MISSED_TRIAL, 0, 5, 9, 0])
    trials = Trials(arms, np.zeros(6), np.zeros(6, np.bool_), np.zeros(6, np.int64))
    assert trials.renumber_arms().arm.tolist() == [0, MISSED_TRIAL, 1, 0, 2, 1]
