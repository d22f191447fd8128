import pytest

import tabrl
from tabrl.views.plots.labels import format_distinct_labels, format_label
from tests.views.helpers import list_texts


@pytest.mark.parametrize(
    ("is_solved", "kind"),
    [(False, "graph"), (False, "matrix"), (True, "policy"), (True, "graph"), (True, "visits")],
)
def test_labels_are_not_parsed_as_mathtext(markup_model, is_solved, kind, tmp_path):
    result = tabrl.solve(markup_model) if is_solved else markup_model
    figure = result.plot(tmp_path / "plot.pdf", kind)
    assert any("<b>\\$" in text for text in list_texts(figure))
    assert (tmp_path / "plot.pdf").read_bytes().startswith(b"%PDF")


def test_long_label_keeps_both_ends():
    assert format_label("abcdefghijklmnop", max_length=9) == "abcde…nop"


def test_labels_are_not_shortened_into_duplicates():
    labels = ["aaaaaaa1aaaaaaa", "aaaaaaa2aaaaaaa"]
    assert list(format_distinct_labels(labels, max_length=9).values()) == labels
