import json

import pytest

from tabrl.views.json_output import dump_json
from tabrl.views.registry import build_record

RELEASED_KEYS = {
    "grid_solution": "model criterion discount horizon minimize terminal_states start_value "
    "error_bound values policy policy_loss method iterations",
    "grid_run": "agent discount steps seeds max_episode_steps cut_episodes typical_seed policy "
    "values policy_values rms_errors optimal_value",
    "bandit_run": "problem agent steps seeds regret reward best_share interval",
    "estimate": "method discount policy value interval effective_samples estimator estimates "
    "behaviour structure evidence collect",
    "fits": "fits comparison",
    "recovery": "models correlations",
    "tuned_comparison": "ranking tuning problems seeds new_runs cuts",
}


@pytest.mark.parametrize("fixture_name", RELEASED_KEYS)
def test_record_is_strict_json_with_released_keys(request, fixture_name):
    record = build_record(request.getfixturevalue(fixture_name))
    assert list(json.loads(dump_json(record))) == RELEASED_KEYS[fixture_name].split()
