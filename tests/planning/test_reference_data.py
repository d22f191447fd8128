"""Public models, against values computed independently of tabrl."""

import json
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse

import tabrl
from tests.planning import exact


def load_hard_cases(shared, *kinds):
    cases = json.loads((shared / "hard_cases.json").read_text())
    return [(name, case) for name, case in cases.items() if case["kind"] in kinds]


def build_model(case):
    return tabrl.MDP.from_arrays(scipy.sparse.csr_array(case["P"]), np.array(case["R"], float))


@pytest.mark.parametrize("method", ["auto", "policy-iteration", "linear-programming"])
def test_hard_cases_are_within_the_error_bound(shared, method):
    for name, case in load_hard_cases(shared, "disc", "total", "avg"):
        mdp = build_model(case)
        is_average = case["kind"] == "avg"
        options = {"criterion": "average"} if is_average else {"discount": case["gamma"]}
        expected = [float(text) if "inf" in text else Fraction(text) for text in case["V_exact"]]
        solution = tabrl.solve(mdp, method=method, **options)
        actual = solution.gain if is_average else solution.values
        assert exact.compute_max_error(actual, expected) <= solution.error_bound, name
        assert solution.error_bound <= (0.1 if case["gamma"] == 0.9999999 else 1e-6), name
        evaluation = tabrl.evaluate(mdp, solution.policy, **options)
        actual = evaluation.gain if is_average else evaluation.values
        assert exact.compute_max_error(actual, expected) <= evaluation.error_bound, name


def test_invalid_rows_raise_and_rounded_rows_are_rescaled(shared):
    for _, case in load_hard_cases(shared, "bad"):
        with pytest.raises(tabrl.InputError, match="State 0, action 0"):
            build_model(case)
    for _, case in load_hard_cases(shared, "rounded"):
        with pytest.warns(tabrl.Notice, match="Rescaled 6") as notices:
            mdp = build_model(case)
        assert len(notices) == 1
        values = tabrl.solve(mdp, discount=case["gamma"]).values
        assert values == pytest.approx([9999, 10000, 10001], abs=1e-6)


@pytest.mark.parametrize("discount", ["0.95", "0.999"])
def test_table_files_have_reference_values(shared, discount):
    references = sorted((shared / "data/tables").glob("*.values.json"))
    assert len(references) == 7
    for reference in references:
        mdp = tabrl.load(reference.with_name(reference.name.replace(".values.json", ".csv")))
        solution = tabrl.solve(mdp, discount=float(discount), tol=1e-6)
        actual = dict(zip(mdp.states, solution.values, strict=True))
        assert actual == pytest.approx(json.loads(reference.read_text())[discount], abs=2e-6)


def test_two_stacked_models_are_rejected(shared):
    with pytest.raises(tabrl.InputError, match="State '0', action '0': the probabilities sum to 2"):
        tabrl.load(shared / "data/tables/craam_small_oneaction.csv")


def test_icu_sepsis_has_reference_values(shared):
    data = np.load(shared / "data/icu_sepsis/dynamics.npz")
    reference = json.loads((shared / "data/icu_sepsis/reference.json").read_text())
    mdp = tabrl.MDP.from_arrays(data["tx_mat"], data["r_mat"], start=data["d_0"], discount=1)
    solution = tabrl.solve(mdp)
    assert solution.start_value == pytest.approx(0.875142, abs=1e-6)
    assert solution.values == pytest.approx(reference["optimal"]["values"], abs=1e-6)
    assert tabrl.evaluate(mdp, "uniform").start_value == pytest.approx(0.780071, abs=1e-6)

    episodic_mdp = tabrl.MDP.from_arrays(
        data["tx_mat"], data["r_mat"], start=data["d_0"], discount=1, terminals=[713, 714, 715]
    )
    clinicians = tabrl.evaluate(episodic_mdp, data["expert_policy"])
    assert clinicians.start_value == pytest.approx(0.781845, abs=1e-6)
    assert clinicians.episode_length() == pytest.approx(reference["expert"]["length"])
    assert clinicians.visits()[714] == pytest.approx(0.781845, abs=1e-6)


def test_cassandra_files_have_reference_values(shared):
    references = json.loads((shared / "data/cassandra/values.json").read_text())
    assert len(references) == 10
    for name, reference in references.items():
        solution = tabrl.solve(tabrl.load(shared / "data/cassandra" / name, fully_observed=True))
        assert solution.discount == reference["discount"], name
        actual = dict(zip(solution.mdp.states.texts, solution.values, strict=True))
        assert actual == pytest.approx(reference["values"], abs=1e-6), name


def test_frozen_lake_map_has_reference_values(shared):
    mdp = tabrl.load(shared / "data/grids/frozenlake_8x8.txt")
    references = json.loads((shared / "data/grids/frozenlake_8x8.values.json").read_text())
    for discount, values in references.items():
        solution = tabrl.solve(mdp, discount=float(discount))
        assert dict(zip(mdp.states.texts, solution.values, strict=True)) == pytest.approx(
            values, abs=1e-6
        )


@pytest.mark.parametrize(
    ("name", "cell_count"), [("arena.map", 2054), ("maze512-32-9.map", 253_792)]
)
def test_grid_values_are_shortest_path_lengths(shared, name, cell_count):
    scenarios = (shared / f"data/grids/{name}.scen").read_text().splitlines()[1:]
    for scenario in scenarios[len(scenarios) // 2], scenarios[-1]:
        *points, length = scenario.split()[4:]
        start_x, start_y, *goal = map(int, points)
        mdp = tabrl.load(shared / "data/grids" / name, goal=goal)
        assert len(mdp.states) == cell_count
        assert tabrl.solve(mdp).value((start_x, start_y)) == pytest.approx(float(length), abs=1e-4)
