"""Keep a kernel that contains a user's code up to date with that code."""

import contextlib
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from numba.core.registry import cpu_target

from tabrl.runtime.bytecode_references import find_callees, is_tabrl_code, unwrap_jitted
from tabrl.runtime.code_hash import CodeHash, compute_code_hash

_helper_digests: "weakref.WeakKeyDictionary[Any, str]" = weakref.WeakKeyDictionary()


class UserCode(NamedTuple):
    code_hash: CodeHash
    helpers: tuple[Any, ...]  # the functions that its methods call, callees first


def find_user_code(driver: Callable[..., Any], classes: Sequence[type]) -> UserCode | None:
    """The user's code that compiling `driver` for instances of `classes` would include."""
    if all(map(is_tabrl_code, classes)):
        return None
    callees = find_callees([driver], classes)
    functions = [callee for callee in callees if not is_tabrl_code(unwrap_jitted(callee))]
    methods = [
        (index, name, function)
        for index, owner in enumerate(classes)
        for name in dir(owner)
        for function in functions
        if getattr(owner, name, None) is function
    ]
    builtin_bases = [base for owner in classes for base in owner.__mro__ if is_tabrl_code(base)]
    builtin_callees = [callee for callee in callees if is_tabrl_code(unwrap_jitted(callee))]
    digest, is_complete = compute_code_hash(
        methods, builtin_bases, builtin_callees, include_installed=True
    )
    method_ids = {id(method) for _, _, method in methods}
    helpers = tuple(function for function in functions if id(function) not in method_ids)
    # A plain function compiles only through a Numba overload, whose code the hash cannot reach.
    has_overloads = any(unwrap_jitted(helper) is helper for helper in helpers)
    return UserCode(CodeHash(digest, is_complete and not has_overloads), helpers)


def refresh_helpers(helpers: Sequence[Any]) -> None:
    """Recompile each helper that may have changed. Numba freezes globals at the first compile."""
    for helper in helpers:
        digest = compute_code_hash(helper, include_installed=True).digest
        if _helper_digests.get(helper) == digest:
            continue
        _helper_digests[helper] = digest
        if hasattr(helper, "recompile"):
            helper.recompile()
            continue
        with contextlib.suppress(ValueError):  # Without an overload, compiling reports the error.
            for template in cpu_target.typing_context.resolve_value_type(helper).templates:
                getattr(template, "_impl_cache", {}).clear()
