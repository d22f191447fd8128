"""A FIFO queue of the items 0..n-1 that contains each at most once."""

import numpy as np

from tabrl.runtime.arrays import to_index
from tabrl.runtime.components import Component
from tabrl.runtime.state_keys import declare_state


class UniqueQueue(Component):
    """A ring buffer whose capacity is a power of two, so that a bit mask wraps an index."""

    stored_state = declare_state("ring", "push_count", "pop_count", "is_queued")

    def __init__(self, item_count: int) -> None:
        self.ring = np.zeros(1 << item_count.bit_length(), np.uint32)
        self.push_count = np.zeros(1, np.int64)
        self.pop_count = np.zeros(1, np.int64)
        self.is_queued = np.zeros(item_count, np.bool_)

    def is_empty(self) -> bool:
        return bool(self.push_count[0] == self.pop_count[0])

    def push(self, item: int) -> None:
        """Append `item`, unless it is already queued. The write is unconditional: no branch."""
        self.ring[to_index(self.push_count[0] & (len(self.ring) - 1))] = item
        self.push_count[0] += not self.is_queued[item]
        self.is_queued[item] = True

    def pop(self) -> int:
        item: int = self.ring[to_index(self.pop_count[0] & (len(self.ring) - 1))]
        self.pop_count[0] += 1
        self.is_queued[item] = False
        return item
