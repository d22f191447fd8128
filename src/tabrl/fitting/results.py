"""The results of `fit`."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from tabrl.displayable import Displayable
from tabrl.errors import create_unknown_name_error
from tabrl.fitting.dataset import MISSED_TRIAL, ChoiceDataset
from tabrl.fitting.likelihood import Likelihood, TrialPredictions
from tabrl.fitting.model_spec import parse_model_spec
from tabrl.fitting.parameter_space import replace_parameters
from tabrl.runtime.arrays import expand_offsets


@dataclass(frozen=True)
class Fit:
    """One model's fit to one subject, or to all subjects pooled.

    Attributes
    ----------
    subject : hashable or None
        The subject's label, or None for a pooled fit.
    model : str
        The model's name, as it was passed to `fit`.
    nll : float
        The negative log-likelihood at the estimate. It does not include the prior.
    parameters : dict of str to float
        The value of every parameter, free or fixed.
    errors : dict of str to float
        The standard error of each free parameter, from the observed information. It is NaN for
        a parameter in `at_bound` or `unidentified`.
    at_bound : list of str
        The free parameters whose estimate is at an end of the search range.
    unidentified : list of str
        The free parameters that the data does not constrain within the search range.
    trials : int
        The number of trials with a choice.
    held_out_nll : float or None
        The negative log-likelihood of each subject's last quarter of trials, under a fit to the
        other trials. None unless `fit` computed it.
    """

    subject: Hashable | None
    model: str
    nll: float
    parameters: dict[str, float]
    errors: dict[str, float]
    at_bound: list[str]
    unidentified: list[str]
    trials: int
    held_out_nll: float | None

    @property
    def aic(self) -> float:
        """Akaike's information criterion, 2 nll + 2k for k free parameters."""
        return 2 * self.nll + 2 * len(self.errors)

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, 2 nll + k log(trials) for k free parameters."""
        return 2 * self.nll + len(self.errors) * math.log(max(self.trials, 1))


@dataclass(frozen=True, eq=False, repr=False)
class Fits(Displayable):
    """The fits of one or more models to a study, as `fit` returns them.

    Attributes
    ----------
    choices : ChoiceDataset
        The trials that were fitted. `choices.subjects` and `choices.arms` hold the labels.
    fits : list of Fit
        One fit for each model and subject, ordered by model and then by subject. Each has `nll`,
        `aic`, `bic`, `parameters`, `errors`, `at_bound`, `unidentified` and `held_out_nll`.

    Examples
    --------
    >>> import tabrl
    >>> table = {"choice": ["a", "a", "b", "a"], "reward": [1, 1, 0, 1]}
    >>> model = "delta-softmax(learning_rate=0.5, initial_value=0, inverse_temperature=1)"
    >>> result = tabrl.fit(table, model)
    >>> round(result.fits[0].nll, 3)
    2.691
    >>> result.trials()["value_a"].to_list()
    [0.0, 0.5, 0.75, 0.75]
    """

    choices: ChoiceDataset
    fits: list[Fit]

    def to_frame(self) -> pl.DataFrame:
        """Tabulate the fits.

        Returns
        -------
        polars.DataFrame
            A row per fit: `subject`, `model`, `trials`, `nll`, `aic`, `bic`, `held_out_nll`, each
            parameter, `NAME_error` for each free parameter, and the space-separated names in
            `at_bound` and `unidentified`.
        """
        rows = [_to_row(fit) for fit in self.fits]
        return pl.DataFrame(rows, infer_schema_length=None).fill_nan(None)

    def comparison(self) -> pl.DataFrame:
        """Compare the models.

        Returns
        -------
        polars.DataFrame
            A row per model, in order of increasing BIC. `nll`, `aic`, `bic` and, if it was
            computed, `held_out_nll` are sums over subjects. `best_for` counts the subjects for
            which the model has the lowest BIC.
        """
        summed_columns = ["nll", "aic", "bic"]
        if self.fits[0].held_out_nll is not None:
            summed_columns.append("held_out_nll")
        return (
            self.to_frame()
            .with_columns(best_for=pl.col("bic").rank("ordinal").over("subject") == 1)
            .group_by("model", maintain_order=True)
            .agg(pl.col(*summed_columns, "best_for").sum())
            .sort("bic")
        )

    def select_fits(self, model: str | None = None) -> list[Fit]:
        """Select the fits of one model.

        Parameters
        ----------
        model : str, optional
            A name that was passed to `fit`. By default, the model with the lowest total BIC.

        Returns
        -------
        list of Fit
            A fit for each subject in order, or the one pooled fit.

        Raises
        ------
        InputError
            If `model` was not fitted.
        """
        if model is None:
            model = self.comparison()["model"][0]
        if model not in self._model_names:
            raise create_unknown_name_error("model", model, self._model_names)
        return [fit for fit in self.fits if fit.model == model]

    def trials(self, model: str | None = None) -> pl.DataFrame:
        """Tabulate one fitted model's predictions before each choice.

        Parameters
        ----------
        model : str, optional
            A name that was passed to `fit`. By default, the model with the lowest total BIC.

        Returns
        -------
        polars.DataFrame
            A row per trial: `subject`, the table's block, trial and stimulus, `choice`, `reward`,
            the `probability` of the choice, the `prediction_error`, `explores` (whether another
            arm had a higher value), and `value_ARM` for each arm. The columns that depend on the
            choice are null in a missed trial.

        Raises
        ------
        InputError
            If `model` was not fitted.
        """
        dataset = self.choices
        trials = dataset.trials
        predictions = predict_trials(dataset, self.select_fits(model), range(len(dataset.subjects)))
        arm_values = predictions.arm_values
        chosen_values = arm_values[np.arange(len(trials.arm)), trials.arm]

        key_columns = {} if dataset.key_columns is None else dataset.key_columns.to_dict()
        key_columns.setdefault("trial", pl.Series(dataset.compute_trial_indices() + 1))
        choice_columns = {
            "reward": trials.reward,
            "probability": predictions.choice_probability,
            "prediction_error": trials.reward - chosen_values,
            "explores": chosen_values < arm_values.max(axis=1),
        }
        has_choice = pl.Series(trials.arm != MISSED_TRIAL)
        subjects = dataset.subjects.to_series("subject", expand_offsets(dataset.subject_offsets))
        return pl.DataFrame([subjects]).with_columns(
            **key_columns,
            choice=dataset.arms.to_series("choice", trials.arm),
            **{
                name: pl.when(has_choice).then(pl.Series(values))
                for name, values in choice_columns.items()
            },
            **{f"value_{label}": arm_values[:, arm] for arm, label in enumerate(dataset.arms)},
        )

    def __repr__(self) -> str:
        return f"<Fits of {len(self.choices.subjects):,} subjects: {', '.join(self._model_names)}>"

    @property
    def _model_names(self) -> list[str]:
        return list(dict.fromkeys(fit.model for fit in self.fits))


def predict_trials(
    dataset: ChoiceDataset, fits: list[Fit], subject_indices: Iterable[int]
) -> TrialPredictions:
    """The predictions for these subjects' trials, under `fits` from `Fits.select_fits`."""
    agent = parse_model_spec(fits[0].model).create_agent(len(dataset.arms), {})
    likelihood = Likelihood(agent, dataset.stimulus_count)
    is_pooled = fits[0].subject is None
    by_subject = []
    for subject_index in subject_indices:
        fit = fits[0] if is_pooled else fits[subject_index]
        parameter_vector = replace_parameters(agent.parameters, fit.parameters)
        trials = dataset.get_subject_trials(subject_index)
        by_subject.append(likelihood.predict_trials(parameter_vector, trials))
    return TrialPredictions._make(map(np.concatenate, zip(*by_subject, strict=True)))


def _to_row(fit: Fit) -> dict[str, object]:
    return {
        "subject": fit.subject,
        "model": fit.model,
        "trials": fit.trials,
        "nll": fit.nll,
        "aic": fit.aic,
        "bic": fit.bic,
        "held_out_nll": fit.held_out_nll,
        **fit.parameters,
        **{f"{name}_error": error for name, error in fit.errors.items()},
        "at_bound": " ".join(fit.at_bound),
        "unidentified": " ".join(fit.unidentified),
    }
