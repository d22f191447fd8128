"""The base class of results. It imports `tabrl.views` only when a result is printed or plotted."""

from __future__ import annotations

import os
from collections.abc import Hashable
from typing import TYPE_CHECKING, TypedDict, Unpack

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from tabrl.experiments.results import Comparison

PlotPath = str | os.PathLike[str]


class PlotKindOptions(TypedDict, total=False):
    """The options of all plot kinds. `Displayable.plot` says which kind takes which."""

    seed: int | None
    steps: int | None
    problem: str | None
    model: str | None
    subject: Hashable | None


class Displayable:
    """A model or result that can be printed, shown in a notebook and plotted.

    Each subclass has an entry in `tabrl.views.registry.VIEWS`.
    """

    def plot(
        self,
        path: PlotPath | None = None,
        kind: str | None = None,
        **options: Unpack[PlotKindOptions],
    ) -> Figure:
        """Plot this model or result. No display is needed.

        Parameters
        ----------
        path : str or path-like, optional
            A .png, .svg or .pdf file to write. By default, nothing is written.
        kind : str, optional
            The name of the plot, with any options, as in "choices(seed=3)". By default, the first
            that is available among the kinds of this type:

            - `MDP`: "map" (for a grid), "graph" (up to 16 states and 48 outcomes), "matrix".
            - `Evaluation`: "policy", "visits", "graph".
            - `Solution`: those of `Evaluation`, and "convergence" or, with a horizon, "steps".
            - `Run`: "curves", "policy".
            - `BanditRun`: "curves", "choices".
            - `Estimate`: "value", "policy".
            - `Fits`: "comparison" (for several models), "parameters", "choices".
            - `Recovery`: "parameters", "models".
            - `Comparison`: "curves", "ranking", "tuning" (after a grid search).
        **options
            The options of the kind, which override any in `kind`:

            seed : int
                The index of the seed to show. For "policy" of a `Run`, by default the typical
                seed; for "choices" of a `BanditRun`, by default 0.
            steps : int
                For "choices" of a `BanditRun`, the number of pulls. By default, up to 1,000.
            problem : str
                For a `Comparison`, the label of one problem. By default, the first 12.
            model : str
                For "parameters" and "choices" of `Fits`. By default, the best by BIC.
            subject : hashable
                For "choices" of `Fits`, the label of a subject. By default, the first.

        Returns
        -------
        matplotlib.figure.Figure
            The figure, which can be modified and saved again. It is not registered with pyplot.

        Raises
        ------
        InputError
            If `kind` is not available for this result, an option is invalid for `kind`, or `path`
            has another suffix.
        OSError
            If `path` cannot be written.

        Examples
        --------
        >>> import tabrl
        >>> solution = tabrl.solve(tabrl.load("grid-4x3"))
        >>> figure = solution.plot(kind="visits")
        >>> figure.get_suptitle()
        'grid-4x3: optimal policy'
        """
        from tabrl.views.registry import plot_result

        return plot_result(self, path, kind, options)

    def __str__(self) -> str:
        from tabrl.views.registry import render_text

        return render_text(self)

    def _repr_html_(self) -> str:
        from tabrl.views.registry import render_html

        return render_html(self)


def render_comparison_report(comparison: Comparison) -> str:
    """The HTML report. `tabrl.experiments` calls it through here, as it cannot import `views`."""
    from tabrl.views.report import render_report

    return render_report(comparison)
