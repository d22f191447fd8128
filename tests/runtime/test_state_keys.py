import numpy as np

from tabrl.runtime.components import Component, make_read_only
from tabrl.runtime.heap import create_heap
from tabrl.runtime.state_keys import collect_state, declare_state


class Base(Component):
    stored_state = declare_state("count", total="renamed_total", exclude=["scratch"])

    def __init__(self):
        self.count = np.zeros(1)
        self.renamed_total = np.zeros(2)
        self.scratch = np.zeros(3)
        self.constant = make_read_only(np.zeros(4))


class Derived(Base):
    stored_state = declare_state("child", priorities="heap.priority", rewards="records.reward")

    def __init__(self):
        super().__init__()
        self.child = Base()
        self.heap = create_heap(4)
        self.records = np.zeros(6, [("reward", float)])
        self.undeclared = np.zeros(7)


def test_keys_come_from_the_declarations_of_a_class_and_its_bases():
    lengths = {key: len(array) for key, array in collect_state(Derived()).items()}
    assert lengths == {
        "count": 1,
        "total": 2,
        "child.count": 1,
        "child.total": 2,
        "priorities": 5,
        "rewards": 6,
        "custom:undeclared": 7,
    }


def test_collected_arrays_are_views():
    component = Derived()
    collect_state(component)["rewards"][:] = 3
    assert component.records["reward"].tolist() == [3] * 6
