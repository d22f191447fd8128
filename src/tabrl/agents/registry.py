"""The built-in agents, by name."""

from __future__ import annotations

import copy
from collections.abc import Mapping

from tabrl.agents.base import Agent
from tabrl.agents.certainty_equivalence import CertaintyEquivalent
from tabrl.agents.dyna import DynaQ
from tabrl.agents.exploration import Exploration
from tabrl.agents.one_step_lookahead import ActiveTD, OneBackup
from tabrl.agents.optimistic_planning import Explorer
from tabrl.agents.policy_gradient import ActorCritic, Reinforce
from tabrl.agents.posterior_sampling import PosteriorSampling
from tabrl.agents.prediction import DirectUtility, PassiveADP, PassiveTD
from tabrl.agents.prioritized_sweeping import PrioritizedSweeping
from tabrl.agents.q_learning import DoubleQ, QLearning
from tabrl.agents.sarsa import ExpectedSarsa, Sarsa
from tabrl.agents.schedules import Schedule
from tabrl.errors import InputError
from tabrl.utils.specs import call_factory, create_from_spec

AgentLike = str | Agent | type[Agent]
Hyperparameter = float | str | Schedule | Exploration

AGENTS: dict[str, type[Agent]] = {
    agent_class.name: agent_class
    for agent_class in (
        Explorer,
        QLearning,
        DoubleQ,
        Sarsa,
        ExpectedSarsa,
        DynaQ,
        Reinforce,
        ActorCritic,
        CertaintyEquivalent,
        OneBackup,
        PrioritizedSweeping,
        ActiveTD,
        PosteriorSampling,
        DirectUtility,
        PassiveADP,
        PassiveTD,
    )
}


def as_agent(given: AgentLike, **settings: object) -> Agent:
    """Create an agent from a spec or a class, or copy an existing agent.

    Parameters
    ----------
    given : str, Agent or subclass of Agent
        A name in `AGENTS`, with any hyperparameters in parentheses, such as
        ``"sarsa(learning_rate=0.1)"``; or a class to instantiate; or an agent to copy.
    **settings
        Hyperparameters for a name or a class. They override those in parentheses.

    Returns
    -------
    Agent
        An agent that shares no mutable state with the arguments.

    Raises
    ------
    InputError
        If the name or a hyperparameter is unknown, a hyperparameter is out of range, or `settings`
        is passed with an agent instance.

    Examples
    --------
    >>> from tabrl.agents import as_agent
    >>> print(as_agent("double-q(learning_rate=0.1)", exploration="greedy"))
    double-q(learning_rate=0.1, exploration=greedy, initial_value=0.0)
    """
    if isinstance(given, Agent):
        reject_hyperparameters(given, settings)
        agent = given
    elif isinstance(given, type) and issubclass(given, Agent):
        agent = call_factory(given.__name__, given, **settings)
    else:
        agent = create_from_spec("agent", given, AGENTS, **settings)
    # A new agent is copied too, since its exploration rule may be the caller's object.
    return copy.deepcopy(agent)


def reject_hyperparameters(agent: Agent, hyperparameters: Mapping[str, object]) -> None:
    """Raise if any hyperparameter is passed together with an agent instance."""
    if hyperparameters:
        raise InputError(
            f"{', '.join(hyperparameters)} cannot be set on an agent instance; pass "
            f"hyperparameters to the constructor of {type(agent).__name__}."
        )
