import polars as pl
import pytest


def test_learned_and_optimal_grids_are_side_by_side(command):
    output = command("learn grid-4x3")
    assert any("Learned" in line and "Optimal" in line for line in output.splitlines())
    assert "Exact value of the learned policy: 0.705308" in output


def test_every_seed_learns_optimal_taxi_policy(command):
    record = command("learn Taxi-v4 --discount 0.99 --seeds 32 --json")
    assert record["optimal_value"] == pytest.approx(6.327464, abs=2e-6)
    assert record["policy_values"] == pytest.approx([6.327464] * 32, abs=2e-6)


def test_policy_curves_and_resumable_agent_are_written(command):
    learn = "learn grid-4x3 --agent sarsa --learning-rate 0.1 --exploration boltzmann(0.1)"
    first_half = command(f"{learn} --steps 500 -o p.csv --curves c.csv --save a --json")
    exact_value = command("evaluate grid-4x3 --policy p.csv --json")["start_value"]
    assert exact_value == pytest.approx(first_half["policy_values"][0], abs=1e-6)
    assert pl.read_csv("c.csv")["step"].to_list() == list(range(10, 501, 10))
    uninterrupted = command(f"{learn} --steps 1000 --json")
    assert command("learn grid-4x3 --resume a --steps 500 --json") == uninterrupted


def test_env_without_model_is_run_live(command):
    bins = "[[0],[0],[-0.05,0,0.05],[-0.3,0,0.3]]"
    output = command(f"learn CartPole-v1 --discount 0.9 --steps 500 --bins {bins}")
    assert output.startswith("CartPole-v1: run live, with no model")
    assert "95% interval" in output
