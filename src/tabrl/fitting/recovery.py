"""Model and parameter recovery: simulate a study from known parameters, and fit it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

import numpy as np
import polars as pl

from tabrl.bandits.api import TABLE_OPTIONS, BanditProblemLike, bandit, create_bandit_problem
from tabrl.bandits.problems import BanditProblem
from tabrl.bandits.simulation import create_bandit_streams, record_trace
from tabrl.displayable import Displayable
from tabrl.errors import InputError
from tabrl.fitting.api import FitMethod, fit
from tabrl.fitting.dataset import ChoiceDataset, Trials
from tabrl.fitting.model_spec import ModelSpec, parse_model_specs
from tabrl.fitting.parameter_space import NOISE_FRACTION
from tabrl.formats.types import DecimalMark
from tabrl.model.labels import Labels
from tabrl.runtime.arrays import compute_offsets
from tabrl.utils.validation import validate_int

_MAX_SUBJECTS = 100_000
_MAX_SIMULATION_SEED = 2**62
_REWARD_SAMPLE_RUNS = 50  # of a uniformly random agent, to measure the rewards' scale


class RecoveryOptions(TypedDict, total=False):
    """The keyword arguments that `recover` passes on, and documents."""

    # To `fit`
    method: FitMethod
    sticky: bool
    fixed: Mapping[str, float] | None
    starts: int
    held_out: bool | None
    progress: bool
    # To the reader of a table of payoffs
    arms: Sequence[str | int] | None
    sheet: str | None
    decimal: DecimalMark | None
    header: bool | None


@dataclass(frozen=True, eq=False)
class Recovery(Displayable):
    """How well simulated subjects' models and parameters were recovered, as `recover` returns.

    Attributes
    ----------
    models : polars.DataFrame
        The confusion matrix, with a row per pair of models: of the subjects `generated_by` one
        model, the `share` for which `best_model` has the lowest BIC.
    parameters : polars.DataFrame
        A row per generating `model`, `subject` and free `parameter`, with its `true` value and
        the value `fitted` by the same model.

    Examples
    --------
    >>> import tabrl
    >>> result = tabrl.recover("delta-softmax", subjects=3, steps=50)
    >>> result.models.rows()
    [('delta-softmax', 'delta-softmax', 1.0)]
    >>> result.parameters.shape
    (6, 5)
    """

    models: pl.DataFrame
    parameters: pl.DataFrame

    def to_frame(self) -> pl.DataFrame:
        """Tabulate the true and fitted parameters.

        Returns
        -------
        polars.DataFrame
            A copy of `parameters`.
        """
        return self.parameters.clone()

    def correlations(self) -> pl.DataFrame:
        """Correlate the true and fitted values of each parameter over subjects.

        Returns
        -------
        polars.DataFrame
            A row per `model` and `parameter`, with Spearman's rank `correlation`.
        """
        by_parameter = self.parameters.group_by("model", "parameter", maintain_order=True)
        return by_parameter.agg(correlation=pl.corr("true", "fitted", method="spearman"))


def recover(
    model: str | Sequence[str],
    problem: BanditProblemLike = "restless",
    *,
    subjects: int = 50,
    steps: int = 300,
    seed: int = 0,
    **options: Unpack[RecoveryOptions],
) -> Recovery:
    """Simulate subjects from each model, and fit every model to them.

    Parameters
    ----------
    model : str or sequence of str
        The models, as for `fit`. A fixed parameter is fixed in the simulation too.
    problem : str, path-like, table or array_like, default "restless"
        The task, as for `bandit`: a name such as "bernoulli([0.2, 0.8])", or payoffs with a row
        per trial and a column per arm.
    subjects : int, default 50
        The number of subjects to simulate from each model, at most 100,000.
    steps : int, default 300
        The number of trials for each subject.
    seed : int, default 0
        The seed of the true parameters and of the simulation.
    **options
        See Other Parameters.

    Other Parameters
    ----------------
    method, sticky, fixed, starts, held_out, progress : optional
        As for `fit`, except that `held_out` is false by default.
    arms, sheet, decimal, header : optional
        How to read a table of payoffs, as for `bandit`.

    Returns
    -------
    Recovery
        How often each model is selected, and the true and fitted parameters.

    Raises
    ------
    InputError
        If an argument is invalid.

    Notes
    -----
    The true parameters are drawn uniformly from ranges in which an agent learns the task, scaled
    to the mean and standard deviation of the rewards under random choice.

    Examples
    --------
    >>> import tabrl
    >>> result = tabrl.recover("delta-softmax", "restless", subjects=3, steps=50)
    >>> result.correlations()["parameter"].to_list()
    ['learning_rate', 'inverse_temperature']
    """
    specs = parse_model_specs(model, options.get("sticky", False), options.get("fixed"))
    fit_options: dict[str, Any] = {"held_out": False, **options}
    if fit_options.get("pooled"):
        raise InputError("recover fits each subject separately, so pooled cannot be True.")
    table_options = {name: fit_options.pop(name, None) for name in TABLE_OPTIONS}
    bandit_problem = create_bandit_problem(problem, **table_options)
    subject_count = validate_int("subjects", subjects, maximum=_MAX_SUBJECTS)
    reward_mean, reward_scale = _measure_rewards(bandit_problem, steps)
    rng = np.random.default_rng(validate_int("seed", seed, minimum=0))

    model_rows = []
    parameter_rows = []
    for spec in specs:
        true_parameters = [
            _sample_parameters(spec, rng, reward_mean, reward_scale) for _ in range(subject_count)
        ]
        simulation_seed = int(rng.integers(_MAX_SIMULATION_SEED))
        dataset = _simulate_study(
            spec, true_parameters, bandit_problem, trial_count=int(steps), seed=simulation_seed
        )
        result = fit(dataset, [candidate.name for candidate in specs], **fit_options)
        for best_model, best_count in result.comparison()["model", "best_for"].rows():
            model_rows.append((spec.name, best_model, best_count / subject_count))
        for subject, subject_fit in enumerate(result.select_fits(spec.name)):
            for name in subject_fit.errors:  # the free parameters
                true_value = true_parameters[subject][name]
                fitted_value = subject_fit.parameters[name]
                parameter_rows.append((spec.name, subject, name, true_value, fitted_value))
    return Recovery(
        models=pl.DataFrame(model_rows, ["generated_by", "best_model", "share"], orient="row"),
        parameters=pl.DataFrame(
            parameter_rows, ["model", "subject", "parameter", "true", "fitted"], orient="row"
        ),
    )


def _measure_rewards(problem: BanditProblem, steps: int) -> tuple[float, float]:
    """The mean and standard deviation over trials of the mean reward under random choice."""
    run = bandit(
        problem,
        "epsilon-greedy(1)",
        steps=steps,
        seeds=_REWARD_SAMPLE_RUNS,
        checkpoints=steps,
        progress=False,
    )
    rewards = run.to_frame()["reward"].to_numpy()
    return float(np.mean(rewards)), float(np.std(rewards)) or 1.0


def _sample_parameters(
    spec: ModelSpec, rng: np.random.Generator, mean: float, scale: float
) -> dict[str, float]:
    """Parameters of an agent that learns, for rewards with this `mean` and `scale`."""
    ranges = {
        "learning_rate": (0.1, 0.9),
        "initial_value": (mean, mean),
        "prior_mean": (mean - scale, mean + scale),
        "prior_deviation": (0.1 * scale, scale),
        "decay": (0.7, 0.99),
        "centre": (mean - scale / 2, mean + scale / 2),
        "drift": (0.05 * scale, 0.4 * scale),
        "noise": (NOISE_FRACTION * scale, NOISE_FRACTION * scale),
        "inverse_temperature": (1.5 / scale, 5 / scale),
        "epsilon": (0.05, 0.4),
        "bonus": (1.0, 3.0),
        "stickiness": (0.1 * scale, 0.6 * scale) if spec.is_sticky else (0.0, 0.0),
    }
    # Every parameter is drawn, so that fixing one does not change the values of the others.
    values = {name: float(rng.uniform(low, high)) for name, (low, high) in ranges.items()}
    values.update(spec.fixed)
    return {name: values[name] for name in spec.parameter_names}


def _simulate_study(
    spec: ModelSpec,
    parameters_by_subject: Sequence[Mapping[str, float]],
    problem: BanditProblem,
    *,
    trial_count: int,
    seed: int,
) -> ChoiceDataset:
    subject_count = len(parameters_by_subject)
    streams = create_bandit_streams(seed, subject_count)
    arms = np.empty((subject_count, trial_count), np.int64)
    rewards = np.empty((subject_count, trial_count))
    for subject, parameters in enumerate(parameters_by_subject):
        agent = spec.create_agent(problem.arm_count, parameters)
        trace = record_trace(agent, problem, streams[subject : subject + 1], trial_count)
        arms[subject] = trace.arm[0]
        rewards[subject] = trace.reward[0]
    return ChoiceDataset(
        name="simulated choices",
        subjects=Labels("subject", range(subject_count)),
        arms=Labels("arm", problem.labels),
        subject_offsets=compute_offsets(np.full(subject_count, trial_count)),
        trials=Trials(
            arm=arms.ravel(),
            reward=rewards.ravel(),
            is_block_start=np.arange(arms.size) % trial_count == 0,
            stimulus=np.zeros(arms.size, np.int64),
        ),
    )
