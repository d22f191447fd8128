"""Certainty equivalence, also called active adaptive dynamic programming (ADP)."""

from dataclasses import dataclass

from tabrl.agents.model_based import ModelBasedAgent
from tabrl.agents.types import Step
from tabrl.runtime.random import RandomStream


@dataclass
class CertaintyEquivalent(ModelBasedAgent):
    """Active ADP: solves its count model by value iteration after every step.

    Parameters
    ----------
    exploration : str or Exploration, default "epsilon-greedy"
        The rule that selects actions.
    prior : float, default 0
        A pseudocount for each pair, spread uniformly over all next states.
    forgetting : float, default 1
        The factor, in (0, 1], by which each try of a pair multiplies its earlier counts.

    Notes
    -----
    Q(s, a) = R̂(s, a) + γ Σ T̂(s′ | s, a) maxₐ′ Q(s′, a′), with the estimates of `CountModel`.

    Value iteration starts from the previous values. It is skipped if a backup of the step's own
    state changes that state's value by at most 1e-5 times the largest absolute reward.

    Examples
    --------
    >>> import tabrl
    >>> from tabrl.agents import CertaintyEquivalent
    >>> run = tabrl.learn(tabrl.load("grid-4x3"), CertaintyEquivalent(prior=0.1), steps=5000)
    >>> run.learner().recommend((3, 3))
    'right'
    """

    name = "certainty-equivalent"

    def observe(self, step: Step, rng: RandomStream) -> None:
        self._record_step(step)
        if self._back_up_state(step.state) > self._get_backup_tolerance():
            self._run_value_iteration()
