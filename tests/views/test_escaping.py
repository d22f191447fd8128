import pytest

from tabrl.views.escaping import escape_controls


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("a\x1b[2J\n\t", r"a\x1b[2J\n\t"),
        ("\x7f\x9b", r"\x7f\x9b"),
        ("\u2028\u202e\u2066", r"\u2028\u202e\u2066"),
        ("日本\u00a0é", "日本\u00a0é"),
        ((1, 2), "(1, 2)"),
    ],
)
def test_only_control_characters_are_escaped(value, expected):
    assert escape_controls(value) == expected
