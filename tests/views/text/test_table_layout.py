import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabrl.views.text import table_layout
from tabrl.views.text.summary import Column, Table


@pytest.fixture(params=["rich", "large"])
def render_lines(request, monkeypatch):
    """Renders columns through each of the two layouts."""
    if request.param == "large":
        monkeypatch.setattr(table_layout, "MAX_RICH_TABLE_CELLS", 0)
    return lambda *columns: Table(columns).render_text("").split("\n")


def test_text_is_left_aligned_and_numbers_right_aligned(render_lines):
    assert render_lines(
        Column("state", ["a", "longest"]),
        Column("action", ["", "go"]),
        Column("v", ["1.5", "-10.0"], is_numeric=True),
    ) == [
        "state    action      v",
        "───────  ──────  ─────",
        "a                  1.5",
        "longest  go      -10.0",
    ]


@pytest.mark.parametrize(
    "text", ["[red]a[/red]", "[/]", "[link=x]a", r"\[a]", ":smile:", "'a' 1.5 None", "a  b"]
)
def test_markup_and_emoji_codes_stay_literal(render_lines, monkeypatch, text):
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert render_lines(Column(text, [text])) == [text, "─" * len(text), text]


def test_control_characters_are_escaped_before_alignment(render_lines):
    assert render_lines(Column("a\tb", ["\x1b[2J", "c\nd"]), Column("v", ["1", "2"])) == [
        r"a\tb     v",
        r"───────  ─",
        r"\x1b[2J  1",
        r"c\nd     2",
    ]


def test_wide_and_combining_characters_are_aligned(render_lines):
    labels = ["日本語", "e\u0301", "🙂"]
    assert render_lines(Column("s", labels), Column("v", labels, is_numeric=True)) == [
        "s            v",
        "──────  ──────",
        "日本語  日本語",
        "e\u0301            e\u0301",
        "🙂          🙂",
    ]


@pytest.mark.parametrize("terminal", ["xterm", "dumb"])
def test_narrow_terminal_does_not_crop_or_wrap(render_lines, monkeypatch, terminal):
    monkeypatch.setenv("COLUMNS", "10")
    monkeypatch.setenv("TERM", terminal)
    monkeypatch.setenv("FORCE_COLOR", "1")
    label = " ".join(["word"] * 100)
    lines = render_lines(Column("state", [label]), Column("value", ["12345.678"], is_numeric=True))
    assert lines[2:] == [f"{label}  12345.678"]


def test_table_without_rows_has_its_header(render_lines):
    assert render_lines(Column("state", []), Column("v", [])) == ["state  v", "─────  ─"]


LABELS = st.text("ab []/:\\-日🙂é", max_size=6).map(str.strip)


@settings(max_examples=30)
@given(
    st.lists(
        st.builds(Column, LABELS, st.lists(LABELS, min_size=2, max_size=2), st.booleans()),
        min_size=1,
        max_size=4,
    )
)
def test_large_table_layout_equals_rich_layout(columns):
    assert table_layout.render_large_table(columns) == table_layout.render_rich_table(columns)
