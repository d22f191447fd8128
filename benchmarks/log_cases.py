"""Known models from which to draw logs, so that `estimate` can be checked against exact values."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

import tabrl
from benchmarks.families import ICU_SEPSIS_PATH


class LogCase(NamedTuple):
    behaviour: tabrl.Evaluation  # of the logging policy
    mdp: tabrl.MDP
    max_episode_steps: int
    draw_noise: Callable | None = None  # with mean 0, from a generator and a size
    target: dict | None = None  # the policy to evaluate, if not the recommended one


class CoverageResult(NamedTuple):
    behaviour_value: float
    true_value: float
    value: float
    low: float
    high: float

    @property
    def is_covered(self):
        return self.low <= self.true_value <= self.high


def build_half_optimal_case(mdp, max_episode_steps, **options):
    """The logging policy takes the optimal action half of the time, and otherwise any action."""
    solution = tabrl.solve(mdp)
    is_available = ~np.isnan(solution.q_values())
    policy = 0.5 * is_available / np.maximum(is_available.sum(axis=1, keepdims=True), 1)
    policy[np.arange(len(policy)), solution.policy] += 0.5
    return LogCase(tabrl.evaluate(mdp, policy), mdp, max_episode_steps, **options)


def build_icu_sepsis():
    data = np.load(ICU_SEPSIS_PATH)
    mdp = tabrl.MDP.from_arrays(
        data["tx_mat"], data["r_mat"], start=data["d_0"], discount=1, terminals=[713, 714, 715]
    )
    return LogCase(tabrl.evaluate(mdp, data["expert_policy"]), mdp, 500)


def build_corridor():
    """About 400 steps per episode. Running is the better action in the first half only."""
    length = 300
    outcomes = []
    for cell in range(length):
        running_cost = 1.2 if cell < length // 2 else 1.9
        for action, advance, cost in (("walk", 0.6, 1.0), ("run", 0.9, running_cost)):
            outcomes.append((cell, action, cell + 1, advance, -cost))
            outcomes.append((cell, action, cell, 1 - advance, -cost))
    mdp = tabrl.MDP.from_outcomes(outcomes, start=0, discount=1)
    return LogCase(tabrl.evaluate(mdp, "uniform"), mdp, 10_000)


def build_random_model(end_probability, discount):
    """Five states and three actions. Each step may end the episode."""
    rng = np.random.default_rng(0)
    outcomes = []
    for state, action in np.ndindex(5, 3):
        reward = -rng.uniform(0.5, 1.5)
        termination_probability = end_probability * rng.uniform(0.5, 1.5)
        for next_state, probability in enumerate(
            rng.dirichlet(np.ones(5)) * (1 - termination_probability)
        ):
            outcomes.append((state, action, next_state, probability, reward, False))
        outcomes.append((state, action, state, termination_probability, reward, True))
    return tabrl.MDP.from_outcomes(outcomes, start=0, discount=discount)


def build_deterministic_logger():
    """The logging policy always takes action 0. The target policy differs in one state."""
    mdp = build_random_model(0.05, 0.9)
    logged = dict.fromkeys(range(5), 0)
    return LogCase(tabrl.evaluate(mdp, logged), mdp, 20, target=logged | {3: 1})


def draw_pareto_noise(rng, size):
    return rng.pareto(1.5, size) - 2


def draw_lognormal_noise(rng, size):
    return rng.lognormal(0, 2, size) - np.exp(2)


def build_noisy_case(draw_noise):
    mdp = build_random_model(0, 0.9)
    return LogCase(tabrl.evaluate(mdp, "uniform"), mdp, 20, draw_noise)


CASE_BUILDERS = {
    "ICU-Sepsis": build_icu_sepsis,
    "FrozenLake-v1": lambda: build_half_optimal_case(
        tabrl.load("FrozenLake-v1", discount=0.99), 100
    ),
    "inventory": lambda: build_half_optimal_case(tabrl.load("inventory", discount=0.95), 50),
    "long episodes": build_corridor,
    "truncated, discount 1": lambda: build_half_optimal_case(build_random_model(0.002, 1), 100),
    "Pareto(1.5) noise": lambda: build_noisy_case(draw_pareto_noise),
    "lognormal(σ = 2) noise": lambda: build_noisy_case(draw_lognormal_noise),
    "deterministic logger": build_deterministic_logger,
}
UCB_LOGGER = "live ucb bandit"


@cache
def get_case(name):
    return CASE_BUILDERS[name]()


def compute_true_value(mdp, policy):
    """In a state that the log never left, the policy takes the first action."""
    default = {state: mdp.available(state)[0] for state in mdp.states if mdp.available(state)}
    logged = {mdp.states[mdp.states.index(state)]: choice for state, choice in policy.items()}
    return tabrl.evaluate(mdp, default | logged).start_value


def estimate_one_log(name, episodes, seed):
    if name == UCB_LOGGER:
        return estimate_bandit_log("ucb", episodes, seed)
    case = get_case(name)
    log = case.behaviour.simulate(episodes, max_episode_steps=case.max_episode_steps, seed=seed)
    if case.draw_noise is not None:
        noise = case.draw_noise(np.random.default_rng(seed), len(log))
        log = log.with_columns(pl.col("reward") + noise)
    estimate = tabrl.estimate(log, discount=case.mdp.discount, policy=case.target, progress=False)
    true_value = compute_true_value(case.mdp, case.target or estimate.to_dict())
    return CoverageResult(
        case.behaviour.start_value, true_value, estimate.value, *estimate.interval
    )


def estimate_bandit_log(agent, pull_count, seed):
    """Evaluate "always the second arm" from a live bandit's log, with its own probabilities."""
    means = 0.7, 0.5
    bandit = tabrl.Bandit([0, 1], agent, seed=seed)
    rows = []
    for draw in np.random.default_rng(seed).random(pull_count):
        arm, probability = bandit.choose()
        reward = int(draw < means[arm])
        bandit.update(arm, reward)
        rows.append((arm, reward, probability))
    log = pl.DataFrame(rows, ["action", "reward", "propensity"], orient="row")
    estimate = tabrl.estimate(log, policy={"all": 1}, progress=False)
    behaviour_value = np.take(means, log["action"]).mean()
    return CoverageResult(behaviour_value, means[1], estimate.value, *estimate.interval)
