"""The model type. The modules of `builders` do the work of its constructors."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tabrl.displayable import Displayable
from tabrl.errors import InputError
from tabrl.model.alignment import align_terminals, align_vector
from tabrl.model.builders.array_layouts import Layout
from tabrl.model.builders.from_arrays import ArrayInput, build_from_arrays
from tabrl.model.builders.from_function import (
    DEFAULT_MAX_STATES,
    ActionFunction,
    OutcomeFunction,
    build_from_function,
)
from tabrl.model.builders.from_outcomes import OutcomeLike, build_from_outcomes
from tabrl.model.builders.from_pairs import build_from_pairs
from tabrl.model.builders.misspellings import Declarations
from tabrl.model.builders.raw_model import RawModel
from tabrl.model.grid_layout import GridLayout
from tabrl.model.labels import Label, Labels
from tabrl.model.objective import Objective
from tabrl.model.options import (
    MDPOptions,
    MDPOptionsWithoutStart,
    StateValuesLike,
    document_options,
)
from tabrl.model.start_distribution import parse_start_distribution, parse_start_states
from tabrl.model.state_action_index import StateActionIndex
from tabrl.model.storage import build_storage
from tabrl.model.validation import validate_and_normalize_model
from tabrl.runtime.arrays import BoolArray, FloatArray
from tabrl.utils.validation import validate_float, validate_int

if TYPE_CHECKING:
    import gymnasium

    GymnasiumEnv: TypeAlias = gymnasium.Env[Any, Any]
    GymnasiumTable: TypeAlias = Mapping[Any, Any] | Sequence[Any]

_Scalar = TypeVar("_Scalar", bound=np.generic)

# The episode limit of a model that has none is this many steps per state, and at least the minimum.
_DEFAULT_EPISODE_STEPS_PER_STATE = 10
_MIN_DEFAULT_EPISODE_STEPS = 100


@document_options
class MDP(Displayable):
    """A finite Markov decision process with labelled states and actions.

    Build one with a `from_...` method or with `tabrl.load`. Each available (state, action) pair
    has outcomes. An outcome has a next state, a probability, a reward, and a flag for whether it
    terminates the episode.

    Parameters
    ----------
    raw_model : RawModel
        The unvalidated transitions and rewards, as a builder creates them.
    {options}

    Attributes
    ----------
    states, actions : Labels
        Sequences of labels, in the order of every array in a result. `states.index(label)` is the
        index of a state.
    start : ndarray of shape (S,)
        The start distribution.
    terminal : ndarray of bool, shape (S,)
        Whether each state is terminal.
    state_rewards : ndarray of shape (S,)
        The reward of each state.
    discount, minimize, max_episode_steps, name, grid, changes
        The parameters of the same names.
    storage : ModelStorage
        The transition and reward arrays, for tabrl's own algorithms. Their layout may change.

    Raises
    ------
    InputError
        If a probability is negative or NaN, a pair's probabilities do not sum to within 0.001 of
        1, a reward is not finite, or an option is invalid. The message names the state and action.

    Warns
    -----
    Notice
        If probabilities were rescaled because a sum differed from 1 by more than 1e-6.

    Notes
    -----
    With state rewards R(s), the optimal values satisfy

        V(s) = R(s) + max_a Σ_o P(o | s, a) (r(s, a, o) + γ V(next state of o)),

    where the last term is 0 for an outcome that terminates, and V(s) = R(s) in a terminal state.

    Examples
    --------
    >>> import tabrl
    >>> mdp = tabrl.MDP.from_outcomes(
    ...     [
    ...         ("working", "run", "working", 0.9, 10),
    ...         ("working", "run", "broken", 0.1, 0),
    ...         ("broken", "repair", "working", 1, -30),
    ...         ("broken", "scrap", "gone", 1, 5),
    ...     ],
    ...     start="working",
    ...     discount=0.95,
    ... )
    >>> mdp.states
    ['working', 'broken', 'gone']
    >>> mdp.terminal.tolist()
    [False, False, True]
    """

    def __init__(
        self,
        raw_model: RawModel,
        *,
        start: StateValuesLike | Hashable | None = None,
        terminals: Iterable[Hashable] = (),
        state_rewards: StateValuesLike | None = None,
        discount: float | None = None,
        minimize: bool = False,
        max_episode_steps: int | None = None,
        name: str = "",
        grid: GridLayout | None = None,
        changes: Mapping[int, MDP] | None = None,
    ) -> None:
        self.states: Labels = raw_model.states
        self.actions: Labels = raw_model.actions
        self.discount = None if discount is None else validate_discount(discount)
        self.minimize = bool(minimize)
        self.max_episode_steps = max_episode_steps
        if max_episode_steps is not None:
            self.max_episode_steps = validate_int("max_episode_steps", max_episode_steps)
        self.name = name
        self.grid = grid

        raw_model = _apply_state_options(raw_model, terminals, state_rewards)
        self.storage = build_storage(validate_and_normalize_model(raw_model, self.objective))
        self._start = None if start is None else parse_start_distribution(start, self.states)

        self.changes = {
            validate_int("A step in changes", step): later_model
            for step, later_model in (changes or {}).items()
        }
        self._change_steps = sorted(self.changes)
        for later_model in self.changes.values():
            self._validate_change(later_model)

    @classmethod
    @document_options
    def from_arrays(
        cls,
        P: ArrayInput,
        R: ArrayInput,
        *,
        layout: Layout | None = None,
        states: Iterable[Hashable] | None = None,
        actions: Iterable[Hashable] | None = None,
        copy: bool = True,
        **settings: Unpack[MDPOptions],
    ) -> MDP:
        """Build a model from arrays of transition probabilities and rewards.

        Any matrix may be a SciPy sparse matrix. Data frames and mappings are aligned to `states`
        and `actions` by their labels, and supply the labels if those are not given.

        Parameters
        ----------
        P : array_like, sparse matrix, data frame, or list or mapping of matrices
            Transition probabilities, of shape (S, A, S), (A, S, S) or (S, S, A); A matrices of
            shape (S, S); or shape (S*A, S), with row s*A + a. A row of zeros is an unavailable
            action.
        R : array_like, sparse matrix, data frame, or list or mapping of matrices
            Rewards, of shape (S,) per state, (S, A) or (S*A,) per pair, or any shape of `P` per
            transition. A pair whose reward is -inf (or whose cost is +inf) is unavailable.
        layout : {"SAS", "ASS", "SSA"}, optional
            The order of the axes. Required only if S equals A, so that the shape is ambiguous.
        states, actions : iterable of labels, optional
            The labels, in the order of the arrays. By default 0, 1, 2, ...
        copy : bool, default True
            If False, the model shares the memory of `P` where it can, and `P` must not be
            modified afterwards.
        **settings
            The options under Other Parameters.

        Returns
        -------
        MDP

        Other Parameters
        ----------------
        {options}

        Raises
        ------
        InputError
            If a shape or a label does not fit, the layout is ambiguous, or `MDP` rejects a value.

        Examples
        --------
        >>> import tabrl
        >>> P = [[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3]
        >>> R = [[0, 0], [0, 1], [4, 2]]
        >>> tabrl.MDP.from_arrays(P, R, actions=["wait", "cut"], name="forest")
        <MDP forest: 3 states, 2 actions, 9 outcomes>
        """
        raw_model = build_from_arrays(
            P, R, layout=layout, states=states, actions=actions, copy=copy
        )
        return cls(raw_model, **settings)

    @classmethod
    @document_options
    def from_pairs(
        cls,
        P: ArrayInput,
        R: ArrayLike,
        s_indices: ArrayLike,
        a_indices: ArrayLike,
        *,
        states: Iterable[Hashable] | None = None,
        actions: Iterable[Hashable] | None = None,
        **settings: Unpack[MDPOptions],
    ) -> MDP:
        """Build a model from QuantEcon's state-action pair form: one row per available pair.

        Parameters
        ----------
        P : array_like, sparse matrix or data frame, of shape (pairs, S)
            The transition probabilities of each pair.
        R : array_like of shape (pairs,)
            The reward of each pair.
        s_indices, a_indices : array_like of int, shape (pairs,)
            The state index and the action index of each row, in any order.
        states, actions : iterable of labels, optional
            The label of each index. By default 0, 1, 2, ...
        **settings
            The options under Other Parameters.

        Returns
        -------
        MDP

        Other Parameters
        ----------------
        {options}

        Raises
        ------
        InputError
            If the shapes differ, an index is out of range, a pair is repeated, or `MDP` rejects a
            value.

        Examples
        --------
        >>> import tabrl
        >>> P = [[0.5, 0.5], [0, 1], [0, 1]]
        >>> mdp = tabrl.MDP.from_pairs(P, [5, 10, -1], s_indices=[0, 0, 1], a_indices=[0, 1, 0])
        >>> mdp.available(0), mdp.available(1)
        ([0, 1], [0])
        """
        raw_model = build_from_pairs(P, R, s_indices, a_indices, states=states, actions=actions)
        return cls(raw_model, **settings)

    @classmethod
    @document_options
    def from_outcomes(
        cls,
        outcomes: Iterable[OutcomeLike],
        *,
        states: Iterable[Hashable] | None = None,
        actions: Iterable[Hashable] | None = None,
        **settings: Unpack[MDPOptions],
    ) -> MDP:
        """Build a model from a list of outcomes.

        Parameters
        ----------
        outcomes : iterable of tuple
            Tuples (state, action, next_state, probability, reward, ends), in any order. `reward`
            defaults to 0. `ends`, whether the outcome terminates the episode, defaults to False.
            A dict or a named tuple with these field names is read by name.
        states, actions : iterable of labels, optional
            All labels, in the order to use. By default, in order of first appearance, with the
            states that have no outcomes last.
        **settings
            The options under Other Parameters.

        Returns
        -------
        MDP

        Other Parameters
        ----------------
        {options}

        Raises
        ------
        InputError
            If an outcome is malformed, `MDP` rejects a value, or a next state with no outcomes
            looks like a misspelling of another state. To accept such a state, name it in
            `states`, `terminals` or `state_rewards`.

        Examples
        --------
        >>> import tabrl
        >>> tabrl.MDP.from_outcomes([("a", "go", "a", 0.5), ("a", "go", "b", 0.5, 1.0)])
        <MDP: 2 states, 1 actions, 2 outcomes>
        """
        declarations = Declarations.create(
            settings.get("terminals", ()), settings.get("state_rewards")
        )
        settings["terminals"] = declarations.terminals
        return cls(build_from_outcomes(outcomes, states, actions, declarations), **settings)

    @classmethod
    @document_options
    def from_function(
        cls,
        start: Iterable[Hashable] | Mapping[Label, float],
        actions: ActionFunction | Iterable[Hashable],
        outcomes: OutcomeFunction,
        *,
        max_states: int = DEFAULT_MAX_STATES,
        **settings: Unpack[MDPOptionsWithoutStart],
    ) -> MDP:
        """Build a model from functions, by breadth-first search from the start states.

        Parameters
        ----------
        start : list of states, or mapping
            Equally likely start states, or a mapping from states to probabilities. A state is any
            hashable value.
        actions : callable or iterable of labels
            `actions(state)` returns the state's actions; a state with none is terminal. Or one
            list of actions for all states.
        outcomes : callable
            `outcomes(state, action)` returns or yields tuples
            (next_state, probability, reward, ends), of which the last two items are optional, or
            returns a mapping from next states to probabilities.
        max_states : int, default 2,000,000
            The number of states above which the search raises an error.
        **settings
            The options under Other Parameters.

        Returns
        -------
        MDP
            The reachable states, in the order in which they were found.

        Other Parameters
        ----------------
        {options_without_start}

        Raises
        ------
        InputError
            If a function returns a malformed value, the search exceeds `max_states`, or `MDP`
            rejects a value.

        Examples
        --------
        >>> import tabrl
        >>> mdp = tabrl.MDP.from_function(
        ...     start=[0],
        ...     actions=lambda position: ["step"] if position < 3 else [],
        ...     outcomes=lambda position, action: [(position + 1, 0.8, -1), (position, 0.2, -1)],
        ... )
        >>> mdp.states
        [0, 1, 2, 3]
        """
        start_distribution = parse_start_states(start)
        raw_model = build_from_function(
            start_distribution, actions, outcomes, validate_int("max_states", max_states)
        )
        return cls(raw_model, start=start_distribution, **settings)

    @classmethod
    @document_options
    def from_gymnasium(
        cls, env: GymnasiumEnv | GymnasiumTable, **settings: Unpack[MDPOptions]
    ) -> MDP:
        """Build a model from a Gymnasium environment that publishes its transitions as `P`.

        Reward, observation and action wrappers are applied. Unless only Gymnasium's own toy-text
        code runs, a copy of the environment is stepped to verify that it follows `P`.

        Parameters
        ----------
        env : gymnasium.Env, mapping or list
            The environment, or its table, in which `P[state][action]` lists tuples
            (probability, next_state, reward, terminated). A table is not verified.
        **settings
            The options under Other Parameters. An environment supplies the defaults of `start`,
            `max_episode_steps`, `name` and `grid`.

        Returns
        -------
        MDP

        Other Parameters
        ----------------
        {options}

        Raises
        ------
        InputError
            If the table is malformed. Its subclass `NoModelError`, if the environment has no `P`
            or may not follow it.

        Examples
        --------
        >>> import gymnasium
        >>> import tabrl
        >>> lake = tabrl.MDP.from_gymnasium(gymnasium.make("FrozenLake-v1"))
        >>> len(lake.states), lake.max_episode_steps
        (16, 100)
        """
        from tabrl.model.builders.from_gymnasium import read_env_model

        raw_model, defaults = read_env_model(env, has_start=settings.get("start") is not None)
        return cls(raw_model, **(defaults | settings))

    def to_gymnasium(self, discount: float | None = None) -> GymnasiumEnv:
        """Create a Gymnasium environment that samples from this model.

        Observations and actions are indices into `states` and `actions`, and costs are negated.
        `info["action_mask"]` marks the available actions; any other action has the effect of the
        state's first available one.

        Parameters
        ----------
        discount : float, optional
            A terminal state's reward is multiplied by this and added to the last step's reward.
            By default the model's discount, or 1 if it has none.

        Returns
        -------
        gymnasium.Env
            Wrapped in `TimeLimit` if the model has `max_episode_steps`.

        Examples
        --------
        >>> import tabrl
        >>> env = tabrl.load("forest").to_gymnasium()
        >>> observation, info = env.reset(seed=0)
        >>> observation, info["action_mask"].tolist()
        (0, [1, 1])
        """
        from tabrl.model.gymnasium_env import create_env

        if discount is None:
            discount = 1.0 if self.discount is None else self.discount
        return create_env(self, validate_discount(discount))

    def available(self, state: Hashable) -> list[Label]:
        """List the actions of a state.

        Parameters
        ----------
        state : label
            One of `states`.

        Returns
        -------
        list
            The labels of the available actions; empty if the state is terminal.

        Raises
        ------
        InputError
            If there is no such state.

        Examples
        --------
        >>> import tabrl
        >>> tabrl.load("gambler", goal=10).available(3)
        [1, 2, 3]
        """
        action_indices = self.pair_index.list_actions(self.states.index(state))
        return [self.actions[action] for action in action_indices]

    @cached_property
    def terminal(self) -> BoolArray:
        """Whether each state is terminal, that is, has no actions."""
        return _freeze_in_place(self.pair_index.is_terminal)

    @cached_property
    def final(self) -> BoolArray:
        """Whether a simulated episode ends in each state: it is terminal, or absorbing at reward 0.

        The second is the usual way to write a terminal state in arrays.
        """
        return _freeze_in_place(self.terminal | self.storage.find_zero_reward_absorbing_states())

    @cached_property
    def start(self) -> FloatArray:
        """The probability of starting in each state."""
        if self._start is not None:
            return _freeze_in_place(self._start)
        is_start = ~self.terminal | self.terminal.all()
        return _freeze_in_place(is_start / is_start.sum())

    @property
    def has_start(self) -> bool:
        """Whether `start` was given, and is not the uniform default."""
        return self._start is not None

    @property
    def state_rewards(self) -> FloatArray:
        """The reward for being in each state."""
        rewards = self.storage.state_reward
        return _freeze_in_place(np.zeros(len(self.states)) if rewards is None else rewards.view())

    @cached_property
    def pair_index(self) -> StateActionIndex:
        """The numbering of the available state-action pairs."""
        pair_start = self.storage.compact.pair_start
        return StateActionIndex(pair_start, self.storage.pair_action, len(self.actions))

    @property
    def objective(self) -> Objective:
        """The conversion between this model's rewards or costs and rewards to maximise."""
        return Objective.from_minimize(self.minimize)

    @property
    def phases(self) -> list[tuple[int, MDP]]:
        """(first step, model) for this model and for each of `changes`, in order."""
        return [(0, self), *sorted(self.changes.items())]

    def get_model_at(self, step: int) -> MDP:
        """Return the model that applies at a step.

        Parameters
        ----------
        step : int
            The step, counted from 0.

        Returns
        -------
        MDP
            This model, or the latest of `changes` that has begun.
        """
        change_count = bisect_right(self._change_steps, step)
        return self.changes[self._change_steps[change_count - 1]] if change_count else self

    def get_model_after(self, steps: int) -> MDP:
        """Return the model that applied at the last step of a run.

        Parameters
        ----------
        steps : int
            The length of the run.

        Returns
        -------
        MDP
            This model, or the latest of `changes` that the run reached.
        """
        return self.get_model_at(max(steps, 1) - 1)

    @cached_property
    def final_in_every_phase(self) -> BoolArray:
        """Whether each state is `final` in this model and in all of `changes`."""
        return _freeze_in_place(np.logical_and.reduce([model.final for _, model in self.phases]))

    def resolve_discount(self, discount: float | None) -> float:
        """Return the discount that a call uses.

        Parameters
        ----------
        discount : float or None
            The call's argument, in [0, 1].

        Returns
        -------
        float
            `discount`, or the model's own if it is None.

        Raises
        ------
        InputError
            If `discount` is out of range, or neither the call nor the model has one.
        """
        return validate_discount(self.discount if discount is None else discount)

    def resolve_episode_limit(self, max_episode_steps: int | None) -> int:
        """Return the step limit of a simulated episode.

        Parameters
        ----------
        max_episode_steps : int or None
            The call's argument.

        Returns
        -------
        int
            The argument, else the model's own limit, else a default that grows with the states.
        """
        if max_episode_steps is not None:
            return validate_int("max_episode_steps", max_episode_steps)
        default_limit = _DEFAULT_EPISODE_STEPS_PER_STATE * len(self.states)
        return self.max_episode_steps or max(_MIN_DEFAULT_EPISODE_STEPS, default_limit)

    def _validate_change(self, later_model: MDP) -> None:
        validate_mdp(later_model)
        is_compatible = (
            self.states == later_model.states
            and self.actions == later_model.actions
            and self.minimize == later_model.minimize
            and self.pair_index.has_same_pairs(later_model.pair_index)
        )
        if not is_compatible:
            raise InputError(
                "A model in `changes` must have the same states and actions, the same available "
                "actions in each state, and the same `minimize`."
            )

    def __repr__(self) -> str:
        title = f"MDP {self.name}" if self.name else "MDP"
        return (
            f"<{title}: {len(self.states):,} states, {len(self.actions):,} actions, "
            f"{self.storage.outcome_count:,} outcomes>"
        )


def validate_mdp(model: object) -> None:
    if not isinstance(model, MDP):
        raise InputError(
            f"Expected an MDP, not {type(model).__name__}. Build one with tabrl.load, "
            "MDP.from_arrays or MDP.from_gymnasium."
        )


def validate_discount(discount: float | None) -> float:
    """Return `discount` as a float in [0, 1]. None means that neither call nor model has one."""
    if discount is None:
        raise InputError(
            "This problem has no discount of its own, so give one: for example discount=0.99 "
            "(--discount 0.99), or 1 for the undiscounted total reward."
        )
    return validate_float("discount", discount, 0, 1)


def _apply_state_options(
    raw_model: RawModel, terminals: Iterable[Hashable], state_rewards: StateValuesLike | None
) -> RawModel:
    if state_rewards is not None:
        rewards = align_vector("state_rewards", state_rewards, raw_model.states)
        if raw_model.state_reward is not None:
            rewards = raw_model.state_reward + rewards
        raw_model = replace(raw_model, state_reward=rewards)
    is_terminal = align_terminals(
        terminals, raw_model.states, has_rewards=state_rewards is not None
    )
    return raw_model.make_terminal(is_terminal) if is_terminal.any() else raw_model


def _freeze_in_place(array: NDArray[_Scalar]) -> NDArray[_Scalar]:
    array.flags.writeable = False
    return array
