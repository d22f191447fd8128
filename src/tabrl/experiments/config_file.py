"""Read the arguments of `compare` from an experiment file, in TOML."""

import re
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from tabrl.errors import InputError
from tabrl.experiments.entries import (
    AGENT_SCHEMA,
    PROBLEM_SCHEMA,
    Entry,
    EntrySchema,
    parse_entries,
    validate_keys,
)
from tabrl.experiments.options import COMPARISON_OPTION_KEYS, PROBLEM_OPTION_KEYS
from tabrl.formats.loading import is_code_reference
from tabrl.formats.scripts import SCRIPT_PATTERN
from tabrl.formats.text_decoding import decode_text

_TOP_LEVEL_KEYS = "problems", "agents", *COMPARISON_OPTION_KEYS, *PROBLEM_OPTION_KEYS, "out"
# A name with a suffix, such as "a.csv" or "a(1).csv". A spec such as "ucb(0.5)" does not match.
_FILE_NAME_PATTERN = re.compile(r"[^(]*\.[a-zA-Z]\w*|.*\)\.\w+")


class ExperimentFile(NamedTuple):
    arguments: dict[str, Any]  # of `compare`
    text: str


def is_experiment_file(source: object) -> bool:
    return isinstance(source, str | Path) and str(source).lower().endswith(".toml")


def read_experiment(path: Path, run_code: bool) -> ExperimentFile:
    """Relative paths in the file are resolved against its directory."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    try:
        text = decode_text(str(path), path.read_bytes())
        return ExperimentFile(_parse_experiment_toml(text, path.parent, run_code), text)
    except (tomllib.TOMLDecodeError, InputError) as error:
        message = str(error).removeprefix(f"{path}, ")  # A decoding error names the file already.
        raise InputError(f"{path}: {message}") from None


def _parse_experiment_toml(text: str, directory: Path, run_code: bool) -> dict[str, Any]:
    arguments = tomllib.loads(text)
    validate_keys("key", arguments, _TOP_LEVEL_KEYS)
    problems = arguments.get("problems")
    arguments["problems"] = _resolve_entries(problems, PROBLEM_SCHEMA, directory, run_code)
    if "agents" in arguments:  # Otherwise the caller must supply them.
        agents = arguments["agents"]
        arguments["agents"] = _resolve_entries(agents, AGENT_SCHEMA, directory, run_code)
    for table in (arguments, *arguments["problems"]):
        if "policy" in table:
            table["policy"] = _resolve_file_name(table["policy"], directory)
    if "out" in arguments:
        arguments["out"] = directory / Path(str(arguments["out"])).expanduser()
    return arguments


def _resolve_entries(
    argument: object, schema: EntrySchema, directory: Path, run_code: bool
) -> list[Entry]:
    entries = parse_entries(argument, schema)
    for entry in entries:
        reference = entry[schema.required_key]
        entry.setdefault("label", reference)  # The label must not depend on `directory`.
        if isinstance(reference, str):
            entry[schema.required_key] = _resolve_reference(reference, directory, run_code)
    return entries


def _resolve_reference(reference: str, directory: Path, run_code: bool) -> object:
    """`reference` is a spec, a file name or FILE.py:NAME."""
    if is_code_reference(reference) and not run_code:
        raise InputError(
            f"{reference} would run Python code. If you trust it, add --run-code (run_code=True)."
        )
    if script_match := SCRIPT_PATTERN.fullmatch(reference):
        script_path = _resolve_file_name(script_match["path"], directory)
        return f"{script_path}:{script_match['spec']}"
    return _resolve_file_name(reference, directory)


def _resolve_file_name(value: object, directory: Path) -> object:
    """If `value` is a file name, resolve it against `directory`. Otherwise return it unchanged."""
    if isinstance(value, str) and _FILE_NAME_PATTERN.fullmatch(value):
        return str(directory / Path(value).expanduser())
    return value
