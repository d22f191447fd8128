import numpy as np
import pytest

from tabrl.runtime.components import (
    Batch,
    CompileTimeInt,
    Component,
    get_batch_item,
    make_read_only,
)


class Accumulator(Component):
    def __init__(self):
        self.total = np.zeros(1)

    def add(self, value):
        self.total[0] += value


class WeightedSum(Component):
    def __init__(self):
        self.accumulator = Accumulator()
        self.weights = make_read_only(np.array([1.0, 10.0]))
        self.repeat_count = CompileTimeInt(2)
        self.label = "visible only in Python"

    def add(self, index):
        for _ in range(self.repeat_count):
            self.accumulator.add(self.weights[index])


def add_to_item(leaves, item_index, weight_index):
    get_batch_item(leaves, item_index).add(weight_index)


def test_a_batch_stacks_mutable_arrays_and_shares_the_others():
    original = WeightedSum()
    batch = Batch([original], copy_count=3)
    batch[1].add(1)
    assert [item.accumulator.total[0] for item in batch] == [0, 20, 0]
    assert original.accumulator.total[0] == 0
    assert batch[2].weights is original.weights
    assert batch[2].label == original.label


def test_a_compiled_method_updates_one_item_and_checks_its_indices():
    batch = Batch([WeightedSum()], copy_count=3)
    add = batch.bind(add_to_item, int, int)
    add(2, 1)
    add(0, 0)
    assert [item.accumulator.total[0] for item in batch] == [2, 0, 20]
    with pytest.raises(IndexError):
        add(0, 2)
