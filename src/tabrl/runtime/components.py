"""Python objects whose methods also run inside kernels.

A `Component` is a tree whose leaves are numbers and arrays. A `Batch` flattens components of one
structure into a tuple of leaves, with a leading batch axis on every mutable array. In a kernel,
`get_batch_item` rebuilds one component as a struct whose method calls are inlined, so composition
has no run-time cost.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import numba
import numpy as np

from tabrl.runtime.bytecode_references import is_tabrl_code
from tabrl.runtime.struct_lowering import (
    LeafDef,
    TreeDef,
    bind_item_getter,
    compile_for_tree,
    iterate_classes,
    store_native_tuple,
)
from tabrl.runtime.user_kernels import find_user_code

Leaves = tuple[Any, ...]

# Elements of padding around a batch's array, to prevent false sharing between threads.
_PADDING_LENGTH = 64
_LEAF_TYPES = int | float | np.number | np.bool_ | np.ndarray


class Component:
    """An object whose numbers, arrays, named tuples and components are visible in kernels.

    A kernel can change array elements, but cannot assign attributes. A read-only array is shared
    by the whole batch. Attributes of other types are visible only in Python.
    """


class CompileTimeInt(int):
    """An integer that is compiled into the kernel as a constant, so that loops can unroll."""


Item = TypeVar("Item", bound=Component)


def get_batch_item(leaves: Leaves, index: int) -> Any:
    """One component of the batch. Valid only in a function that `Batch.compile` has compiled."""
    raise NotImplementedError("get_batch_item requires a function compiled by Batch.compile")


def iterate_leaves(component: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the dotted attribute path and the value of each number and array in `component`."""
    for name, value in _list_fields(component):
        if _is_composite(value):
            yield from iterate_leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def list_classes(component: Component) -> list[type]:
    """The class of `component`, and of each component and named tuple in it."""
    return list(iterate_classes(_flatten_tree(component, [])))


def is_builtin_component(component: Component) -> bool:
    """Whether `component` contains no user-defined class, so that its indices can be trusted."""
    return all(map(is_tabrl_code, list_classes(component)))


def make_read_only(array: Any) -> Any:
    """A read-only view of `array`. A batch stores it once for all of its items."""
    view = array.view()
    view.flags.writeable = False
    return view


class Batch(Generic[Item]):
    """Components with equal hyperparameters and shapes, stored as a structure of arrays."""

    def __init__(self, components: Sequence[Item], copy_count: int = 1) -> None:
        """With `copy_count` above 1, `components` must have one item, which is repeated."""
        leaves_by_component: list[list[Any]] = [[] for _ in components]
        for component, leaves in zip(components, leaves_by_component, strict=True):
            self._tree = _flatten_tree(component, leaves)
        self.size = len(components) * copy_count
        self.leaves: Leaves = tuple(
            _stack_arrays(column, self.size) if _is_mutable_array(column[0]) else column[0]
            for column in zip(*leaves_by_component, strict=True)
        )
        self._prototype = _unflatten_tree(self._tree, components[0], self.leaves, 0)

    def __getitem__(self, index: int) -> Item:
        """A component whose arrays are views of the batch's."""
        item: Item = _unflatten_tree(self._tree, self._prototype, self.leaves, index)
        return item

    def __iter__(self) -> Iterator[Item]:
        return map(self.__getitem__, range(self.size))

    def get_stacked_view(self) -> Item:
        """A component whose mutable arrays are the batch's own, with their leading batch axis.

        Use it to read and write attributes. Its methods expect one item's arrays.
        """
        view: Item = _unflatten_tree(self._tree, self._prototype, self.leaves, slice(None))
        return view

    def compile(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """Compile `function`, whose first argument is `leaves`, for this batch's structure."""
        if numba.config.DISABLE_JIT:
            return bind_item_getter(function, lambda _, index: self[index])
        return self._compile(function, None)

    def bind(self, function: Callable[..., Any], *argument_types: type) -> Callable[..., Any]:
        """As `compile`, with `leaves` bound and the other arguments of `argument_types`.

        To type and unbox the leaves costs more than a learning step. They are therefore unboxed
        once, and each call passes only their address.
        """
        if numba.config.DISABLE_JIT:
            return functools.partial(self.compile(function), self.leaves)
        leaves_type = numba.typeof(self.leaves)
        buffer = store_native_tuple(self.leaves, leaves_type)
        dispatcher: Any = self._compile(function, leaves_type)
        signature = tuple(numba.typeof(python_type()) for python_type in (int, *argument_types))
        bound = functools.partial(dispatcher.compile(signature), buffer.ctypes.data)
        vars(bound)["referenced_objects"] = buffer, self.leaves  # The address must stay valid.
        return bound

    def _compile(self, function: Callable[..., Any], leaves_type: Any) -> Callable[..., Any]:
        type_names = tuple(map(_format_leaf_type, self.leaves))
        user_code = find_user_code(function, list(iterate_classes(self._tree)))
        return compile_for_tree(function, self._tree, type_names, user_code, leaves_type)


def _is_composite(value: object) -> bool:
    return isinstance(value, Component) or (isinstance(value, tuple) and hasattr(value, "_fields"))


def _is_mutable_array(leaf: object) -> bool:
    return isinstance(leaf, np.ndarray) and leaf.flags.writeable


def _list_fields(composite: Any) -> list[tuple[str, Any]]:
    attributes = vars(composite) if isinstance(composite, Component) else composite._asdict()
    return [
        (name, value)
        for name, value in attributes.items()
        if isinstance(value, _LEAF_TYPES) or _is_composite(value)
    ]


def _flatten_tree(value: Any, leaves: list[Any]) -> Any:
    """Append the leaves of `value` to `leaves`, and return the definition of its structure."""
    if _is_composite(value):
        fields = tuple((name, _flatten_tree(child, leaves)) for name, child in _list_fields(value))
        return TreeDef(type(value), fields)
    if isinstance(value, CompileTimeInt):
        return int(value)
    leaves.append(value)
    return LeafDef(len(leaves) - 1, is_stacked=_is_mutable_array(value))


def _unflatten_tree(node: Any, prototype: Any, leaves: Leaves, index: int | slice) -> Any:
    """Rebuild item `index`. Attributes that are not leaves are taken from `prototype`."""
    if isinstance(node, LeafDef):
        leaf = leaves[node.leaf_index]
        return leaf[index] if node.is_stacked else leaf
    if not isinstance(node, TreeDef):
        return prototype
    fields = {
        name: _unflatten_tree(child, getattr(prototype, name), leaves, index)
        for name, child in node.fields
    }
    if isinstance(prototype, tuple):
        return node.python_class(**fields)
    component: Any = object.__new__(node.python_class)
    vars(component).update(vars(prototype), **fields)
    return component


def _stack_arrays(arrays: Sequence[Any], batch_size: int) -> Any:
    shape = (batch_size, *arrays[0].shape)
    buffer = np.empty(math.prod(shape) + 2 * _PADDING_LENGTH, arrays[0].dtype)
    stacked = buffer[_PADDING_LENGTH:-_PADDING_LENGTH].reshape(shape)
    stacked[:] = arrays[0] if len(arrays) == 1 else np.stack(arrays)
    return stacked


def _format_leaf_type(leaf: Any) -> str:
    return f"{leaf.dtype}{leaf.ndim}" if isinstance(leaf, np.ndarray) else type(leaf).__name__
