import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tabrl import InputError
from tests.experiments.helpers import GOOD_AGENT, TwoActionEnv, run_comparison


def test_live_env_in_processes_gives_repeatable_independent_seeds():
    options = {"steps": 200, "discount": 0.9}
    three_seeds = run_comparison(TwoActionEnv(), GOOD_AGENT, seeds=3, **options)
    four_seeds = run_comparison(TwoActionEnv(), GOOD_AGENT, seeds=4, **options)
    curves = four_seeds.to_frame()
    assert_frame_equal(three_seeds.to_frame(), curves.filter(pl.col("seed") < 3))
    assert four_seeds.ranking[0].iqm == 1
    assert curves.group_by("seed").agg(pl.col("return").sum())["return"].n_unique() == 4


def test_exception_in_an_env_is_reported_with_its_source_line():
    with pytest.raises(InputError, match=r"(?s)ZeroDivisionError.*line \d+, in step"):
        run_comparison(TwoActionEnv(divisor=0), GOOD_AGENT, discount=0.9, seeds=1)
