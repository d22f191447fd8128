"""Evaluate a policy: solve the linear system (I - γP) v = r."""

import numpy as np

from tabrl.planning.error_bounds import compute_shift_and_residual
from tabrl.planning.linalg.bicgstab import LinearMap, solve_bicgstab
from tabrl.planning.operator import (
    NO_DROP,
    NO_FILL,
    BellmanOperator,
    Capability,
    PolicyFactorizer,
    PolicyOperator,
)
from tabrl.planning.solver_types import SolverStats
from tabrl.runtime.arrays import (
    FloatArray,
    IndexArray,
    argsort_approximately,
    compute_max,
    compute_max_abs,
    compute_min,
)

# The preconditioners, from the cheapest to the exact one.
_DROP_TOLERANCES = (NO_FILL, 0.03, 1e-3, 1e-6, NO_DROP)
_TECHNIQUE_NAMES = {NO_FILL: "BiCGSTAB with Gauss-Seidel", NO_DROP: "sparse LU"}
# Up to this many states, an exact factorization costs less than a few calls from Python.
_MAX_DIRECT_SOLVE_STATES = 150
# Sweeps continue while each multiplies the residual by less than this, on average over two.
_MAX_SWEEP_CONTRACTION = 0.8
# BiCGSTAB restarts after this many iterations, or the larger count if it has no other option.
_RESTART_ITERATIONS = 11
_LAST_RESORT_RESTART_ITERATIONS = 299
# A run of BiCGSTAB is slow above 3 iterations plus 3 per digit, and stalled below 0.3 digits.
_STARTUP_ITERATIONS = 3
_MAX_ITERATIONS_PER_DIGIT = 3
_MIN_DIGITS_PER_RESTART = 0.3
_MIN_DIVISOR = 1e-300


class PolicyEvaluationSolver:
    """Evaluates successive policies of one operator, by the cheapest technique that still works.

    Jacobi sweeps suit chains that mix fast. After them comes BiCGSTAB, with a more accurate
    factorization each time that it is slow, while the factors fit their budget. An operator that
    cannot factorize gets BiCGSTAB without a preconditioner.
    """

    def __init__(self, operator: BellmanOperator, stats: SolverStats) -> None:
        self._operator = operator
        self._stats = stats
        self._is_shift_invariant = operator.is_shift_invariant
        self._can_factorize = Capability.POLICY_FACTORIZATION in operator.capabilities
        self._factorizer: PolicyFactorizer | None = None  # It may need memory, so it is lazy.
        self._order: IndexArray | None = None
        self._previous_drop_tolerance = NO_FILL
        self.uses_sweeps = True
        # The current drop tolerance, and then those that remain to be tried.
        self._drop_tolerances = list(_DROP_TOLERANCES)
        if not self._can_factorize:
            self._drop_tolerances = [NO_FILL]
        elif operator.state_count <= _MAX_DIRECT_SOLVE_STATES:
            self.uses_sweeps = False
            self._drop_tolerances = [NO_DROP]

    def evaluate_policy(
        self,
        policy_pairs: IndexArray,
        policy: PolicyOperator,
        values: FloatArray,
        residual: FloatArray,
        tolerance: float,
    ) -> FloatArray:
        """Correct `values`, given `residual` = r + γPv - v, to a residual of `tolerance`.

        If the operator is shift invariant, the result may be off by a constant.
        """
        correction = residual
        if self.uses_sweeps:
            correction, self.uses_sweeps = self._run_sweeps(policy, residual, tolerance)
            if self.uses_sweeps:
                return values + correction
        negative_discount = -self._operator.discount

        def multiply(vector: FloatArray) -> FloatArray:
            return self._remove_mean(policy.add_expectation(vector, negative_discount, vector))

        # Most transitions lead to higher values, so this order causes little fill-in, however the
        # states are numbered.
        order = self.sort_states(values + correction)
        right_side = self._remove_mean(residual.copy())
        return values + self.solve_system(multiply, right_side, tolerance, policy_pairs, order)

    def sort_states(self, values: FloatArray) -> IndexArray:
        """The states by increasing value. Ties keep the order of the previous call."""
        if self._order is None:
            self._order = argsort_approximately(values)
        else:
            self._order = self._order.take(argsort_approximately(values.take(self._order)))
        return self._order

    def solve_system(
        self,
        multiply: LinearMap,
        right_side: FloatArray,
        tolerance: float,
        policy_pairs: IndexArray,
        order: IndexArray,
        is_transposed: bool = False,
    ) -> FloatArray:
        """Solve `multiply(x) = right_side` by restarted BiCGSTAB, to `tolerance` if possible.

        `multiply` applies I - γP for `policy_pairs`, or its transpose. A factorization eliminates
        the states in `order`.
        """
        solution = np.zeros(len(right_side))
        residual = right_side
        residual_norm = compute_max_abs(residual)
        precondition = None
        while residual_norm > tolerance:
            if precondition is None:
                precondition = self._create_preconditioner(policy_pairs, order, is_transposed)
            is_last_resort = len(self._drop_tolerances) == 1
            max_iterations = _RESTART_ITERATIONS
            if is_last_resort and self._drop_tolerances[0] != NO_DROP:
                max_iterations = _LAST_RESORT_RESTART_ITERATIONS
            step, iteration_count = solve_bicgstab(
                multiply, precondition, residual, tolerance, max_iterations
            )

            trial = solution + step
            trial_residual = right_side - multiply(trial)
            trial_norm = compute_max_abs(trial_residual)
            rounding_error = self._operator.relative_error * compute_max_abs(trial)
            digits = np.log10(residual_norm / max(trial_norm, rounding_error, _MIN_DIVISOR))
            if trial_norm < max(residual_norm, rounding_error):
                solution = trial
                residual = trial_residual
                residual_norm = trial_norm

            has_progressed = digits > _MIN_DIGITS_PER_RESTART  # False for NaN.
            is_stalled = residual_norm > max(tolerance, rounding_error) and not has_progressed
            is_slow = iteration_count > _STARTUP_ITERATIONS + _MAX_ITERATIONS_PER_DIGIT * digits
            if (is_stalled or is_slow) and not is_last_resort:
                self._previous_drop_tolerance = self._drop_tolerances.pop(0)
                precondition = None
            elif residual_norm <= rounding_error or not has_progressed:
                break
        return solution

    def _run_sweeps(
        self, policy: PolicyOperator, right_side: FloatArray, tolerance: float
    ) -> tuple[FloatArray, bool]:
        """Iterate x ← right_side + γPx until it converges or is slow. Return x and which."""
        self._stats.record_technique("sweeps")
        operator = self._operator
        solution = right_side
        last_residual = second_last_residual = np.inf
        while True:
            previous_solution = solution
            solution = policy.add_expectation(right_side, operator.discount, solution)
            change = solution - previous_solution
            _, residual = compute_shift_and_residual(
                operator, compute_min(change), compute_max(change)
            )
            if residual <= tolerance:
                return solution, True
            if not residual < _MAX_SWEEP_CONTRACTION**2 * second_last_residual:
                return solution, False
            second_last_residual = last_residual
            last_residual = residual

    def _create_preconditioner(
        self, policy_pairs: IndexArray, order: IndexArray, is_transposed: bool
    ) -> LinearMap:
        if not self._can_factorize:
            self._stats.record_technique("BiCGSTAB")
            return lambda vector: vector
        factorizer = self._factorizer = self._factorizer or self._operator.create_factorizer()
        while not factorizer.factorize(policy_pairs, order, self._drop_tolerances[0]):
            # Over budget: keep the previous tolerance from now on. That fitted an earlier policy,
            # but may not fit this one; NO_FILL always does.
            self._drop_tolerances = [self._previous_drop_tolerance]
            self._previous_drop_tolerance = NO_FILL
        self._stats.record_technique(
            _TECHNIQUE_NAMES.get(self._drop_tolerances[0], "BiCGSTAB with incomplete LU")
        )
        if is_transposed:
            return factorizer.solve_transposed
        return lambda vector: self._remove_mean(factorizer.solve(vector))

    def _remove_mean(self, vector: FloatArray) -> FloatArray:
        """Deflate the constant vector, the slowest mode, in place. The error bound restores it."""
        if self._is_shift_invariant:
            vector -= np.add.reduce(vector) / len(vector)
        return vector
