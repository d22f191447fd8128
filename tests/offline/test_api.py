"""`estimate` from end to end: costs, given policies, invariance and the command."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tabrl
from tabrl import InputError
from tabrl.utils.statistics import Interval
from tests.offline.helpers import CHAIN, SHORT_GRID_LOG, estimate_value, shuffle_rows


def test_costs_are_minimized():
    log = pl.DataFrame({"action": ["expensive", "cheap"] * 100, "cost": [5.0, 2.0] * 100})
    result = tabrl.estimate(log)
    assert result.to_dict() == {"all": {"cheap": 1}}
    assert result.value == pytest.approx(2)
    assert result.behaviour.value == 3.5


def collect_figures(log, scale=1.0, **options):
    result = tabrl.estimate(log, discount=0.9, **options)
    figures = np.array([result.value, *result.interval, result.behaviour.value]) / scale
    policy = {
        (str(state), str(action)): probability
        for state, choices in result.to_dict().items()
        for action, probability in choices.items()
    }
    return {**policy, **dict(enumerate(figures))}


@pytest.mark.parametrize("seed", range(2))
def test_estimate_is_invariant_to_order_container_and_scale(seed, tmp_path):
    rng = np.random.default_rng(seed)
    log = SHORT_GRID_LOG.with_columns(
        episode=pl.format("id-{}", "episode"),
        reward=(pl.col("reward") + rng.normal(0, 0.1, len(SHORT_GRID_LOG))).round(3),
    )
    expected = pytest.approx(collect_figures(log), rel=1e-6)
    shuffled = shuffle_rows(log, seed).select(rng.permutation(log.columns).tolist())
    shuffled.write_csv(tmp_path / "log.csv", float_scientific=True)
    shuffled.write_excel(tmp_path / "log.xlsx")
    columns = shuffled.to_dict(as_series=False)
    sources = [tmp_path / "log.csv", tmp_path / "log.xlsx", columns, pd.DataFrame(columns)]
    for source in sources[seed::2]:
        assert collect_figures(source) == expected
    scale = [1e-6, -250.0][seed]
    scaled = shuffled.with_columns(pl.col("reward") * scale)
    if scale < 0:
        result = collect_figures(scaled.rename({"reward": "cost"}), scale)
        result[1], result[2] = result[2], result[1]
    else:
        result = collect_figures(scaled, scale)
    assert result == expected


def test_bandit_estimate_is_invariant_to_row_order():
    rng = np.random.default_rng(0)
    actions = rng.choice(["a", "b", "c"], 300)
    log = pl.DataFrame(
        {"action": actions, "reward": rng.random(300) < 0.3 + 0.3 * (actions == "b")}
    )
    assert collect_figures(shuffle_rows(log)) == pytest.approx(collect_figures(log))


@pytest.mark.parametrize("spelling", ["1.0", "1", "1.00", "1e0"])
@pytest.mark.parametrize("action", [1, 1.0, "1", np.float32(1)])
def test_policy_matches_an_action_in_any_representation(spelling, action, tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("state,action,reward\n" + f"s,{spelling},3\ns,2.5,0\n" * 20)
    assert estimate_value(path, policy={"s": action}, bandit=True) == pytest.approx(3)


@pytest.mark.parametrize(
    "policy",
    [
        pd.Series({1: "b", 0: "a"}),
        pd.Series(["a", "b"]),
        pd.DataFrame({"b": [1, 1 - 0.8 - 0.2], "a": [0, 1]}, index=[1.0, 0.0]),
        lambda state: "ab"[state],
    ],
)
def test_policy_is_aligned_to_the_log_by_label(policy):
    log = {"state": [1, 1, 0, 0], "action": ["a", "b", "a", "b"], "reward": [0, 4, 2, 0]}
    assert estimate_value(log, policy=policy, bandit=True) == pytest.approx(3)


def test_policy_matches_tuple_labels_and_rejects_a_misspelled_action(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("wear,load,action,reward\n" + "0,low,service,3\n" * 9)
    options = {"state": ["wear", "load"], "bandit": True}
    for state in ((0, "low"), "(0, low)"):
        assert tabrl.estimate(path, policy={state: "service"}, **options).value == pytest.approx(3)
    with pytest.raises(InputError, match=r"no action 'Service'\. Is it 'service'"):
        tabrl.estimate(path, policy={(0, "low"): "Service"}, **options)


def test_summary_shows_row_order_and_episode_ends(command, tmp_path):
    SHORT_GRID_LOG.drop("terminated", "truncated").write_csv(tmp_path / "log.csv")
    terminated_count = SHORT_GRID_LOG["terminated"].sum()
    text = command("estimate log.csv --discount 0.9 --policy uniform")
    assert "Row order: by 'step', within each 'episode'; checked against 'next_state'" in text
    assert f"{terminated_count} terminated (in a state that is never left)" in text
    record = command("estimate log.csv --discount 0.9 --policy uniform --json")["structure"]
    assert record["episode_ends"][1] == {
        "ending": "truncated",
        "reason": "at a time limit",
        "episode_count": 120 - terminated_count,
    }


@pytest.mark.parametrize("options", [{}, {"policy": "uniform"}, {"agent": "q-learning"}])
def test_log_of_costs_mirrors_the_log_of_negated_rewards(options):
    costs = SHORT_GRID_LOG.with_columns(cost=-pl.col("reward")).drop("reward")
    by_cost = tabrl.estimate(costs, discount=0.9, **options)
    by_reward = tabrl.estimate(SHORT_GRID_LOG, discount=0.9, **options)
    assert by_cost.mdp.minimize
    assert by_cost.to_frame().equals(by_reward.to_frame())
    assert np.array_equal(by_cost.model_values, -by_reward.model_values)
    for name, (value, (low, high), _) in by_reward.estimates.items():
        assert by_cost.estimates[name].value == -value
        assert by_cost.estimates[name].interval == (-high, -low)
        assert isinstance(by_cost.estimates[name].interval, Interval)


def test_table_options_are_rejected_for_a_log_that_is_already_read():
    with pytest.raises(InputError, match="bandit is an option of read_log"):
        tabrl.estimate(tabrl.read_log(CHAIN), discount=0.5, bandit=True)
