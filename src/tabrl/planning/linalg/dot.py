"""The dot product. Unlike that of BLAS, its result does not depend on the number of threads."""

from tabrl.runtime.arrays import FloatArray
from tabrl.runtime.jit import inline_sum, kernel


@inline_sum
def compute_dot(left: FloatArray, right: FloatArray) -> float:
    total = 0.0
    for index in range(len(left)):
        total += left[index] * right[index]
    return total


@kernel
def compute_dot_compiled(left: FloatArray, right: FloatArray) -> float:
    """`compute_dot`, for calls from Python."""
    return compute_dot(left, right)
