"""Plots of a model: its grid, and its transition matrix."""

import math

import numpy as np
from matplotlib.figure import Figure

from tabrl.model.mdp import MDP
from tabrl.runtime.arrays import FloatArray
from tabrl.views import figures
from tabrl.views.plots.axes import set_integer_ticks, set_label_ticks
from tabrl.views.plots.color_scales import create_count_scale
from tabrl.views.plots.grids import plot_grids
from tabrl.views.plots.state_plot_data import Series, StatePlotData

_MAX_MATRIX_SIDE = 250
_MAX_LABELED_STATES = 20


def plot_map(mdp: MDP) -> Figure:
    """The grid, coloured by the best expected reward of one step from each cell."""
    assert mdp.grid is not None
    select_best = np.minimum if mdp.minimize else np.maximum
    best_rewards = select_best.reduceat(mdp.storage.rewards, mdp.pair_index.first_pairs)
    value_name = "Least cost of a step" if mdp.minimize else "Best reward of a step"
    data = StatePlotData(mdp.states, mdp.actions, mdp, value_name, [Series("", None, best_rewards)])
    figure = plot_grids(data, mdp, mdp.grid)
    figures.set_title(figure, mdp.name, "map")
    return figure


def plot_transition_matrix(mdp: MDP) -> Figure:
    """The uniform policy's transition matrix. A large model's states are aggregated in blocks."""
    state_count = len(mdp.states)
    block_size = math.ceil(state_count / _MAX_MATRIX_SIDE)
    matrix = compute_block_transitions(mdp, block_size)
    scale = create_count_scale("Probability, under a random action", matrix)

    figure, (panel,) = figures.panels(1, width=6.4, height=5.4)
    far_edge = len(matrix) * block_size - 0.5
    panel.imshow(scale.colors[0], extent=(-0.5, far_edge, far_edge, -0.5), interpolation="nearest")
    panel.spines[:].set_visible(True)
    scale.add_colorbar([panel], shrink=0.8)
    unit = f"by position, in blocks of {block_size:,}" if block_size > 1 else "by position"
    for axis, name in ((panel.xaxis, "Next state"), (panel.yaxis, "State")):
        if state_count > _MAX_LABELED_STATES:
            axis.set_label_text(f"{name}, {unit}")
            set_integer_ticks(axis)
        else:
            axis.set_label_text(name)
            set_label_ticks(axis, mdp.states, max_count=_MAX_LABELED_STATES)
    figures.set_title(figure, mdp.name, "transitions")
    return figure


def compute_block_transitions(mdp: MDP, block_size: int) -> FloatArray:
    """[i, j] is the probability of moving to block j, from a uniform state of block i."""
    outcomes = mdp.storage.outcomes
    pair_start = mdp.pair_index.pair_start
    state_entry_start = outcomes.row_start[pair_start]
    block_count = math.ceil(len(mdp.states) / block_size)
    matrix = np.zeros((block_count, block_count))
    for block in range(block_count):
        boundaries = slice(block * block_size, (block + 1) * block_size + 1)
        entry_start = state_entry_start[boundaries]
        entries = slice(entry_start[0], entry_start[-1])
        action_counts = np.diff(pair_start[boundaries])
        weights = outcomes.probability[entries] / np.repeat(action_counts, np.diff(entry_start))
        next_blocks = outcomes.next_state[entries] // block_size
        matrix[block] = np.bincount(next_blocks, weights / len(action_counts), block_count)
    return matrix
