"""An independent reference for small models: enumerate every policy, in rational arithmetic.

A model is {state: {action: [Outcome]}}. A chain is a transition matrix and a reward vector.
"""

import itertools
import math
import os
import random
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import tabrl

SEEDS = range(int(os.environ.get("TABRL_TEST_MODELS", "60")))
ACTION_COUNT = 3
DEFAULT_REWARDS = (-2, -1, 0, 0, 0, 1, 2)
# So close to 1 that a discounted value is gain / (1 - discount) + bias to about 30 digits.
ALMOST_ONE = 1 - Fraction(1, 10**40)


class Outcome(NamedTuple):
    next_state: int
    probability: Fraction
    reward: int
    terminated: bool


class Case(NamedTuple):
    seed: int
    model: dict
    mdp: tabrl.MDP
    select_best: Callable  # min or max


def generate_cases(rewards=DEFAULT_REWARDS):
    for seed in SEEDS:
        model = create_random_model(random.Random(seed), rewards)
        minimize = seed % 3 == 0
        yield Case(seed, model, to_mdp(model, minimize), min if minimize else max)


def create_random_model(rng, rewards):
    """A model with ties, cycles and terminal states."""
    state_count = rng.randint(1, 5)
    model = {}
    for state in range(state_count):
        model[state] = {}
        action_count = rng.choice([0, 1, 2, 2, 2, 3]) if state else 2
        for action in rng.sample(range(ACTION_COUNT), action_count):
            weights = [rng.randint(1, 4) for _ in range(rng.choice([1, 1, 2, 3]))]
            common_reward = rng.choice(rewards)
            model[state][action] = [
                Outcome(
                    next_state=rng.randrange(state_count),
                    probability=Fraction(weight, sum(weights)),
                    reward=common_reward if rng.random() < 0.8 else rng.choice(rewards),
                    terminated=rng.random() < 0.1,
                )
                for weight in weights
            ]
    return model


def create_random_policy(model, rng):
    """{action: probability} for each state."""
    weights = [{action: rng.randint(1, 3) for action in actions} for actions in model.values()]
    return [
        {action: Fraction(weight, sum(row.values())) for action, weight in row.items()}
        for row in weights
    ]


def to_probability_table(policy):
    return [[float(row.get(action, 0)) for action in range(ACTION_COUNT)] for row in policy]


def to_mdp(model, minimize):
    rows = [
        (state, action, next_state, float(probability), reward, terminated)
        for state, actions in model.items()
        for action, outcomes in actions.items()
        for next_state, probability, reward, terminated in outcomes
    ]
    return tabrl.MDP.from_outcomes(
        rows, states=model, actions=range(ACTION_COUNT), minimize=minimize
    )


def enumerate_policies(model):
    """Every deterministic policy, as a tuple of actions with -1 in a terminal state."""
    return itertools.product(*(sorted(actions) or [-1] for actions in model.values()))


def build_chain(model, policy):
    """Each item of `policy` is an action or {action: probability}."""
    matrix = [[Fraction(0)] * len(model) for _ in model]
    rewards = [Fraction(0)] * len(model)
    for state, decision in enumerate(policy):
        distribution = decision if isinstance(decision, dict) else {decision: 1}
        for action, weight in distribution.items():
            for outcome in model[state].get(action, ()):
                rewards[state] += weight * outcome.probability * outcome.reward
                if not outcome.terminated:
                    matrix[state][outcome.next_state] += weight * outcome.probability
    return matrix, rewards


def evaluate_all_policies(model, evaluate_chain):
    return {
        policy: evaluate_chain(build_chain(model, policy)) for policy in enumerate_policies(model)
    }


def compute_optimum(values_by_policy, select_best):
    """The best defined value of each state."""
    return [
        select_best(value for value in column if value is not None)
        for column in zip(*values_by_policy.values(), strict=True)
    ]


def compute_discounted_values(chain, discount):
    """Solve (I - γP) v = r by Gauss-Jordan elimination."""
    matrix, rewards = chain
    rows = [
        [(i == j) - discount * probability for j, probability in enumerate(row)] + [rewards[i]]
        for i, row in enumerate(matrix)
    ]
    for i in range(len(rows)):
        rows[i] = [element / rows[i][i] for element in rows[i]]
        for j in range(len(rows)):
            if j != i and rows[j][i]:
                rows[j] = [
                    element - rows[j][i] * pivot_element
                    for element, pivot_element in zip(rows[j], rows[i], strict=True)
                ]
    return [row[-1] for row in rows]


def compute_gain_and_bias(chain):
    def round_to_simple_fraction(value):
        return value.limit_denominator(10**12)

    values = compute_discounted_values(chain, ALMOST_ONE)
    gains = [round_to_simple_fraction(value * (1 - ALMOST_ONE)) for value in values]
    bias = [
        round_to_simple_fraction(value - gain / (1 - ALMOST_ONE))
        for value, gain in zip(values, gains, strict=True)
    ]
    return gains, bias


def compute_total_values(chain):
    """Each state's expected total reward, or None where it is undefined."""
    matrix, rewards = chain
    states = range(len(rewards))
    gains, bias = compute_gain_and_bias(chain)
    reachable = [{i} | {j for j in states if matrix[i][j]} for i in states]
    for _ in states:
        reachable = [set().union(*(reachable[j] for j in row)) for row in reachable]
    is_recurrent = [
        all(i in reachable[j] and sum(matrix[j]) == 1 for j in reachable[i]) for i in states
    ]
    totals = []
    for state in states:
        gain_signs = {
            (gains[j] > 0) - (gains[j] < 0)
            for j in reachable[state]
            if is_recurrent[j] and rewards[j]
        }
        if not gain_signs:
            totals.append(bias[state])
        else:
            totals.append(math.inf * gain_signs.pop() if gain_signs in ({1}, {-1}) else None)
    return totals


def compute_action_value(outcomes, discount, next_values):
    return sum(
        probability * (reward + (0 if terminated else discount * next_values[next_state]))
        for next_state, probability, reward, terminated in outcomes
    )


def run_backward_induction(model, horizon, discount, terminal_values, select_best=max):
    values = list(terminal_values)
    for _ in range(horizon):
        values = [
            select_best(
                (compute_action_value(outcomes, discount, values) for outcomes in actions.values()),
                default=0,
            )
            for actions in model.values()
        ]
    return values


def compute_max_error(actual, expected):
    """The largest absolute difference, with no rounding."""

    def compute_error(actual_value, expected_value):
        if actual_value == expected_value:
            return 0
        if math.inf in (abs(actual_value), abs(expected_value)):
            return math.inf
        return abs(Fraction(float(actual_value)) - expected_value)

    return max(itertools.starmap(compute_error, zip(actual, expected, strict=True)))


def assert_bounds_hold(solution, values, values_by_policy, optimum, context, tolerance=1e-6):
    """Check `error_bound` against `values`, and `policy_loss` against the policy's exact values."""
    assert compute_max_error(values, optimum) <= solution.error_bound <= tolerance, context
    policy_loss = compute_max_error(values_by_policy[tuple(solution.policy)], optimum)
    assert policy_loss <= solution.policy_loss + 1e-15, context
    assert solution.policy_loss <= 3 * tolerance, context
