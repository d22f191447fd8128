"""Options that select several columns, such as block=["session", "block"]."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tabrl.formats.tables.column_matching import Column, ColumnSchema
from tabrl.formats.tables.table import InputTable

Columns = Column | Sequence[Column] | None


class ListSchema(ColumnSchema):
    """A schema with roles from `expand_roles`, whose errors name the option and not the role."""

    def locate_columns(self, source_name: str, header: Sequence[str]) -> dict[str, int]:
        for role, column in self.selected_columns.items():
            option_schema = ColumnSchema(
                {}, required=(), column_options={_get_option_name(role): column}
            )
            option_schema.locate_columns(source_name, header)
        return super().locate_columns(source_name, header)


def to_list(value: Any) -> list[Any]:
    """The items of an option that takes None, one value or several."""
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return list(value)
    return [] if value is None else [value]


def expand_roles(options: Mapping[str, Any]) -> dict[str, Column]:
    """A role for each column of each option: "block", "block 2", "block 3" and so on."""
    return {
        f"{option} {ordinal}" if ordinal > 1 else option: column
        for option, columns in options.items()
        for ordinal, column in enumerate(dict.fromkeys(to_list(columns)), start=1)
    }


def list_roles(table: InputTable, option: str) -> list[str]:
    """The table's roles that `expand_roles` made for `option`, in the order of its columns."""
    return [role for role in table.column_names if _get_option_name(role) == option]


def _get_option_name(role: str) -> str:
    return role.partition(" ")[0]
