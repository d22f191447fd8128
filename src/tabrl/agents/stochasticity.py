"""An online estimate of how stochastic the environment is."""

import numpy as np

from tabrl.agents.count_model import CountModel
from tabrl.agents.types import Step
from tabrl.runtime.components import Component
from tabrl.runtime.state_keys import declare_state


class StochasticityEstimate(Component):
    """The fraction of pairs whose second try had a different outcome or reward from the first."""

    stored_state = declare_state("second_try_count", "mismatch_count")

    def __init__(self) -> None:
        self.second_try_count = np.zeros(1)
        self.mismatch_count = np.zeros(1)

    def record_second_try(self, step: Step, model: CountModel) -> None:
        """Call before `model` records `step`, while it holds only the pair's first try."""
        first_try = model.transitions[model.pair_heads[step.pair]]
        self.second_try_count[0] += 1
        self.mismatch_count[0] += (
            step.next_state != first_try["next_state"]
            or step.terminated != first_try["terminated"]
            or step.reward != first_try["reward_sum"]
        )

    def compute_mismatch_rate(self, pseudocount: float) -> float:
        """(mismatches + pseudocount) / (second tries + 1). It can exceed 1 if pseudocount does."""
        return float((self.mismatch_count[0] + pseudocount) / (self.second_try_count[0] + 1))
