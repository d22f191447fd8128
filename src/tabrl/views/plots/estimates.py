"""Plots of an `Estimate`: its policy against the behaviour policy that produced the log."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tabrl.offline.intervals import ValueEstimate
from tabrl.offline.results import Estimate
from tabrl.runtime.arrays import FloatArray, IntArray
from tabrl.views import figures
from tabrl.views.plots.axes import set_integer_ticks, set_label_ticks
from tabrl.views.plots.coordinates import parse_coordinates
from tabrl.views.plots.heatmaps import split_into_planes
from tabrl.views.plots.labels import format_compact_number
from tabrl.views.plots.policies import plot_states
from tabrl.views.plots.state_plot_data import Series, StatePlotData, Visits
from tabrl.views.plots.style import BLUE, GRAY, ORANGE, Style

_MAX_STATES_WITH_PROBABILITIES = 120
_BEHAVIOR_STYLE: Style = {"color": ORANGE, "marker": "s"}
_REPORTED_STYLE: Style = {"color": BLUE, "marker": "o"}
_ALTERNATIVE_STYLE = _REPORTED_STYLE | {"markerfacecolor": "white"}


def plot_value_estimates(estimate: Estimate) -> Figure:
    """A forest plot: the behaviour policy, the reported estimator, and then the others."""
    reported = estimate.estimates[estimate.estimator]
    rows = [
        ("logged behaviour", estimate.behaviour, _BEHAVIOR_STYLE),
        (f"policy, {estimate.estimator}", reported, _REPORTED_STYLE),
    ]
    alternatives = []
    for estimator, alternative in estimate.estimates.items():
        if estimator != estimate.estimator:
            alternatives.append(alternative)
            rows.append((f"policy, {estimator}", alternative, _ALTERNATIVE_STYLE))
    limits = _compute_value_limits([estimate.behaviour, reported], alternatives)

    figure, (panel,) = figures.panels(1, width=8.5, height=1.5 + 0.45 * len(rows))
    behavior_low, behavior_high = np.clip(estimate.behaviour.interval, *limits)
    panel.axvspan(behavior_low, behavior_high, color=ORANGE, alpha=0.15, linewidth=0)
    for row, (_, value_estimate, style) in enumerate(rows):
        _draw_interval(panel, row, value_estimate, limits, style)
    panel.set_yticks(range(len(rows)), [label for label, _, _ in rows])
    panel.get_yticklabels()[1].set_fontweight("bold")  # the reported estimator
    panel.set(xlabel=f"{_get_value_name(estimate)}, with a 95% interval", xlim=limits)
    panel.set_ylim(len(rows) - 0.5, -0.5)
    panel.locator_params(axis="x", nbins=5)
    figures.set_title(figure, estimate.log.name, "the policy against the logged behaviour")
    return figure


def _compute_value_limits(
    primary: list[ValueEstimate], alternatives: list[ValueEstimate]
) -> tuple[float, float]:
    """Cover the `primary` intervals, and the others up to three times their span away."""
    numbers = np.array([[item.value, *item.interval] for item in primary + alternatives])
    primary_numbers = numbers[: len(primary)]
    primary_numbers = primary_numbers[np.isfinite(primary_numbers)]
    span = np.ptp(primary_numbers) or np.abs(primary_numbers).max() or 1.0
    nearby = numbers[np.abs(numbers - primary_numbers.mean()) <= 3 * span]
    return nearby.min() - 0.1 * span, nearby.max() + 0.1 * span


def _draw_interval(
    panel: Axes, row: int, estimate: ValueEstimate, limits: tuple[float, float], style: Style
) -> None:
    """An arrowhead shows that the interval extends beyond `limits`."""
    low, high = estimate.interval
    left, right = limits
    color = style["color"]
    panel.plot(np.clip([low, high], left, right), [row, row], color=color, linewidth=1.5)
    panel.plot(estimate.value, row, linestyle="none", markersize=7, **style)
    if low < left:
        panel.plot(left, row, "<", color=color, clip_on=False)
    if high > right:
        panel.plot(right, row, ">", color=color, clip_on=False)
    numbers = (format_compact_number(number, digits=4) for number in (estimate.value, low, high))
    text = "{}  ({} to {})".format(*numbers)
    panel.text(1.03, row, text, transform=panel.get_yaxis_transform(), va="center")


def plot_estimated_policy(estimate: Estimate) -> Figure:
    """Each action's probability if the states are few, and otherwise the most probable action."""
    visit_counts = np.bincount(estimate.log.state, minlength=len(estimate.states)).astype(float)
    visited_states = np.flatnonzero(visit_counts)
    coordinates = parse_coordinates(estimate.states, is_terminal=visit_counts == 0)
    has_planes = coordinates is not None and bool(split_into_planes(coordinates))
    if has_planes or len(visited_states) > _MAX_STATES_WITH_PROBABILITIES:
        return _plot_most_probable_actions(estimate, visit_counts)
    if coordinates is not None and coordinates.dimension_count == 1:
        visited_states = visited_states[np.argsort(coordinates.points[visited_states, 0])]
    return _plot_action_probabilities(estimate, visited_states, visit_counts[visited_states])


def _plot_most_probable_actions(estimate: Estimate, visit_counts: FloatArray) -> Figure:
    values = np.where(visit_counts > 0, estimate.model_values, np.nan)
    data = StatePlotData(
        estimate.states,
        estimate.actions,
        mdp=None,
        value_name=f"{_get_value_name(estimate)} in the estimated model",
        series=[Series("", estimate.likeliest_actions, values)],
        visits=Visits("Visits", visit_counts),
    )
    figure = plot_states(data)
    figures.set_title(figure, estimate.log.name, "the policy's likeliest action")
    return figure


def _plot_action_probabilities(
    estimate: Estimate, states: IntArray, visit_counts: FloatArray
) -> Figure:
    """A row for each of `states`, in heat maps of both policies and a bar chart of the visits."""
    policies = {
        "Logged behaviour": estimate.counts[states] / visit_counts[:, None],
        "Policy": estimate.policy[states],
    }
    height = 2.0 + 0.2 * min(len(states), 20)
    figure, (*policy_panels, visit_panel) = figures.panels(
        3, width=3.8, height=height, sharey=True, width_ratios=[3, 3, 2]
    )
    max_probability = max(policy.max() for policy in policies.values())
    for panel, (title, policy) in zip(policy_panels, policies.items(), strict=True):
        image = panel.imshow(
            policy, "Blues", vmin=0, vmax=max_probability, aspect="auto", interpolation="nearest"
        )
        panel.set(title=title, xlabel="Action")
        set_label_ticks(panel.xaxis, estimate.actions, max_count=12)
    figure.colorbar(image, ax=policy_panels, label="Probability", aspect=height / 0.2)

    visit_panel.barh(range(len(states)), visit_counts, color=GRAY)
    visit_panel.set(title="Visits", xlabel="Steps in the log")
    set_integer_ticks(visit_panel.xaxis)
    set_label_ticks(policy_panels[0].yaxis, [estimate.states[state] for state in states.tolist()])
    policy_panels[0].set(ylabel="State", ylim=(len(states) - 0.5, -0.5))
    figures.set_title(figure, estimate.log.name, "what the policy changes")
    return figure


def _get_value_name(estimate: Estimate) -> str:
    return estimate.log.objective.value_name.capitalize()
