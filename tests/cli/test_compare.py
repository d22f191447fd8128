import pytest


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("study.toml forest", "A TOML file lists all the problems"),
        ("study.toml --minimize", "A TOML file lists all the problems"),
        ("testbed --agent ucb --next-state x", "--next-state does not apply to a bandit problem"),
        ("testbed --agent ucb --sheet x", "--sheet does not apply to a bandit problem"),
    ],
)
def test_inapplicable_options_are_rejected(command, tmp_path, arguments, message):
    (tmp_path / "study.toml").write_text('problems = ["forest"]\nagents = ["q-learning"]')
    assert message in command(f"compare {arguments}", status=2)
