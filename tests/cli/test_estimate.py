import pytest


def test_policy_written_from_log_can_be_evaluated(command, tmp_path):
    (tmp_path / "log.csv").write_text("action,reward\n" + "good,3\nbad,1\n" * 100)
    record = command("estimate log.csv -o policy.csv --json")
    assert record["policy"] == {"all": {"good": 1}}
    assert record["behaviour"]["value"] == pytest.approx(2)
    assert command("estimate log.csv --policy policy.csv --json")["value"] == pytest.approx(3)
