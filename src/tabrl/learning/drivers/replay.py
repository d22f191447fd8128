"""The driver for recorded steps."""

from typing import NamedTuple

import numpy as np

from tabrl.agents.types import Step
from tabrl.errors import InputError
from tabrl.learning.agent_batch import AgentBatch
from tabrl.learning.env_validation import validate_reward
from tabrl.learning.run_state import RunState
from tabrl.model.state_action_index import StateActionIndex
from tabrl.model.validation import MAX_REWARD
from tabrl.runtime.arrays import BoolArray, FloatArray, IndexArray
from tabrl.runtime.components import Leaves, get_batch_item

_ROWS_PER_CALL = 10_000  # Ctrl-C is handled only between kernel calls.
_COLUMN_DTYPES = np.uint32, np.uint32, np.float64, np.uint32, np.bool_, np.bool_


class RecordedSteps(NamedTuple):
    """Steps in time order, with one array for each field of `Step`, in the user's sign."""

    state: IndexArray
    pair: IndexArray
    reward: FloatArray
    next_state: IndexArray
    terminated: BoolArray
    truncated: BoolArray


def replay_steps(batch: AgentBatch, steps: RecordedSteps, pair_index: StateActionIndex) -> None:
    """Validate `steps`, and pass them to the one agent of `batch`."""
    steps = _validate_steps(steps, pair_index)
    row_count = len(steps.state)
    next_row = 0
    while next_row < row_count:
        stop_row = min(next_row + _ROWS_PER_CALL, row_count)
        next_row, is_agent_full = batch.call_kernel(_replay_rows, steps, next_row, stop_row)
        if is_agent_full:
            batch.grow()


def _validate_steps(steps: RecordedSteps, pair_index: StateActionIndex) -> RecordedSteps:
    """Convert to the kernel's dtypes, and check every index, since the kernel does not."""
    steps = RecordedSteps._make(
        np.require(column, dtype, ["C", "W"])
        for column, dtype in zip(steps, _COLUMN_DTYPES, strict=True)
    )
    if len({column.shape for column in steps}) > 1:
        raise InputError("The columns of the recorded steps differ in length.")
    if (
        max(steps.state.max(initial=0), steps.next_state.max(initial=0)) >= pair_index.state_count
        or (steps.pair < pair_index.pair_start[steps.state]).any()
        or (steps.pair >= pair_index.stop_pairs[steps.state]).any()
    ):
        raise InputError("The recorded steps have a state or pair that the environment does not.")
    is_valid_reward = np.abs(steps.reward) <= MAX_REWARD
    if not is_valid_reward.all():
        validate_reward(steps.reward.item(is_valid_reward.argmin()))
    return steps._replace(truncated=steps.truncated & ~steps.terminated)


def _replay_rows(
    leaves: Leaves, steps: RecordedSteps, start_row: int, stop_row: int
) -> tuple[int, bool]:
    """Return the next row to replay, and whether the agent must grow first."""
    run_state: RunState = get_batch_item(leaves, 0)
    for row in range(start_row, stop_row):
        step = Step(
            steps.state[row],
            steps.pair[row],
            steps.reward[row],
            steps.next_state[row],
            steps.terminated[row],
            steps.truncated[row],
        )
        run_state.learn_from_external_step(step)
        if run_state.agent.is_full():
            return row + 1, True
    return stop_row, False
