"""Q-learning as a competent programmer would write it in Numba: the baseline for `tabrl.learn`."""

# ruff: noqa: NPY002
import numba
import numpy as np


def build_arrays(env):
    """A Gymnasium env's `P` as padded arrays, in the order of `run_q_learning`'s arguments."""
    P = env.unwrapped.P
    max_outcome_count = max(len(row) for rows in P.values() for row in rows.values())
    shape = len(P), len(P[0]), max_outcome_count
    cumulative = np.ones(shape)
    next_states = np.zeros(shape, np.int64)
    rewards = np.zeros(shape)
    terminations = np.zeros(shape, np.bool_)
    for state, rows in P.items():
        for action, row in rows.items():
            index = state, action, slice(len(row))
            probabilities, next_states[index], rewards[index], terminations[index] = zip(
                *row, strict=True
            )
            cumulative[index] = np.cumsum(probabilities)
            cumulative[state, action, len(row) - 1] = 1.0
    cumulative_start = np.cumsum(env.unwrapped.initial_state_distrib)
    return cumulative, next_states, rewards, terminations, cumulative_start


@numba.njit
def run_q_learning(
    cumulative,
    next_states,
    rewards,
    terminations,
    cumulative_start,
    step_count,
    max_episode_steps,
    discount,
    learning_rate,
    epsilon,
    seed,
):
    np.random.seed(seed)
    state_count, action_count, _ = cumulative.shape
    q = np.zeros((state_count, action_count))
    state = np.searchsorted(cumulative_start, np.random.random())
    episode_length = 0
    for _ in range(step_count):
        if np.random.random() < epsilon:
            action = np.random.randint(action_count)
        else:
            action = 0
            tie_count = 1
            for candidate in range(1, action_count):
                if q[state, candidate] > q[state, action]:
                    action = candidate
                    tie_count = 1
                elif q[state, candidate] == q[state, action]:
                    tie_count += 1
                    if np.random.random() * tie_count < 1:
                        action = candidate
        draw = np.random.random()
        outcome = 0
        while cumulative[state, action, outcome] < draw:
            outcome += 1
        next_state = next_states[state, action, outcome]
        terminated = terminations[state, action, outcome]
        next_value = 0.0
        if not terminated:
            next_value = q[next_state, 0]
            for candidate in range(1, action_count):
                next_value = max(next_value, q[next_state, candidate])
        target = rewards[state, action, outcome] + discount * next_value
        q[state, action] += learning_rate * (target - q[state, action])
        state = next_state
        episode_length += 1
        if terminated or episode_length == max_episode_steps:
            state = np.searchsorted(cumulative_start, np.random.random())
            episode_length = 0
    return q
