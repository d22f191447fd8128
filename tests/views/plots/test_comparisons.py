import numpy as np
import pytest

from tests.views.helpers import list_texts, list_y_data


def test_ranking_shows_metric_and_interval(tuned_comparison):
    figure = tuned_comparison.plot(kind="ranking")
    (entry,) = tuned_comparison.ranking
    assert "Exact value of the policy" in list_texts(figure)
    _, low_marker, high_marker, score_marker = figure.axes[0].lines
    assert entry.low == -np.inf  # Some seed's policy never terminates.
    assert low_marker.get_marker() == "<"
    assert list(high_marker.get_xdata()) == [entry.high]
    assert list(score_marker.get_xdata()) == [entry.score]


def test_curve_ends_at_ranking_score(tuned_comparison):
    optimum, curve, *_ = list_y_data(tuned_comparison.plot())
    assert optimum[-1] == pytest.approx(0.705308, abs=1e-6)
    assert curve[-1] == pytest.approx(tuned_comparison.ranking[0].score)
