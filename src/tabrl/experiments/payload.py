"""Serialise the run specs for worker processes, which may not have the user's source files."""

import contextlib
import functools
import io
import pickle
import sys
from collections.abc import Callable, Iterator
from types import ModuleType
from typing import Any

import cloudpickle

from tabrl.errors import InputError
from tabrl.experiments.jobs import RunSpec, get_software_versions
from tabrl.runtime.code_hash import compute_package_hash, find_deferred_imports, is_cached_function
from tabrl.runtime.random_sources import GLOBAL_GENERATORS, get_global_generator
from tabrl.utils.user_code import is_user_file


class SerializedPayload:
    """Every run spec, pickled once, with the user's code pickled by value."""

    def __init__(self, run_specs: list[RunSpec]) -> None:
        buffer = io.BytesIO()
        try:
            with _pickle_user_modules_by_value():
                _PayloadPickler(buffer).dump((run_specs, find_deferred_imports(run_specs)))
        except (TypeError, ValueError, AttributeError, pickle.PicklingError) as error:
            raise InputError(
                f"An env or agent cannot be pickled, which worker processes require: {error}"
            ) from None
        self._pickled_bytes = buffer.getvalue()
        self._package_hash = compute_package_hash()

    @functools.cached_property
    def run_specs(self) -> list[RunSpec]:
        """Unpickled by a worker's first job, so that a failure reaches the caller as its error."""
        if self._package_hash != compute_package_hash():
            raise InputError(
                f"A worker has a different build of tabrl: {get_software_versions()}. Install the "
                "same one on every machine."
            )
        try:
            run_specs, deferred_imports = pickle.loads(self._pickled_bytes)
        except Exception as error:
            raise InputError(f"A worker cannot unpickle an env or agent: {error!r}") from error
        sys.modules.update(deferred_imports)
        return list(run_specs)


class _PayloadPickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if is_cached_function(value):  # Pickle would store only its name.
            return _create_cached_function, (value.__wrapped__, value.cache_parameters())
        for index, generator in enumerate(GLOBAL_GENERATORS):
            if value is generator:  # A frozen SciPy distribution must use the worker's generator.
                return get_global_generator, (index,)
        return super().reducer_override(value)


def _create_cached_function(function: Callable[..., Any], parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


@contextlib.contextmanager
def _pickle_user_modules_by_value() -> Iterator[None]:
    """Register the user's modules with cloudpickle, and restore its global registry on exit."""
    registered_names = cloudpickle.list_registry_pickle_by_value()
    modules = [
        module
        for name, module in list(sys.modules.items())
        if _is_user_source_module(name, module) and name not in registered_names
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _is_user_source_module(name: str, module: ModuleType) -> bool:
    """Whether `module` is a user's .py file, and `name` is not an alias for it."""
    # Reading `__dict__` bypasses the `__getattr__` of a lazily loaded module.
    file_name = getattr(module, "__dict__", {}).get("__file__") or ""
    return file_name.endswith(".py") and is_user_file(file_name) and module.__name__ == name
