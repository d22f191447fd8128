"""The result of `bandit`."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tabrl.bandits.simulation import (
    MEASURES,
    BanditSimulation,
    CheckpointTotals,
    TrialTrace,
    compute_curves,
    record_trace,
)
from tabrl.displayable import Displayable
from tabrl.learning.metrics import build_curve_frame
from tabrl.runtime.arrays import FloatArray
from tabrl.utils.statistics import Interval, compute_mean_interval
from tabrl.utils.validation import validate_int

if TYPE_CHECKING:
    import polars

_MAX_TRACE_SIZE = 500_000_000  # steps × arms


@dataclass(frozen=True, eq=False, repr=False)
class BanditRun(Displayable):
    """The result of `bandit`: many seeds of one agent on one problem.

    `print` shows a summary, and `plot` draws the curves.

    Attributes
    ----------
    problem : str
        The spec of the problem, or the name of the table of payoffs.
    agent : str
        The spec of the agent, with all of its hyperparameters.
    arms : sequence
        The label of each arm.
    seeds : int
        The number of runs.
    steps : int
        The number of pulls in each run.
    regrets : ndarray, shape (seeds,)
        The cumulative regret of each run: the sum over its pulls of the best arm's mean minus the
        pulled arm's. In a table of payoffs, the best arm is the column with the highest total.
    regret : float
        The mean of `regrets`.
    interval : Interval
        The 95% confidence interval of `regret`.
    reward : float
        The mean reward per pull.
    best_share : float
        The fraction of pulls that chose a best arm.

    Examples
    --------
    >>> import tabrl
    >>> run = tabrl.bandit("bernoulli([0.2, 0.8])", "thompson", steps=300, seeds=100)
    >>> low, high = run.interval
    >>> low < run.regret < high
    True
    >>> run.to_frame().columns
    ['seed', 'step', 'regret', 'reward', 'best_share']
    >>> run.trials(seed=0).columns
    ['trial', 'choice', 'reward', 'mean_0', 'mean_1']
    """

    problem: str
    agent: str
    arms: Sequence[Hashable]
    seeds: int
    steps: int
    regrets: FloatArray
    regret: float
    reward: float
    best_share: float
    _totals: CheckpointTotals
    _simulation: BanditSimulation  # Single trials are simulated again on request, not stored.

    @property
    def interval(self) -> Interval[float]:
        """Student's 95% t-interval for `regret`. With one seed, it spans every possible regret."""
        if self.seeds == 1:
            return Interval(self._simulation.problem.min_regret, np.inf)
        return compute_mean_interval(self.regrets)

    def to_frame(self) -> polars.DataFrame:
        """Return the curves of every seed.

        Returns
        -------
        polars.DataFrame
            A row per seed and checkpoint, with the columns `seed`, `step`, `regret` (cumulative),
            and `reward` and `best_share` (means since the previous checkpoint).
        """
        curves = compute_curves(self._totals, self._simulation.checkpoint_steps)
        return build_curve_frame(curves, MEASURES)

    def trials(self, seed: int = 0) -> polars.DataFrame:
        """Return every trial of one run, by simulating that run again.

        Parameters
        ----------
        seed : int, default 0
            The index of the run, from 0 to ``seeds - 1``.

        Returns
        -------
        polars.DataFrame
            A row per trial, with the columns `trial` (from 1), `choice`, `reward`, and
            ``mean_<label>``, the mean of each arm on that trial. `fit` accepts this table.

        Raises
        ------
        InputError
            If `seed` is out of range, or the table would exceed 500 million means.
        """
        import polars

        trace = self.record_trace(seed, self.steps)
        columns = {
            "trial": 1 + np.arange(self.steps),
            "choice": polars.Series(list(self.arms)).gather(trace.arm[0]),
            "reward": trace.reward[0],
        }
        for arm, label in enumerate(self.arms):
            columns[f"mean_{label}"] = trace.mean[0, :, arm]
        return polars.DataFrame(columns)

    def record_trace(self, seed: int, steps: int) -> TrialTrace:
        """Return the first trials of one run as arrays, by simulating that run again.

        Parameters
        ----------
        seed : int
            The index of the run, from 0 to ``seeds - 1``.
        steps : int
            The number of trials, up to the length of the run.

        Returns
        -------
        TrialTrace
            The arrays `arm` and `reward`, of shape (1, steps), and `mean`, of shape
            (1, steps, arms).

        Raises
        ------
        InputError
            If `seed` or `steps` is out of range, or `mean` would exceed 500 million elements.
        """
        seed = validate_int("seed", seed, minimum=0, maximum=self.seeds - 1)
        steps = validate_int("steps", steps, maximum=self.steps)
        validate_int("Steps × arms", steps * len(self.arms), maximum=_MAX_TRACE_SIZE)
        simulation = self._simulation
        streams = simulation.streams[seed : seed + 1]
        return record_trace(simulation.agent, simulation.problem, streams, steps)

    def __repr__(self) -> str:
        return f"<BanditRun of {self.agent} on {self.problem}: regret {self.regret:.4g}>"


def build_bandit_run(simulation: BanditSimulation, totals: CheckpointTotals) -> BanditRun:
    """Summarise the `totals` that `simulation` has produced."""
    rewards, regrets, best_pull_counts = np.einsum("sck->ks", totals)  # Sum over checkpoints.
    return BanditRun(
        problem=str(simulation.problem),
        agent=str(simulation.agent),
        arms=simulation.problem.labels,
        seeds=len(totals),
        steps=simulation.steps,
        regrets=regrets,
        regret=float(regrets.mean()),
        reward=float(rewards.mean()) / simulation.steps,
        best_share=float(best_pull_counts.mean()) / simulation.steps,
        _totals=totals,
        _simulation=simulation,
    )
