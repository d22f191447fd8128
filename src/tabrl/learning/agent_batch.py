"""The run states of several seeds, stacked so that one kernel call advances them all."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabrl.learning.agent_diagnostics import AGENT_ERRORS, translate_agent_error
from tabrl.learning.run_state import ACT_STREAM, ENV_STREAM, LEARN_STREAM, RunState
from tabrl.runtime.components import Batch


class AgentBatch:
    """Copies of one `RunState`. `grow` replaces every attribute, so do not keep them across it.

    Attributes
    ----------
    storage
        The stacked arrays, in the form that kernels take.
    first
        The first seed's state, whose arrays are views of `storage`.
    stacked
        A state whose mutable arrays are those of `storage`, with a leading seed axis.
    """

    def __init__(self, initial_state: RunState, streams: NDArray[np.uint64] | None = None) -> None:
        """One copy for each row of `streams`, or else one that continues its own streams."""
        self.size = 1 if streams is None else len(streams)
        self._kernels: dict[Callable[..., Any], Callable[..., Any]] = {}
        self._set_storage(Batch([initial_state], self.size))
        if streams is not None:
            self.stacked.act_rng[:] = streams[:, ACT_STREAM]
            self.stacked.learn_rng[:] = streams[:, LEARN_STREAM]
            self.stacked.env_rng[:] = streams[:, ENV_STREAM]
        if self.first.agent.is_full():  # An earlier run may have filled it with its last step.
            self.grow()

    def __iter__(self) -> Iterator[RunState]:
        return iter(self.storage)

    def call_kernel(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """Return `function(leaves, *arguments)`, compiled for these agents."""
        if function not in self._kernels:
            self._kernels[function] = self.storage.compile(function)
        try:
            return self._kernels[function](self.storage.leaves, *arguments)
        except AGENT_ERRORS as error:
            raise translate_agent_error(error, self.first.agent) from None

    def grow(self) -> None:
        """Enlarge the buffers of every agent, since kernels cannot allocate."""
        run_states = list(self.storage)
        for run_state in run_states:
            run_state.agent.grow()
        self._set_storage(Batch(run_states))

    def _set_storage(self, storage: Batch[RunState]) -> None:
        self.storage = storage
        self.first = storage[0]
        self.stacked = storage.get_stacked_view()
