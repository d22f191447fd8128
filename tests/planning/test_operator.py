"""The solvers need only the `BellmanOperator` protocol: they run on one that stores no matrix."""

import ast
import itertools
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import tabrl.planning
from benchmarks import families
from tabrl import ConvergenceError, InputError
from tabrl.planning.criteria.dispatch import CriterionSpec, solve_criterion
from tabrl.planning.model_conversion import create_bellman_operator
from tabrl.planning.operator import (
    Backup,
    BellmanOperator,
    Capability,
    StepCostBound,
    compute_relative_error,
)
from tabrl.planning.solver import solve_to_tolerance
from tabrl.planning.solver_types import SolverOptions, SolverStats
from tests.planning import exact

STATE_COUNT = 6
# By action: slow or fast service. All of these numbers are exact in binary.
SERVICE_PROBABILITIES = (0.25, 0.75)
SERVICE_COSTS = (0.25, 3.25)
ACTION_COUNT = 2
STATES = np.arange(STATE_COUNT)


class QueueOperator(BellmanOperator):
    """A queue that shrinks with the chosen service probability, and otherwise grows.

    A step costs the queue length plus the service cost. If `is_episodic`, service in state 0
    terminates. Every expectation is computed from these rules.
    """

    state_count = STATE_COUNT
    pair_count = STATE_COUNT * ACTION_COUNT
    entry_count = 2 * pair_count
    relative_error = compute_relative_error(max_row_length=2)

    def __init__(self, discount, is_episodic):
        self.discount = discount
        self.is_episodic = is_episodic

    @property
    def can_terminate(self):
        return self.is_episodic

    def compute_rewards(self, pairs):
        states, actions = np.divmod(pairs, ACTION_COUNT)
        return -(states + np.take(SERVICE_COSTS, actions))

    def compute_expectations(self, pairs, values):
        states, actions = np.divmod(pairs, ACTION_COUNT)
        shorter_values = np.append(0.0 if self.is_episodic else values[0], values[:-1])
        longer_values = np.append(values[1:], values[-1])
        probabilities = np.take(SERVICE_PROBABILITIES, actions)
        return probabilities * shorter_values[states] + (1 - probabilities) * longer_values[states]

    def compute_action_values(self, values):
        pairs = np.arange(self.pair_count)
        return self.compute_rewards(pairs) + self.discount * self.compute_expectations(
            pairs, values
        )

    def create_backup_function(self, initial_pairs=None):
        first_pairs = ACTION_COUNT * STATES
        policy_pairs = first_pairs if initial_pairs is None else initial_pairs

        def back_up(values):
            nonlocal policy_pairs
            action_values = self.compute_action_values(values)
            best_pairs = first_pairs + action_values.reshape(STATE_COUNT, -1).argmax(axis=1)
            new_values = action_values[best_pairs]
            changes = new_values - values
            rounding_error = self.relative_error * (np.abs(values).max() + np.abs(changes).max())
            is_improved = new_values > action_values[policy_pairs] + rounding_error
            policy_pairs = np.where(is_improved, best_pairs, policy_pairs)
            return Backup(
                values, new_values, policy_pairs, changes.min(), changes.max(), rounding_error
            )

        return back_up

    def create_policy_operator(self, policy_pairs):
        return QueuePolicyOperator(self, policy_pairs)

    def compute_reward_scale(self):
        return STATE_COUNT + max(SERVICE_COSTS)

    def compute_max_reward_error(self):
        return 0.0

    def compute_step_cost_bound(self):
        return StepCostBound(min_step_cost=min(SERVICE_COSTS), termination_reward=0.0)


class QueuePolicyOperator:
    def __init__(self, queue, policy_pairs):
        self.queue = queue
        self.policy_pairs = policy_pairs

    def compute_rewards(self):
        return self.queue.compute_rewards(self.policy_pairs)

    def add_expectation(self, base, weight, values):
        return base + weight * self.queue.compute_expectations(self.policy_pairs, values)


class RefinableQueueOperator(QueueOperator):
    """Declares one capability, which it implements in rational arithmetic."""

    capabilities = frozenset({Capability.ADVANTAGE_PROBLEM})

    def create_advantage_problem(self, values, discount_error=0.0):
        exact_values = list(map(Fraction, values))
        advantages = [
            exact.compute_action_value(outcomes, Fraction(self.discount), exact_values)
            - exact_values[state]
            for state, actions in create_exact_model(self.is_episodic).items()
            for outcomes in actions.values()
        ]
        advantages = np.array(advantages, float)
        errors = np.spacing(np.abs(advantages)) + discount_error * np.abs(values).max()
        return QueueAdvantageProblem(self, advantages, errors)


class QueueAdvantageProblem:
    def __init__(self, queue, advantages, errors):
        self.queue = queue
        self.advantages = advantages
        self.errors = errors

    def compute_policy_reward_error(self, policy_pairs):
        return self.errors[policy_pairs].max()

    def create_lower_bound_problem(self, margin):
        return self.create_operator(self.advantages - self.errors - margin)

    def create_upper_bound_problem(self, margin):
        return self.create_operator(self.advantages + self.errors + margin)

    def create_operator(self, rewards):
        operator = QueueOperator(self.queue.discount, self.queue.is_episodic)
        operator.compute_rewards = rewards.take
        return operator


class MinimalOperator(BellmanOperator):
    """Forwards only the abstract members of another operator, so it has no capability."""

    state_count = pair_count = entry_count = can_terminate = None
    create_backup_function = create_policy_operator = compute_action_values = None
    compute_reward_scale = compute_max_reward_error = None

    def __init__(self, operator):
        for name in (*BellmanOperator.__abstractmethods__, "discount", "relative_error"):
            setattr(self, name, getattr(operator, name))


def create_exact_model(is_episodic):
    model = {state: {} for state in range(STATE_COUNT)}
    for state, action in itertools.product(model, range(ACTION_COUNT)):
        probability = Fraction(SERVICE_PROBABILITIES[action])
        reward = -(state + Fraction(SERVICE_COSTS[action]))
        model[state][action] = [
            exact.Outcome(max(state - 1, 0), probability, reward, is_episodic and state == 0),
            exact.Outcome(min(state + 1, STATE_COUNT - 1), 1 - probability, reward, False),
        ]
    return model


def assert_result_is_within_bounds(result, operator, tolerance):
    values_by_policy = exact.evaluate_all_policies(
        create_exact_model(operator.is_episodic),
        lambda chain: exact.compute_discounted_values(chain, Fraction(operator.discount)),
    )
    optimum = exact.compute_optimum(values_by_policy, max)
    assert exact.compute_max_error(result.values, optimum) <= result.error_bound <= tolerance
    assert values_by_policy[tuple(result.policy_pairs % ACTION_COUNT)] == optimum


def solve_queue(operator, criterion, method="auto"):
    return solve_criterion(lambda _: operator, criterion, SolverOptions(method), SolverStats())


@pytest.mark.parametrize("method", ["auto", "value-iteration", "modified-policy-iteration"])
@pytest.mark.parametrize(
    ("discount", "is_episodic"), [(0.9375, False), (1 - 2**-10, False), (0.9375, True), (1.0, True)]
)
@pytest.mark.parametrize("tolerance", [1e-2, 1e-7])
def test_methods_prove_their_bound_without_a_matrix(method, discount, is_episodic, tolerance):
    operator = QueueOperator(discount, is_episodic)
    result = solve_to_tolerance(operator, tolerance, SolverOptions(method))
    assert_result_is_within_bounds(result, operator, tolerance)


@pytest.mark.parametrize(
    ("family", "size", "accelerator", "fallbacks"),
    [
        ("maze", 30, "a Gauss-Seidel wave", ["sweeps", "BiCGSTAB"]),
        ("tandem_queue", 30, "LU", ["sweeps", "BiCGSTAB"]),
        ("replacement", 900, "BiCGSTAB with", ["sweeps", "BiCGSTAB", "value iteration"]),
    ],
)
def test_auto_replaces_the_accelerators_that_an_operator_lacks(
    family, size, accelerator, fallbacks
):
    model = families.FAMILIES[family].generate(size, np.random.default_rng(0))
    problem = create_bellman_operator(tabrl.MDP.from_arrays(model.P, model.R), model.discount)
    stored_stats = SolverStats()
    expected = solve_to_tolerance(problem, 1e-4, stats=stored_stats)
    assert accelerator in ", ".join(stored_stats.techniques)

    stats = SolverStats()
    result = solve_to_tolerance(MinimalOperator(problem), 1e-4, stats=stats)
    assert list(stats.techniques)[: len(fallbacks)] == fallbacks
    assert result.error_bound <= 1e-4
    assert (
        np.abs(result.values - expected.values).max() <= result.error_bound + expected.error_bound
    )


@pytest.mark.parametrize("discount", [0.9375, 1.0])
def test_backward_induction_proves_its_bound_without_a_matrix(discount):
    terminal_values = [-3 * state for state in range(STATE_COUNT)]
    criterion = CriterionSpec(
        "horizon", discount, horizon=40, terminal_values=np.array(terminal_values, float)
    )
    result = solve_queue(QueueOperator(discount, is_episodic=False), criterion)
    expected = exact.run_backward_induction(
        create_exact_model(is_episodic=False), 40, Fraction(discount), terminal_values
    )
    assert 0 < exact.compute_max_error(result.values, expected) <= result.error_bound < 1e-10


def test_tolerance_below_the_rounding_error_needs_the_advantage_capability():
    criterion = CriterionSpec("discounted", 1 - 2**-10, tolerance=1e-11)
    with pytest.raises(ConvergenceError, match="but only"):
        solve_queue(QueueOperator(criterion.discount, is_episodic=False), criterion)
    operator = RefinableQueueOperator(criterion.discount, is_episodic=False)
    assert_result_is_within_bounds(solve_queue(operator, criterion), operator, 1e-11)


@pytest.mark.parametrize(
    ("criterion", "discount", "method", "message"),
    [
        ("discounted", 0.5, "gauss-seidel", 'method="gauss-seidel" requires in-place sweeps'),
        ("discounted", 0.5, "linear-programming", 'programming" requires an explicit transition'),
        ("discounted", 0.5, "policy-iteration", 'policy-iteration" requires a factorization'),
        ("total", 1.0, "auto", "total-reward criterion .* requires an explicit transition matrix"),
        ("average", 1.0, "auto", 'criterion="average" requires an explicit transition matrix'),
    ],
)
def test_missing_capability_raises_with_the_model_size(criterion, discount, method, message):
    operator = QueueOperator(discount, is_episodic=True)
    with pytest.raises(InputError, match=f"{message}.* 6 states and 24 transitions"):
        solve_queue(operator, CriterionSpec(criterion, discount), method)


def test_discount_one_without_a_step_cost_bound_requires_the_matrix():
    with pytest.raises(InputError, match="without a cost on every step requires an explicit"):
        solve_to_tolerance(MinimalOperator(QueueOperator(1.0, is_episodic=True)), 1e-6)


def test_policy_iteration_without_a_discount_requires_the_graph():
    with pytest.raises(InputError, match="discount 1 requires an explicit transition graph"):
        solve_to_tolerance(QueueOperator(1.0, True), 1e-6, SolverOptions("policy-iteration"))


@pytest.mark.parametrize(
    "module",
    [
        "api",
        "results",
        "solver",
        "solver_loop",
        "solution_methods",
        "error_bounds",
        "refinement",
        "policy_evaluation",
        "criteria/dispatch",
        "criteria/finite_horizon",
    ],
)
def test_storage_independent_module_reads_no_csr_arrays(module):
    source = (Path(tabrl.planning.__file__).parent / f"{module}.py").read_text("utf-8")
    nodes = list(ast.walk(ast.parse(source)))
    attributes = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    imports = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert not attributes & {"dynamics", "compact", "storage", "row_start", "probability"}
    assert not imports & {"tabrl.model.dynamics", "tabrl.model.storage"}
