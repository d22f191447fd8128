"""`solve` and `evaluate`: validate the arguments, and convert to and from the user's sign."""

from __future__ import annotations

from typing import TypedDict, get_args

import numpy as np

from tabrl.errors import InputError, create_unknown_name_error
from tabrl.formats.loading import read_policy, resolve_model
from tabrl.formats.types import FilePath
from tabrl.model.alignment import align_vector, are_all_found
from tabrl.model.mdp import MDP
from tabrl.model.options import StateValuesLike
from tabrl.model.policy import Policy, PolicyLike
from tabrl.model.policy_parser import parse_policy
from tabrl.planning.criteria.dispatch import (
    Criterion,
    CriterionResult,
    CriterionSpec,
    solve_criterion,
)
from tabrl.planning.criteria.finite_horizon import (
    MAX_STORED_VALUES,
    solve_finite_horizon,
    validate_horizon_size,
)
from tabrl.planning.model_conversion import OperatorSequence
from tabrl.planning.operator import BellmanOperator
from tabrl.planning.results import Evaluation, Solution
from tabrl.planning.solution_methods import METHODS, MethodName
from tabrl.planning.solver_types import DEFAULT_MAX_ITERATIONS, SolverOptions, SolverStats
from tabrl.runtime.arrays import FloatArray
from tabrl.runtime.progress import Progress
from tabrl.utils.validation import validate_float, validate_int

_CRITERIA = get_args(Criterion)


def solve(
    mdp: MDP | FilePath,
    *,
    discount: float | None = None,
    horizon: int | None = None,
    criterion: Criterion | None = None,
    terminal_values: StateValuesLike | None = None,
    tol: float | None = None,
    method: MethodName = "auto",
    warm_start: Evaluation | StateValuesLike | None = None,
    max_iterations: int = DEFAULT_MAX_ITERATIONS,
    iterates: bool = False,
    progress: bool = True,
) -> Solution:
    """Compute an optimal policy and its values, with a proven bound on their error.

    Rewards are maximized, unless the model has `minimize=True`.

    Parameters
    ----------
    mdp : MDP, str or path
        A model, or a name or path that `load` accepts.
    discount : float, optional
        From 0 to 1, where 1 means the expected total reward. By default, the model's.
    horizon : int, optional
        Stop after this many steps, and return a policy for each step.
    criterion : {"discounted", "total", "horizon", "average"}, optional
        "average" optimizes the long-run reward per step. The others follow from
        `discount` and `horizon`.
    terminal_values : array_like or mapping, optional
        The value of each state when the horizon is reached. By default, 0.
    tol : float, optional
        The largest error to accept in any value. By default it is 1e-6, or a millionth
        of the size of the values if float64 cannot prove that.
    method : str, default "auto"
        "auto", "value-iteration", "gauss-seidel", "policy-iteration",
        "modified-policy-iteration" or "linear-programming". A horizon is always solved
        by backward induction, and accepts only the first two.
    warm_start : Evaluation, array_like or mapping, optional
        An earlier result, or a value for each state, to start from. Only the
        discounted and total criteria use it.
    max_iterations : int, default 1,000,000
        The limit on the number of Bellman backups.
    iterates : bool, default False
        Keep the values after each iteration. Requires `method="value-iteration"` and
        the discounted or total criterion.
    progress : bool, default True
        Show a progress bar on a terminal if the work takes long.

    Returns
    -------
    Solution
        The policy, its values and their error bound.

    Raises
    ------
    InputError
        If an argument is invalid, or two contradict each other.
    NoTotalError
        If the discount is 1 and the expected total reward is undefined.
    ConvergenceError
        If `tol` cannot be proven in float64, or within `max_iterations`. Its
        `error_bound` is the bound that was proven.

    See Also
    --------
    evaluate : The values of a given policy.

    Notes
    -----
    The optimal values V* are the fixed point of the Bellman operator::

        (Tv)(s) = max over a of r(s, a) + γ Σ P(s′ | s, a) v(s′)

    Every method stops by the same rule, when this bound is at most `tol`::

        max |Tv - V*| ≤ N (max |Tv - v| + δ)

    N bounds the expected discounted length of an episode, and is 1 / (1 - γ) if γ < 1.
    δ bounds the rounding error of one backup. If no episode terminates, half the range
    of Tv - v replaces its maximum, and a constant is added to Tv (MacQueen 1966).

    If no N is known, or δ is too large, V* is enclosed between the solutions of two
    problems whose rewards are slightly decreased and slightly increased. With a
    horizon, the only error is rounding. Under the average criterion, the gain of each
    end component is between the minimum and maximum of Tv - v (Odoni 1969).

    Examples
    --------
    >>> import tabrl
    >>> solution = tabrl.solve("forest", discount=0.9)
    >>> solution.values.round(3)
    array([26.244, 29.484, 33.484])
    >>> solution.policy
    array([0, 0, 0])
    >>> solution.error_bound <= 1e-6
    True

    A horizon gives a policy for each step:

    >>> tabrl.solve("forest", discount=1, horizon=2).policy
    array([[0, 0, 0],
           [0, 1, 0]])
    """
    mdp = resolve_model(mdp)
    spec = _validate_criterion(mdp, criterion, discount, horizon, terminal_values, tol)
    _validate_method(method, spec.name, iterates)
    max_iterations = validate_int("max_iterations", max_iterations)
    initial_values = None if warm_start is None else _read_warm_start(mdp, warm_start)

    operators = OperatorSequence(mdp, spec.discount)
    stats = SolverStats()
    with Progress("Solving", progress) as progress_bar:
        result = solve_criterion(
            operators.get_operator,
            spec,
            SolverOptions(method, max_iterations, progress_bar),
            stats,
            get_label=mdp.states.__getitem__,
            initial_values=initial_values,
        )
    iterate_values = None
    if iterates:
        iterate_values = mdp.objective.to_user(
            _compute_iterates(operators.get_operator(), initial_values, stats.iteration_count)
        )
    return Solution(
        **_convert_result(mdp, spec, result),
        _policy=Policy.from_pairs(mdp, result.policy_pairs),
        policy_loss=result.policy_loss,
        method=_describe_method(method, spec.name, stats),
        iterations=stats.iteration_count,
        convergence=np.array(stats.history).reshape(-1, 2),
        iterates=iterate_values,
    )


def evaluate(
    mdp: MDP | FilePath,
    policy: PolicyLike,
    *,
    discount: float | None = None,
    horizon: int | None = None,
    criterion: Criterion | None = None,
    terminal_values: StateValuesLike | None = None,
    tol: float | None = None,
    progress: bool = True,
) -> Evaluation:
    """Compute the values of a policy, with a proven bound on their error.

    Parameters
    ----------
    mdp : MDP, str or path
        A model, or a name or path that `load` accepts.
    policy : result, array_like, mapping, callable, str or path
        One of:

        - the result of `solve`, `learn` or `estimate`;
        - (S,) indices into `mdp.actions`, or (S, A) probabilities;
        - "uniform";
        - a mapping, function or pandas object from each state to an action or to
          {action: probability};
        - a policy table, or its path.

        With a horizon, it may also be (horizon, S), (horizon, S, A) or a list of mappings.
    discount : float, optional
        From 0 to 1, where 1 means the expected total reward. By default, the model's.
    horizon : int, optional
        Stop after this many steps.
    criterion : {"discounted", "total", "horizon", "average"}, optional
        "average" gives the long-run reward per step. The others follow from `discount`
        and `horizon`.
    terminal_values : array_like or mapping, optional
        The value of each state when the horizon is reached. By default, 0.
    tol : float, optional
        The largest error to accept in any value. By default it is 1e-6, or a millionth
        of the size of the values if float64 cannot prove that.
    progress : bool, default True
        Show a progress bar on a terminal if the work takes long.

    Returns
    -------
    Evaluation
        The policy's values and their error bound.

    Raises
    ------
    InputError
        If the policy is invalid in some state, or two arguments contradict each other.
    NoTotalError
        If the discount is 1 and the policy's expected total reward is undefined.
    ConvergenceError
        If `tol` cannot be proven in float64. Its `error_bound` is the bound that was proven.

    See Also
    --------
    solve : An optimal policy.

    Notes
    -----
    With the policy's expected rewards r and transition matrix P, its values solve
    V = r + γPV. The result is Tv = r + γPv for some v, with the bound of `solve`::

        max |Tv - V| ≤ N (max |Tv - v| + δ)

    N bounds the expected discounted length of an episode, and is 1 / (1 - γ) if γ < 1.
    δ bounds the rounding error, including that of mixing a stochastic policy's actions.

    Examples
    --------
    >>> import tabrl
    >>> tabrl.evaluate("forest", [1, 1, 1], discount=0.9).values.round(3) + 0.0
    array([0., 1., 2.])
    >>> round(tabrl.evaluate("grid-4x3", "uniform").start_value, 3)
    -1.587
    """
    mdp = resolve_model(mdp)
    spec = _validate_criterion(mdp, criterion, discount, horizon, terminal_values, tol)
    parsed_policy = parse_policy(read_policy(policy), mdp, horizon=spec.horizon)
    operators = OperatorSequence(mdp, spec.discount, parsed_policy)
    with Progress("Evaluating", progress) as progress_bar:
        result = solve_criterion(
            operators.get_operator,
            spec,
            SolverOptions(progress=progress_bar),
            SolverStats(),
            get_label=mdp.states.__getitem__,
        )
    return Evaluation(**_convert_result(mdp, spec, result), _policy=parsed_policy)


def _validate_criterion(
    mdp: MDP,
    criterion: Criterion | None,
    discount: float | None,
    horizon: int | None,
    terminal_values: StateValuesLike | None,
    tolerance: float | None,
) -> CriterionSpec:
    """Infer the criterion, and reject arguments that contradict each other."""
    if criterion is not None and criterion not in _CRITERIA:
        raise create_unknown_name_error("criterion", criterion, _CRITERIA)
    if horizon is None and (terminal_values is not None or criterion == "horizon"):
        argument = 'criterion="horizon"' if terminal_values is None else "terminal_values"
        raise InputError(
            f"{argument} requires horizon, the number of steps after which to stop; got none."
        )
    if criterion in ("average", "total"):
        if discount not in (None, 1):
            raise InputError(f"The {criterion} criterion takes no discount, but got {discount}.")
        discount = 1.0
    discount = mdp.resolve_discount(discount)
    if tolerance is not None:
        tolerance = validate_float("tol", tolerance)
        if tolerance <= 0:
            raise InputError(f"tol must be above 0, not {tolerance:g}.")

    if horizon is None:
        if criterion != "average":
            criterion = "total" if discount == 1 else "discounted"
        return CriterionSpec(criterion, discount, tolerance)
    if criterion == "average":
        raise InputError(f"The average criterion takes no horizon, but got {horizon}.")
    horizon = validate_int("horizon", horizon)
    validate_horizon_size(horizon, len(mdp.states))
    final_values = _read_terminal_values(mdp, terminal_values)
    return CriterionSpec("horizon", discount, tolerance, horizon, final_values)


def _validate_method(method: str, criterion: Criterion, keeps_iterates: bool) -> None:
    if method not in METHODS:
        raise create_unknown_name_error("method", method, METHODS)
    if criterion == "horizon" and method not in ("auto", "value-iteration"):
        raise InputError(
            "A horizon is solved by backward induction, so method must be 'auto' or "
            f"'value-iteration'; got {method!r}."
        )
    if keeps_iterates and (method != "value-iteration" or criterion in ("horizon", "average")):
        raise InputError(
            'iterates requires method="value-iteration" and the discounted or total criterion; '
            f"got method={method!r} and the {criterion} criterion."
        )


def _read_terminal_values(mdp: MDP, terminal_values: StateValuesLike | None) -> FloatArray:
    """`terminal_values` by state index, as rewards to maximize."""
    if terminal_values is None:
        return np.zeros(len(mdp.states))
    values = align_vector("terminal_values", terminal_values, mdp.states)
    is_finite = np.isfinite(values)
    if not is_finite.all():
        state = int(is_finite.argmin())
        raise InputError(
            f"State {mdp.states[state]!r}: terminal_values must be finite; got {values[state]}."
        )
    return mdp.objective.to_maximized(values)


def _read_warm_start(mdp: MDP, warm_start: Evaluation | StateValuesLike) -> FloatArray:
    """`warm_start` by state index, as rewards to maximize. A value that is not finite becomes 0."""
    if isinstance(warm_start, Evaluation):
        states = warm_start.mdp.states
        is_reordered = (
            states is not mdp.states and states != mdp.states and are_all_found(states, mdp.states)
        )
        if is_reordered:
            warm_start = dict(zip(states, warm_start.values.tolist(), strict=True))
        else:
            warm_start = warm_start.values
    values = mdp.objective.to_maximized(align_vector("warm_start", warm_start, mdp.states))
    return np.nan_to_num(values, posinf=0.0, neginf=0.0)


class _ResultFields(TypedDict):
    """The fields that `Evaluation` and `Solution` share, except for the policy."""

    mdp: MDP
    criterion: Criterion
    discount: float
    values: FloatArray
    error_bound: float
    gain: FloatArray | None
    values_by_step: FloatArray | None


def _convert_result(mdp: MDP, spec: CriterionSpec, result: CriterionResult) -> _ResultFields:
    """Convert the values to the user's sign."""
    to_user = mdp.objective.to_user
    return {
        "mdp": mdp,
        "criterion": spec.name,
        "discount": spec.discount,
        "values": to_user(result.values),
        "error_bound": result.error_bound,
        "gain": None if result.gain is None else to_user(result.gain),
        "values_by_step": None if result.values_by_step is None else to_user(result.values_by_step),
    }


def _compute_iterates(
    operator: BellmanOperator, initial_values: FloatArray | None, iteration_count: int
) -> FloatArray:
    """Repeat value iteration without the solver's shifts. Row k has the values after k backups."""
    if iteration_count * operator.state_count > MAX_STORED_VALUES:
        raise InputError(
            f"{iteration_count:,} iterates of {operator.state_count:,} values exceed the limit of "
            f"{MAX_STORED_VALUES:,} values. Increase tol."
        )
    if initial_values is None:
        initial_values = operator.create_zero_values()
    result = solve_finite_horizon(lambda _: operator, iteration_count, initial_values)
    return result.values_by_step[::-1]


def _describe_method(method: str, criterion: Criterion, stats: SolverStats) -> str:
    if criterion == "horizon":
        return "backward induction"
    if method != "auto":
        return method
    return f"auto ({', '.join(stats.techniques) or 'one backup'})"
