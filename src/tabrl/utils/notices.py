"""Issue a `Notice` from any depth of the call stack."""

import contextlib
import inspect
import os
import warnings
from pathlib import Path

from tabrl.errors import Notice

# contextlib runs the code that follows the `yield` in `open_table`.
_INTERNAL_PATH_PREFIXES = f"{Path(__file__).parents[1]}{os.sep}", contextlib.__file__


def issue_notice(message: str) -> None:
    """Warn, and attribute the warning to the innermost caller outside tabrl."""
    stack_level = 1
    frame = inspect.currentframe()
    while frame is not None and frame.f_code.co_filename.startswith(_INTERNAL_PATH_PREFIXES):
        frame = frame.f_back
        stack_level += 1
    warnings.warn(message, Notice, stacklevel=stack_level)
