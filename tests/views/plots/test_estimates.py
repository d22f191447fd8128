import numpy as np

from tests.views.helpers import list_texts


def test_value_plot_shows_reported_value(estimate):
    assert any(text.startswith(f"{estimate.value:.4g}") for text in list_texts(estimate.plot()))


def test_policy_plot_shows_action_probabilities(estimate):
    image = estimate.plot(kind="policy").axes[1].images[0]
    assert np.array_equal(image.get_array(), estimate.policy)
