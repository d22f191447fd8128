"""Steps per second, and the number of steps that the default agent needs."""

import contextlib
import importlib.util
import io
from functools import partial

import gymnasium
import numpy as np
import table_rl

import tabrl
from benchmarks import families, q_learning_baseline
from benchmarks.timing import measure_min_times, print_header, print_row
from tabrl.agents import AGENTS
from tabrl.agents.prediction import PassiveAgent

DISCOUNT = 0.99
LEARNING_RATE = 0.1
EPSILON = 0.1
Q_LEARNING = f"q-learning({LEARNING_RATE}, epsilon-greedy({EPSILON}))"
ENV_IDS = "FrozenLake8x8-v1", "Taxi-v4"
MIN_TIMED_SECONDS = 0.25

learn = partial(tabrl.learn, discount=DISCOUNT, progress=False)


def report_against_numba_loop(steps=2_000_000):
    print_header("Q-learning", "Plain Numba loop, M steps/s", "tabrl, 1 seed", "tabrl, 64 seeds")
    for env_id in ENV_IDS:
        mdp = tabrl.load(env_id)
        run_baseline = partial(
            q_learning_baseline.run_q_learning,
            *q_learning_baseline.build_arrays(gymnasium.make(env_id)),
            steps,
            mdp.max_episode_steps,
            DISCOUNT,
            LEARNING_RATE,
            EPSILON,
        )
        run_tabrl = partial(learn, mdp, Q_LEARNING, steps=steps)
        baseline_time, one_seed_time, many_seed_time = measure_min_times(
            partial(run_baseline, 0), run_tabrl, partial(run_tabrl, seeds=64)
        )

        baseline_values = [
            tabrl.evaluate(mdp, run_baseline(seed).argmax(axis=1), discount=DISCOUNT).start_value
            for seed in range(9)
        ]
        run = run_tabrl(seeds=9)
        difference = np.median(baseline_values) - np.median(run.policy_values)
        assert abs(difference) < 0.1 * run.optimal_value
        print_row(
            env_id,
            f"{steps / baseline_time / 1e6:.0f}",
            f"{baseline_time / one_seed_time:.1f}×",
            f"{64 * baseline_time / many_seed_time:.1f}×",
        )


def report_agent_step_rates():
    large = families.generate_random(100_000, np.random.default_rng(0), actions=4, successors=3)
    models = {
        "Taxi-v4": tabrl.load("Taxi-v4"),
        "FrozenLake8x8-v1": tabrl.load("FrozenLake8x8-v1"),
        "random, 100,000 states": tabrl.MDP.from_arrays(large.P, large.R),
    }
    print_header("M steps/s, one seed", *models)
    for name, agent_class in AGENTS.items():
        policy = "uniform" if issubclass(agent_class, PassiveAgent) else None
        rates = [
            measure_step_rate(partial(learn, mdp, name, policy=policy)) for mdp in models.values()
        ]
        print_row(name, *(f"{rate / 1e6:.3g}" for rate in rates))


def measure_step_rate(run):
    """Steps per second of the shortest run, from a fresh agent, that is long enough to time."""
    steps = 100
    while True:
        (seconds,) = measure_min_times(partial(run, steps=steps), repeat_count=1)
        if seconds > MIN_TIMED_SECONDS:
            return steps / seconds
        steps *= 3


class StepCounter(gymnasium.Wrapper):
    step_count = 0

    def step(self, action):
        self.step_count += 1
        return self.env.step(action)


def train_with_tabrl(env, steps):
    learn(env, Q_LEARNING, steps=steps)
    env.step_count = env.step_count // steps * steps  # Its final rollouts are timed, not counted.


def train_with_table_rl(env, steps):
    state_count = env.observation_space.n
    action_count = env.action_space.n
    step_size = table_rl.step_size_schedulers.ConstantStepSize(LEARNING_RATE)
    explorer = table_rl.explorers.ConstantEpsilonGreedy(EPSILON, action_count)
    agent = table_rl.learners.QLearning(
        state_count, action_count, step_size, explorer, discount=DISCOUNT
    )
    state, _ = env.reset(seed=0)
    for _ in range(steps):
        state, reward, terminated, truncated, _ = env.step(agent.act(state, True))
        agent.observe(state, reward, terminated, truncated, training_mode=True)
        if terminated or truncated:
            state, _ = env.reset()


def train_with_bettermdptools(env, steps):
    from bettermdptools.algorithms.rl import RL

    with contextlib.redirect_stderr(io.StringIO()):
        RL(env).q_learning(n_episodes=steps // 100)


def report_live_env_step_rates(steps=100_000, repeat_count=2):
    trainers = {"tabrl": train_with_tabrl, "table-rl": train_with_table_rl}
    if importlib.util.find_spec("bettermdptools"):
        trainers["bettermdptools"] = train_with_bettermdptools
    print_header("Q-learning on a live env, thousand steps/s", *trainers)
    for env_id in ENV_IDS:
        envs = {train: StepCounter(gymnasium.make(env_id)) for train in trainers.values()}
        jobs = [partial(train, env, steps) for train, env in envs.items()]
        times = measure_min_times(*jobs, repeat_count=repeat_count)
        steps_per_run = np.array([env.step_count for env in envs.values()]) / (repeat_count + 1)
        print_row(env_id, *(f"{rate / 1000:.0f}" for rate in steps_per_run / times))


def report_sample_efficiency():
    print_header(
        "Default agent, 128 seeds", "Steps", "Median share of the optimum", "Seeds at 95% or more"
    )
    for name, steps, max_episode_steps in [
        ("Taxi-v4", 6000, None),
        ("FrozenLake8x8-v1", 25_000, None),
        ("riverswim", 1000, 20),
        ("deep-sea", 1000, None),
    ]:
        mdp = tabrl.load(name)
        run = learn(mdp, steps=steps, seeds=128, seed=1, max_episode_steps=max_episode_steps)
        shares = run.policy_values / run.optimal_value
        print_row(name, f"{steps:,}", f"{np.median(shares):.0%}", f"{(shares >= 0.95).mean():.0%}")


def run_suite():
    report_against_numba_loop()
    report_live_env_step_rates()
    report_agent_step_rates()
    report_sample_efficiency()
