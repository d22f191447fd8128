"""Apply a TD error to the last pair alone, or to the recent pairs by their eligibility traces."""

import math

import numpy as np

from tabrl.agents.q_table import Table
from tabrl.agents.types import Task
from tabrl.runtime.components import Component
from tabrl.runtime.state_keys import declare_state

# A trace is dropped once it has decayed below _MIN_TRACE, or is _MAX_TRACE_LENGTH steps old.
_MIN_TRACE = 1e-4
_MAX_TRACE_LENGTH = 10_000


class TDUpdater(Component):
    """The one-step update, which keeps no traces."""

    def apply_td_error(
        self, table: Table, state: int, pair: int, learning_rate: float, td_error: float
    ) -> None:
        """Q(s, a) ← Q(s, a) + α δ."""
        table.set(state, pair, table.values[pair] + learning_rate * td_error)

    def clear_traces(self) -> None:
        """Keep later TD errors from changing the pairs taken so far."""


class ReplacingTraces(TDUpdater):
    """Replacing traces, stored as a ring buffer of the recent steps.

    The cost of an update therefore depends on the length of the traces, not on the number of pairs.
    """

    stored_state = declare_state(
        "states", "pairs", "learning_rates", "last_visit_times", "time", "length"
    )

    def __init__(self, task: Task, decay: float) -> None:
        """`decay` is γ λ, in (0, 1]."""
        self.decay = decay
        steps_to_decay = _MAX_TRACE_LENGTH if decay == 1 else math.log(_MIN_TRACE) / math.log(decay)
        self.max_length = min(_MAX_TRACE_LENGTH, 1 + math.ceil(steps_to_decay))
        capacity = 1 << self.max_length.bit_length()  # a power of two, so a mask wraps an index
        self.states = np.zeros(capacity, np.uint32)
        self.pairs = np.zeros(capacity, np.uint32)
        self.learning_rates = np.zeros(capacity)
        self.last_visit_times = np.zeros(task.n_pairs, np.int64)
        self.time = np.zeros(1, np.int64)
        self.length = np.zeros(1, np.int64)

    def apply_td_error(
        self, table: Table, state: int, pair: int, learning_rate: float, td_error: float
    ) -> None:
        """Q(s, a) ← Q(s, a) + α δ (γ λ)ᵏ, for each pair that was last taken k steps ago.

        Each pair keeps the learning rate α that it had when it was taken.
        """
        now = self.time[0]
        slot_mask = len(self.learning_rates) - 1
        self.states[now & slot_mask] = state
        self.pairs[now & slot_mask] = pair
        self.learning_rates[now & slot_mask] = learning_rate
        self.last_visit_times[pair] = now
        self.time[0] = now + 1
        self.length[0] = min(self.length[0] + 1, self.max_length)

        decayed_error = td_error
        for time in range(now, now - self.length[0], -1):
            slot = time & slot_mask
            past_pair = self.pairs[slot]
            if self.last_visit_times[past_pair] == time:  # A later visit replaces this trace.
                change = self.learning_rates[slot] * decayed_error
                table.set(self.states[slot], past_pair, table.values[past_pair] + change)
            decayed_error *= self.decay

    def clear_traces(self) -> None:
        self.length[0] = 0


def create_td_updater(task: Task, trace_decay: float) -> TDUpdater:
    decay = task.discount * trace_decay
    return ReplacingTraces(task, decay) if decay else TDUpdater()
