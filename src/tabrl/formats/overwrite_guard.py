"""Prevent a command from overwriting a file that it reads.

Inputs are named in arguments, in TOML files and in users' scripts, so they cannot be listed in
advance. An audit hook (PEP 578) checks each file that Python opens against the declared outputs.
"""

import contextlib
import functools
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tabrl.errors import InputError

FileId = tuple[int, int]  # device and inode: the same for every link and spelling of a path

_STANDARD_INPUT_DESCRIPTOR = 0
_POLARS_READERS = "read_csv", "scan_csv", "read_parquet", "scan_parquet", "read_excel", "read_json"


@dataclass
class _OutputRegistry:
    existing_files: dict[FileId, Path] = field(default_factory=dict)
    resolved_paths: set[Path] = field(default_factory=set)
    conflict: InputError | None = None  # the error that reading an output raised
    original_polars_readers: dict[str, Any] = field(default_factory=dict)  # by name


_registry: _OutputRegistry | None = None


@contextlib.contextmanager
def track_outputs() -> Iterator[None]:
    """Enter the scope of one command. Outside it, `declare_outputs` does nothing."""
    global _registry
    _registry = _OutputRegistry()
    try:
        yield
    finally:
        if _registry.original_polars_readers:
            vars(sys.modules["polars"]).update(_registry.original_polars_readers)
        _registry = None


def declare_outputs(paths: Iterable[Path], updated_path: Path | None = None) -> None:
    """From now on, reading one of `paths` is an error. Only `updated_path` may also be read."""
    if _registry is None:
        return
    for path in paths:
        file_id = get_file_id(path)
        if path.resolve() in _registry.resolved_paths or file_id in _registry.existing_files:
            raise InputError(f"{path} is also another output. Write to a different file.")
        _registry.resolved_paths.add(path.resolve())
        if file_id is not None and path is not updated_path:
            _registry.existing_files[file_id] = path
            _install_audit_hook()
    raise_if_declared_output(_STANDARD_INPUT_DESCRIPTOR)  # It may be redirected from a file.


def list_existing_outputs() -> list[Path]:
    return [] if _registry is None else list(_registry.existing_files.values())


def inherit_outputs(paths: list[Path]) -> None:
    """In a worker process, guard the result of the command's `list_existing_outputs`."""
    global _registry
    _registry = _OutputRegistry()
    declare_outputs(paths)
    if "polars" in sys.modules:
        watch_polars_readers()


def raise_if_declared_output(file: Any) -> None:
    """Raise if `file`, a path or a file descriptor, is a declared output."""
    if _registry is not None and (file_id := get_file_id(file)) in _registry.existing_files:
        _registry.conflict = InputError(
            f"{_registry.existing_files[file_id]} is also an input. Write to a different file."
        )
        raise _registry.conflict


def watch_polars_readers() -> None:
    """Check the files that a user's script reads with Polars, which the audit hook cannot see."""
    if _registry is None or not _registry.existing_files or _registry.original_polars_readers:
        return
    import polars

    def wrap_reader(read: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(read)
        def validate_and_read(source: Any, *arguments: Any, **options: Any) -> Any:
            files = source if isinstance(source, list) else [source]
            for file in files:
                if isinstance(file, str | Path):
                    raise_if_declared_output(Path(file).expanduser())
            return read(source, *arguments, **options)

        return validate_and_read

    for name in _POLARS_READERS:
        _registry.original_polars_readers[name] = getattr(polars, name)
        setattr(polars, name, wrap_reader(getattr(polars, name)))


def raise_if_output_was_read() -> None:
    """Call before writing: the code that opened the file may have caught the first error."""
    if _registry is not None and _registry.conflict is not None:
        raise _registry.conflict


def get_file_id(file: Any) -> FileId | None:
    """None unless `file` is an existing regular file."""
    try:
        status = os.stat(file)  # noqa: PTH116, as it may be a descriptor
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


@functools.cache  # A hook cannot be removed.
def _install_audit_hook() -> None:
    def handle_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            file, _, flags = arguments
            if not flags & os.O_WRONLY:
                raise_if_declared_output(file)

    sys.addaudithook(handle_event)
