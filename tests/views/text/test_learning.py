from tabrl.views.registry import build_summary
from tabrl.views.text import learning
from tabrl.views.text.summary import SummaryOptions


def test_large_run_is_evaluated_only_if_options_allow(grid_run, monkeypatch):
    monkeypatch.setattr(learning, "MAX_IMPLICIT_EVALUATION_SIZE", 0)
    assert str(grid_run).endswith("policy_values and optimal_value evaluate it against the model.")
    summary = build_summary(grid_run, SummaryOptions(allow_long_evaluation=True))
    assert "Optimal value:                     0.705308" in summary.render_text("")
