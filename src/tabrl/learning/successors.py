"""The distinct outcomes that each pair has had, which break ties at discount 1."""

import numpy as np

from tabrl.agents.types import Step
from tabrl.runtime.arrays import to_index
from tabrl.runtime.components import Component
from tabrl.runtime.intrinsics import select_branchless
from tabrl.runtime.state_keys import declare_state

SLOT_COUNT = 4
# A slot holds one of these, or FIRST_STATE_CODE + 2 × next_state + (1 if reward != 0 else 0).
EMPTY = 0
TERMINATED = 1
OVERFLOWED = 2
FIRST_STATE_CODE = 4  # even, so that the lowest bit of a state code is the reward flag


class SuccessorTable(Component):
    """A fixed number of slots per pair, so that a model-free agent's memory stays constant.

    If a pair has more outcomes than slots, its last slot is OVERFLOWED. With `pair_count` 0,
    nothing is recorded.
    """

    stored_state = declare_state("codes")

    def __init__(self, pair_count: int) -> None:
        self.codes = np.zeros((pair_count, SLOT_COUNT), np.uint32)

    def record(self, step: Step) -> None:
        """Add the outcome of `step` to its pair's slots, if it is new."""
        if len(self.codes) == 0:
            return
        state_code = FIRST_STATE_CODE + 2 * step.next_state + (step.reward != 0)
        code = to_index(select_branchless(step.terminated, TERMINATED, state_code))
        match_count = 0  # A sum, since `or` would compile to branches that mispredict.
        for slot in range(SLOT_COUNT):
            match_count += self.codes[step.pair, slot] == code
        if match_count == 0:
            self.insert(step.pair, code)

    def insert(self, pair: int, code: int) -> None:
        """Add a code that `pair` lacks. An overflow never displaces TERMINATED."""
        for slot in range(SLOT_COUNT):
            if self.codes[pair, slot] == EMPTY:
                self.codes[pair, slot] = code
                return
        if code == TERMINATED or self.codes[pair, SLOT_COUNT - 1] == TERMINATED:
            self.codes[pair, 0] = TERMINATED
        self.codes[pair, SLOT_COUNT - 1] = OVERFLOWED
