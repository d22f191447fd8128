"""The hash that keys both caches: compiled kernels, and the stored runs of a comparison.

tabrl's code is hashed by its source files. A user's code may have no file, as in a notebook, so it
is hashed by its bytecode and by the current value of everything that it refers to.
"""

import copyreg
import enum
import functools
import hashlib
import importlib
import importlib.util
import pickle
import secrets
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from tabrl.runtime.bytecode_references import (
    get_closure_values,
    get_global_values,
    get_module_name,
    get_package_name,
    is_tabrl_code,
    is_user_code,
    list_attribute_names,
    list_operands,
    unwrap_jitted,
)
from tabrl.runtime.jit import compute_source_hash
from tabrl.utils.user_code import is_user_file

_PROCESS_TOKEN = secrets.token_hex(16)
_opaque_values: dict[int, Any] = {}  # kept alive, so that their ids are never reused


class CodeHash(NamedTuple):
    digest: str
    is_complete: bool  # False if a value was hashed by its id, which no other process can match


def compute_code_hash(*values: Any, include_installed: bool = False) -> CodeHash:
    """Hash `values` and the code that they refer to. At worst, equal inputs get different hashes.

    Installed packages are hashed by name and version, unless `include_installed` is set.
    """
    hasher = hashlib.sha256()
    describer = _Describer(hasher.update, include_installed)
    describer.describe(values)
    return CodeHash(hasher.hexdigest()[:32], describer.is_complete)


@functools.cache
def compute_package_hash() -> str:
    """Hash all of tabrl's source, since two checkouts may share a version number."""
    package = Path(__file__).parents[1]
    paths = (path.relative_to(package).with_suffix("") for path in package.rglob("*.py"))
    return compute_source_hash(*sorted(".".join(("tabrl", *path.parts)) for path in paths))


def find_deferred_imports(*values: Any) -> dict[str, ModuleType]:
    """The user's modules that the code in `values` imports only when it runs."""
    describer = _Describer(len, include_installed=False)
    describer.describe(values)
    return describer.deferred_imports


def is_cached_function(value: Any) -> bool:
    return isinstance(value, functools._lru_cache_wrapper)


class _Describer(pickle.Pickler):
    """A pickler that writes the definition of a user's class or function, not just its name."""

    def __init__(self, write: Callable[[Any], Any], include_installed: bool) -> None:
        super().__init__(SimpleNamespace(write=write), pickle.HIGHEST_PROTOCOL)
        self.is_complete = True
        self.deferred_imports: dict[str, ModuleType] = {}
        self._include_installed = include_installed
        self._indices: dict[int, int] = {}  # by id, into `_definitions`
        self._definitions: list[Any] = []
        self._modules: list[ModuleType] = []
        self._attribute_names: dict[str, None] = {}

    def describe(self, values: Any) -> None:
        try:
            self.dump(values)
            self._dump_definitions()
        except (RecursionError, pickle.PicklingError):
            self.is_complete = False
            self.dump(secrets.token_hex(16))

    def _dump_definitions(self) -> None:
        """Dump each definition, and each module attribute that any of them may read."""
        dumped_count = 0
        dumped_attributes: set[tuple[int, str]] = set()
        while dumped_count < len(self._definitions):
            self.dump(self._get_definition(self._definitions[dumped_count]))
            dumped_count += 1
            if dumped_count < len(self._definitions):
                continue
            for index, module in enumerate(self._modules):
                for name in self._attribute_names:
                    if (index, name) not in dumped_attributes and hasattr(module, name):
                        dumped_attributes.add((index, name))
                        self.dump((index, name, getattr(module, name)))

    def persistent_id(self, value: Any) -> Any:
        if type(value) is str:  # Pickle would distinguish identical strings from equal ones.
            return value.encode(errors="surrogatepass")
        if isinstance(value, set | frozenset):  # The iteration order varies between processes.
            return ["set", *sorted(value, key=repr)]
        if isinstance(value, type | FunctionType | ModuleType):
            if id(value) not in self._indices:
                self._indices[id(value)] = len(self._definitions)
                self._definitions.append(value)
            return self._indices[id(value)]
        return None

    def reducer_override(self, value: Any) -> Any:
        if (components := _get_defining_values(value)) is not None:
            return type(value), components
        reduce = copyreg.dispatch_table.get(type(value))
        try:
            reduced = reduce(value) if reduce else value.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        except Exception:  # A lock, a pointer or an open file: each raises an error of its own.
            self.is_complete = False
            _opaque_values[id(value)] = value
            return str, (_PROCESS_TOKEN, id(value))
        return (str, (get_module_name(value), reduced)) if isinstance(reduced, str) else reduced

    def _get_definition(self, value: type | FunctionType | ModuleType) -> Any:
        module_name = get_module_name(value)
        name = module_name, getattr(value, "__qualname__", None)
        closure = get_closure_values(value) if isinstance(value, FunctionType) else None
        if is_tabrl_code(value):
            return name, compute_source_hash(module_name), closure
        if not is_user_code(value, self._include_installed):
            package = sys.modules.get(get_package_name(value))
            return name, str(getattr(package, "__dict__", {}).get("__version__")), closure
        if isinstance(value, ModuleType):
            self._modules.append(value)
            return name
        if isinstance(value, type):
            return name, value.__bases__, list(_get_class_members(value))
        code = value.__code__
        imports = dict(_import_user_modules(code))
        self.deferred_imports |= imports
        self._attribute_names |= dict.fromkeys(list_attribute_names(code))
        defaults = value.__defaults__, value.__kwdefaults__
        return name, code, defaults, closure, get_global_values(value), vars(value), imports


def _get_defining_values(value: Any) -> tuple[Any, ...] | None:
    """What defines a value that pickle would reject, or would only name."""
    if isinstance(value, CodeType):
        signature = value.co_argcount, value.co_kwonlyargcount, value.co_varnames
        return value.co_code, value.co_consts, value.co_names, value.co_exceptiontable, signature
    if isinstance(value, enum.Enum):
        return value.name, value.value
    if isinstance(value, property):
        return value.fget, value.fset
    if isinstance(value, functools.cached_property):
        return (value.func,)
    if isinstance(value, staticmethod | classmethod) or is_cached_function(value):
        return (value.__wrapped__,)
    if isinstance(value, MappingProxyType):
        return (dict(value),)
    if (function := unwrap_jitted(value)) is not value:
        is_specialized = not getattr(value, "_can_compile", True)
        return function, value.targetoptions, repr(value.signatures) if is_specialized else None
    return None


def _get_class_members(owner: type) -> Iterator[tuple[str, Any]]:
    for name, member in vars(owner).items():
        if isinstance(member, FunctionType | staticmethod) or not name.startswith(("__", "_abc")):
            yield name, member


def _import_user_modules(code: CodeType) -> Iterator[tuple[str, ModuleType]]:
    for name in filter(_is_user_module_name, list_operands(code, "IMPORT_NAME")):
        submodules = (f"{name}.{member}" for member in list_operands(code, "IMPORT_FROM"))
        for module_name in (name, *filter(_is_user_module_name, submodules)):
            yield module_name, importlib.import_module(module_name)


def _is_user_module_name(name: str) -> bool:
    try:
        spec = importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return False
    return bool(spec and spec.has_location and is_user_file(spec.origin or "<"))
