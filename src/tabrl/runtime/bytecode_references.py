"""Resolve the names in a function's bytecode to the objects that they refer to."""

import contextlib
import dis
import functools
import inspect
import sys
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

from tabrl.utils.user_code import is_user_file

_NUMERICAL_PACKAGES = {"llvmlite", "numba", "numpy", "scipy"}


def get_module_name(value: Any) -> str:
    """The module that defines a module, class or function."""
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, FunctionType):  # functools.wraps overwrites `__module__`.
        return str(value.__globals__.get("__name__"))
    return str(getattr(value, "__module__", None))


def get_package_name(value: Any) -> str:
    return get_module_name(value).partition(".")[0]


def is_tabrl_code(value: Any) -> bool:
    return get_package_name(value) == "tabrl"


def is_user_code(value: Any, include_installed: bool = False) -> bool:
    """Whether a module, class or function comes from a script, a notebook or a source tree.

    With `include_installed`, so does any installed package but tabrl and its numerical libraries.
    """
    package = get_package_name(value)
    if package == "tabrl":
        return False
    module = value if isinstance(value, ModuleType) else sys.modules.get(get_module_name(value))
    file = getattr(module, "__dict__", {}).get("__file__")
    if package == "__main__" or (file and is_user_file(file)):
        return True
    if package in sys.stdlib_module_names or package in _NUMERICAL_PACKAGES:
        return False
    return include_installed or not file


def unwrap_jitted(value: Any) -> Any:
    """The Python function behind a Numba dispatcher; any other value as it is."""
    is_numba_object = get_package_name(type(value)) == "numba"
    return getattr(value, "py_func", value) if is_numba_object else value


@functools.cache
def list_instructions(code: CodeType) -> tuple[dis.Instruction, ...]:
    """The instructions of `code` and of the functions and comprehensions within it."""
    instructions = [item for item in dis.get_instructions(code) if item.opname != "EXTENDED_ARG"]
    for nested_code in filter(inspect.iscode, code.co_consts):
        instructions += list_instructions(nested_code)
    return tuple(instructions)


@functools.cache
def list_operands(code: CodeType, *operations: str) -> tuple[Any, ...]:
    return tuple(item.argval for item in list_instructions(code) if item.opname in operations)


@functools.cache
def list_attribute_names(code: CodeType) -> tuple[str, ...]:
    """Every attribute that `code` may read. A string constant may be an argument of `getattr`."""
    operands = list_operands(code, "LOAD_ATTR", "LOAD_METHOD", "IMPORT_FROM", "LOAD_CONST")
    names = (name for name in operands if isinstance(name, str) and name.isidentifier())
    return tuple(dict.fromkeys(names))


def get_closure_values(function: FunctionType) -> dict[str, Any]:
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # The variable is not assigned yet.
            values[name] = cell.cell_contents
    return values


def get_global_values(function: FunctionType) -> dict[str, Any]:
    """The globals that `function` reads."""
    names = list_operands(function.__code__, "LOAD_GLOBAL", "LOAD_NAME")
    return {name: function.__globals__[name] for name in names if name in function.__globals__}


def resolve_references(function: FunctionType) -> Iterator[Any]:
    """Each global, closure variable and default that `function` loads, and each module attribute.

    So `np.random.rand` yields three objects, and `self.random` yields none.
    """
    parameters = inspect.signature(function, follow_wrapped=False).parameters.values()
    local_values = {
        item.name: item.default for item in parameters if item.default is not item.empty
    }
    local_values |= get_closure_values(function)
    value = None
    for instruction in list_instructions(function.__code__):
        operation = instruction.opname
        name = instruction.argval
        if operation.startswith("STORE_FAST") and value is not None:
            local_values[name[0] if isinstance(name, tuple) else name] = value
        if isinstance(name, tuple) and "LOAD_FAST" in operation:  # Python 3.13 fuses instructions.
            value = local_values.get(name[-1])
        elif operation.startswith(("LOAD_FAST", "LOAD_DEREF")):
            value = local_values.get(name)
        elif operation == "LOAD_GLOBAL":
            value = function.__globals__.get(name)
        elif operation in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(value, ModuleType):
            value = getattr(value, name, None)
        elif operation == "IMPORT_NAME":
            value = sys.modules.get(name)
        elif operation not in ("COPY", "STORE_FAST"):  # `(name := value)` leaves it on the stack.
            value = None
        if value is not None:
            yield value


def find_callees(roots: Iterable[Any], classes: Iterable[type]) -> list[Any]:
    """`roots` and every function that they may call, with callees before their callers.

    An attribute name counts as a call to the method of that name in each of `classes`. A helper
    that Numba compiles is returned as its dispatcher. Library functions are left out.
    """
    classes = list(classes)
    visited: set[int] = set()
    callees: list[Any] = []

    def visit(value: Any) -> None:
        function = unwrap_jitted(value)
        if not isinstance(function, FunctionType) or id(value) in visited:
            return
        visited.add(id(value))
        if not (is_tabrl_code(function) or is_user_code(function, include_installed=True)):
            return
        for name in list_attribute_names(function.__code__):
            for owner in classes:
                visit(getattr(owner, name, None))
        is_builtin = is_tabrl_code(function)
        references = get_global_values(function).values()
        for reference in references if is_builtin else resolve_references(function):
            visit(reference)
        callees.append(value)

    for root in roots:
        visit(root)
    return callees
