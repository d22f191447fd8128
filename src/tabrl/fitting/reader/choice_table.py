"""Read a table with a row per trial into a `ChoiceDataset`."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import TypedDict

import numpy as np
import polars as pl

from tabrl.errors import InputError
from tabrl.fitting.dataset import MISSED_TRIAL, ChoiceDataset, Trials
from tabrl.fitting.reader.arms import (
    ArmsOption,
    find_blank_rows,
    find_missed_rows,
    resolve_arms,
    validate_arms,
)
from tabrl.fitting.reader.columns import EncodedColumn, encode_unused_columns, select_rows
from tabrl.fitting.reader.cues import validate_cues
from tabrl.fitting.reader.grouping import encode_groups, find_first_rows, find_run_starts
from tabrl.fitting.reader.identifiers import (
    encode_option_columns,
    encode_option_groups,
    read_labels,
    read_subjects,
)
from tabrl.fitting.reader.non_trial_rows import validate_blank_choices
from tabrl.fitting.reader.observations import Observations
from tabrl.fitting.reader.ordering import StudyLayout
from tabrl.fitting.reader.rewards import compute_rewards, validate_blank_rewards
from tabrl.fitting.reader.row_filter import apply_where, filter_rows
from tabrl.fitting.reader.second_payoffs import validate_second_payoffs
from tabrl.fitting.reader.undeclared_markers import validate_undeclared_markers
from tabrl.formats.tables.column_lists import Columns, ListSchema, expand_roles, list_roles, to_list
from tabrl.formats.tables.column_matching import Column, ColumnSchema
from tabrl.formats.tables.column_values import are_integers
from tabrl.formats.tables.date_parsing import has_dates
from tabrl.formats.tables.table import InputTable
from tabrl.formats.tables.table_reader import open_table
from tabrl.formats.types import DecimalMark, LookalikeMode, TableSource
from tabrl.runtime.arrays import BoolArray, IntArray, compute_offsets

_MAX_CHECKED_ROWS = 8000  # bounds the time of the statistical checks

# `block` and `stimulus` have no default names: such a column often does not affect learning.
_DEFAULT_COLUMN_NAMES = {
    "subject": "subject subjid subj subjectid participant participantid ppt",
    "choice": "choice action arm deck response",
    "reward": "reward outcome payoff points feedback gain",
    "loss": "loss",
    "trial": "trial trialnumber",
}


class ChoiceTableOptions(TypedDict, total=False):
    """The keyword arguments of `read_choices`, which `fit` documents."""

    subject: Columns
    choice: Column | None
    reward: Columns
    loss: Columns
    trial: Column | None
    block: Columns
    stimulus: Columns
    ignore: Columns
    where: Mapping[Column, object] | None
    missed: Hashable | Sequence[Hashable] | None
    drop_missed: bool | None
    arms: int | Sequence[Hashable] | None
    lookalikes: LookalikeMode | None
    sheet: str | None
    decimal: DecimalMark | None
    header: bool | None


class _ChoiceSchema(ListSchema):
    def find_candidates(self, header: Sequence[str]) -> dict[str, list[int]]:
        """A column in `where` keeps the role that its name gives it."""
        named_columns = {
            role: column
            for role, column in self.column_options.items()
            if not role.startswith("where")
        }
        without_where = ColumnSchema(self.default_names, (), named_columns)
        return super().find_candidates(header) | without_where.find_candidates(header)


def read_choices(
    source: TableSource,
    *,
    subject: Columns = None,
    choice: Column | None = None,
    reward: Columns = None,
    loss: Columns = None,
    trial: Column | None = None,
    block: Columns = None,
    stimulus: Columns = None,
    ignore: Columns = None,
    where: Mapping[Column, object] | None = None,
    missed: Hashable | Sequence[Hashable] | None = None,
    drop_missed: bool | None = None,
    arms: int | Sequence[Hashable] | None = None,
    lookalikes: LookalikeMode | None = None,
    sheet: str | None = None,
    decimal: DecimalMark | None = None,
    header: bool | None = None,
) -> ChoiceDataset:
    """Read and check a table of choices. `fit` documents the options."""
    if where is None:
        where = {}
    if not isinstance(where, Mapping):
        raise InputError(
            f"where must map columns to values, as in {{'phase': 'task'}}; got {where!r}."
        )
    if drop_missed not in (None, True, False):
        raise InputError(f"drop_missed must be True, False or None; got {drop_missed!r}.")
    list_columns = expand_roles(
        {
            "subject": subject,
            "reward": reward,
            "loss": loss,
            "block": None if to_list(block) == ["none"] else block,
            "stimulus": stimulus,
            "where": where,
            "ignore": ignore,
        }
    )
    schema = _ChoiceSchema(
        _DEFAULT_COLUMN_NAMES,
        ("choice", "reward"),
        {"choice": choice, "trial": trial} | list_columns,
        keeps_partial_rows=True,
    )
    numeric_roles = {"reward", "loss", "trial", *expand_roles({"reward": reward, "loss": loss})}
    with open_table(source, schema, numeric_roles, sheet, decimal, header) as table:
        return _build_dataset(
            apply_where(table, where),
            declared_markers=to_list(missed),
            drop_missed=drop_missed,
            arms=validate_arms(arms),
            has_block_option=bool(to_list(block)),
            lookalikes=lookalikes,
        )


def _build_dataset(
    table: InputTable,
    *,
    declared_markers: list[Hashable],
    drop_missed: bool | None,
    arms: ArmsOption,
    has_block_option: bool,
    lookalikes: str | None,
) -> ChoiceDataset:
    # Select the rows that are trials, and read their subjects.
    is_missed = find_missed_rows(table, declared_markers, arms)
    if is_missed.all():
        raise InputError(
            f"{table.name} has no choice in the column {table.column_names['choice']!r}."
        )
    if drop_missed:
        table = filter_rows(table, ~is_missed)
        is_missed = is_missed[~is_missed]
    unused_columns = encode_unused_columns(table)
    if drop_missed is None and is_missed.any():
        validate_blank_choices(
            table,
            find_blank_rows(table, declared_markers) & is_missed,
            subjects=encode_option_groups(table, "subject"),
            blocks=encode_option_groups(table, "block"),
            unused_columns=unused_columns,
        )
    subject_labels, subjects = read_subjects(table, is_missed, lookalikes)

    # Read the choices and the rewards.
    table = _clear_missed_rows(table, is_missed)
    chosen_labels, choices = read_labels(
        table, kind="arm", role="choice", lookalikes=lookalikes, is_required=False
    )
    is_missed = choices == MISSED_TRIAL
    validate_blank_rewards(table, is_missed)
    rewards, unused_columns = compute_rewards(table, is_missed, unused_columns)
    if not isinstance(arms, list):
        validate_undeclared_markers(
            table,
            chosen_labels,
            choices,
            rewards,
            unused_columns,
            arm_count=arms,
            has_declared_markers=bool(declared_markers),
        )
    arm_labels, choices = resolve_arms(table, chosen_labels, choices, arms)

    # Sort the trials, and check that no unused column is part of the design.
    layout = StudyLayout(
        table=table,
        subjects=subjects,
        block_columns=encode_option_columns(
            table, "block", lookalikes=lookalikes, is_required=True
        ),
        stimuli=encode_option_groups(
            table, "stimulus", lookalikes=lookalikes, is_required=~is_missed
        ),
        unused_columns=unused_columns,
        has_block_option=has_block_option,
    )
    order = layout.compute_row_order()
    blocks = layout.encode_blocks(order)
    layout.validate_partitions(order, blocks, rewards[order])
    trials = Trials(
        arm=choices[order],
        reward=rewards[order],
        is_block_start=find_run_starts(blocks),
        stimulus=_renumber_stimuli(layout.stimuli[order], blocks),
    )
    _validate_unused_columns(table, trials, blocks, select_rows(unused_columns, order))
    return ChoiceDataset(
        name=table.name,
        subjects=subject_labels,
        arms=arm_labels,
        subject_offsets=compute_offsets(np.bincount(subjects)),
        trials=trials,
        key_columns=_select_key_columns(table, order),
    )


def _clear_missed_rows(table: InputTable, is_missed: BoolArray) -> InputTable:
    """Set the choice, rewards and losses of each missed trial to null."""
    roles = ["choice", *list_roles(table, "reward"), *list_roles(table, "loss")]
    cells = pl.when(pl.Series(~is_missed)).then(pl.col(*roles))
    return replace(table, frame=table.frame.with_columns(cells))


def _renumber_stimuli(stimuli: IntArray, blocks: IntArray) -> IntArray:
    """Number from 0 in each block, so that the likelihood stores one block's values at most."""
    codes = encode_groups(find_first_rows(encode_groups(blocks, stimuli)))
    renumbered: IntArray = codes - codes[find_first_rows(blocks)]
    return renumbered


def _validate_unused_columns(
    table: InputTable, trials: Trials, blocks: IntArray, unused_columns: list[EncodedColumn]
) -> None:
    rows = _sample_checked_rows(trials, blocks)
    observations = Observations(
        blocks=blocks[rows],
        stimuli=trials.stimulus[rows],
        arms=trials.arm[rows],
        rewards=trials.reward[rows],
    )
    columns = [
        column
        for column in select_rows(unused_columns, rows)
        if not observations.is_redundant(column)
    ]
    validate_second_payoffs(table, observations, columns)
    validate_cues(table, observations, columns)


def _sample_checked_rows(trials: Trials, blocks: IntArray) -> IntArray:
    """The trials with a choice or, if there are too many, a seeded sample of whole blocks."""
    rows = np.flatnonzero(trials.arm != MISSED_TRIAL)
    if len(rows) <= _MAX_CHECKED_ROWS:
        return rows
    block_ranks = np.random.default_rng(0).permutation(blocks[-1] + 1)
    shuffled_rows = rows[np.argsort(block_ranks[blocks[rows]], kind="stable")]
    return np.sort(shuffled_rows[:_MAX_CHECKED_ROWS])


def _select_key_columns(table: InputTable, order: IntArray) -> pl.DataFrame:
    """The block, trial and stimulus of each row. Several columns of one option keep their names."""
    columns = {}
    for option in ("block", "trial", "stimulus"):
        roles = list_roles(table, option)
        for role in roles:
            name = table.column_names[role] if len(roles) > 1 else role
            columns[name] = table.frame[role]
    if "trial" in table and not has_dates(table.frame["trial"]):
        trial_numbers = table.read_numbers("trial")
        if are_integers(trial_numbers):
            columns["trial"] = pl.Series(trial_numbers.astype(np.int64))
    return pl.DataFrame({name: column.gather(order) for name, column in columns.items()})
