"""Every container gives the same result."""

import csv
import io
import random
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pytest

import tabrl
from tests.formats.tables.samples import DELIMITERS, ROLES
from tests.formats.tables.workbook_builders import create_ods, create_xlsx


def spell_number(value, generator, decimal_mark):
    spellings = [f"{value:.4f}", f"{value:.9e}", f"{value * 100:.2f}%", str(Fraction(value))]
    if value < 0:
        spellings += [f"({-value:.4f})", f"\u2212{-value:.4f}"]
    return generator.choice(spellings).replace(".", decimal_mark)


def iterate_containers(columns, text_columns, write_file):
    """The same table in each container. `text_columns` has its numbers as text."""
    rows = [tuple(columns), *zip(*columns.values(), strict=True)]
    text_rows = [tuple(columns), *zip(*text_columns.values(), strict=True)]
    for delimiter in DELIMITERS:
        buffer = io.StringIO()
        csv.writer(buffer, delimiter=delimiter).writerows(text_rows)
        yield write_file(buffer.getvalue(), "m.tsv" if delimiter == "\t" else "m.csv")
    for cells in (rows, text_rows):
        yield write_file(create_xlsx(cells), "m.xlsx")
        yield write_file(create_ods(cells), "m.ods")
    frame = pl.DataFrame(columns)
    texts = pl.DataFrame(text_columns).cast(pl.String)
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    yield write_file(buffer.getvalue(), "m.parquet")
    yield from (frame, frame.lazy(), texts, texts.cast(pl.Categorical))
    yield pl.DataFrame([column.cast(pl.Enum(column.unique())) for column in texts])
    yield frame.with_columns(pl.selectors.numeric().cast(pl.Decimal(12, 4)))
    yield from (pd.DataFrame(columns), pd.DataFrame(columns).convert_dtypes())
    yield from (pd.DataFrame(columns, dtype=object), pd.DataFrame(text_columns, dtype="category"))
    yield from (columns, {name: np.array(cells) for name, cells in columns.items()})
    yield from (frame.to_dicts(), frame.to_numpy(structured=True))


@pytest.mark.parametrize("seed", range(4))
def test_values_do_not_depend_on_order_spelling_or_container(write_file, seed):
    generator = random.Random(seed)
    states = [["low", "mid", "high", "NA"], [0, 1, 2, 10]][seed % 2]
    transitions = np.zeros((2, 4, 4))
    rewards = np.zeros((2, 4))
    rows = []
    for action, state in np.ndindex(2, 4):
        for probability in generator.choice([[1.0], [0.25, 0.75], [0.125, 0.375, 0.5]]):
            next_state = generator.randrange(4)
            reward = generator.randrange(-20_000, 20_000) / 16
            transitions[action, state, next_state] += probability
            rewards[action, state] += probability * reward
            rows.append((states[state], "xy"[action], states[next_state], reward, probability))
    expected = np.zeros(4)
    for _ in range(60):
        expected = (rewards + 0.5 * transitions @ expected).max(axis=0)

    generator.shuffle(rows)
    items = list(zip((*ROLES, "probability"), map(list, zip(*rows, strict=True)), strict=True))
    generator.shuffle(items)
    columns = dict(items)
    text_columns = columns | {
        name: [spell_number(value, generator, ".,"[seed // 2]) for value in columns[name]]
        for name in ("reward", "probability")
    }
    for source in iterate_containers(columns, text_columns, write_file):
        solution = tabrl.solve(tabrl.load(source), discount=0.5)
        assert list(map(solution.value, states)) == pytest.approx(expected, abs=2e-6), source
