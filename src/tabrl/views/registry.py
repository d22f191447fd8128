"""The view of each result type: its text summary, JSON record, output table and plot kinds.

`print`, notebooks, `plot` and the command's `--json`, `--output` and `--plot` all look up `VIEWS`.
To support a new result type, subclass `Displayable` and add one entry there.

Functions are referred to by name and imported on first use, so that `--help` does not import Numba
and printing does not import Matplotlib.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from tabrl.errors import InputError
from tabrl.utils.specs import Spec, call_factory, parse_spec
from tabrl.views.text.summary import Summary, SummaryOptions

if TYPE_CHECKING:
    import polars
    from matplotlib.figure import Figure

    from tabrl.displayable import PlotPath
    from tabrl.model.mdp import MDP
    from tabrl.views.json_output import Record

Returned = TypeVar("Returned")

PLOT_SUFFIXES = ".png", ".svg", ".pdf"
MAX_GRAPH_STATES = 16
MAX_GRAPH_OUTCOMES = 48


@dataclass(frozen=True)
class LazyFunction(Generic[Returned]):
    """The function that `reference` names as "module:function", relative to `tabrl.views`."""

    reference: str

    def load(self) -> Callable[..., Returned]:
        module_name, function_name = self.reference.split(":")
        module = importlib.import_module(f"tabrl.views.{module_name}")
        function: Callable[..., Returned] = getattr(module, function_name)
        return function


class PlotContext(NamedTuple):
    """The facts that decide which plot kinds are available.

    All of them follow from a call's inputs, so a command can validate `--plot-kind` before it runs.
    """

    mdp: MDP | None = None
    horizon: int | None = None
    model_count: int = 0  # of fitted choice models
    is_tuned: bool = False


class Requirement(NamedTuple):
    description: str  # completes "It requires ..."
    is_met: Callable[[PlotContext], bool]


class PlotKind(NamedTuple):
    name: str
    plot: LazyFunction[Figure]  # takes the result, and then the kind's options
    requirement: Requirement | None = None


@dataclass(frozen=True, kw_only=True)
class View:
    """How the results of one type are presented."""

    summarize: LazyFunction[Summary]  # takes the result and `SummaryOptions`
    omitted_rows_hint: str  # where a Python user finds the rows that the summary omits
    build_record: LazyFunction[Record]
    frame_method: str | None = "to_frame"  # returns the table that `--output` writes
    plot_kinds: tuple[PlotKind, ...]  # The first available one is the default.
    get_plot_context: Callable[[Any], PlotContext] = lambda result: PlotContext()


def _has_grid(context: PlotContext) -> bool:
    return context.mdp is not None and context.mdp.grid is not None


def _fits_in_graph(context: PlotContext) -> bool:
    return (
        context.mdp is not None
        and len(context.mdp.states) <= MAX_GRAPH_STATES
        and context.mdp.storage.outcome_count <= MAX_GRAPH_OUTCOMES
    )


_GRID = Requirement("a model on a grid", _has_grid)
_SMALL_MODEL = Requirement(
    f"a model of up to {MAX_GRAPH_STATES} states and {MAX_GRAPH_OUTCOMES} outcomes", _fits_in_graph
)
_HORIZON = Requirement("a solution with a horizon", lambda context: context.horizon is not None)
_NO_HORIZON = Requirement("a solution with no horizon", lambda context: context.horizon is None)
_SEVERAL_MODELS = Requirement("fits of two or more models", lambda context: context.model_count > 1)
_TUNING = Requirement("a grid with several points", lambda context: context.is_tuned)

_POLICY_PLOT_KINDS = (
    PlotKind("policy", LazyFunction("plots.policies:plot_policy")),
    PlotKind("visits", LazyFunction("plots.policies:plot_visits")),
    PlotKind("graph", LazyFunction("plots.graphs:plot_policy_graph"), _SMALL_MODEL),
)

# By the name under which `tabrl` exports the type.
VIEWS: dict[str, View] = {
    "MDP": View(
        summarize=LazyFunction("text.models:summarize_model"),
        omitted_rows_hint="tabrl.save",
        build_record=LazyFunction("records:build_model_record"),
        frame_method=None,
        plot_kinds=(
            PlotKind("map", LazyFunction("plots.models:plot_map"), _GRID),
            PlotKind("graph", LazyFunction("plots.graphs:plot_model_graph"), _SMALL_MODEL),
            PlotKind("matrix", LazyFunction("plots.models:plot_transition_matrix")),
        ),
        get_plot_context=lambda mdp: PlotContext(mdp=mdp),
    ),
    "Evaluation": View(
        summarize=LazyFunction("text.planning:summarize_evaluation"),
        omitted_rows_hint="to_frame()",
        build_record=LazyFunction("records:build_evaluation_record"),
        plot_kinds=_POLICY_PLOT_KINDS,
        get_plot_context=lambda evaluation: PlotContext(mdp=evaluation.mdp),
    ),
    "Solution": View(
        summarize=LazyFunction("text.planning:summarize_solution"),
        omitted_rows_hint="to_frame()",
        build_record=LazyFunction("records:build_solution_record"),
        plot_kinds=(
            *_POLICY_PLOT_KINDS,
            PlotKind(
                "convergence", LazyFunction("plots.convergence:plot_convergence"), _NO_HORIZON
            ),
            PlotKind("steps", LazyFunction("plots.policies:plot_policy_by_step"), _HORIZON),
        ),
        get_plot_context=lambda solution: PlotContext(mdp=solution.mdp, horizon=solution.horizon),
    ),
    "Run": View(
        summarize=LazyFunction("text.learning:summarize_run"),
        omitted_rows_hint="policy_frame()",
        build_record=LazyFunction("records:build_run_record"),
        frame_method="policy_frame",
        plot_kinds=(
            PlotKind("curves", LazyFunction("plots.curves:plot_learning_curves")),
            PlotKind("policy", LazyFunction("plots.policies:plot_learned_policy")),
        ),
    ),
    "BanditRun": View(
        summarize=LazyFunction("text.bandits:summarize_bandit_run"),
        omitted_rows_hint="to_frame()",
        build_record=LazyFunction("records:build_bandit_run_record"),
        plot_kinds=(
            PlotKind("curves", LazyFunction("plots.curves:plot_bandit_curves")),
            PlotKind("choices", LazyFunction("plots.choices:plot_bandit_choices")),
        ),
    ),
    "Estimate": View(
        summarize=LazyFunction("text.offline:summarize_estimate"),
        omitted_rows_hint="to_frame()",
        build_record=LazyFunction("records:build_estimate_record"),
        plot_kinds=(
            PlotKind("value", LazyFunction("plots.estimates:plot_value_estimates")),
            PlotKind("policy", LazyFunction("plots.estimates:plot_estimated_policy")),
        ),
    ),
    "Fits": View(
        summarize=LazyFunction("text.fitting:summarize_fits"),
        omitted_rows_hint="to_frame()",
        build_record=LazyFunction("records:build_fits_record"),
        plot_kinds=(
            PlotKind(
                "comparison", LazyFunction("plots.fits:plot_model_comparison"), _SEVERAL_MODELS
            ),
            PlotKind("parameters", LazyFunction("plots.fits:plot_fitted_parameters")),
            PlotKind("choices", LazyFunction("plots.choices:plot_subject_choices")),
        ),
        get_plot_context=lambda fits: PlotContext(
            model_count=len({fit.model for fit in fits.fits})
        ),
    ),
    "Recovery": View(
        summarize=LazyFunction("text.fitting:summarize_recovery"),
        omitted_rows_hint="models and correlations()",
        build_record=LazyFunction("records:build_recovery_record"),
        plot_kinds=(
            PlotKind("parameters", LazyFunction("plots.fits:plot_parameter_recovery")),
            PlotKind("models", LazyFunction("plots.fits:plot_model_recovery")),
        ),
    ),
    "Comparison": View(
        summarize=LazyFunction("text.experiments:summarize_comparison"),
        omitted_rows_hint="tuning_frame()",
        build_record=LazyFunction("records:build_comparison_record"),
        frame_method="ranking_frame",
        plot_kinds=(
            PlotKind("curves", LazyFunction("plots.comparisons:plot_comparison_curves")),
            PlotKind("ranking", LazyFunction("plots.comparisons:plot_ranking")),
            PlotKind("tuning", LazyFunction("plots.tuning:plot_tuning"), _TUNING),
        ),
        get_plot_context=lambda comparison: PlotContext(is_tuned=comparison.is_tuned),
    ),
}


def get_view(result_type: type) -> View:
    """The view of `result_type`, or of its nearest base class that has one."""
    for base in result_type.__mro__:
        # A user's subclass may happen to have the name of another result type.
        if base.__module__.startswith("tabrl.") and base.__name__ in VIEWS:
            return VIEWS[base.__name__]
    raise TypeError(f"{result_type.__name__} has no entry in tabrl.views.registry.VIEWS.")


def build_summary(result: object, options: SummaryOptions) -> Summary:
    return get_view(type(result)).summarize.load()(result, options)


def render_text(result: object) -> str:
    """What `print(result)` shows."""
    hint = get_view(type(result)).omitted_rows_hint
    return build_summary(result, SummaryOptions()).render_text(hint)


def render_html(result: object) -> str:
    """What a notebook shows."""
    hint = get_view(type(result)).omitted_rows_hint
    return build_summary(result, SummaryOptions()).render_html(hint)


def build_record(result: object) -> Record:
    """The object that `--json` prints."""
    return get_view(type(result)).build_record.load()(result)


def build_frame(result: object) -> polars.DataFrame:
    """The table that `--output` writes."""
    method_name = get_view(type(result)).frame_method
    if method_name is None:
        raise TypeError(f"{type(result).__name__} has no output table.")
    frame: polars.DataFrame = getattr(result, method_name)()
    return frame


def select_plot_kind(
    result_type: type, kind: str | None, context: PlotContext
) -> tuple[PlotKind, Spec]:
    """Parse `kind`, such as "choices(seed=3)", and look it up. None selects the default.

    Raises InputError unless the kind is available for a `result_type` with this `context`.
    """
    plot_kinds = get_view(result_type).plot_kinds
    available = {
        plot_kind.name: plot_kind
        for plot_kind in plot_kinds
        if plot_kind.requirement is None or plot_kind.requirement.is_met(context)
    }
    spec = Spec(next(iter(available))) if kind is None else parse_spec(str(kind))
    name = spec.name if isinstance(spec, Spec) else None
    if name in available:
        return available[name], spec

    problem = f"Unknown plot kind {kind!r} for {result_type.__name__}"
    for plot_kind in plot_kinds:
        if plot_kind.name == name and plot_kind.requirement is not None:
            problem = f"Plot kind {name!r} requires {plot_kind.requirement.description}"
    raise InputError(f"{problem}. Choose from: {', '.join(available)}.")


def plot_result(
    result: object, path: PlotPath | None, kind: str | None, options: Mapping[str, object]
) -> Figure:
    """Implement `Displayable.plot`. `options` override those that are written in `kind`."""
    from tabrl.views import figures

    context = get_view(type(result)).get_plot_context(result)
    plot_kind, spec = select_plot_kind(type(result), kind, context)
    plot = partial(plot_kind.plot.load(), result)
    figure = call_factory(spec.name, plot, *spec.arguments, **{**spec.settings, **options})
    return figures.finish(figure, path)
