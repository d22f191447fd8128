"""LLVM instructions that Numba does not expose, each with a plain Python equivalent."""

from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from tabrl.runtime.jit import overload_inline

Value = TypeVar("Value")

FLOATS_PER_CACHE_LINE = 8

# The arguments of llvm.prefetch.
_FOR_READING = 0
_ALL_CACHE_LEVELS = 3
_DATA_CACHE = 1


def prefetch(array: Any, index: int) -> None:
    """Start loading `array[index]` into the cache. An index out of bounds is harmless."""


@overload_inline(prefetch)
def _overload_prefetch(array: Any, index: Any) -> Any:
    return lambda array, index: _llvm_prefetch(array, index)


@extending.intrinsic  # type: ignore[untyped-decorator]
def _llvm_prefetch(_: Any, array: Any, index: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.gep(data, [context.cast(builder, arguments[1], index, types.intp)])
        int32 = ir.IntType(32)
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        flags = [int32(_FOR_READING), int32(_ALL_CACHE_LEVELS), int32(_DATA_CACHE)]
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), *flags])
        return context.get_dummy_value()

    return types.void(array, index), codegen


def copy_into(target: Any, source: Any) -> None:
    """Copy between contiguous arrays of one type and size. `memcpy` is twice as fast as a loop."""
    target[:] = source


@overload_inline(copy_into)
def _overload_copy_into(target: Any, source: Any) -> Any:
    return lambda target, source: _llvm_memcpy(target, source)


@extending.intrinsic  # type: ignore[untyped-decorator]
def _llvm_memcpy(_: Any, target: Any, source: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        output = context.make_array(target)(context, builder, arguments[0])
        source_data = context.make_array(target)(context, builder, arguments[1]).data
        cgutils.raw_memcpy(builder, output.data, source_data, output.nitems, output.itemsize)
        return context.get_dummy_value()

    return (types.void(target, target), codegen) if target.layout == "C" else None


def select_branchless(condition: bool, if_true: Value, if_false: Value) -> Value:
    """A conditional move, for a condition that the branch predictor cannot learn."""
    return if_true if condition else if_false


@overload_inline(select_branchless)
def _overload_select(condition: Any, if_true: Any, if_false: Any) -> Any:
    return lambda condition, if_true, if_false: _llvm_select(condition, if_true, if_false)


@extending.intrinsic  # type: ignore[untyped-decorator]
def _llvm_select(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = builder.select(*arguments)
        result.set_metadata("unpredictable", builder.module.add_metadata([]))
        return result

    return if_true(types.boolean, if_true, if_true), codegen


def multiply_and_fold(left: np.uint64, right: np.uint64) -> np.uint64:
    """The exclusive or of the high and low halves of the 128-bit product."""
    high, low = divmod(int(left) * int(right), 2**64)
    return np.uint64(high ^ low)


@overload_inline(multiply_and_fold)
def _overload_multiply_and_fold(left: Any, right: Any) -> Any:
    return lambda left, right: _llvm_multiply_and_fold(left, right)


@extending.intrinsic  # type: ignore[untyped-decorator]
def _llvm_multiply_and_fold(_: Any, left: Any, right: Any) -> Any:
    def codegen(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        int128 = ir.IntType(128)
        product = builder.mul(*(builder.zext(argument, int128) for argument in arguments))
        high_half = builder.lshr(product, int128(64))
        return builder.trunc(builder.xor(product, high_half), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), codegen
