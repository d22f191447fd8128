import numpy as np
import polars as pl
import pytest

from tabrl.experiments.scores import compute_scores, compute_steps_to_share
from tests.experiments.helpers import create_problem_summary


def build_curves(**measures):
    """Each measure has a row per seed. The checkpoints are 100 steps apart."""
    arrays = {name: np.array(rows, float) for name, rows in measures.items()}
    seeds, checkpoints = np.indices(next(iter(arrays.values())).shape)
    arrays |= {"seed": seeds, "step": 100 * (checkpoints + 1)}
    return pl.DataFrame({name: array.ravel() for name, array in arrays.items()}, nan_to_null=True)


@pytest.mark.parametrize(
    ("metric", "minimize", "expected"),
    [
        ("policy_value", False, [2, -np.inf, -np.inf]),
        ("policy_value", True, [-2, -np.inf, -np.inf]),
        ("regret", False, [-2, -np.inf, -np.inf]),
        ("regret", True, [-2, -np.inf, -np.inf]),
        ("return", False, [2, 3, -np.inf]),  # the last observed value
    ],
)
def test_scores_are_maximised_and_missing_values_are_worst(metric, minimize, expected):
    curves = build_curves(**{metric: [[1, 2], [3, np.nan], [np.nan, np.nan]]})
    problem = create_problem_summary(metric=metric, minimize=minimize)
    assert compute_scores(curves, problem).tolist() == expected


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("baseline", "expected"), [(0, [100, 100]), (100, [200, np.inf])])
def test_value_share_is_measured_from_the_baseline(sign, baseline, expected):
    curves = build_curves(
        policy_value=sign * np.array([[108, 109], [100, 108.9]]),
        optimal_value=np.full((2, 2), sign * 110),
    )
    baselines = [(0, sign * baseline)]
    problem = create_problem_summary(share=0.9, minimize=sign < 0, baselines=baselines)
    assert compute_steps_to_share(curves, problem).tolist() == expected


def test_best_arm_share_must_be_sustained():
    curves = build_curves(best_share=[[1, 0, 1], [0.8, 1, 1], [1, 1, 0]])
    problem = create_problem_summary(kind="bandit", share=0.9)
    assert compute_steps_to_share(curves, problem).tolist() == [300, 200, np.inf]
