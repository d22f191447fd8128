"""Growable arrays. A kernel cannot allocate, so its driver pauses it to call `Agent.grow`."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

INITIAL_CAPACITY = 256

Element = TypeVar("Element", bound=np.generic)


def double_capacity(buffer: NDArray[Element]) -> NDArray[Element]:
    """A copy of `buffer`, padded with zeros to twice its length."""
    return np.concatenate([buffer, np.zeros_like(buffer)])
