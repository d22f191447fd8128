"""Validate a command's output paths before it starts its work."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from tabrl.errors import InputError
from tabrl.formats.overwrite_guard import declare_outputs, get_file_id, raise_if_declared_output

_STANDARD_OUTPUT_DESCRIPTOR = 1


def validate_output_path(path: Path | None, suffixes: Sequence[str] | None) -> None:
    """With `suffixes` None, any suffix is valid."""
    if path is None:
        return
    if suffixes is not None and path.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write {path}: its suffix must be {', '.join(suffixes)}.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no directory {path.parent}.")


def validate_table_path(path: Path | None, extra_suffixes: Sequence[str] = ()) -> None:
    from tabrl.formats.types import TABLE_OUTPUT_SUFFIXES

    validate_output_path(path, [*TABLE_OUTPUT_SUFFIXES, *extra_suffixes])


def validate_model_path(path: Path | None) -> None:
    from tabrl.formats.model_formats import list_writable_suffixes

    validate_output_path(path, list_writable_suffixes())


def protect_inputs(
    *,
    inputs: Iterable[str | Path | None],
    outputs: Iterable[Path | None],
    updated_path: Path | None = None,
) -> None:
    """Raise if one of `inputs` is an output, and whenever the command later opens an output.

    `updated_path` is the one member of `outputs` that may also be read. None entries are ignored.
    """
    declare_outputs(filter(None, outputs), updated_path)
    standard_output_id = get_file_id(_STANDARD_OUTPUT_DESCRIPTOR)
    for name in filter(None, inputs):
        raise_if_declared_output(name)
        if standard_output_id is not None and get_file_id(name) == standard_output_id:
            raise InputError(f"Standard output is redirected to {name}, which is also an input.")
