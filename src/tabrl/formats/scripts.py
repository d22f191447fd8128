"""Load an object from a user's script. This runs the script, and only FILE.py:NAME requests it."""

import importlib.util
import re
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from tabrl.errors import InputError
from tabrl.formats.overwrite_guard import watch_polars_readers
from tabrl.utils.specs import call_factory, parse_spec

SCRIPT_PATTERN = re.compile(r"(?P<path>.+\.py):(?P<spec>(?P<name>\w+)(?P<arguments>\(.*\))?)")


def load_script_object(reference: str) -> Any:
    """The object that FILE.py:NAME refers to, or the result of the call FILE.py:NAME(...).

    Returns None if `reference` has neither form.
    """
    match = SCRIPT_PATTERN.fullmatch(reference)
    if match is None:
        return None
    value = getattr(_run_script(match["path"]), match["name"], None)
    if value is None:
        raise InputError(f"{match['path']} does not define {match['name']!r}.")
    if not match["arguments"]:
        return value
    _, arguments, keywords = parse_spec(match["spec"])
    return call_factory(match["name"], value, *arguments, **keywords)


def _run_script(file_name: str) -> ModuleType:
    path = Path(file_name).expanduser().resolve()
    module_spec = importlib.util.spec_from_file_location(f"script_{path.stem}", path)
    if not path.is_file() or module_spec is None:
        raise InputError(f"There is no file {file_name}.")
    watch_polars_readers()
    if str(path.parent) not in sys.path:  # so that it can import modules in its directory
        sys.path.append(str(path.parent))
    module = importlib.util.module_from_spec(module_spec)
    sys.modules[module_spec.name] = module
    # Python's own loader would reuse bytecode that was cached before an edit in the same second.
    exec(compile(path.read_bytes(), path, "exec"), vars(module))
    return module
