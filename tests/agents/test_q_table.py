import numpy as np

from tabrl.agents import Table
from tests.agents.helpers import create_task


def test_cached_maximum_and_bound_stay_valid_after_every_write():
    table = Table(create_task(4))
    for pair, value in np.random.default_rng(0).integers(4, size=(2000, 2)):
        table.set(0, pair, float(value))
        assert table.best[0] == table.values.max() == table.values[table.greedy_pairs[0]]
        assert table.second_best_bound[0] >= np.sort(table.values)[-2]
