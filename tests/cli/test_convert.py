import pytest


def test_converted_model_keeps_its_values(command):
    assert command("convert startup s.csv --json") == {"file": "s.csv", "states": 4, "actions": 2}
    assert command("convert s.csv s.tabrl --discount 0.9 --start PU").endswith("Wrote s.tabrl\n")
    assert command("solve s.tabrl --json")["start_value"] == pytest.approx(31.585104)
    assert "also an input" in command("solve s.csv --discount 0.9 -o s.csv", status=2)
