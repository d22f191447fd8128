import pytest


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "xlsx", "json"])
@pytest.mark.parametrize("problem", ["grid-4x3", "car-rental", "gambler --horizon 3"])
def test_policy_written_by_solve_has_optimal_values(command, problem, suffix):
    solution = command(f"solve {problem} -o policy.{suffix} --json")
    evaluation = command(f"evaluate {problem} --policy policy.{suffix} --json")
    assert evaluation["values"] == pytest.approx(solution["values"], abs=3e-6)
