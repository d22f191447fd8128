"""The key under which runs are stored: a hash of everything that determines them.

The key omits the number of seeds, since a run does not depend on the other runs, and the labels.
"""

from typing import Literal, NamedTuple

from tabrl.agents import Agent
from tabrl.experiments.config import ProblemAgentKey
from tabrl.experiments.options import Stage
from tabrl.experiments.tasks.base import ExperimentTask
from tabrl.runtime.code_hash import compute_code_hash, compute_package_hash
from tabrl.runtime.components import is_builtin_component


class UnhashedInput(NamedTuple):
    """A live env or a user's agent, which can read files, variables and installed packages."""

    kind: Literal["problem", "agent"]
    label: str


def compute_task_digest(task: ExperimentTask) -> str:
    return compute_code_hash(task.get_cache_key_data()).digest


def compute_cache_key(task_digest: str, agent: Agent, base_seed: int, stage: Stage) -> str:
    return compute_code_hash(task_digest, agent, base_seed, stage, compute_package_hash()).digest


def find_unhashed_inputs(
    labels: ProblemAgentKey, task: ExperimentTask, agent: Agent
) -> frozenset[UnhashedInput]:
    """The inputs of a run that its key may not cover. `verification` checks them by rerunning."""
    inputs = set()
    if not task.is_reproducible:
        inputs.add(UnhashedInput("problem", labels.problem))
    if not is_builtin_component(agent):
        inputs.add(UnhashedInput("agent", labels.agent))
    return frozenset(inputs)
