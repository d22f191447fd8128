"""Read a bandit's table of payoffs, which has a row per trial and a column per arm."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from tabrl.errors import InputError
from tabrl.formats.arm_inference import infer_arm_roles
from tabrl.formats.tables.column_lists import ListSchema, expand_roles, list_roles
from tabrl.formats.tables.column_matching import Column, ColumnSchema, format_option
from tabrl.formats.tables.table_reader import open_table
from tabrl.runtime.arrays import FloatArray

# A last row that is the sum of fewer nonzero payoffs may be a coincidence.
_MIN_TOTAL_TERMS = 3


class PayoffTable(NamedTuple):
    source_name: str
    arm_names: list[str]
    payoffs: FloatArray  # (trials, arms)


class _AllColumnsSchema(ColumnSchema):
    """Each column's role is its index. The header is the first row with two names or more."""

    def find_candidates(self, header: Sequence[str]) -> dict[str, list[int]]:
        return {str(index): [index] for index, name in enumerate(header) if name.strip()}

    def find_missing_roles(self, header: Sequence[str]) -> list[str]:
        has_other_delimiter = any(";" in name or "\t" in name for name in header)
        return (
            ["second arm"] if has_other_delimiter or len(self.find_candidates(header)) < 2 else []
        )

    def locate_columns(self, source_name: str, header: Sequence[str]) -> dict[str, int]:
        if self.find_missing_roles(header):
            raise InputError(f"{source_name} must start with a row of names for two arms or more.")
        return super().locate_columns(source_name, header)


class _AllRoles:
    def __contains__(self, role: object) -> bool:
        return True


def read_payoffs(
    source: Any,
    arms: Sequence[Column] | None = None,
    sheet: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
) -> PayoffTable:
    """Read the columns `arms`, or by default those that `infer_arm_roles` selects."""
    selected_columns = expand_roles({"arms": arms})
    if len(selected_columns) < 2 and (arms is not None or header is False):
        raise InputError(f"{format_option('arms')} must list two columns or more; got {arms!r}.")
    schema = ListSchema({}, (), selected_columns) if selected_columns else _AllColumnsSchema({}, ())
    with open_table(
        source, schema, _AllRoles(), sheet=sheet, decimal=decimal, header=header
    ) as table:
        arm_roles = list_roles(table, "arms") or infer_arm_roles(table)
        arm_names = [table.column_names[role] for role in arm_roles]
        if len(set(arm_names)) < len(arm_names):
            raise InputError(f"{table.name} must start with a row of different names for the arms.")
        table = replace(table, numeric_roles=set(arm_roles))  # Only arms decide the decimal mark.
        payoffs = np.column_stack([table.read_numbers(role) for role in arm_roles])
        if _has_total_row(payoffs):
            raise InputError(
                f"{table.describe_row(len(payoffs) - 1)} is the sum of the rows above, and not a "
                "trial. Remove that row."
            )
    return PayoffTable(table.name, arm_names, payoffs)


def _has_total_row(payoffs: FloatArray) -> bool:
    other_rows = payoffs[:-1]
    last_row = payoffs[-1]
    return bool(
        (np.count_nonzero(other_rows, axis=0) >= _MIN_TOTAL_TERMS).any()
        and np.abs(last_row).max() > np.abs(other_rows).max()
        and np.allclose(last_row, other_rows.sum(axis=0), atol=0)
    )
