"""The `fit` function."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, Unpack, get_args

from tabrl.errors import InputError, create_unknown_name_error
from tabrl.fitting.dataset import ChoiceDataset
from tabrl.fitting.maximum_likelihood import EstimationConfig, ModelEstimator
from tabrl.fitting.model_spec import parse_model_specs
from tabrl.fitting.reader.choice_table import ChoiceTableOptions, read_choices
from tabrl.fitting.results import Fits
from tabrl.formats.types import TableSource
from tabrl.runtime.progress import Progress
from tabrl.utils.specs import call_factory
from tabrl.utils.validation import validate_int

FitMethod = Literal["ml", "map"]

_MAX_STARTS = 1000


def fit(
    choices: TableSource | ChoiceDataset,
    model: str | Sequence[str] = "delta-softmax",
    *,
    pooled: bool = False,
    method: FitMethod = "ml",
    sticky: bool = False,
    fixed: Mapping[str, float] | None = None,
    starts: int = 5,
    held_out: bool | None = None,
    seed: int = 0,
    progress: bool = True,
    **columns: Unpack[ChoiceTableOptions],
) -> Fits:
    """Fit learning models to people's choices.

    Parameters
    ----------
    choices : str, path-like, table or ChoiceDataset
        A file or an in-memory table with a row per trial, or the `choices` of an earlier result.
    model : str or sequence of str, default "delta-softmax"
        One model, or several to compare: "delta-softmax", "delta-epsilon-greedy",
        "kalman-softmax", "kalman-epsilon-greedy" or "kalman-bonus". A parameter in brackets is
        fixed, as in "kalman-softmax(decay=1)". The prefix "sticky-" frees `stickiness`.
    pooled : bool, default False
        Fit one set of parameters to all subjects, instead of one to each.
    method : {"ml", "map"}, default "ml"
        Maximum likelihood, or maximum a posteriori with a Beta(2, 2) prior over each parameter's
        search range.
    sticky : bool, default False
        Free `stickiness` in every model.
    fixed : mapping of str to float, optional
        Parameters to fix in every model that has them. A value in brackets takes precedence.
    starts : int, default 5
        The number of local optimizations for each fit, at most 1,000.
    held_out : bool, optional
        Also fit the first three quarters of each subject's trials, and report the negative
        log-likelihood of the rest. By default, true if there are several models.
    seed : int, default 0
        The seed from which the starting points are sampled.
    progress : bool, default True
        Show a progress bar on a terminal.
    **columns
        How to read the table: see Other Parameters. A column is given by name or by index.

    Other Parameters
    ----------------
    subject : column or list of columns, optional
        Identifies the subject. Without such a column, all rows belong to one subject.
    choice : column, optional
        The chosen arm. A blank, "NA" or "timeout" marks a missed trial.
    reward : column or list of columns, optional
        The reward. Several columns are added.
    loss : column or list of columns, optional
        Amounts whose magnitudes are subtracted from the reward. A blank is 0.
    trial : column, optional
        Numbers or dates that order the rows within a subject or block.
    block : column, list of columns or "none", optional
        Learning restarts when it changes. "none" declares that learning never restarts.
    stimulus : column or list of columns, optional
        Each stimulus has its own value for each arm.
    ignore : column or list of columns, optional
        Columns that are neither used nor checked.
    where : mapping, optional
        Fit only the rows that have one of the given values in each given column.
    missed : label or list of labels, optional
        Further choices that mark a missed trial, such as 99.
    drop_missed : bool, optional
        True removes every row with no choice, and False keeps each as a missed trial. By
        default they are kept, unless they appear not to be trials.
    arms : int or list of labels, optional
        The number of arms, or their labels. By default, the choices that any subject made.
    lookalikes : {"merge", "keep"}, optional
        How to treat labels that differ only in spelling. By default, they are an error.
    sheet : str, optional
        The sheet of a workbook.
    decimal : {".", ","}, optional
        The decimal mark. By default, it is inferred.
    header : bool, optional
        Whether the file has a header row, where columns are given by index.

    Returns
    -------
    Fits
        A fit for each model and subject, with standard errors and information criteria.

    Raises
    ------
    InputError
        If an argument or a row is invalid, or if the table allows two interpretations, as when
        an unused column behaves as a cue or a loss. The message names the options that decide.

    See Also
    --------
    recover : Check by simulation that models and parameters are identifiable.

    Notes
    -----
    Each fit minimizes the negative log-likelihood

        nll = -Σ_t log P(choice_t | choices and rewards before t, parameters)

    over ranges that are scaled to the rewards. The search screens a Latin hypercube, and runs
    L-BFGS-B (Nelder-Mead for ε-greedy choice) from its best `starts` points. Standard errors come
    from the inverse of the observed information at the optimum.

    Unless given, `initial_value` is fixed at the mean reward, and `noise` at a quarter of the
    rewards' standard deviation.

    Examples
    --------
    >>> import tabrl
    >>> table = {"choice": [1, 1, 1, 1, 2], "reward": [1, 1, 1, 1, 0]}
    >>> result = tabrl.fit(table, fixed={"learning_rate": 1, "initial_value": 0})

    Arm 1 had the higher value on the last four trials, and was chosen on three of them. So the
    estimate is log(3):

    >>> round(result.fits[0].parameters["inverse_temperature"], 3)
    1.099
    """
    if method not in get_args(FitMethod):
        raise create_unknown_name_error("method", method, get_args(FitMethod))
    specs = parse_model_specs(model, sticky, fixed)
    config = EstimationConfig(
        is_pooled=pooled,
        has_prior=method == "map",
        scores_held_out=len(specs) > 1 if held_out is None else held_out,
        start_count=validate_int("starts", starts, maximum=_MAX_STARTS),
        seed=validate_int("seed", seed, minimum=0),
    )
    if not isinstance(choices, ChoiceDataset):
        dataset = call_factory("fit", read_choices, choices, **columns)
    elif columns:
        raise InputError(f"{min(columns)} is not an option for choices that are not in a table.")
    else:
        dataset = choices

    estimators = [ModelEstimator(spec, dataset, config) for spec in specs]
    fit_count = len(specs) * (1 if pooled else len(dataset.subjects))
    fits = []
    with Progress("Fitting", progress) as progress_bar:
        for estimator in estimators:
            for subject_fit in estimator.iterate_fits():
                fits.append(subject_fit)
                progress_bar.update(len(fits) / fit_count)
    return Fits(dataset, fits)
