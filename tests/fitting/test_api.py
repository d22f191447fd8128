"""`fit` from end to end: invariance, public data and the command."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tabrl
from tabrl.formats.tables.table_writer import write_table
from tests.fitting.helpers import (
    IGNORE_UNUSED_COLUMNS,
    MISSED_ROWS,
    ROWS,
    compute_expected_nll,
    insert_screens,
    replace_rows,
    simulate_parts,
    simulate_plain,
    simulate_subject,
)

pytestmark = IGNORE_UNUSED_COLUMNS

DAW_PARAMETERS = "prior_mean=50, prior_deviation=4, decay=0.9836, centre=50, drift=2.8, noise=4"


def build_study():
    """Three subjects with rewards on different scales, of whom the first never chooses arm c."""
    parts = []
    for index, (arm_count, scale) in enumerate([(2, 0.5), (3, 10), (3, 200)]):
        part = replace_rows(simulate_plain(index, arm_count=arm_count), MISSED_ROWS, choice=None)
        parts.append(
            part.with_columns(
                pl.col("choice").replace_strict({1: "a", 2: "b", 3: "c"}, default=None),
                pl.col("reward") * float(scale),
                subject=index,
                block=(pl.col("trial") - 1) // 60,
                trial=(pl.col("trial") - 1) % 60,
            )
        )
    return pl.concat(parts)


def fit_by_subject(source, **options):
    models = ["sticky-delta-softmax", "kalman-softmax(decay=1, centre=0, prior_deviation=1)"]
    fits = tabrl.fit(source, models, block="block", arms=3, starts=1, **options).fits
    return {
        (str(fit.subject), fit.model): (fit.nll, fit.held_out_nll, fit.parameters) for fit in fits
    }


@pytest.mark.parametrize("method", ["ml", "map"])
def test_fit_does_not_depend_on_the_other_subjects(method):
    study = build_study()
    alone = {}
    for part in study.partition_by("subject"):
        alone |= fit_by_subject(part, method=method)
    assert fit_by_subject(study, method=method) == alone


def test_fit_does_not_depend_on_order_representation_or_container(tmp_path):
    study = build_study()
    expected = fit_by_subject(study)
    rng = np.random.default_rng(0)
    for container in (".csv", ".xlsx", ".parquet", "pandas", "dict", "rows"):
        frame = study[rng.permutation(len(study))].select(rng.permutation(study.columns))
        for name in ("subject", "block", "trial", "reward"):
            for dtype in [[], [pl.Float64], [pl.Float32], [pl.String]][rng.integers(4)]:
                frame = frame.with_columns(pl.col(name).cast(dtype))
        columns = frame.to_dict(as_series=False)
        in_memory = {"pandas": pd.DataFrame(columns), "dict": columns, "rows": frame.to_dicts()}
        source = in_memory.get(container, tmp_path / f"study{container}")
        if container not in in_memory:
            write_table(frame, source)
        assert fit_by_subject(source) == expected, container


def test_command_takes_every_option(command):
    frame = simulate_subject(cue_count=2).with_columns(
        session=pl.col("trial") > 60, run=(pl.col("trial") - 1) % 60 // 30, fine=pl.col("trial") % 3
    )
    frame = replace_rows(replace_rows(frame, [7], choice=99), [9], choice=0)
    insert_screens(frame, ROWS, "fixation").write_csv("c.csv")
    options = (
        "--block session --block run --stimulus cue --loss fine --ignore best --missed 0 "
        "--missed 99 --arms 1,2,3 --fixed learning_rate=0.3 --fixed inverse_temperature=2 "
        "--fixed initial_value=0 --json"
    )
    net = frame.with_columns(pl.col("reward") - pl.col("fine"))
    expected = compute_expected_nll(net, ["session", "run", "cue"], arms=(1, 2, 3))
    assert "--where" in command(f"fit c.csv {options}", status=2)
    for selection in ("--where screen=task", "--drop-missed"):
        assert command(f"fit c.csv {selection} {options}")["fits"][0]["nll"] == expected
    simulate_parts("subject", "ab").write_csv("c.csv")
    text = command("fit c.csv --arms 5")
    assert "5 arms" in text
    assert "by subject" in text


def test_hbayesdm_likelihoods_match_references(shared):
    models = [
        f"kalman-softmax({DAW_PARAMETERS}, inverse_temperature={beta})" for beta in (0, 0.1)
    ] + ["kalman-softmax"]
    result = tabrl.fit(
        shared / "data/choices/hbayesdm_bandit4arm2.txt", models, pooled=True, held_out=False
    )
    uniform, daw, best = (fit.nll for fit in result.fits)
    assert (uniform, best) == pytest.approx((4158.9, 3151.5), abs=0.05)
    assert daw == pytest.approx(3250.694067, abs=1e-6)


def test_speekenbrink_fit_matches_the_published_one(shared):
    path = shared / "data/choices/speekenbrink2015.csv"
    with pytest.raises(tabrl.InputError, match=r"each value of 'id2'.*subject="):
        tabrl.fit(path)
    fixed = {
        "prior_mean": 0,
        "prior_deviation": 1016**0.5,
        "decay": 1,
        "centre": 0,
        "drift": 4,
        "noise": 4,
    }
    models = ["kalman-softmax(inverse_temperature=0.3)", "kalman-softmax"]
    with pytest.warns(tabrl.Notice, match="not used: 'cond', 'id', 'seed', 'rt', 'block'"):
        fits = tabrl.fit(path, models, subject="id2", fixed=fixed, held_out=False).fits
    published, best = (fit for fit in fits if fit.subject == "4")
    assert published.nll == pytest.approx(43.6253, abs=1e-4)
    assert best.parameters["inverse_temperature"] == pytest.approx(0.3501026, abs=1e-4)


def test_subject_who_chose_one_arm_has_the_same_fit_alone(shared):
    study = pl.read_csv(shared / "data/choices/speekenbrink2015.csv")
    alone = tabrl.fit(study.filter(id2=1), arms=4).fits[0]
    among_ten = tabrl.fit(study.filter(pl.col("id2") <= 10), subject="id2").fits[0]
    assert alone.nll == among_ten.nll == pytest.approx(147.4, abs=0.05)
