import numpy as np
import pytest

from tabrl.agents import Table
from tabrl.agents.eligibility_traces import create_td_updater
from tests.agents.helpers import create_task


def test_ring_buffer_matches_a_dense_vector_of_replacing_traces():
    task = create_task(2, 2, 2, discount=0.5)
    table = Table(task)
    updater = create_td_updater(task, trace_decay=0.8)
    expected = np.zeros(task.n_pairs)
    traces = np.zeros(task.n_pairs)
    generator = np.random.default_rng(0)
    for time in range(100):  # The ring buffer has 16 slots, so it wraps around.
        pair = generator.integers(task.n_pairs)
        td_error = generator.normal()
        if time == 50:
            updater.clear_traces()
            traces[:] = 0
        updater.apply_td_error(table, pair // 2, pair, 0.1, td_error)
        traces *= 0.5 * 0.8
        traces[pair] = 1
        expected += 0.1 * td_error * traces
    assert table.values == pytest.approx(expected, abs=1e-5)
