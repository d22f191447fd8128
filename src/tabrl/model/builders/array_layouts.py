"""The order of the axes in a three-dimensional array of transitions or rewards."""

from typing import Any, Literal

import numpy as np

from tabrl.errors import InputError

Layout = Literal["SAS", "ASS", "SSA"]

# The axes of the state, the action and the next state.
AXES: dict[Layout, tuple[int, int, int]] = {"SAS": (0, 1, 2), "ASS": (1, 0, 2), "SSA": (0, 2, 1)}


def _find_layouts(shape: tuple[int, ...], layout: Layout | None) -> list[Layout]:
    """The layouts that fit `shape`, among all of them or only the explicit `layout`."""
    if len(shape) != 3 or 0 in shape:
        return []
    return [
        candidate
        for candidate, (state_axis, _, next_state_axis) in AXES.items()
        if shape[state_axis] == shape[next_state_axis] and layout in (None, candidate)
    ]


def resolve_layout(name: str, shape: tuple[int, ...], layout: Layout | None) -> Layout:
    """The one layout of the array `name`. Raises InputError if none or several fit."""
    if not (layouts := _find_layouts(shape, layout)):
        expected = "(S, A, S), (A, S, S), (S, S, A), (S*A, S) or a list of A matrices (S, S)"
        if layout is not None:
            expected = f"({', '.join(layout)})"
        advice = " P comes before R." if name == "P" and len(shape) < 3 else ""
        raise InputError(f"{name} has shape {shape}, and must be {expected}.{advice}")
    if len(layouts) > 1 and shape[0] > 1:
        raise InputError(
            f"{name} has shape {shape}, so its layout is ambiguous. Pass layout='SAS' for "
            f"{name}[state, action, next], as in QuantEcon; layout='ASS' for "
            f"{name}[action, state, next], as in pymdptoolbox; or layout='SSA' for "
            f"{name}[state, next, action], as in R and MATLAB."
        )
    return layouts[0]


def is_matrix_list(array: Any) -> bool:
    """Whether `array` is a list, a tuple or an object array of two-dimensional arrays."""
    is_list = isinstance(array, list | tuple) or getattr(array, "dtype", None) == np.object_
    return (
        is_list and len(array) > 0 and all(len(getattr(item, "shape", ())) == 2 for item in array)
    )
