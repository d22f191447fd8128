"""The entry point of the `tabrl` command: dispatch, error messages and exit codes.

Command modules import NumPy, Numba and Polars only inside functions, so that `--help` is fast.
"""

import atexit
import contextlib
import gc
import importlib
import io
import os
import shlex
import sys
import warnings
from collections.abc import Iterable
from typing import Annotated

import typer

import tabrl
from tabrl.cli.options.groups import expand_option_groups
from tabrl.errors import ConvergenceError, InputError
from tabrl.formats.overwrite_guard import track_outputs
from tabrl.utils.user_code import describe_failure
from tabrl.views.escaping import escape_controls

# In the order of `--help`. The command NAME is the function `run_NAME` in `tabrl.cli.NAME`.
COMMAND_NAMES = (
    "solve",
    "evaluate",
    "learn",
    "compare",
    "estimate",
    "bandit",
    "fit",
    "recover",
    "convert",
    "list",
)

EXIT_FAILURE = 1
EXIT_INVALID_INPUT = 2
EXIT_INTERRUPTED = 130

_GC_THRESHOLD = 100_000


def main(arguments: list[str] | None = None) -> None:
    """Run the command and raise SystemExit. `arguments` defaults to the process's own."""
    if arguments is None:
        arguments = sys.argv[1:]
        _reduce_garbage_collection()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    try:
        _run_command(arguments)
    except KeyboardInterrupt:
        sys.exit(EXIT_INTERRUPTED)
    except BrokenPipeError:
        with contextlib.suppress(OSError):  # Python flushes again at exit, which would fail too.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(EXIT_FAILURE)
    except Exception as error:
        _print_diagnostic(f"Error: {_describe_error(error)}")
        is_input_valid = isinstance(error, ConvergenceError | MemoryError)
        sys.exit(EXIT_FAILURE if is_input_valid else EXIT_INVALID_INPUT)


def create_app(command_names: Iterable[str] = COMMAND_NAMES) -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_declare_global_options)
    for name in command_names:
        command = getattr(importlib.import_module(f"tabrl.cli.{name}"), f"run_{name}")
        app.command(name)(expand_option_groups(command))
    return app


def _run_command(arguments: list[str]) -> None:
    # Typer inspects every option of every command that it is given, so give it only the one.
    has_command = bool(arguments) and arguments[0] in COMMAND_NAMES
    app = create_app(arguments[:1] if has_command else COMMAND_NAMES)
    with warnings.catch_warnings(), track_outputs():
        warnings.simplefilter("default", tabrl.Notice)
        warnings.showwarning = lambda message, *_, **__: _print_diagnostic(f"Note: {message}")
        try:
            # `compare` stores the command line, which it reads from `context.obj`.
            app(arguments, prog_name="tabrl", obj=shlex.join(["tabrl", *arguments]))
        finally:
            sys.stdout.flush()


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"tabrl {tabrl.__version__}")
        raise typer.Exit


def _declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Find good policies for decision problems, and say how good they are."""


def _reduce_garbage_collection() -> None:
    """Collections during imports and at exit are a large part of a short command's time."""
    gc.set_threshold(_GC_THRESHOLD)
    atexit.register(gc.freeze)


def _describe_error(error: Exception) -> str:
    if isinstance(error, InputError | ConvergenceError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return describe_failure(error)


def _print_diagnostic(message: str) -> None:
    print("\n".join(map(escape_controls, message.split("\n"))), file=sys.stderr)
