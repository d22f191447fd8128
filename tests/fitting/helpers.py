"""Simulated studies, and a reference likelihood in plain NumPy."""

import numpy as np
import polars as pl
import pytest
from scipy.special import log_softmax

import tabrl

FIXED_MODEL = "delta-softmax(learning_rate=0.3, inverse_temperature=2, initial_value=0)"
UNIT_MODEL = "delta-softmax(learning_rate=0.5, initial_value=0, inverse_temperature=1)"
TRIAL_COUNT = 120
ROWS = np.arange(TRIAL_COUNT)
MISSED_ROWS = [3, 17, 18, 50, 91]

IGNORE_UNUSED_COLUMNS = pytest.mark.filterwarnings("ignore:.*were not used:tabrl.Notice")


def simulate_subject(seed=0, cue_count=1, arm_count=2, reversal_period=1000):
    """A delta-rule learner, for whom the best arm pays 1 with probability 0.8 and others 0.2."""
    rng = np.random.default_rng(seed)
    values = np.zeros((cue_count, arm_count))
    rows = []
    for trial in range(TRIAL_COUNT):
        cue = int(rng.integers(cue_count))
        best = (cue + trial // reversal_period) % arm_count
        arm = int(rng.choice(arm_count, p=np.exp(log_softmax(3 * values[cue]))))
        reward = int(rng.random() < (0.8 if arm == best else 0.2))
        values[cue, arm] += 0.3 * (reward - values[cue, arm])
        rows.append((trial + 1, arm + 1, reward, cue, best + 1))
    return pl.DataFrame(rows, ["trial", "choice", "reward", "cue", "best"], orient="row")


def simulate_plain(seed=0, **design):
    return simulate_subject(seed, **design).drop("cue", "best")


def simulate_parts(name, values):
    parts = [
        simulate_plain(seed).with_columns(**{name: pl.lit(value)})
        for seed, value in enumerate(values)
    ]
    return pl.concat(parts)


def simulate_restless(agent, subjects=1, steps=300):
    run = tabrl.bandit("restless", agent, steps=steps, seeds=subjects)
    return pl.concat(
        run.trials(seed).select("choice", "reward", subject=seed) for seed in range(subjects)
    )


def compute_expected_nll(frame, keys=(), arms=(1, 2)):
    """Under FIXED_MODEL, with separate values for each combination of the `keys` columns."""
    values = {}
    total = 0.0
    for row in frame.filter(pl.col("choice").is_in(arms)).iter_rows(named=True):
        arm_values = values.setdefault(tuple(row[key] for key in keys), np.zeros(len(arms)))
        arm = arms.index(row["choice"])
        total -= log_softmax(2 * arm_values)[arm]
        arm_values[arm] += 0.3 * (row["reward"] - arm_values[arm])
    return pytest.approx(total)


def fit_nll(source, model=FIXED_MODEL, **options):
    return sum(fit.nll for fit in tabrl.fit(source, model, **options).fits)


def replace_rows(frame, rows, **values):
    is_replaced = pl.int_range(pl.len()).is_in(list(rows))
    return frame.with_columns(
        **{
            name: pl.when(is_replaced).then(pl.lit(value)).otherwise(name)
            for name, value in values.items()
        }
    )


def insert_screens(frame, before_rows, screen, keeps_trial=False):
    tasks = frame.with_columns(screen=pl.lit("task")).with_row_index()
    kept = ["index", "trial"] if keeps_trial else ["index"]
    screens = tasks[list(before_rows)].select(*kept, screen=pl.lit(screen))
    return (
        pl.concat([screens, tasks], how="diagonal").sort("index", maintain_order=True).drop("index")
    )
