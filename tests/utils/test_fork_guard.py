"""Polars deadlocks in a forked child, so tables are refused there."""

import multiprocessing
import sys

import pytest

import tabrl
from tabrl import InputError


@pytest.mark.skipif(sys.platform != "linux", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_table_after_a_fork_is_refused_and_does_not_hang(tmp_path):
    (path := tmp_path / "m.csv").write_text("s,a,sp,r\na,x,a,1\n")
    tabrl.load(path)
    with (
        multiprocessing.get_context("fork").Pool(1) as pool,
        pytest.raises(InputError, match="spawn"),
    ):
        pool.apply_async(tabrl.load, [path]).get(30)
