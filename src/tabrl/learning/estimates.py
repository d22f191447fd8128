"""Read agents' recommended policies and values, with ties broken and in the user's sign."""

from typing import NamedTuple

import numpy as np

from tabrl.agents.base import Agent, Conclusions
from tabrl.agents.q_table import Table
from tabrl.errors import InputError
from tabrl.learning.agent_batch import AgentBatch
from tabrl.learning.agent_diagnostics import get_validated_conclusions
from tabrl.learning.run_state import RunState
from tabrl.learning.tie_breaking import break_ties
from tabrl.runtime.arrays import FloatArray, IndexArray
from tabrl.runtime.bytecode_references import is_tabrl_code


class BatchEstimates(NamedTuple):
    """Arrays of shape (seeds, S). They may be views that further training overwrites."""

    pairs: IndexArray  # the recommended pair
    values: FloatArray


def compute_conclusions(run_state: RunState) -> Conclusions:
    """One agent's estimates. `q` may be a view of the agent's own array."""
    pairs, values, q = get_validated_conclusions(run_state.agent)
    if q is not None:
        q = np.asarray(q, np.float64)
        if _should_break_ties(run_state):
            codes = run_state.successors.codes
            policies = break_ties(run_state.agent.task, codes[None], q[None], pairs[None])
            pairs = policies[0].astype(np.int64)
        q = run_state.objective.to_user(q)
    return Conclusions(pairs, _to_user_values(run_state, values), q)


def compute_batch_estimates(batch: AgentBatch) -> BatchEstimates:
    """The pairs and values of `compute_conclusions` for every seed."""
    stacked = batch.stacked
    q_table = _get_builtin_q_table(stacked.agent)
    if q_table is None:
        all_conclusions = [compute_conclusions(run_state) for run_state in batch]
        return BatchEstimates(
            pairs=np.array([conclusions.pairs for conclusions in all_conclusions], np.uint32),
            values=np.array([conclusions.values for conclusions in all_conclusions]),
        )
    values = _to_user_values(stacked, q_table.best)
    pairs = q_table.greedy_pairs
    if _should_break_ties(batch.first):
        task = batch.first.agent.task  # Unpickling makes its arrays writable, and so stacked.
        pairs = break_ties(task, stacked.successors.codes, q_table.values, pairs)
    return BatchEstimates(pairs, values)


def _get_builtin_q_table(agent: Agent) -> Table | None:
    """The table from which `agent.conclusions` reads, if all seeds can be read from it at once."""
    q_table = vars(agent).get("q")
    uses_default = type(agent).conclusions is Agent.conclusions and is_tabrl_code(type(agent))
    return q_table if uses_default and isinstance(q_table, Table) else None


def _should_break_ties(run_state: RunState) -> bool:
    """A user's own `conclusions` are reported unchanged."""
    has_successors = len(run_state.successors.codes) > 0
    return has_successors and is_tabrl_code(type(run_state.agent).conclusions)


def _to_user_values(run_state: RunState, values: FloatArray) -> FloatArray:
    """Convert the sign, and fill in terminal states. `run_state` and `values` may be stacked."""
    if not np.isfinite(values).all():
        raise InputError(f"{run_state.agent} has values that are infinite or NaN.")
    is_terminal = run_state.has_terminated_in & (run_state.agent.visits == 0)
    return np.where(is_terminal, run_state.terminal_values, run_state.objective.to_user(values))
