"""Lower a flattened component to a Numba struct, whose methods are the component's own."""

import functools
import inspect
from collections.abc import Callable, Iterator
from types import FunctionType
from typing import Any, NamedTuple, cast

import numba
import numpy as np
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target

from tabrl.runtime.bytecode_references import is_tabrl_code
from tabrl.runtime.code_hash import compute_code_hash
from tabrl.runtime.jit import (
    INLINE_OPTIONS,
    KERNEL_OPTIONS,
    USER_METHOD_OPTIONS,
    compile_cached,
    kernel,
)
from tabrl.runtime.user_kernels import UserCode, refresh_helpers


class LeafDef(NamedTuple):
    leaf_index: int
    is_stacked: bool  # whether the leaf has a leading batch axis


class TreeDef(NamedTuple):
    """The structure of a component or a named tuple, without its data."""

    python_class: Any
    fields: tuple[tuple[str, Any], ...]  # each a name with a TreeDef, a LeafDef or an int constant


def iterate_classes(node: Any) -> Iterator[type]:
    if isinstance(node, TreeDef):
        yield node.python_class
        for _, child in node.fields:
            yield from iterate_classes(child)


def bind_item_getter(function: Any, item_getter: Any) -> FunctionType:
    """A copy of `function` in which the global `get_batch_item` is `item_getter`."""
    copy = FunctionType(function.__code__, {**function.__globals__, "get_batch_item": item_getter})
    copy.__module__ = function.__module__
    return copy


@functools.cache
def compile_for_tree(
    function: Any,
    tree: TreeDef,
    leaf_type_names: tuple[str, ...],
    user_code: UserCode | None,
    stored_leaves_type: Any,
) -> Callable[..., Any]:
    """Compile `function` for batches with this structure.

    If `stored_leaves_type` is not None, the first argument of the compiled function is the address
    of a buffer from `store_native_tuple`, in place of the leaves.
    """
    user_code_hash = None if user_code is None else user_code.code_hash.digest

    @extending.intrinsic  # type: ignore[untyped-decorator]
    def get_item(_: Any, argument_type: Any, index_type: Any) -> Any:
        if user_code is not None:  # Numba calls this only on a cache miss.
            refresh_helpers(user_code.helpers)
        lowering = _TreeLowering(stored_leaves_type or argument_type, user_code_hash)

        def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            leaves, index = arguments
            if stored_leaves_type:
                leaves = builder.load(_cast_to_pointer(builder, leaves, stored_leaves_type))
            return lowering.build_value(tree, context, builder, leaves, index)

        return lowering.get_numba_type(tree)(argument_type, types.intp), codegen

    specialized = bind_item_getter(function, get_item)
    if user_code is not None and not user_code.code_hash.is_complete:
        return cast(Callable[..., Any], numba.njit(nogil=True, **KERNEL_OPTIONS)(specialized))
    builtin_classes = list(filter(is_tabrl_code, iterate_classes(tree)))
    structure = repr((tree, leaf_type_names, stored_leaves_type))
    code_hash = compute_code_hash(function, builtin_classes, structure, user_code_hash)
    return compile_cached(specialized, code_hash.digest)


def store_native_tuple(leaves: tuple[Any, ...], leaves_type: Any) -> Any:
    """A buffer that holds the unboxed `leaves`. It points to their arrays without owning them."""
    context = cpu_target.target_context
    buffer = np.zeros(context.get_abi_sizeof(context.get_value_type(leaves_type)), np.uint8)
    _store_at_address(leaves, buffer.ctypes.data)
    return buffer


@kernel
def _store_at_address(leaves: tuple[Any, ...], address: int) -> None:
    _llvm_store(leaves, address)


@extending.intrinsic  # type: ignore[untyped-decorator]
def _llvm_store(_: Any, value_type: Any, address_type: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, address = arguments
        builder.store(value, _cast_to_pointer(builder, address, value_type))
        return context.get_dummy_value()

    return types.void(value_type, address_type), codegen


def _cast_to_pointer(builder: Any, address: Any, numba_type: Any) -> Any:
    llvm_type = cpu_target.target_context.get_value_type(numba_type)
    return builder.inttoptr(address, llvm_type.as_pointer())


class _TreeLowering(NamedTuple):
    """Gives the Numba type and the LLVM value of each node of one batch item."""

    leaves_type: Any
    user_code_hash: str | None

    def get_numba_type(self, node: Any) -> Any:
        if isinstance(node, LeafDef):
            leaf_type = self.leaves_type[node.leaf_index]
            return leaf_type.copy(ndim=leaf_type.ndim - 1) if node.is_stacked else leaf_type
        if not isinstance(node, TreeDef):
            return types.int64
        fields = tuple((name, self.get_numba_type(child)) for name, child in node.fields)
        if issubclass(node.python_class, tuple):
            field_types = [field_type for _, field_type in fields]
            return types.BaseTuple.from_types(field_types, node.python_class)
        return _create_struct_type(node.python_class, fields, self.user_code_hash)

    def build_value(self, node: Any, context: Any, builder: Any, leaves: Any, index: Any) -> Any:
        numba_type = self.get_numba_type(node)
        if isinstance(node, TreeDef):
            fields = [
                self.build_value(child, context, builder, leaves, index) for _, child in node.fields
            ]
            return context.make_tuple(builder, numba_type, fields)
        if not isinstance(node, LeafDef):
            return context.get_constant(numba_type, node)
        leaf = builder.extract_value(leaves, node.leaf_index)
        if not node.is_stacked:
            return leaf
        stacked = context.make_array(self.leaves_type[node.leaf_index])(context, builder, leaf)
        shape = cgutils.unpack_tuple(builder, stacked.shape)
        strides = cgutils.unpack_tuple(builder, stacked.strides)
        row = context.make_array(numba_type)(context, builder)
        context.populate_array(
            row,
            data=cgutils.pointer_add(builder, stacked.data, builder.mul(index, strides[0])),
            shape=shape[1:],
            strides=strides[1:],
            itemsize=stacked.itemsize,
            meminfo=None,
        )
        return row._getvalue()


class _BorrowedStructModel(extending.models.StructModel):  # type: ignore[misc]
    """The batch owns a component's arrays, so a user's methods need not count references."""

    def traverse(self, builder: Any) -> list[Any]:
        return []


@functools.cache
def _create_struct_type(
    python_class: type, fields: tuple[tuple[str, Any], ...], user_code_hash: str | None
) -> Any:
    """A new Numba type class, so that the methods are registered on no other type.

    If the batch contains any user's code, every method checks its array indices.
    """
    type_class: Any = type(python_class.__name__, (types.Type,), {})
    extending.register_model(type_class)(
        lambda manager, instance: _BorrowedStructModel(manager, instance, fields)
    )
    for name, _ in fields:
        extending.make_attribute_wrapper(type_class, name, name)
    for name, method in inspect.getmembers(python_class, inspect.isfunction):
        if name.startswith("__") or name in dict(fields):
            continue
        options = INLINE_OPTIONS if is_tabrl_code(method) else USER_METHOD_OPTIONS
        options = {**options, "boundscheck": user_code_hash is not None}
        register = extending.overload_method(type_class, name, jit_options=options, strict=False)
        register(functools.wraps(method)(lambda *_, method=method, **__: method))
    digest = compute_code_hash(repr(fields), python_class.__module__, user_code_hash).digest
    return type_class(f"{python_class.__name__}#{digest[:16]}")
