"""What a learner file holds besides the agent: the discount, the policy and the env's identity.

The header fields and the array keys here and in `adapters` are the file format.
"""

from __future__ import annotations

import dataclasses
import json
from typing import Any

import numpy as np

from tabrl.agents import AGENTS, Agent, as_agent
from tabrl.agents.serialization import AgentArchive
from tabrl.errors import InputError
from tabrl.learning.environments.base import EnvironmentSource
from tabrl.learning.environments.factory import create_environment
from tabrl.learning.problem import LearningProblem
from tabrl.learning.run_state import RunState
from tabrl.model.policy import PolicyLike
from tabrl.runtime.state_keys import collect_state


def create_archive(problem: LearningProblem, run_state: RunState) -> AgentArchive:
    """Its arrays are views, so write or copy it before `run_state` changes."""
    arrays = _collect_arrays(problem, run_state)
    if problem.policy is not None and not problem.follows_masks:
        pair_index = problem.adapter.pair_index
        probabilities = problem.policy.get_probabilities()
        pairs = np.flatnonzero((probabilities > 0) & pair_index.has_action)
        arrays["policy.state"] = pair_index.pair_state[pairs]
        arrays["policy.action"] = pair_index.pair_action[pairs]
        arrays["policy.probability"] = probabilities[pairs]
    return AgentArchive.create(
        "learner",
        run_state.agent,
        arrays,
        discount=problem.discount,
        bins=json.loads(json.dumps(problem.environment.bins, default=lambda array: array.tolist())),
        follows_masks=problem.follows_masks,
        world=problem.adapter.compute_checksum(),
    )


def restore_archive(
    archive: AgentArchive, source: EnvironmentSource, agent: Agent | None
) -> tuple[LearningProblem, RunState]:
    """`agent` is required only if the archive's agent is user-defined."""
    header = archive.header
    fresh_agent = archive.create_agent(AGENTS) if agent is None else as_agent(agent)
    archive.validate_agent(fresh_agent)
    follows_masks = header.get("follows_masks", False)
    # A learner that followed the masks must continue to, even if a model is now available.
    environment = create_environment(source, header["bins"], extract_model=not follows_masks)
    adapter = environment.create_adapter(use_masks=False)
    if adapter.compute_checksum() != header["world"]:
        raise InputError(
            f"{archive.source_name} learned in an environment with other states or actions."
        )

    arrays = dict(archive.arrays)
    policy: PolicyLike | None = "uniform" if follows_masks else None
    if "policy.state" in arrays:
        probabilities = np.zeros((adapter.pair_index.state_count, len(adapter.actions)))
        states = arrays.pop("policy.state")
        actions = arrays.pop("policy.action")
        probabilities[states, actions] = arrays.pop("policy.probability")
        policy = probabilities
    problem = LearningProblem(environment, header["discount"], policy)

    run_state = problem.create_run_state(fresh_agent)
    dataclasses.replace(archive, arrays=arrays).restore_arrays(
        run_state.agent, lambda: _collect_arrays(problem, run_state)
    )
    return problem, run_state


def _collect_arrays(problem: LearningProblem, run_state: RunState) -> dict[str, Any]:
    """Every array that changes with experience, by its stored key."""
    return collect_state(run_state) | problem.adapter.get_stored_arrays()
