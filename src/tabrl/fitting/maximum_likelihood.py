"""Maximum-likelihood and maximum a posteriori estimation of one model's parameters."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from tabrl.fitting.dataset import MISSED_TRIAL, ChoiceDataset, Trials
from tabrl.fitting.likelihood import Likelihood
from tabrl.fitting.model_spec import ModelSpec
from tabrl.fitting.optimization import ObjectiveFunction, minimize_objective
from tabrl.fitting.parameter_space import ParameterSpace, get_parameter
from tabrl.fitting.results import Fit
from tabrl.fitting.standard_errors import estimate_uncertainty
from tabrl.runtime.arrays import BoolArray, FloatArray

_HELD_OUT_FRACTION = 0.25  # of each subject's trials, at the end
_PRIOR_DENSITY_FLOOR = 1e-9  # keeps the log-prior finite at the bounds


@dataclass(frozen=True)
class EstimationConfig:
    is_pooled: bool
    has_prior: bool  # Beta(2, 2) on each coordinate of the unit cube
    scores_held_out: bool
    start_count: int
    seed: int


class _Optimum(NamedTuple):
    space: ParameterSpace
    objective: ObjectiveFunction
    point: FloatArray  # in the unit cube
    parameter_vector: FloatArray


class ModelEstimator:
    """Fits one model to the subjects of one dataset."""

    def __init__(self, spec: ModelSpec, dataset: ChoiceDataset, config: EstimationConfig) -> None:
        agent = spec.create_agent(len(dataset.arms), spec.fixed)
        self._spec = spec
        self._dataset = dataset
        self._config = config
        self._default_vector = agent.parameters
        # Under ε-greedy choice, the likelihood is piecewise constant in the learning parameters.
        self._is_smooth = bool(agent.uses_softmax)
        self._likelihood = Likelihood(agent, dataset.stimulus_count)

    def iterate_fits(self) -> Iterator[Fit]:
        """Yield a fit for each subject in order, or one pooled fit."""
        dataset = self._dataset
        is_training = _find_training_trials(dataset)
        if self._config.is_pooled:
            yield self._fit_trials(None, dataset.trials, is_training)
            return
        for subject_index, subject in enumerate(dataset.subjects):
            rows = dataset.get_subject_rows(subject_index)
            yield self._fit_trials(subject, dataset.trials.select_rows(rows), is_training[rows])

    def _fit_trials(self, subject: Hashable | None, trials: Trials, is_training: BoolArray) -> Fit:
        trials = trials.renumber_arms()
        held_out_nll = None
        if self._config.scores_held_out:
            training_optimum = self._find_optimum(trials, is_training)
            held_out_nll = self._compute_nll(training_optimum, trials, ~is_training)

        all_trials = np.ones(len(trials.arm), np.bool_)
        optimum = self._find_optimum(trials, all_trials)
        uncertainty = estimate_uncertainty(
            optimum.objective, optimum.point, is_smooth=self._is_smooth
        )
        # The delta method converts the errors from the unit cube to each parameter's unit.
        standard_errors = uncertainty.standard_errors * optimum.space.compute_abs_derivatives(
            optimum.point
        )
        free_names = optimum.space.free_names
        return Fit(
            subject=subject,
            model=self._spec.name,
            nll=self._compute_nll(optimum, trials, all_trials),
            parameters={
                name: get_parameter(optimum.parameter_vector, name)
                for name in self._spec.parameter_names
            },
            errors=dict(zip(free_names, standard_errors.tolist(), strict=True)),
            at_bound=list(compress(free_names, uncertainty.is_at_bound)),
            unidentified=list(compress(free_names, uncertainty.is_unidentified)),
            trials=int(np.count_nonzero(trials.arm != MISSED_TRIAL)),
            held_out_nll=held_out_nll,
        )

    def _find_optimum(self, trials: Trials, is_scored: BoolArray) -> _Optimum:
        # Only scored rewards set the defaults and search ranges, so held-out data cannot leak.
        rewards = trials.reward[is_scored & (trials.arm != MISSED_TRIAL)]
        space = ParameterSpace(self._spec, self._default_vector, rewards)

        def compute_objective(points: FloatArray) -> FloatArray:
            vectors = space.to_parameter_vectors(points)
            values = self._likelihood.compute_nlls(vectors, trials, is_scored)
            if self._config.has_prior:
                values -= np.log(points * (1 - points) + _PRIOR_DENSITY_FLOOR).sum(axis=1)
            return values

        point = minimize_objective(
            compute_objective,
            len(space.free_names),
            start_count=self._config.start_count,
            seed=self._config.seed,
            is_smooth=self._is_smooth,
        )
        return _Optimum(space, compute_objective, point, space.to_parameter_vectors(point[None])[0])

    def _compute_nll(self, optimum: _Optimum, trials: Trials, is_scored: BoolArray) -> float:
        nlls = self._likelihood.compute_nlls(optimum.parameter_vector[None], trials, is_scored)
        return float(nlls[0])


def _find_training_trials(dataset: ChoiceDataset) -> BoolArray:
    """The trials of each subject that precede the held-out ones."""
    trial_counts = np.diff(dataset.subject_offsets).astype(np.int64)
    training_counts = (1 - _HELD_OUT_FRACTION) * trial_counts
    return dataset.compute_trial_indices() < np.repeat(training_counts, trial_counts)
