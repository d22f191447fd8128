"""Pulls per second on Bernoulli arms, and the time to fit choices."""
# ruff: noqa: NPY002

import contextlib
import io
import warnings
from functools import partial

import numba
import numpy as np
import pandas as pd

import tabrl
from benchmarks.timing import measure_min_times, print_header, print_row

ARM_MEANS = np.linspace(0.05, 0.95, 10)
ARM_COUNT = len(ARM_MEANS)
EPSILON = 0.1
AGENT_NAMES = "epsilon-greedy", "ucb", "thompson"
EPSILON_GREEDY, UCB, THOMPSON = range(len(AGENT_NAMES))


def simulate_with_numpy(agent, seed_count, step_count):
    """Vectorised over seeds. Returns the mean regret."""
    rng = np.random.default_rng(0)
    seeds = np.arange(seed_count)
    pulls = np.zeros((seed_count, ARM_COUNT))
    successes = np.zeros_like(pulls)
    means = np.zeros_like(pulls)
    for step in range(step_count):
        if agent == THOMPSON:
            arms = rng.beta(1 + successes, 1 + pulls - successes).argmax(axis=1)
        elif agent == UCB and step < ARM_COUNT:
            arms = np.full(seed_count, step)
        elif agent == UCB:
            arms = (means + np.sqrt(2 * np.log(step) / pulls)).argmax(axis=1)
        else:
            is_random = rng.random(seed_count) < EPSILON
            random_arms = rng.integers(ARM_COUNT, size=seed_count)
            arms = np.where(is_random, random_arms, means.argmax(axis=1))
        pulls[seeds, arms] += 1
        successes[seeds, arms] += rng.random(seed_count) < ARM_MEANS[arms]
        means[seeds, arms] = successes[seeds, arms] / pulls[seeds, arms]
    return (pulls @ (ARM_MEANS.max() - ARM_MEANS)).mean()


@numba.njit
def simulate_with_numba(agent, seed_count, step_count):
    """A plain loop. Returns the mean regret."""
    regret = 0.0
    for _ in range(seed_count):
        pulls = np.zeros(ARM_COUNT)
        means = np.zeros(ARM_COUNT)
        for step in range(step_count):
            arm = 0
            best_score = -np.inf
            tie_count = 0
            log_term = 2 * np.log(step + 1) if agent == UCB else 0.0
            for candidate in range(ARM_COUNT):
                score = means[candidate]
                count = pulls[candidate]
                if agent == UCB:
                    score += np.sqrt(log_term / count) if count else np.inf
                elif agent == THOMPSON:
                    score = np.random.beta(1 + score * count, 1 + (1 - score) * count)
                is_tie = score == best_score
                tie_count = 1 if score > best_score else tie_count + is_tie
                if score > best_score or (is_tie and np.random.random() * tie_count < 1):
                    arm = candidate
                    best_score = score
            if agent == EPSILON_GREEDY and np.random.random() < EPSILON:
                arm = np.random.randint(ARM_COUNT)
            pulls[arm] += 1
            means[arm] += ((np.random.random() < ARM_MEANS[arm]) - means[arm]) / pulls[arm]
            regret += ARM_MEANS[-1] - ARM_MEANS[arm]
    return regret / seed_count


def report_pull_rates(seeds=4000, steps=1000):
    print_header("M pulls/s, ten arms", "NumPy over seeds", "Plain Numba loop", "tabrl", "Ratio")
    problem = f"bernoulli({ARM_MEANS.tolist()})"
    for agent, name in enumerate(AGENT_NAMES):
        run_numpy = partial(simulate_with_numpy, agent, seeds, steps)
        run_numba = partial(simulate_with_numba, agent, seeds, steps)
        run_tabrl = partial(tabrl.bandit, problem, name, seeds=seeds, steps=steps)
        assert abs(run_tabrl().regret / run_numba() - 1) < 0.05
        times = measure_min_times(run_numpy, run_numba, run_tabrl, repeat_count=2)
        *baseline_times, tabrl_time = times
        rates = [f"{seeds * steps / seconds / 1e6:.0f}" for seconds in times]
        print_row(name, *rates, f"{min(baseline_times) / tabrl_time:.1f}×")


def simulate_study(subject_count, trial_count=200):
    """Delta-rule subjects on two arms that pay 0 or 1."""
    rng = np.random.default_rng(0)
    problem = "switching([0.25, 0.75], every=50)"
    frames = []
    for subject in range(subject_count):
        learning_rate = rng.uniform(0.1, 0.7)
        inverse_temperature = rng.uniform(2, 8)
        agent = f"delta-softmax({learning_rate=}, {inverse_temperature=})"
        trials = tabrl.bandit(problem, agent, steps=trial_count, seeds=1, seed=subject).trials()
        columns = {"ppt": subject, "response": trials["choice"], "reward": trials["reward"]}
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def fit_with_tabrl(frame, start_count):
    """Returns the total negative log-likelihood."""
    model = "delta-softmax(initial_value=0.5)"
    return sum(fit.nll for fit in tabrl.fit(frame, model, starts=start_count, progress=False).fits)


def fit_with_cpm(frame, start_count, parallel):
    """Returns the total negative log-likelihood."""
    from cpm.applications.reinforcement_learning import RLRW
    from cpm.optimisation import FminBound, minimise

    data = frame.drop(columns="reward").assign(
        arm_0=1,
        arm_1=2,
        reward_0=frame["reward"],
        reward_1=frame["reward"],
        observed=frame["response"],
    )
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        model = RLRW(
            data[data.ppt == 0], dimensions=2, parameters_settings=[[0.5, 0, 1], [5, 0, 50]]
        )
        fit = FminBound(
            model,
            data.groupby("ppt"),
            number_of_starts=start_count,
            minimisation=minimise.LogLikelihood.bernoulli,
            parallel=parallel,
            ppt_identifier="ppt",
            approx_grad=True,
        )
        fit.optimise()
    return fit.export()["fun"].sum()


def report_fit(title, fit):
    results = []
    (seconds,) = measure_min_times(lambda: results.append(fit()), repeat_count=1)
    print_row(title, f"{seconds:.2f}", f"{results[-1]:.2f}")


def report_fit_times(start_count=5):
    small_study = simulate_study(100)
    large_study = simulate_study(1000)
    run_cpm = partial(fit_with_cpm, small_study, start_count)
    print_header(f"Fitting the delta rule, {start_count} starts", "Seconds", "Total NLL")
    report_fit("tabrl, 100 subjects", partial(fit_with_tabrl, small_study, start_count))
    report_fit("cpm-toolbox, 100 subjects", partial(run_cpm, parallel=False))
    report_fit("cpm-toolbox in parallel, 100 subjects", partial(run_cpm, parallel=True))
    report_fit("tabrl, 1,000 subjects", partial(fit_with_tabrl, large_study, start_count))


def run_suite():
    report_pull_rates()
    report_fit_times()
