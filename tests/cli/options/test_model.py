import pytest

MODEL_SCRIPT = """import tabrl
def create(divisor=1):
    return tabrl.MDP.from_outcomes([(0, 0, 0, 1, 6 / divisor)])
"""


def test_set_passes_arguments_to_script(command, tmp_path):
    (tmp_path / "model.py").write_text(MODEL_SCRIPT)
    record = command("solve model.py:create --set divisor=3 --discount 0.5 --json")
    assert record["start_value"] == pytest.approx(4)
    assert "model.py, line 3" in command("solve model.py:create --set divisor=0", status=2)


def test_start_and_terminal_apply_to_env_model(command):
    record = command("solve CliffWalking-v1 --discount 1 --start 0 --terminal 3 --json")
    assert record["start_value"] == pytest.approx(-3)


@pytest.mark.parametrize("line", ["solve Blackjack-v1", "learn Blackjack-v1 --minimize"])
def test_env_without_model_is_rejected_where_one_is_needed(command, line):
    assert "no usable model" in command(f"{line} --discount 1", status=2)
