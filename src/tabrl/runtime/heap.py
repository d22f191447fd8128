"""An indexed binary max-heap of the items 0..n-1, with an increase-key operation."""

from typing import NamedTuple

import numpy as np

from tabrl.runtime.arrays import FloatArray, IndexArray
from tabrl.runtime.jit import inline

_NOT_QUEUED = 0
_ROOT = 1


class Heap(NamedTuple):
    """The children of slot k are slots 2k and 2k + 1. Slot 0 is a sentinel."""

    size: IndexArray  # of length 1
    item: IndexArray  # by slot
    priority: FloatArray  # by slot
    slot: IndexArray  # by item


def create_heap(item_count: int) -> Heap:
    priority = np.zeros(item_count + 1)
    priority[0] = np.inf  # The sentinel stops an item from sifting up past the root.
    return Heap(
        size=np.zeros(1, np.uint32),
        item=np.zeros(item_count + 1, np.uint32),
        priority=priority,
        slot=np.zeros(item_count, np.uint32),
    )


@inline
def is_heap_empty(heap: Heap) -> bool:
    return bool(heap.size[0] == 0)


@inline
def get_max_priority(heap: Heap) -> float:
    """The priority of the item that `pop_heap` would return. The heap must not be empty."""
    return float(heap.priority[_ROOT])


@inline
def push_heap(heap: Heap, item: int, priority: float) -> None:
    """Insert `item`, or increase its priority. A lower `priority` than its own is ignored."""
    slot = heap.slot[item]
    if slot == _NOT_QUEUED:
        heap.size[0] += 1
        slot = heap.size[0]
    elif priority <= heap.priority[slot]:
        return
    while priority > heap.priority[slot >> 1]:
        _fill_slot(heap, slot, heap.item[slot >> 1], heap.priority[slot >> 1])
        slot >>= 1
    _fill_slot(heap, slot, item, priority)


@inline
def pop_heap(heap: Heap) -> int:
    """Remove and return the item with the highest priority. The heap must not be empty."""
    top_item: int = heap.item[_ROOT]
    last_slot = heap.size[0]
    last_item = heap.item[last_slot]
    last_priority = heap.priority[last_slot]
    heap.size[0] -= 1
    slot = _ROOT
    while 2 * slot < last_slot:
        child = 2 * slot + (heap.priority[2 * slot + 1] > heap.priority[2 * slot])
        if heap.priority[child] <= last_priority:
            break
        _fill_slot(heap, slot, heap.item[child], heap.priority[child])
        slot = child
    _fill_slot(heap, slot, last_item, last_priority)
    heap.slot[top_item] = _NOT_QUEUED
    return top_item


@inline
def _fill_slot(heap: Heap, slot: int, item: int, priority: float) -> None:
    heap.item[slot] = item
    heap.priority[slot] = priority
    heap.slot[item] = slot
