"""Call a compiled agent from Python, one step at a time."""

from typing import TypeAlias

import numpy as np

from tabrl.agents.types import Step
from tabrl.learning.agent_batch import AgentBatch
from tabrl.learning.agent_diagnostics import AGENT_ERRORS, translate_agent_error
from tabrl.learning.run_state import NO_STATE, RunState
from tabrl.runtime.arrays import to_index
from tabrl.runtime.components import Batch, Leaves, get_batch_item

# The fields of a `Step`. A plain tuple is several times faster to create.
StepTuple: TypeAlias = tuple[int, int, float, int, bool, bool]

NO_STEP: StepTuple = (NO_STATE, 0, 0.0, 0, False, False)

# Added to the selected pair, since a kernel returns one integer faster than two.
_AGENT_FULL_FLAG = 2**32


class SingleStepDriver:
    """Drives a batch of one seed. It holds memory addresses, so it must not be copied."""

    def __init__(self, batch: AgentBatch) -> None:
        self._batch = batch
        self._bound_storage: Batch[RunState] | None = None

    def learn_and_act(self, step: StepTuple, state: int) -> int:
        """Learn from `step` unless it is NO_STEP; select a pair in `state` unless it is NO_STATE.

        One kernel call does both, since the call costs more than either.
        """
        try:
            if self._bound_storage is not self._batch.storage:
                self._bind_kernel()
            pair: int = self._kernel(state, *step)
        except AGENT_ERRORS as error:
            raise translate_agent_error(error, self._batch.first.agent) from None
        if pair >= _AGENT_FULL_FLAG:
            self._batch.grow()
            return pair - _AGENT_FULL_FLAG
        return pair

    def _bind_kernel(self) -> None:
        storage = self._batch.storage
        self._kernel = storage.bind(_learn_and_act, int, *map(type, NO_STEP))
        self._bound_storage = storage


def _learn_and_act(
    leaves: Leaves,
    decision_state: int,
    state: int,
    pair: int,
    reward: float,
    next_state: int,
    terminated: bool,
    truncated: bool,
) -> int:
    run_state: RunState = get_batch_item(leaves, 0)
    if state != NO_STATE:
        step = Step(
            to_index(state), to_index(pair), reward, to_index(next_state), terminated, truncated
        )
        run_state.learn_from_external_step(step)
    selected_pair = to_index(0)
    if decision_state != NO_STATE:
        selected_pair = run_state.select_pair(to_index(decision_state))
    return int(np.int64(selected_pair) + _AGENT_FULL_FLAG * run_state.agent.is_full())
