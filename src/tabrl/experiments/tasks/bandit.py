"""The task for a bandit problem."""

from typing import Any

from tabrl.agents import Agent
from tabrl.bandits.api import compute_checkpoint_steps
from tabrl.bandits.base import BanditAgent
from tabrl.bandits.problems import BanditProblem
from tabrl.bandits.registry import BANDIT_AGENTS, create_bandit_agent
from tabrl.bandits.simulation import MEASURES, BanditSimulation, compute_curves
from tabrl.errors import InputError
from tabrl.experiments.options import TaskOptions
from tabrl.experiments.tasks.base import ExperimentTask, RunResults, Streams
from tabrl.model.objective import Objective
from tabrl.runtime.batch_runner import ProgressCallback


class BanditTask(ExperimentTask):
    agent_factories = BANDIT_AGENTS
    measures = MEASURES
    # A bandit agent typically fails by converging to a wrong arm in a few runs, which the
    # interquartile mean would drop.
    default_average = "mean"

    def __init__(self, problem: BanditProblem, options: TaskOptions, checkpoint_count: int) -> None:
        unsupported_names = [
            name for name, value in vars(options).items() if value is not None and name != "steps"
        ]
        if unsupported_names:
            raise InputError(f"A bandit takes no {' or '.join(unsupported_names)}.")
        self._problem = problem
        self._checkpoint_steps = compute_checkpoint_steps(problem, options.steps, checkpoint_count)
        self.kind = "bandit"
        self.objective = Objective.MAXIMIZE
        self.metrics = ["regret", "reward", "best_share", "steps_to_share"]
        self.options = {"steps": int(self._checkpoint_steps[-1])}

    def create_agent(self, template: Any, /, **hyperparameters: Any) -> BanditAgent:
        return create_bandit_agent(template, self._problem.arm_count, **hyperparameters)

    def validate_agent(self, agent: Agent) -> None:
        """Any agent that `create_agent` returns can run."""

    def get_cache_key_data(self) -> tuple[object, ...]:
        return self._problem, self._checkpoint_steps

    def run_seeds(
        self, agent: Agent, streams: Streams, on_progress: ProgressCallback, *, record_replay: bool
    ) -> RunResults:
        simulation = BanditSimulation(
            self.create_agent(agent), self._problem, streams, self._checkpoint_steps
        )
        totals = simulation.simulate_seeds(on_progress, use_threads=False)
        return RunResults(compute_curves(totals, self._checkpoint_steps))
