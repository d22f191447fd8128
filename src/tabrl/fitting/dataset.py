"""The choices of a study, in the form that the likelihood reads."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from tabrl.model.labels import Labels
from tabrl.runtime.arrays import BoolArray, FloatArray, IndexArray, IntArray

MISSED_TRIAL = -1


class Trials(NamedTuple):
    """Arrays by trial, in time order."""

    arm: IntArray  # the index of the chosen arm, or MISSED_TRIAL
    reward: FloatArray
    is_block_start: BoolArray  # where learning restarts
    stimulus: IntArray  # numbered from 0 in each block

    def select_rows(self, rows: slice) -> Trials:
        return Trials._make(array[rows] for array in self)

    def renumber_arms(self) -> Trials:
        """Number the arms in order of first choice, so that labels cannot affect rounding."""
        has_choice = self.arm != MISSED_TRIAL
        _, first_trials, inverse = np.unique(
            self.arm[has_choice], return_index=True, return_inverse=True
        )
        ranks = np.argsort(np.argsort(first_trials))
        arm = np.full(len(self.arm), MISSED_TRIAL)
        arm[has_choice] = ranks[inverse]
        return self._replace(arm=arm)


@dataclass(frozen=True)
class ChoiceDataset:
    """The trials of every subject of a study.

    Attributes
    ----------
    name : str
        The source of the data, for messages and titles.
    subjects, arms : Labels
        The labels of the subjects and of the arms.
    subject_offsets : ndarray
        Subject `i` has the trials `subject_offsets[i]:subject_offsets[i + 1]`.
    trials : Trials
        The arm, reward, block start and stimulus of each trial.
    key_columns : polars.DataFrame or None
        The table's own block, trial and stimulus of each trial. None for simulated choices.
    """

    name: str
    subjects: Labels
    arms: Labels
    subject_offsets: IndexArray
    trials: Trials
    key_columns: pl.DataFrame | None = None

    @property
    def stimulus_count(self) -> int:
        """The largest number of stimuli in one block."""
        return int(self.trials.stimulus.max()) + 1

    def get_subject_rows(self, subject_index: int) -> slice:
        return slice(self.subject_offsets[subject_index], self.subject_offsets[subject_index + 1])

    def get_subject_trials(self, subject_index: int) -> Trials:
        return self.trials.select_rows(self.get_subject_rows(subject_index))

    def compute_trial_indices(self) -> IntArray:
        """The index of each trial among those of its subject."""
        first_rows = np.repeat(self.subject_offsets[:-1], np.diff(self.subject_offsets))
        return np.arange(len(first_rows)) - first_rows
