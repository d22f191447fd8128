import numpy as np
import pytest

import tabrl
from tabrl.views.plots.models import compute_block_transitions


def test_block_matrix_aggregates_uniform_policy_chain():
    mdp = tabrl.load("forest", size=5)
    chain = tabrl.evaluate(mdp, "uniform").transition_matrix().toarray()
    blocks = [slice(0, 2), slice(2, 4), slice(4, 5)]
    expected = [[chain[rows, columns].sum(axis=1).mean() for columns in blocks] for rows in blocks]
    assert compute_block_transitions(mdp, block_size=2) == pytest.approx(np.array(expected))
