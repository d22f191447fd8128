"""The start values of many policies, against rational arithmetic."""

from fractions import Fraction

import numpy as np
import pytest

from tabrl.planning.batch_evaluation import evaluate_policy_batch
from tabrl.planning.model_conversion import create_bellman_operator
from tests.planning import exact
from tests.planning.helpers import create_stored_problem


@pytest.mark.parametrize("discount", ["0", "0.95", "1"])
def test_start_values_are_exact(discount):
    checked_count = 0
    for seed, model, mdp, _ in exact.generate_cases():
        policies = list(exact.enumerate_policies(model))
        policy_pairs = mdp.pair_index.find_pairs(list(model), policies).astype(np.uint32)
        start = np.eye(len(model))[0]
        problem = create_bellman_operator(mdp, float(discount))
        start_values = mdp.objective.to_user(evaluate_policy_batch(problem, start, policy_pairs))
        for policy, start_value in zip(policies, start_values, strict=True):
            chain = exact.build_chain(model, policy)
            if discount != "1":
                expected = exact.compute_discounted_values(chain, Fraction(discount))[0]
            elif np.isnan(start_value):  # Recurrent rewards of both signs are left to `evaluate`.
                continue
            else:
                expected = exact.compute_total_values(chain)[0]
            assert start_value == pytest.approx(float(expected), abs=1e-12), seed
            checked_count += 1
    assert checked_count > 3 * len(exact.SEEDS)


@pytest.mark.parametrize(("state_count", "expected"), [(200, 2.0), (201, np.nan)])
def test_component_above_the_size_limit_gives_nan(state_count, expected):
    cycle = np.roll(np.eye(state_count), 1, axis=1)[:, np.newaxis]
    problem = create_stored_problem(cycle, np.ones(state_count), discount=0.5)
    policies = problem.get_first_pairs()[np.newaxis]
    start_values = evaluate_policy_batch(problem, np.eye(state_count)[0], policies)
    assert start_values == pytest.approx([expected], nan_ok=True)
