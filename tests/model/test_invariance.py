"""Seeded properties: a model's values do not depend on how its table or its rewards are written."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tabrl
from tabrl import MDP

STATE_COUNT = 4
ACTION_COUNT = 3


NUMBER_FORMATS = [float, np.float32, str, "{:.3f}".format, "{:e}".format, "{:g}".format]


def create_arrays(rng):
    transitions = rng.dirichlet(np.ones(STATE_COUNT), (STATE_COUNT, ACTION_COUNT))
    return transitions, rng.normal(size=(STATE_COUNT, ACTION_COUNT))


def list_containers(columns, directory):
    frame = pd.DataFrame(columns)
    frame.to_csv(directory / "table.csv", index=False)
    frame.to_excel(directory / "table.xlsx", index=False, engine="xlsxwriter")
    series = {name: np.array(column) for name, column in columns.items()}
    return [columns, frame, pl.DataFrame(series), directory / "table.csv", directory / "table.xlsx"]


@pytest.mark.parametrize("seed", range(12))
def test_values_are_invariant_to_order_representation_and_container(seed, tmp_path):
    rng = np.random.default_rng(seed)
    transitions, rewards = create_arrays(rng)
    expected = tabrl.solve(MDP.from_arrays(transitions, rewards), discount=0.9)
    states = rng.permutation([[0, 0.1, -2.5, 30], [0, 1, 2, 3]][seed % 2]).tolist()
    actions = rng.permutation([0.5, 1, 2]).tolist()

    def format_column(labels, indices):
        format_number = NUMBER_FORMATS[rng.integers(len(NUMBER_FORMATS))]
        return [format_number(labels[index]) for index in indices]

    def shuffle_columns(columns):
        return {name: columns[name] for name in rng.permutation(list(columns)).tolist()}

    state, action, next_state = np.unravel_index(
        rng.permutation(transitions.size), transitions.shape
    )
    columns = {
        "state": format_column(states, state),
        "action": format_column(actions, action),
        "next_state": format_column(states, next_state),
        "probability": transitions[state, action, next_state],
        "reward": rewards[state, action],
    }
    models = list(map(tabrl.load, list_containers(shuffle_columns(columns), tmp_path)))
    models.append(MDP.from_outcomes(zip(*columns.values(), strict=True)))
    order = rng.permutation(STATE_COUNT)
    policy = {
        "state": format_column(states, order),
        "action": format_column(actions, expected.policy[order]),
    }
    policies = list_containers(shuffle_columns(policy), tmp_path)
    for mdp in models:
        results = [tabrl.solve(mdp, discount=0.9)]
        results += [tabrl.evaluate(mdp, policy, discount=0.9) for policy in policies]
        for result in results:
            assert list(map(result.value, states)) == pytest.approx(expected.values, abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("scale", "offset"), [(1e-3, 0), (1e6, 0), (1, -1000), (-2.5, 7)])
@pytest.mark.parametrize(
    ("options", "step_count"),
    [({"discount": 0.9}, 10), ({"discount": 1, "horizon": 6}, 6), ({"criterion": "average"}, 1)],
)
def test_solve_is_equivariant_to_the_scale_and_offset_of_rewards(
    seed, scale, offset, options, step_count
):
    transitions, rewards = create_arrays(np.random.default_rng(seed))
    original = tabrl.solve(MDP.from_arrays(transitions, rewards), **options)
    mdp = MDP.from_arrays(transitions, scale * rewards + offset, minimize=scale < 0)
    transformed = tabrl.solve(mdp, tol=1e-6 * abs(scale), **options)
    expected = scale * original.start_value + step_count * offset
    assert transformed.start_value == pytest.approx(expected, abs=2e-6 * abs(scale))
    assert transformed.policy.tolist() == original.policy.tolist()
