import pytest

from tests.cli.output_parsing import parse_floats, parse_tables


def test_grid_is_drawn_with_values_and_arrows(command):
    output = command("solve grid-4x3")
    assert "0.705 ↑   0.655 ←   0.611 ←   0.388 ←" in output
    assert "Start value: 0.705308" in output


def test_json_has_values_and_policy_by_state(command):
    record = command("solve grid-4x3 --set state_reward=-2 --start 4,1 --json")
    assert record["values"]["(1, 1)"] == pytest.approx(-10.815340)
    assert record["start_value"] == record["values"]["(4, 1)"]
    assert record["policy"]["(4, 1)"] == "up"
    assert record["policy"]["(4, 3)"] is None


def test_json_has_infinite_values_as_strings(command):
    assert command("solve chain --discount 1 --json")["values"]["near"] == "inf"


def test_json_has_gain_under_average_criterion(command):
    assert command("solve chain --criterion average --json")["gain"]["near"] == pytest.approx(50)


def test_iterates_are_partial_sums_of_geometric_series(command, tmp_path):
    (tmp_path / "loop.csv").write_text("state,action,next_state,reward\na,x,a,1\n")
    iterates, _ = parse_tables(command("solve loop.csv --discount 0.5 --iterates"))
    expected = [2 * (1 - 0.5 ** int(iteration)) for iteration in iterates["iteration"]]
    assert iterates["iteration"][:2] == ["0", "1"]
    assert parse_floats(iterates["a"]) == pytest.approx(expected, abs=1e-6)


def test_labels_cannot_control_terminal(command, tmp_path):
    (tmp_path / "m.csv").write_text("s,a,sp,r\n[red]a\x1b[2J,x,typo,1\n")
    output = command("solve m.csv --discount 1")
    assert "[red]a\\x1b[2J" in output
    assert "Terminal, with no actions: 'typo'" in output
