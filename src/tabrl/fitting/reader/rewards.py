"""Compute each trial's reward from the columns of gains and losses."""

from collections.abc import Mapping, Sequence

import numpy as np

from tabrl.errors import InputError
from tabrl.fitting.reader.columns import IGNORE_HINT, EncodedColumn
from tabrl.fitting.reader.grouping import count_groups
from tabrl.formats.tables.column_lists import list_roles
from tabrl.formats.tables.column_matching import format_option
from tabrl.formats.tables.column_values import find_nulls
from tabrl.formats.tables.table import InputTable
from tabrl.runtime.arrays import BoolArray, FloatArray
from tabrl.utils.notices import issue_notice

_MATCH_DIGITS = 9  # Columns are equal if they agree to this many digits of the largest reward.


def validate_blank_rewards(table: InputTable, is_missed: BoolArray) -> None:
    is_blank = find_nulls(table.frame["reward"]) & ~is_missed
    if is_blank.any():
        row = int(is_blank.argmax())
        raise InputError(
            f"{table.describe_row(row)}, column {table.column_names['reward']!r}: the cell is "
            f"empty. If the choice {table.frame['choice'][row]!r} marks a missed trial, name it "
            f"with {format_option('missed')}. If the row is not a trial, select the trials with "
            f"{format_option('where')}."
        )


def compute_rewards(
    table: InputTable, is_missed: BoolArray, unused_columns: Sequence[EncodedColumn]
) -> tuple[FloatArray, list[EncodedColumn]]:
    """Return each row's reward, and the unused columns that are not terms of that reward."""
    has_choice = ~is_missed
    reward_columns = [
        table.read_numbers(role, allow_blank=is_missed) for role in list_roles(table, "reward")
    ]
    rewards: FloatArray = np.sum(reward_columns, axis=0)
    losses = _read_losses(table)
    numeric_columns = {
        column.name: np.nan_to_num(column.numbers[has_choice])
        for column in unused_columns
        if column.numbers is not None
    }
    if losses.any() and not table.is_selected("loss"):
        gains = (rewards + losses)[has_choice]
        gain_names = [
            name for name, values in numeric_columns.items() if np.allclose(values, gains, atol=0)
        ]
        if gain_names:
            issue_notice(
                f"{table.name}: the column {table.column_names['loss']!r} was not subtracted, "
                f"because {table.column_names['reward']!r} is already {gain_names[0]!r} minus "
                "that column."
            )
            return rewards, [column for column in unused_columns if column.name not in gain_names]
        _validate_rewards_exclude_losses(table, rewards[has_choice], losses[has_choice])
    rewards -= losses
    term_names = _find_reward_terms(numeric_columns, rewards[has_choice])
    return rewards, [column for column in unused_columns if column.name not in term_names]


def _read_losses(table: InputTable) -> FloatArray:
    """The sum of the magnitudes in the loss columns."""
    total = np.zeros(len(table.frame))
    for role in list_roles(table, "loss"):
        losses = table.read_numbers(role, allow_blank=True)
        if losses.min() < 0 < losses.max():
            raise InputError(
                f"{table.name}: the losses in {table.column_names[role]!r} have both signs. To add "
                f"the column as it is, list it beside the other in {format_option('reward')}. "
                f"{IGNORE_HINT}"
            )
        total += np.abs(losses)
    return total


def _find_reward_terms(columns: Mapping[str, FloatArray], rewards: FloatArray) -> set[str]:
    """The names in each pair of columns whose sum or difference is `rewards`."""
    scale = np.abs(rewards).max(initial=0) or 1.0

    def compute_key(values: FloatArray) -> bytes:
        return (np.round(values / scale, _MATCH_DIGITS) + 0.0).tobytes()  # -0.0 + 0.0 is 0.0.

    names_by_key = {compute_key(values): name for name, values in columns.items()}
    term_names = set()
    for name, values in columns.items():
        if not values.any():
            continue
        for remainder in (rewards - values, rewards + values):
            other_name = names_by_key.get(compute_key(remainder))
            if remainder.any() and other_name is not None and other_name != name:
                term_names |= {name, other_name}
    return term_names


def _validate_rewards_exclude_losses(
    table: InputTable, rewards: FloatArray, losses: FloatArray
) -> None:
    """Raise if `rewards` may be net amounts, from which `losses` were already subtracted."""
    may_be_net = rewards[losses > 0].min() < 0
    # A loss above every gain would make a net amount negative, so only smaller ones are ambiguous.
    if not may_be_net and losses.max() < rewards.max():
        # Adding the losses back to net amounts leaves fewer distinct values.
        may_be_net = table.is_selected("reward") or (
            count_groups(rewards + losses) < count_groups(rewards)
        )
    if may_be_net:
        raise InputError(
            f"{table.name}: {table.column_names['reward']!r} may already include the losses in "
            f"{table.column_names['loss']!r}. To subtract that column, name it with "
            f"{format_option('loss')}. {IGNORE_HINT}"
        )
