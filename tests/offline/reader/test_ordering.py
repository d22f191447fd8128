"""The time order of a log's rows."""

import datetime

import numpy as np
import polars as pl
import pytest

from tabrl import InputError, Notice
from tests.offline.helpers import (
    BARE_CHAIN,
    CHAIN,
    estimate_value,
    shuffle_rows,
)

DURATIONS = np.random.default_rng(0).exponential(size=len(CHAIN))
ROWS = np.arange(len(CHAIN))
ENDS = {"episodes_end": "terminated"}
TIMED_CHAIN = CHAIN.drop("step").with_columns(time=DURATIONS)


def add_column(name, cells):
    return BARE_CHAIN.with_columns(pl.Series(name, cells * 40))


@pytest.mark.parametrize(
    "log",
    [
        TIMED_CHAIN,
        TIMED_CHAIN.drop("next_state"),
        TIMED_CHAIN.drop("terminated"),
        TIMED_CHAIN.drop("episode"),
        TIMED_CHAIN.with_columns(time=pl.duration(seconds=pl.col("time") * 1000)),
        CHAIN.with_columns(t=3 - pl.col("step")).drop("step"),
    ],
)
def test_duration_or_countdown_does_not_order_the_rows(log):
    with pytest.warns(Notice, match="the column '(time|t)' was not used"):
        assert estimate_value(log) == pytest.approx(0.25)


@pytest.mark.parametrize("times", [DURATIONS, 3 - CHAIN["step"]])
def test_time_column_that_nothing_confirms_needs_row_order(times):
    log = CHAIN.select("episode", "state", "action", "reward", time=times)
    with pytest.raises(InputError, match=r"may not be a point in time.*--row-order"):
        estimate_value(log, episodes_end="terminated")
    with pytest.warns(Notice, match="not used: 'time'"):
        value = estimate_value(log, episodes_end="terminated", row_order="file")
    assert value == pytest.approx(0.25)


@pytest.mark.parametrize("dropped", [[], ["next_state"], ["terminated"], ["episode"]])
def test_timestamps_order_shuffled_rows(dropped):
    log = shuffle_rows(CHAIN.drop("step", *dropped).with_columns(time=DURATIONS.cumsum()))
    assert estimate_value(log) == pytest.approx(0.25)


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        (shuffle_rows(CHAIN.drop("step", "terminated")), {}, "the episode continues in.*--step"),
        (CHAIN.drop("step", "terminated").reverse(), {}, "the episode continues in.*--step"),
        (shuffle_rows(TIMED_CHAIN.drop("terminated")), {}, "--step|--row-order"),
        (TIMED_CHAIN, {"step": "time"}, "sorted by 'time', .* rows contradict"),
        (shuffle_rows(CHAIN.drop("next_state").rename({"step": "visit"})), {}, "'visit'.*--step"),
        (
            CHAIN.with_columns(seen=pl.date(2024, 1, 20 + pl.col("step")).dt.strftime("%d.%m.%Y"))
            .drop("step", "next_state", "terminated")
            .reverse(),
            {"episodes_end": "terminated"},
            "'seen'.*--step",
        ),
        (CHAIN.with_columns(terminated=True), {}, "its id has further rows"),
        (CHAIN.drop("next_state").with_columns(terminated=True), {}, "its id has further rows"),
        (CHAIN.drop("step", "next_state").reverse(), {}, "its id has further rows"),
        (
            pl.concat([CHAIN, CHAIN.filter(step=0).with_columns(step=pl.lit(3, pl.Int64))]),
            {},
            "its id has further rows",
        ),
        (pl.concat([CHAIN, CHAIN.tail(30)]), {}, "Remove any repeated rows"),
        (
            BARE_CHAIN.with_columns(seen=1_700_000_000 + 60 * ROWS).reverse(),
            ENDS,
            "'seen' has dates",
        ),
        (
            shuffle_rows(BARE_CHAIN.with_columns(seen=20240101 + 7 * (ROWS % 3))),
            ENDS,
            "'seen' has dates",
        ),
        (BARE_CHAIN.with_columns(age=0.7 * ROWS).reverse(), ENDS, "'age' decreases in every row"),
        (BARE_CHAIN.with_columns(visit=ROWS).filter(ROWS % 12 != 1), ENDS, "'visit' .* gaps"),
        (
            BARE_CHAIN.with_columns(year=ROWS % 3).filter(ROWS % 12 != 1),
            ENDS | {"step": "year"},
            "the step before 2 is missing",
        ),
        (add_column("timestamp", ["23:58:30", "23:59:30", "00:00:30"]), ENDS, "not a number"),
        (add_column("date", ["31/12/68", "13/01/69", "14/01/70"]), ENDS, "four-digit|date_order"),
        (add_column("date", ["11.2024", "12.2024", "01.2025"]), ENDS, "--row-order"),
    ],
)
def test_row_order_that_contradicts_the_log_is_an_error(log, options, message):
    with pytest.raises(InputError, match=message):
        estimate_value(log, **options)


def add_dates(pattern, first=datetime.datetime(2023, 12, 31, 11, 30)):
    dates = [first + datetime.timedelta(hours=13 * step) for step in CHAIN["step"]]
    texts = pl.Series([date.strftime(pattern) for date in dates])
    return shuffle_rows(CHAIN.select("episode", "state", "action", "reward", date=texts))


@pytest.mark.parametrize(
    "pattern",
    [
        "%m/%d/%Y %H:%M",
        "%d.%m.%Y %H:%M:%S",
        "%Y/%m/%d %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%d-%b-%Y %H:%M",
        "%B %d, %Y %H:%M",
        "%Y-%m-%dT%H:%M:%S.%f+01:00",
        "%Y-%m-%d %H:%M:%SZ",
    ],
)
def test_dates_order_the_rows(pattern):
    assert estimate_value(add_dates(pattern), episodes_end="terminated") == pytest.approx(0.25)


def test_dates_that_fit_two_orders_need_date_order(command, tmp_path):
    dates = pl.Series(["1/3/2024", "2/2/2024", "3/1/2024"]).gather(CHAIN["step"])
    CHAIN.select("episode", "state", "action", "reward", date=dates).write_csv(tmp_path / "log.csv")
    line = "estimate log.csv --discount 0.5 --episodes-end terminated"
    assert "--date-order" in command(line, status=2)
    assert command(f"{line} --date-order mdy --json")["value"] == pytest.approx(0.25)
    assert command(f"{line} --date-order dmy --json")["value"] == pytest.approx(1)
    assert "row 2" in command(f"{line} --date-order ymd", status=2)
