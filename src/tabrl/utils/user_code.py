"""Distinguish a user's source files from those of libraries."""

import sysconfig
import traceback
from pathlib import Path

# "<" starts the pseudo-filenames of frozen modules and generated code.
_LIBRARY_PATH_PREFIXES = sysconfig.get_path("stdlib"), str(Path(__file__).parents[1]), "<"
_CLOUDPICKLE_FILENAME = "<dynamic-code>"


def is_user_file(path: str) -> bool:
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(Path(path).parts)
    return not (is_installed or path.startswith(_LIBRARY_PATH_PREFIXES))


def describe_failure(error: BaseException) -> str:
    """The exception with the innermost frame in a user's code, which is the likeliest cause."""
    frames = traceback.extract_tb(error.__traceback__)
    user_frames = [
        frame
        for frame in frames
        if is_user_file(frame.filename) or frame.filename == _CLOUDPICKLE_FILENAME
    ]
    frame = (user_frames or frames)[-1]
    file = "your code" if frame.filename == _CLOUDPICKLE_FILENAME else frame.filename
    return f"{type(error).__name__}: {error}\n  at {file}, line {frame.lineno}, in {frame.name}"
