"""The keyword options that every `MDP` builder takes: their types and their documentation."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, TypeVar

from numpy.typing import ArrayLike

from tabrl.model.grid_layout import GridLayout

if TYPE_CHECKING:
    from tabrl.model.mdp import MDP

_Documented = TypeVar("_Documented", bound=Callable[..., Any])

# One number per state: by label in a mapping, a Series or a frame, or by index in an array.
StateValuesLike: TypeAlias = Mapping[Any, float] | ArrayLike


class MDPOptionsWithoutStart(TypedDict, total=False):
    """The options of `MDP.from_function`, which has its own `start` parameter."""

    terminals: Iterable[Hashable]
    state_rewards: StateValuesLike | None
    discount: float | None
    minimize: bool
    max_episode_steps: int | None
    name: str
    grid: GridLayout | None
    changes: Mapping[int, MDP] | None


class MDPOptions(MDPOptionsWithoutStart, total=False):
    """The keyword parameters of `MDP`."""

    start: StateValuesLike | Hashable | None


_START_DOCUMENTATION = """\
start : state, mapping or array_like, optional
    The start state, a mapping from states to probabilities, or one probability per state.
    By default, all non-terminal states are equally likely.
"""
_OTHER_OPTIONS_DOCUMENTATION = """\
terminals : iterable of states or boolean mask, optional
    States to make terminal. Their actions are removed, and their value is their state
    reward. A state with no actions is terminal in any case.
state_rewards : mapping or array_like, optional
    A reward for each step taken from a state, in addition to any other reward. States that
    a mapping omits get 0.
discount : float, optional
    The default discount factor, from 0 to 1, of the functions that take this model.
minimize : bool, default False
    Whether the rewards are costs. Values in results are then costs too.
max_episode_steps : int, optional
    The default step limit at which `learn` and `simulate` truncate an episode. `solve`
    ignores it.
name : str, optional
    The name shown in summaries and plots.
grid : GridLayout, optional
    The cell of each state, for plots. Grid files and grid problems set it.
changes : mapping from int to MDP, optional
    For a non-stationary problem, the model that replaces this one from each given step.
    All must have the same states, actions and `minimize`. `learn` counts steps over all
    episodes; `solve` and `evaluate` count from the start of a horizon, and without one use
    this model."""


def document_options(documented: _Documented) -> _Documented:
    """Replace the docstring line `{options}` or `{options_without_start}` by the descriptions."""
    if documented.__doc__ is not None:  # `python -OO` removes docstrings.
        documented.__doc__ = (
            inspect.cleandoc(documented.__doc__)
            .replace("{options}", _START_DOCUMENTATION + _OTHER_OPTIONS_DOCUMENTATION)
            .replace("{options_without_start}", _OTHER_OPTIONS_DOCUMENTATION)
        )
    return documented
