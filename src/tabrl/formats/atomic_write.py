"""Write a file atomically: to a temporary file, which then replaces the destination."""

import contextlib
import os
import re
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from tabrl.formats.overwrite_guard import raise_if_output_was_read

_POLARS_OS_ERROR = re.compile(r"\(os error (\d+)\)")  # Polars gives the errno only in its message.


@contextlib.contextmanager
def open_atomic(path: Path) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` when the block exits without an error.

    A system error, such as a full disk, is an OSError with its errno and `path`, whichever library
    did the writing.
    """
    raise_if_output_was_read()
    is_special_file = path.exists() and not path.is_file()  # A device or pipe cannot be replaced.
    try:
        with path.open("wb") if is_special_file else _open_replacement(path.resolve()) as file:
            yield file
    except Exception as error:
        if match := _POLARS_OS_ERROR.search(str(error)):
            errno = int(match[1])
            raise OSError(errno, os.strerror(errno), str(path)) from error
        if isinstance(error, OSError):
            raise OSError(error.errno, error.strerror or str(error), str(path)) from error
        raise


@contextlib.contextmanager
def _open_replacement(destination: Path) -> Iterator[BinaryIO]:
    temporary_path = destination.with_name(f".{secrets.token_hex(6)}.tabrl-tmp")
    try:
        with temporary_path.open("xb") as file:
            if destination.exists():
                shutil.copymode(destination, temporary_path)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(destination)
    finally:
        with contextlib.suppress(OSError):
            temporary_path.unlink()
