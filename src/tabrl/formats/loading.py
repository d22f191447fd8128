"""`load` and `save`, and the dispatch from each kind of source to a model or an environment.

`import tabrl` and every command import this module, so it imports the readers lazily.
"""

from __future__ import annotations

import contextlib
import difflib
import os
import re
import warnings
from collections.abc import Hashable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypedDict, Unpack, overload

import numpy as np

from tabrl.catalog import PROBLEMS
from tabrl.errors import InputError, NoModelError
from tabrl.formats.scripts import SCRIPT_PATTERN, load_script_object
from tabrl.formats.types import STANDARD_INPUT, DecimalMark, FilePath, TableData, TableSource
from tabrl.model.builders.misspellings import NO_DECLARATIONS, Declarations
from tabrl.model.mdp import MDP, validate_mdp
from tabrl.model.options import MDPOptions, StateValuesLike
from tabrl.model.revision import revise_model
from tabrl.utils.specs import call_factory, create_from_spec

if TYPE_CHECKING:
    import gymnasium

    from tabrl.formats.tables.column_matching import Column

# The sequence is a Gymnasium transition table, `P`, in the form of a list.
ModelSource: TypeAlias = "FilePath | TableData | MDP | gymnasium.Env[Any, Any] | Sequence[Any]"

_ENV_ID = re.compile(r"([\w.]+:)?([\w-]+/)?\w[\w-]*")  # [module:][namespace/]name
_POLICY_NAMES = "uniform", "optimal"


class LoadOptions(TypedDict, total=False):
    """The keywords of `load` for a data file or a table, which `load` documents."""

    start: StateValuesLike | Hashable | None
    terminals: Iterable[Hashable]
    state_rewards: StateValuesLike | None
    discount: float | None
    minimize: bool | None
    # Tables
    state: Column | None
    action: Column | None
    next_state: Column | None
    probability: Column | None
    reward: Column | None
    cost: Column | None
    ends: Column | None
    header: bool | None
    sheet: str | None
    decimal: DecimalMark | None
    # Grids and maps
    slip: float
    move_reward: float
    goal: tuple[int, int] | str
    # Cassandra files
    fully_observed: bool


@overload
def load(source: TableSource, **options: Unpack[LoadOptions]) -> MDP: ...


# A string may name a built-in problem, an env or a function, each with parameters of its own.
@overload
def load(
    source: str | MDP | gymnasium.Env[Any, Any] | Sequence[Any],
    *,
    start: StateValuesLike | Hashable | None = None,
    terminals: Iterable[Hashable] = (),
    state_rewards: StateValuesLike | None = None,
    discount: float | None = None,
    minimize: bool | None = None,
    **options: object,
) -> MDP: ...


def load(
    source: ModelSource,
    *,
    start: StateValuesLike | Hashable | None = None,
    terminals: Iterable[Hashable] = (),
    state_rewards: StateValuesLike | None = None,
    discount: float | None = None,
    minimize: bool | None = None,
    **options: object,
) -> MDP:
    """Load a model from a file, a table, a built-in problem, a Gymnasium env or a script.

    Parameters
    ----------
    source : str, path, table, MDP or gymnasium.Env
        One of the following.

        - A table with one row per outcome: a .csv, .tsv, .txt, .parquet, .xlsx or .ods file, "-"
          for standard input, a pandas or Polars data frame, a dict of columns, a list of row dicts
          or a NumPy structured array.
        - A model file: a text grid (.grid or .txt), a Moving AI map (.map), a Cassandra file (.mdp
          or .pomdp) or a .tabrl file.
        - The name of a built-in problem, such as "grid-4x3" or "forest(size=10)".
        - A Gymnasium id, an env that publishes its transition table `P`, or that table.
        - "FILE.py:NAME": an MDP or env that the script defines, or a function that returns one.
        - An MDP, which is not modified.
    start : state, mapping or array_like, optional
        The start state, or the start probability of each state. It overrides the source's, as do
        the next four parameters.
    terminals : iterable of states, optional
        States to make terminal. The value of each is then its state reward.
    state_rewards : mapping or array_like, optional
        The reward for being in each state. A state that a mapping omits keeps its own.
    discount : float, optional
        The model's default discount, in [0, 1].
    minimize : bool, optional
        Whether the model's rewards are costs.
    **options
        For a file or a table, those of its format, which are listed under Other Parameters. For a
        built-in problem, a Gymnasium id or a function, the keyword arguments to call it with.

    Returns
    -------
    MDP
        The validated model. If it has no name of its own, it is named after the file or problem.

    Other Parameters
    ----------------
    state, action, next_state, probability, reward, cost, ends : str or int, optional
        Tables: the name, or the index from 0, of the column with that role. By default a column is
        recognised by its name. A table needs either rewards or costs. Without `probability`, every
        row has probability 1. `ends` flags the outcomes that terminate the episode.
    header : bool, optional
        Tables: whether the first row has column names, if the columns are selected by index. By
        default it is inferred.
    sheet : str, optional
        Workbooks: the sheet to read. By default, the only one that has the required columns.
    decimal : {".", ","}, optional
        Tables: the decimal mark. By default it is inferred.
    slip : float, optional
        Grids and maps: the probability of moving to either side of the intended direction, in
        total. It overrides the `slip` line of a grid.
    move_reward : float, optional
        Grids: the reward for every move. It overrides the `move reward` line.
    goal : (int, int)
        Maps, for which it is required: the goal cell as (x, y), from 0 at the top left.
    fully_observed : bool, default False
        Cassandra files: accept a POMDP, and load the MDP in which the state is observed.

    Raises
    ------
    InputError
        If the source does not exist, is malformed or is ambiguous, or if it has no such option.
        For a file, the message gives the row or line.
    NoModelError
        If an env does not publish its transitions, or does not follow them.

    Warns
    -----
    Notice
        If a table has columns or rows that were not used.

    See Also
    --------
    save : Write a model to a file.
    MDP.from_arrays, MDP.from_outcomes, MDP.from_function : Build a model in Python.

    Notes
    -----
    Loading a data file never runs code. "FILE.py:NAME" runs the script, and a Gymnasium id of the
    form "MODULE:ID" imports the module. docs/formats.md specifies each format.

    Examples
    --------
    >>> import tabrl
    >>> len(tabrl.load("forest", size=10).states)
    10

    A next state that has no rows is terminal:

    >>> table = {
    ...     "state": ["working", "working"],
    ...     "action": ["run", "run"],
    ...     "next_state": ["working", "broken"],
    ...     "p": [0.9, 0.1],
    ...     "income": [5, 0],
    ... }
    >>> mdp = tabrl.load(table, reward="income", discount=0.95)
    >>> list(mdp.states), mdp.terminal.tolist(), mdp.discount
    (['working', 'broken'], [False, True], 0.95)
    """
    declarations = Declarations.create(terminals, state_rewards)
    environment = load_environment(source, declarations, **options)
    if isinstance(environment, MDP):
        mdp = environment
    else:
        env_options: MDPOptions = {} if start is None else {"start": start}
        mdp = MDP.from_gymnasium(environment, **env_options)
    return revise_model(
        mdp,
        start=start,
        terminals=declarations.terminals,
        state_rewards=state_rewards,
        discount=discount,
        minimize=minimize,
    )


def save(mdp: MDP, path: FilePath) -> None:
    """Write a model to a file that `load` reads.

    The write is atomic: if it fails, an existing file is unchanged.

    Parameters
    ----------
    mdp : MDP
        The model.
    path : str or path
        The destination, whose suffix selects the format. A .tabrl file stores the whole model. A
        .csv, .tsv, .parquet or .xlsx file is a table with one row per outcome, and extra columns
        for the start distribution, state rewards, discount and episode limit.

    Raises
    ------
    InputError
        If the suffix is none of those, if the table has too many rows for a sheet, or if a label
        would not be read back, as one with surrounding spaces would not be from a table.
    OSError
        If the file cannot be written.

    Warns
    -----
    Notice
        If a table omits the model's `grid` or `changes`, or if a .tabrl file stores labels of a
        custom type as their text.

    See Also
    --------
    load : Read a model.

    Examples
    --------
    >>> import tempfile
    >>> from pathlib import Path
    >>> import tabrl
    >>> mdp = tabrl.MDP.from_outcomes([("working", "sell", "sold", 1, 5)], discount=0.9)
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     path = Path(directory, "machine.csv")
    ...     tabrl.save(mdp, path)
    ...     print(path.read_text(), end="")
    state,action,next_state,probability,reward,model_discount
    working,sell,sold,1.0,5.0,0.9
    sold,,,,0.0,0.9
    """
    from tabrl.formats.model_formats import write_model_file

    validate_mdp(mdp)
    write_model_file(mdp, Path(path))


def resolve_model(source: MDP | FilePath) -> MDP:
    """The model for an argument that is an MDP, or a name or path that `load` accepts."""
    mdp = load(source) if isinstance(source, str | os.PathLike) else source
    validate_mdp(mdp)
    return mdp


def resolve_environment(source: ModelSource, **options: Any) -> Any:
    """An MDP if `source` has a model, and otherwise an env. An env object always stays an env."""
    if not is_env(source):
        with contextlib.suppress(NoModelError):
            return load(source, **options)
    return load_environment(source, **options)


def load_environment(
    source: Any, declarations: Declarations = NO_DECLARATIONS, /, **options: Any
) -> Any:
    """The MDP or Gymnasium env that `source` refers to. An env is not converted to a model.

    `declarations` has the states that the caller named, which a table's spelling check accepts.
    """
    if isinstance(source, MDP) or is_env(source):
        return call_factory("this source", lambda: source, **options)
    if not isinstance(source, str | os.PathLike):
        return _load_object(source, declarations, options)
    environment = _load_reference(source, declarations, options)
    if isinstance(environment, MDP) and not environment.name:
        name = os.fspath(source)
        environment.name = "standard input" if name == STANDARD_INPUT else Path(name).name
    return environment


def convert_to_model(environment: Any, *, has_start: bool = False) -> MDP:
    """The model of a result of `load_environment`. Raises NoModelError if an env has none.

    With `has_start`, the caller will set the start distribution, so an env need not provide one.
    """
    if isinstance(environment, MDP):
        return environment
    from tabrl.model.builders.from_gymnasium import read_env_model

    raw_model, mdp_options = read_env_model(environment, has_start=has_start)
    return MDP(raw_model, **mdp_options)


def read_policy(policy: Any) -> Any:
    """Read a path or a table of states and actions as a mapping. Return any other value unchanged.

    The result is the input of `parse_policy`.
    """
    is_path = isinstance(policy, str | os.PathLike) and policy not in _POLICY_NAMES
    if not is_path and not {"state", "action"} <= _get_column_names(policy):
        return policy
    if is_path and policy != STANDARD_INPUT and not Path(policy).exists():
        raise InputError(f"There is no policy file {policy}.")
    from tabrl.formats.policies import load_policy

    return load_policy(policy)


def is_code_reference(name: str) -> bool:
    """Whether loading `name` runs code, as FILE.py:NAME and Gymnasium's MODULE:ID do."""
    return bool(SCRIPT_PATTERN.fullmatch(name)) or (":" in name and _is_env_id(name))


def is_env(value: object) -> bool:
    return hasattr(value, "action_space")  # `isinstance` would import Gymnasium.


def _is_env_id(name: str) -> bool:
    return not Path(name).is_file() and bool(_ENV_ID.fullmatch(name))


def _get_column_names(value: Any) -> set[Any]:
    """The column names of a data frame or a dict of columns. Other values have none."""
    if isinstance(value, dict):
        return set(value) if isinstance(value.get("state"), list | np.ndarray) else set()
    names = list(getattr(value, "columns", ()))
    if hasattr(value, "iloc") and value.ndim == 2:
        names += value.index.names
    return {str(name).strip().lower() for name in names}


def _load_object(source: Any, declarations: Declarations, options: dict[str, Any]) -> MDP:
    from tabrl.formats.model_formats import read_model_table
    from tabrl.formats.tables.data_frames import is_table_object
    from tabrl.model.builders.gymnasium_tables import is_transition_dict

    if is_transition_dict(source):
        return call_factory("this source", lambda: MDP.from_gymnasium(source), **options)
    if is_table_object(source):
        return read_model_table(source, declarations, options)
    if callable(source):
        advice = "Call it and pass the MDP or env that it returns, or use MDP.from_function."
    else:
        advice = "Pass a path, a name or a data frame, or use MDP.from_arrays."
    raise InputError(f"Cannot load a model from {type(source).__name__}. {advice}")


def _load_reference(source: FilePath, declarations: Declarations, options: dict[str, Any]) -> Any:
    """Load a name or a path. Only a string can name a built-in problem or a Gymnasium id."""
    name = os.fspath(source)
    is_string = isinstance(source, str)
    if is_string and name.partition("(")[0] in PROBLEMS:
        return create_from_spec("problem", name, PROBLEMS, **options)
    if (script_object := load_script_object(name)) is not None:
        return _create_from_script_object(name, script_object, options)
    if is_string and _is_env_id(name):
        return _create_registered_env(name, options)
    from tabrl.formats.model_formats import read_model_file

    return read_model_file(name, declarations, options)


def _create_from_script_object(reference: str, script_object: Any, options: dict[str, Any]) -> Any:
    factory = script_object if callable(script_object) else lambda: script_object
    environment = call_factory(reference, factory, **options)
    if not isinstance(environment, MDP) and not is_env(environment):
        raise InputError(
            f"{reference} gives {type(environment).__name__}, not an MDP or a Gymnasium env."
        )
    return environment


def _create_registered_env(env_id: str, options: dict[str, Any]) -> Any:
    import gymnasium

    try:
        # Gymnasium warns of a deprecated version, and then raises an error with the same text.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            return gymnasium.make(env_id, **options)
    except gymnasium.error.NameNotFound:
        if matches := difflib.get_close_matches(env_id, [*PROBLEMS, *gymnasium.registry], n=1):
            suggestion = f"Did you mean {matches[0]!r}?"
        else:
            suggestion = "`tabrl list` shows the built-in ones."
        raise InputError(
            f"{env_id!r} is not a file, a built-in problem or a Gymnasium id. {suggestion}"
        ) from None
    except (gymnasium.error.Error, TypeError, ImportError) as error:
        raise InputError(f"Gymnasium cannot make {env_id!r}: {error}") from None
