def test_names_are_listed_with_their_parameters(command):
    assert "backups=10" in command("list --json")["agents"]["prioritized-sweeping"]["settings"]
    assert "riverswim" in command("list")
