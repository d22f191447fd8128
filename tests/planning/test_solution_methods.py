"""The methods on models large enough for sweeps, BiCGSTAB and ordered sweeps."""

import numpy as np
import pytest

import tabrl
from benchmarks import families
from tabrl import MDP
from tests.planning.helpers import evaluate_with_scipy

FAMILY_SIZES = {
    "random": 700,
    "dense": 200,
    "inventory": 400,
    "replacement": 3000,
    "tandem_queue": 40,
    "maze": 60,
    "undiscounted_maze": 60,
}


@pytest.mark.parametrize("family", FAMILY_SIZES)
@pytest.mark.parametrize("method", ["auto", "policy-iteration"])
def test_values_match_a_sparse_direct_solve(family, method):
    rng = np.random.default_rng(1)
    model = families.FAMILIES[family].generate(FAMILY_SIZES[family], rng)
    if model.discount < 1:
        model = model.shuffle_states(rng)
    mdp = MDP.from_arrays(model.P, model.R)
    solution = tabrl.solve(mdp, discount=model.discount, method=method, tol=1e-6)
    expected = evaluate_with_scipy(model, solution.policy)
    next_values = (model.to_csr_array() @ expected).reshape(model.R.shape)
    backed_up_values = (model.R + model.discount * next_values).max(axis=1)
    assert backed_up_values == pytest.approx(expected, abs=1e-7, rel=0)
    assert np.abs(solution.values - expected).max() <= solution.error_bound + 1e-8


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    "options", [{"discount": 0.99999}, {"discount": 1 - 1e-7}, {"criterion": "average"}]
)
def test_auto_converges_on_deterministic_models_with_sparse_rewards(seed, options):
    rng = np.random.default_rng(seed)
    model = families.generate_random(600, rng, actions=1 + seed % 3, successors=1)
    reward = 1e9 if seed % 2 else 1.0
    mdp = MDP.from_arrays(model.P, np.where(rng.random(model.R.shape) < 0.02, reward, 0.0))
    solution = tabrl.solve(mdp, max_iterations=2000, **options)
    evaluation = tabrl.evaluate(mdp, solution, **options)
    max_difference = solution.error_bound + solution.policy_loss + evaluation.error_bound
    assert abs(evaluation.start_value - solution.start_value) <= max_difference
