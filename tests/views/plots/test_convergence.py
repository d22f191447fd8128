import tabrl
from tests.views.helpers import list_y_data


def test_error_bound_curve_ends_below_tolerance():
    solution = tabrl.solve(tabrl.load("forest"), discount=0.9, method="value-iteration")
    residuals, error_bounds, *_ = list_y_data(solution.plot(kind="convergence"))
    assert len(residuals) == solution.iterations
    assert error_bounds[0] > 1e-6 >= error_bounds[-1]
