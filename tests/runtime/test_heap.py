import numpy as np
import pytest

from tabrl.runtime.heap import create_heap, get_max_priority, is_heap_empty, pop_heap, push_heap


def pop_all(heap):
    items = []
    while not is_heap_empty(heap):
        items.append(int(pop_heap(heap)))
    return items


def test_items_are_popped_in_order_of_their_highest_priority():
    heap = create_heap(4)
    for item, priority in [(0, 1.0), (1, 5.0), (2, -3.0), (3, 2.0), (2, 4.0), (1, 0.0)]:
        push_heap(heap, item, priority)
    assert get_max_priority(heap) == 5.0
    assert pop_all(heap) == [1, 2, 3, 0]


def test_an_infinite_priority_stops_at_the_root():
    heap = create_heap(3)
    for item, priority in [(0, -np.inf), (1, 0.0), (2, np.inf)]:
        push_heap(heap, item, priority)
    assert pop_all(heap) == [2, 1, 0]


@pytest.mark.parametrize("item_count", [1, 2, 7, 32])
def test_random_operations_match_a_dictionary(item_count):
    rng = np.random.default_rng(item_count)
    heap = create_heap(item_count)
    priorities = {}
    for _ in range(2000):
        if priorities and rng.random() < 0.35:
            expected = max(priorities.values())
            assert get_max_priority(heap) == expected
            assert priorities.pop(int(pop_heap(heap))) == expected
        else:
            item = int(rng.integers(item_count))
            priority = float(rng.integers(-10, 10))  # Ties are common.
            push_heap(heap, item, priority)
            priorities[item] = max(priority, priorities.get(item, -np.inf))
        assert heap.size[0] == len(priorities)
