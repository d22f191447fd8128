"""Match the columns of a header to roles, such as "state" or "reward"."""

import difflib
import numbers
import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field

from tabrl.errors import InputError

Column = str | int  # a name, or an index from 0

# An error shows at most this many names, each truncated to this length.
MAX_SHOWN_NAMES = 20
_MAX_SHOWN_NAME_LENGTH = 40
# A shorter default name is one edit away from too many unrelated words.
_MIN_SPELL_CHECKED_LENGTH = 6
# The difflib ratio that admits about one edit in a name of that length or more.
_MIN_MISSPELLING_SIMILARITY = 0.85
_UNIT_SUFFIX = re.compile(r"(?<=\w)\s*[(\[].*[)\]]\s*$")  # as in "Reward (EUR)"


@dataclass(frozen=True)
class ColumnSchema:
    """The roles that a reader needs, and how to find the column of each.

    Attributes
    ----------
    default_names
        By role, its default column names: lowercase, without punctuation, separated by spaces.
    required
        The roles that must have a column.
    column_options
        By role, the column that the user selected, or None. It overrides the default names.
    unreported_names
        The columns that may be unused without a notice.
    keeps_partial_rows
        Whether to keep a row that has cells only in columns without a role.
    roles_without_options
        The roles whose column no option selects, so that errors must not suggest one.
    format_description
        For a table that has no options at all: the sentence that errors give instead of one.
    """

    default_names: Mapping[str, str]
    required: Sequence[str]
    column_options: Mapping[str, Column | None] = field(default_factory=dict)
    unreported_names: Sequence[str] = ()
    keeps_partial_rows: bool = False
    roles_without_options: Container[str] = ()
    format_description: str | None = None

    def __post_init__(self) -> None:
        for role, column in self.selected_columns.items():
            is_integer = isinstance(column, numbers.Integral) and not isinstance(column, bool)
            if not isinstance(column, str) and not (is_integer and column >= 0):
                raise InputError(
                    f"{role} must be a column name or a column index from 0; got {column!r}."
                )

    @property
    def selected_columns(self) -> dict[str, Column]:
        """By role, the column that the user selected."""
        return {role: column for role, column in self.column_options.items() if column is not None}

    @property
    def is_positional(self) -> bool:
        """Whether indices select every required column, so that the table needs no header."""
        selected = self.selected_columns
        has_only_indices = all(str(column).isdecimal() for column in selected.values())
        return bool(selected) and has_only_indices and selected.keys() >= set(self.required)

    def find_candidates(self, header: Sequence[str]) -> dict[str, list[int]]:
        """By role, the indices of all the columns that match it."""
        selected = self.selected_columns
        matches = {role: _match_option(header, column) for role, column in selected.items()}
        selected_indices = {index for indices in matches.values() for index in indices}
        keys = [_normalize_name(_UNIT_SUFFIX.sub("", name)) for name in header]
        for role, default_names in self.default_names.items():
            if role not in selected:
                default_keys = set(default_names.split())
                matches[role] = [
                    index
                    for index, key in enumerate(keys)
                    if key in default_keys and index not in selected_indices
                ]
        return matches

    def find_missing_roles(self, header: Sequence[str]) -> list[str]:
        """The required or selected roles that match no column."""
        matches = self.find_candidates(header)
        expected_roles = dict.fromkeys([*self.required, *self.selected_columns])
        return [role for role in expected_roles if not matches[role]]

    def count_matched_roles(self, header: Sequence[str]) -> int:
        return sum(map(bool, self.find_candidates(header).values()))

    def locate_columns(self, source_name: str, header: Sequence[str]) -> dict[str, int]:
        """The column index of each role that has a column.

        Raises InputError if a role is missing or ambiguous, or if its name seems misspelled.
        """
        self._raise_for_missing_role(source_name, header)
        role_indices = {}
        for role, indices in self.find_candidates(header).items():
            if len(indices) > 1:
                raise self._create_ambiguity_error(source_name, header, role, indices)
            if indices:
                role_indices[role] = indices[0]
        self._raise_for_misspelled_name(source_name, header, role_indices)
        return role_indices

    def _has_option(self, role: str) -> bool:
        return self.format_description is None and role not in self.roles_without_options

    def _raise_for_missing_role(self, source_name: str, header: Sequence[str]) -> None:
        missing_roles = self.find_missing_roles(header)
        if not missing_roles:
            return
        role = missing_roles[0]
        column = self.column_options.get(role)
        description = f"for the {_format_role(role)}" if column is None else repr(column)
        names = ", ".join(repr(name[:_MAX_SHOWN_NAME_LENGTH]) for name in header[:MAX_SHOWN_NAMES])
        advice = self.format_description or (
            f"Name the column {role!r}, or select it with {format_option(role)}."
        )
        raise InputError(
            f"{source_name} has no column {description}. Its header has {names or 'no columns'}. "
            f"{advice}"
        )

    def _create_ambiguity_error(
        self, source_name: str, header: Sequence[str], role: str, indices: list[int]
    ) -> InputError:
        column = self.column_options.get(role)
        if isinstance(column, numbers.Integral):
            return InputError(
                f"{source_name}: {role}={column} could be the column at that index or the one "
                f"with that name. Pass its name as a string, such as {role}='{column}'."
            )
        if self._has_option(role):
            advice = f"Select one with {format_option(role)}."
        else:
            advice = self.format_description or "Remove or rename one."
        return InputError(
            f"{source_name}: the columns {header[indices[0]]!r} and {header[indices[1]]!r} could "
            f"both be the {_format_role(role)}. {advice}"
        )

    def _raise_for_misspelled_name(
        self, source_name: str, header: Sequence[str], role_indices: Mapping[str, int]
    ) -> None:
        unused_names = [
            name for index, name in enumerate(header) if index not in role_indices.values()
        ]
        for role, default_names in self.default_names.items():
            if role in role_indices:
                continue
            for name in unused_names:
                if _is_misspelling(_normalize_name(name), default_names.split()):
                    if self._has_option(role):
                        remedy = f"select it with {format_option(role)}"
                    else:
                        remedy = "correct its name"
                    raise InputError(
                        f"{source_name}: is the column {name!r} meant to be {role!r}? If so, "
                        f"{remedy}. If not, give it a less similar name."
                    )


def format_option(name: str) -> str:
    """An option as a keyword and as a command flag, such as `next_state=... (--next-state)`."""
    return f"{name}=... (--{name.replace('_', '-')})"


def _format_role(role: str) -> str:
    return role.replace("_", " ")


def _match_option(header: Sequence[str], column: Column) -> list[int]:
    """The indices of the columns that match the value of an option."""
    name = str(column)
    exact_matches = [index for index, cell in enumerate(header) if cell.strip() == name.strip()]
    if not name.isdecimal():
        key = _normalize_name(name)
        return exact_matches or [
            index for index, cell in enumerate(header) if key and _normalize_name(cell) == key
        ]
    index_matches = [int(name)] if int(name) < len(header) else []
    if isinstance(column, str):  # The command passes digits, which are a name first.
        return exact_matches or index_matches
    # If every name is an integer, which is the pandas default, an integer could mean either.
    has_integer_names = all(cell.isdecimal() for cell in header if cell)
    if has_integer_names and len(set(header)) == len(header):
        return sorted({*index_matches, *exact_matches})
    return index_matches


def _is_misspelling(key: str, default_keys: list[str]) -> bool:
    """Whether `key` is about one edit away from one of `default_keys`."""
    comparable_keys = [
        default_key
        for default_key in default_keys
        if len(default_key) >= _MIN_SPELL_CHECKED_LENGTH
        and abs(len(default_key) - len(key)) <= 1
        and default_key[1:] != key  # "score" is a word, not a misspelling of "pscore".
    ]
    return bool(difflib.get_close_matches(key, comparable_keys, cutoff=_MIN_MISSPELLING_SIMILARITY))


def _normalize_name(name: str) -> str:
    """Remove case, spaces and punctuation. A prime is kept, as in s'."""
    name = name.strip().casefold()
    if name.startswith("'") and name.endswith("'"):
        name = name[1:-1]
    return re.sub(r"[^\w']|_", "", re.sub("[′’]", "'", name))
