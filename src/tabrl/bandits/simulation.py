"""Simulate many seeds of one bandit agent on one problem."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tabrl.bandits.base import BANDIT_STATE, BanditAgent
from tabrl.bandits.problems import BanditProblem
from tabrl.runtime.arrays import FloatArray, IntArray, to_index
from tabrl.runtime.batch_runner import ProgressCallback, run_seeds
from tabrl.runtime.components import Batch, Component, Leaves, get_batch_item
from tabrl.runtime.random import create_streams

# Shape (seeds, checkpoints, 3): sums over the trials since the previous checkpoint.
CheckpointTotals: TypeAlias = FloatArray
_TOTAL_COUNT = 3
_REWARD, _REGRET, _BEST_PULLS = range(_TOTAL_COUNT)

MEASURES = "step", "regret", "reward", "best_share"  # the last axis of `compute_curves`

_STREAM_COUNT = 3
_AGENT_STREAM, _DRIFT_STREAM, _PAYOFF_STREAM = range(_STREAM_COUNT)

_MAX_BATCH_SIZE = 2000
# Work is measured in pulls × arms, since an agent scores every arm for each pull.
_MIN_WORK_PER_PULL = 10
_MAX_WORK_PER_CALL = 50_000_000  # Ctrl-C is handled only between kernel calls.
_MIN_WORK_FOR_THREADS = 1_000_000  # Less work takes no longer than creating a batch per thread.


class BanditRunState(Component):
    """The state of one seed.

    The arm means drift with a separate random stream, so that they are the same for every agent.
    """

    def __init__(self, agent: BanditAgent, problem: BanditProblem) -> None:
        self.agent = agent
        self.problem = problem
        self.agent_rng = np.zeros(1, np.uint64)
        self.drift_rng = np.zeros(1, np.uint64)
        self.payoff_rng = np.zeros(1, np.uint64)


class TrialTrace(NamedTuple):
    """Every trial of every seed. A trace of zero trials disables recording."""

    arm: IntArray  # (seeds, trials)
    reward: FloatArray  # (seeds, trials)
    mean: FloatArray  # (seeds, trials, arms)

    @classmethod
    def allocate(cls, seed_count: int, trial_count: int, arm_count: int) -> "TrialTrace":
        return cls(
            arm=np.zeros((seed_count, trial_count), np.int64),
            reward=np.zeros((seed_count, trial_count)),
            mean=np.zeros((seed_count, trial_count, arm_count)),
        )

    def select_seeds(self, seeds: slice) -> "TrialTrace":
        """A view of this trace."""
        return TrialTrace(self.arm[seeds], self.reward[seeds], self.mean[seeds])


@dataclass(frozen=True, eq=False)
class BanditSimulation:
    """Everything that determines a set of runs. Running it modifies none of these attributes."""

    agent: BanditAgent
    problem: BanditProblem
    streams: NDArray[np.uint64]  # from `create_bandit_streams`
    checkpoint_steps: IntArray

    @property
    def steps(self) -> int:
        return int(self.checkpoint_steps[-1])

    def simulate_seeds(
        self, on_progress: ProgressCallback, *, use_threads: bool, trace: TrialTrace | None = None
    ) -> CheckpointTotals:
        """Run every seed, and record its trials in `trace` if there is one."""
        seed_count = len(self.streams)
        totals = np.zeros((seed_count, len(self.checkpoint_steps), _TOTAL_COUNT))
        trace = trace or TrialTrace.allocate(seed_count, trial_count=0, arm_count=0)
        work_per_pull = max(self.problem.arm_count, _MIN_WORK_PER_PULL)
        total_work = seed_count * self.steps * work_per_pull

        def simulate_batch(seeds: range, report_progress: ProgressCallback) -> None:
            rows = slice(seeds.start, seeds.stop)
            batch = self._create_batch(self.streams[rows])
            batch_trace = trace.select_seeds(rows)
            kernel = batch.compile(_simulate_trials)
            trials_per_call = max(1, _MAX_WORK_PER_CALL // (len(seeds) * work_per_pull))
            for start in range(0, self.steps, trials_per_call):
                stop = min(start + trials_per_call, self.steps)
                kernel(batch.leaves, start, stop, self.checkpoint_steps, totals[rows], batch_trace)
                report_progress(stop / self.steps)

        def compile_kernel() -> None:
            batch = self._create_batch(self.streams[:1])
            kernel = batch.compile(_simulate_trials)
            kernel(batch.leaves, 0, 0, self.checkpoint_steps, totals[:1], trace)  # zero trials

        run_seeds(
            simulate_batch,
            range(seed_count),
            prototype=self._initial_state,
            max_batch_size=_MAX_BATCH_SIZE,
            on_progress=on_progress,
            use_threads=use_threads and total_work >= _MIN_WORK_FOR_THREADS,
            compile_kernels=compile_kernel,
        )
        return totals

    @cached_property
    def _initial_state(self) -> BanditRunState:
        return BanditRunState(self.agent, self.problem.bind_horizon(self.steps))

    def _create_batch(self, streams: NDArray[np.uint64]) -> Batch[BanditRunState]:
        batch = Batch([self._initial_state], copy_count=len(streams))
        stacked = batch.get_stacked_view()
        stacked.agent_rng[:] = streams[:, _AGENT_STREAM]
        stacked.drift_rng[:] = streams[:, _DRIFT_STREAM]
        stacked.payoff_rng[:] = streams[:, _PAYOFF_STREAM]
        return batch


def create_bandit_streams(seed: int, seed_count: int) -> NDArray[np.uint64]:
    return create_streams(seed, seed_count, _STREAM_COUNT)


def record_trace(
    agent: BanditAgent, problem: BanditProblem, streams: NDArray[np.uint64], steps: int
) -> TrialTrace:
    """Simulate `steps` trials of each seed in `streams`, on the calling thread."""
    trace = TrialTrace.allocate(len(streams), steps, problem.arm_count)
    simulation = BanditSimulation(agent, problem, streams, checkpoint_steps=np.array([steps]))
    simulation.simulate_seeds(lambda _: None, use_threads=False, trace=trace)
    return trace


def compute_curves(totals: CheckpointTotals, checkpoint_steps: IntArray) -> FloatArray:
    """Shape (seeds, checkpoints, MEASURES). Regret is cumulative, and the others are means."""
    pull_counts = np.diff(checkpoint_steps, prepend=0)
    steps = np.broadcast_to(checkpoint_steps, totals.shape[:2])
    cumulative_regrets = totals[:, :, _REGRET].cumsum(axis=1)
    mean_rewards = totals[:, :, _REWARD] / pull_counts
    best_shares = totals[:, :, _BEST_PULLS] / pull_counts
    return np.dstack([steps, cumulative_regrets, mean_rewards, best_shares])


def _simulate_trials(
    run_states: Leaves,
    start_trial: int,
    stop_trial: int,
    checkpoint_steps: IntArray,
    totals: CheckpointTotals,
    trace: TrialTrace,
) -> None:
    """The kernel: run trials [start_trial, stop_trial) of each seed, and add them to `totals`."""
    for seed in range(len(totals)):
        run_state = get_batch_item(run_states, seed)
        agent = run_state.agent
        problem = run_state.problem
        trial = start_trial
        for checkpoint in range(len(checkpoint_steps)):
            # Resuming from the stored sums makes the rounding independent of `start_trial`.
            sums = totals[seed, checkpoint]
            reward_sum = sums[_REWARD]
            regret_sum = sums[_REGRET]
            best_pull_count = sums[_BEST_PULLS]
            while trial < min(checkpoint_steps[checkpoint], stop_trial):
                problem.advance_means(trial, run_state.drift_rng)
                arm = to_index(agent.act(BANDIT_STATE, run_state.agent_rng))
                reward = problem.draw_reward(arm, run_state.payoff_rng)
                agent.observe_reward(arm, reward, run_state.agent_rng)
                reward_sum += reward
                regret_sum += problem.best_mean[0] - problem.arm_means[arm]
                best_pull_count += problem.is_best_arm(arm)
                if trace.arm.size:
                    trace.arm[seed, trial] = arm
                    trace.reward[seed, trial] = reward
                    for traced_arm in range(len(problem.arm_means)):
                        trace.mean[seed, trial, traced_arm] = problem.arm_means[traced_arm]
                trial += 1
            sums[_REWARD] = reward_sum
            sums[_REGRET] = regret_sum
            sums[_BEST_PULLS] = best_pull_count
