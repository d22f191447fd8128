"""Compile functions with Numba, and cache them so that stale code can never run.

Kernels run without the GIL and without reference counting, which costs more than a learning step.
They therefore cannot allocate: the caller passes every array.
"""

import functools
import hashlib
import logging
import operator
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

KERNEL_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
INLINE_OPTIONS = {**KERNEL_OPTIONS, "forceinline": True, "no_cpython_wrapper": True}
USER_METHOD_OPTIONS = {**INLINE_OPTIONS, "_nrt": True}  # A user's method may allocate.
# Allow reordered sums and fused multiply-adds, but keep the semantics of infinity and NaN.
_REASSOCIATION_FLAGS = {"reassoc", "contract"}

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
# Compiled code must use `from tabrl.package.module import name` at the top level of its module.
_TABRL_IMPORT_PATTERN = re.compile(rb"^from (tabrl[\w.]*) import", re.MULTILINE)

_logger = logging.getLogger("tabrl")


def kernel(function: Function) -> Function:
    """Compile `function` on first use, for calls from Python."""
    return compile_cached(function, compute_source_hash(function.__module__))


def inline(function: Function) -> Function:
    """Compile `function` into each kernel that calls it. A call from Python is not compiled."""
    return cast(Function, numba.extending.register_jitable(**INLINE_OPTIONS)(function))


def inline_sum(function: Function) -> Function:
    """As `inline`, for a sum whose terms may be added in any order."""
    register = numba.extending.register_jitable(**INLINE_OPTIONS, fastmath=_REASSOCIATION_FLAGS)
    return cast(Function, register(function))


def inline_exact(function: Function) -> Function:
    """As `inline`, for arithmetic inside an `inline_sum` that must not be reordered."""
    register = numba.extending.register_jitable(**INLINE_OPTIONS, fastmath=False)
    return cast(Function, register(function))


def overload_inline(target: Callable[..., Any]) -> Callable[[Function], Function]:
    """Numba's `overload`, with an implementation that is inlined into its caller."""
    decorator = numba.extending.overload(target, jit_options=INLINE_OPTIONS, strict=False)
    return cast(Callable[[Function], Function], decorator)


def compile_cached(function: Function, digest: str) -> Function:
    """Compile `function` on first use, and cache it on disk under `digest` if possible."""
    if numba.config.DISABLE_JIT:
        return function
    # Numba's cache checks only the function's own file, but this name is part of its key.
    function.__qualname__ += f"_{digest}"
    dispatcher = numba.njit(nogil=True, **KERNEL_OPTIONS)(function)
    try:
        from tabrl.runtime.cache import KernelCache

        dispatcher._cache = KernelCache(function)
    except (ImportError, AttributeError, RuntimeError) as error:
        # A private Numba API is missing, or no directory is writable.
        _logger.debug("%s has no disk cache: %s", function.__name__, error)
    return cast(Function, dispatcher)


@functools.cache
def compute_source_hash(*module_names: str) -> str:
    """Hash the source of these tabrl modules and of all that they import."""
    sources = map(_read_source, list_dependencies(*module_names))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:16]


def list_dependencies(*module_names: str) -> list[str]:
    """These modules and the tabrl modules that they import, transitively, breadth first."""
    dependencies = list(module_names)
    for module_name in dependencies:
        for imported_name in _list_imports(module_name):
            if imported_name not in dependencies:
                dependencies.append(imported_name)
    return dependencies


@functools.cache
def _list_imports(module_name: str) -> list[str]:
    return [name.decode() for name in _TABRL_IMPORT_PATTERN.findall(_read_source(module_name))]


@functools.cache
def _read_source(module_name: str) -> bytes:
    path = _PACKAGE_DIRECTORY.joinpath(*module_name.split(".")[1:])
    return (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()


class _CompileListener(event.Listener):  # type: ignore[misc]
    """Logs one message to explain the delay. Numba raises the event only on a cache miss."""

    has_logged = False

    def on_start(self, compile_event: Any) -> None:
        module_name = compile_event.data["dispatcher"].py_func.__module__ or ""
        if not self.has_logged and module_name.startswith("tabrl."):
            self.has_logged = True
            _logger.warning(
                "tabrl is compiling for this machine, which takes some seconds the first time."
            )

    def on_end(self, compile_event: Any) -> None:
        pass


event.register("numba:compile", _CompileListener())


@overload_inline(operator.getitem)
def _overload_range_getitem(items: Any, index: Any) -> Any:
    """Numba cannot index a range, and `pairs[k]` is the natural way for an agent to select."""

    def get_item(items, index):  # type: ignore[no-untyped-def]
        if not -len(items) <= index < len(items):
            raise IndexError("range index out of range")
        return items.start + items.step * (index + len(items) * (index < 0))

    if isinstance(items, numba.types.RangeType) and isinstance(index, numba.types.Integer):
        return get_item
    return None
