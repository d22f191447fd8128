"""The registry of model file formats, by suffix.

To add a format, write a module with its reader, and its writer if it has one, and add a line to
`MODEL_FORMATS`. Add the reader's options to `load`'s docstring and to `LoadOptions`.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from tabrl.errors import InputError
from tabrl.formats.cassandra import read_cassandra
from tabrl.formats.grids import is_grid_file, read_grid
from tabrl.formats.model_archive import read_model_archive, write_model_archive
from tabrl.formats.moving_ai import read_moving_ai_map
from tabrl.formats.types import STANDARD_INPUT, TABLE_OUTPUT_SUFFIXES, TableSource
from tabrl.model.builders.misspellings import Declarations
from tabrl.model.mdp import MDP
from tabrl.utils.specs import call_factory


class ModelFormat(NamedTuple):
    """The functions that implement a format.

    Attributes
    ----------
    read
        Takes the path. Its keyword-only parameters are the options that `load` accepts.
    write
        Takes the model and the path. None if the format is read-only.
    matches
        Tests the content of a file, if tables use the same suffix.
    """

    read: Callable[..., MDP]
    write: Callable[[MDP, Path], None] | None = None
    matches: Callable[[Path], bool] | None = None


# Any other file is read as a table, whose container is detected from its content.
MODEL_FORMATS = {
    ".tabrl": ModelFormat(read_model_archive, write=write_model_archive),
    ".mdp": ModelFormat(read_cassandra),
    ".pomdp": ModelFormat(read_cassandra),
    ".map": ModelFormat(read_moving_ai_map),
    ".grid": ModelFormat(read_grid),
    ".txt": ModelFormat(read_grid, matches=is_grid_file),
}


def read_model_file(name: str, declarations: Declarations, options: dict[str, Any]) -> MDP:
    """Read the file `name`, or standard input, with the reader of its format."""
    if name == STANDARD_INPUT:
        return read_model_table(name, declarations, options)
    path = Path(name).expanduser()
    suffix = path.suffix.lower()
    if not path.exists():
        raise InputError(f"There is no file {name}.")
    if path.is_dir():
        raise InputError(f"{name} is a directory.")
    if suffix == ".py":
        raise InputError(f"{name} is a script. Select a model in it with {name}:NAME.")
    model_format = MODEL_FORMATS.get(suffix)
    if model_format is None or (model_format.matches and not model_format.matches(path)):
        return read_model_table(path, declarations, options)
    return call_factory(f"a {suffix} file", partial(model_format.read, path), **options)


def read_model_table(
    source: TableSource, declarations: Declarations, options: dict[str, Any]
) -> MDP:
    from tabrl.formats.transitions import read_transition_table  # This imports Polars.

    return call_factory("a table", partial(read_transition_table, source, declarations), **options)


def list_writable_suffixes() -> list[str]:
    suffixes = [suffix for suffix, model_format in MODEL_FORMATS.items() if model_format.write]
    return [*suffixes, *TABLE_OUTPUT_SUFFIXES]


def write_model_file(mdp: MDP, path: Path) -> None:
    suffix = path.suffix.lower()
    model_format = MODEL_FORMATS.get(suffix)
    if model_format is not None and model_format.write is not None:
        model_format.write(mdp, path)
    elif suffix in TABLE_OUTPUT_SUFFIXES:
        from tabrl.formats.transitions import write_transition_table

        write_transition_table(mdp, path)
    else:
        raise InputError(
            f"Cannot write a model to {path}. The suffix must be one of "
            f"{', '.join(list_writable_suffixes())}."
        )
