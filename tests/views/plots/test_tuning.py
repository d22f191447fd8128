import pytest


def test_heatmap_shows_score_of_every_grid_point(tuned_comparison):
    texts = tuned_comparison.plot(kind="tuning").axes[0].texts
    scores = [float(text.get_text().replace("−", "-").replace("∞", "inf")) for text in texts]
    expected = sorted(tuned_comparison.tuning_frame()["score"])
    assert sorted(scores) == pytest.approx(expected, rel=0.01)
