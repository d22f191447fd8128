import tabrl
from tabrl.views.text.summary import Column, Paragraph, Summary, Table


def test_paragraphs_and_titles_are_escaped():
    table = Table([Column("a", ["1"])], title="title\x07", omitted_row_count=1200)
    summary = Summary([Paragraph("one\nline", "\x1b[2J"), Paragraph(), table])
    assert summary.render_text("hint").split("\n") == [
        r"one\nline",
        r"\x1b[2J",
        "",
        r"title\x07",
        "a",
        "─",
        "1",
        "... and 1,200 more rows: see hint",
    ]


def test_html_table_counts_rows_that_only_a_notebook_omits():
    table = Table([Column("a", ["1"] * 30)], omitted_row_count=20, row_noun="states")
    page = table.render_html("hint")
    assert page.count("<td") == 12
    assert "... and 38 more states: see hint" in page


def test_notebook_shows_labels_as_text(markup_model):
    page = tabrl.solve(markup_model)._repr_html_()
    assert "<table>" in page
    assert "2.666667" in page
    assert "&lt;b&gt;" in page
    assert "<b>" not in page
    assert "<b>" not in markup_model._repr_html_()
    assert "<b>" not in tabrl.learn(markup_model, steps=9)._repr_html_()
