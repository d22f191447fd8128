"""Read a gridworld from text: tabrl's .grid format, which includes FrozenLake maps."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabrl.errors import InputError, create_unknown_name_error
from tabrl.formats.text_decoding import read_text_file
from tabrl.model.builders.gridworld import build_gridworld
from tabrl.model.mdp import MDP
from tabrl.utils.validation import validate_float

MAX_CELLS = 5_000_000
_MAX_SYMBOL_LENGTH = 30  # A NumPy string array pads every cell to the longest.
_FROZEN_LAKE_SYMBOLS = frozenset("SFHG")
_FROZEN_LAKE_SLIP = 2 / 3  # as in Gymnasium

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_LEGEND_LINE = re.compile(r"(?P<symbol>\S)\s*=\s*(?P<definition>.*)")
_LEGEND_DEFINITION = re.compile(rf"(?P<reward>{_NUMBER})?[\s,]*(?P<terminal>terminal)?")
_PARAMETER_LINE = re.compile(r"(?P<name>[^:=]+)[:=](?P<value>.*)")
_PARAMETER_NAMES = "slip", "move_reward", "discount", "diagonals"
_FRACTION_OR_PERCENTAGE = re.compile(
    rf"(?P<numerator>{_NUMBER})\s*(?:(?P<percent>%)|/\s*(?P<denominator>[1-9]\d*))?"
)
_BOOLEANS = {"yes": True, "true": True, "no": False, "false": False}

_DETECTION_BYTE_COUNT = 1 << 16
# A lowercase word, a delimiter, uppercase words, or the column names "s a".
_TABLE_HEADER_EVIDENCE = re.compile(rb"[a-z]{2}|[,;]|[A-Z]{2}\s[A-Z]|\b[sS]\s+[aA]\s")
_GRID_SYNTAX = re.compile(rb"[:=]|//")  # a parameter, a legend entry or a comment

SymbolRows = dict[int, list[str]]  # the cells of each row, by line number


class _CellType(NamedTuple):
    reward: float = 0.0  # for a move that ends in the cell
    is_terminal: bool = False
    is_wall: bool = False


_DEFAULT_LEGEND = {
    ".": _CellType(),
    "F": _CellType(),
    "S": _CellType(),
    "#": _CellType(is_wall=True),
    "G": _CellType(reward=1.0, is_terminal=True),
    "H": _CellType(is_terminal=True),
}


@dataclass
class _GridFile:
    parameters: dict[str, float] = field(default_factory=dict)  # the numeric ones that are given
    has_diagonals: bool = False
    legend: dict[str, _CellType] = field(default_factory=_DEFAULT_LEGEND.copy)
    row_texts: dict[int, str] = field(default_factory=dict)  # by line number


def is_grid_file(path: Path) -> bool:
    """Whether a .txt file is a grid and not a table: no line looks like column names."""
    with path.open("rb") as file:
        head = file.read(_DETECTION_BYTE_COUNT)
    lines = head.replace(b"\0", b"").splitlines()  # UTF-16 has a null byte beside each ASCII one.
    return not any(
        _TABLE_HEADER_EVIDENCE.search(line) and not _GRID_SYNTAX.search(line) for line in lines
    )


def read_grid(path: Path, *, slip: float | None = None, move_reward: float | None = None) -> MDP:
    """Read a grid. `slip` and `move_reward` override the file's parameters."""
    grid_file = _parse_grid_file(path)
    rows = _split_rows(grid_file.row_texts)
    symbols = create_symbol_array(path, rows)
    distinct_symbols, type_indices = np.unique(symbols, return_inverse=True)
    cell_types = [
        grid_file.legend.get(symbol) or _parse_numeric_cell(path, symbol, rows)
        for symbol in distinct_symbols.tolist()
    ]
    entry_rewards = np.array([cell_type.reward for cell_type in cell_types])[type_indices]
    is_terminal = np.array([cell_type.is_terminal for cell_type in cell_types])[type_indices]
    is_state = np.array([not cell_type.is_wall for cell_type in cell_types])[type_indices]

    is_frozen_lake = set(distinct_symbols) <= _FROZEN_LAKE_SYMBOLS and "F" in distinct_symbols
    if slip is None:
        slip = grid_file.parameters.get("slip", _FROZEN_LAKE_SLIP if is_frozen_lake else 0.0)
    if move_reward is None:
        move_reward = grid_file.parameters.get("move_reward", 0.0)
    raw_model, layout = build_gridworld(
        is_state,
        terminal=is_terminal,
        slip=slip,
        diagonals=grid_file.has_diagonals,
        move_reward=validate_float("move_reward", move_reward),
        entry_rewards=entry_rewards,
        naming="index" if is_frozen_lake else "row, column",
    )
    is_start = (symbols == "S")[is_state]
    start = is_start / is_start.sum() if is_start.any() else None
    return MDP(raw_model, start=start, discount=grid_file.parameters.get("discount"), grid=layout)


def create_symbol_array(path: Path, rows: SymbolRows) -> NDArray[np.str_]:
    """The cells as a 2-D array. Raises InputError unless they form a rectangle of a valid size."""
    if not rows:
        raise InputError(f"{path} has no rows of cells.")
    width = len(next(iter(rows.values())))
    for line_number, row in rows.items():
        if len(row) != width:
            raise InputError(
                f"{path}, line {line_number}: there are {len(row)} cells, but the first row has "
                f"{width}."
            )
        longest_symbol = max(row, key=len)
        if len(longest_symbol) > _MAX_SYMBOL_LENGTH:
            raise InputError(
                f"{path}, line {line_number}: {longest_symbol[:_MAX_SYMBOL_LENGTH]!r} is not a "
                "valid cell."
            )
        if "\0" in "".join(row):  # A NumPy string array would drop it.
            raise InputError(f"{path}, line {line_number}: a cell contains a null character.")
    cell_count = width * len(rows)
    if cell_count > MAX_CELLS:
        raise InputError(f"{path} has {cell_count:,} cells; the limit is {MAX_CELLS:,}.")
    return np.array(list(rows.values()))


def _parse_grid_file(path: Path) -> _GridFile:
    grid_file = _GridFile()
    lines = read_text_file(path).replace("−", "-").splitlines()
    for line_number, line in enumerate(lines, start=1):
        text = line.partition("//")[0].strip()
        try:
            if match := _LEGEND_LINE.fullmatch(text):
                symbol = match["symbol"]
                grid_file.legend[symbol] = _parse_legend_entry(symbol, match["definition"].lower())
            elif match := _PARAMETER_LINE.fullmatch(text):
                _set_parameter(grid_file, match["name"], match["value"])
            elif text:
                grid_file.row_texts[line_number] = text
        except InputError as error:
            raise InputError(f"{path}, line {line_number}: {error}") from None
    return grid_file


def _parse_legend_entry(symbol: str, definition: str) -> _CellType:
    """A symbol that is terminal by default stays terminal."""
    is_always_terminal = symbol in _DEFAULT_LEGEND and _DEFAULT_LEGEND[symbol].is_terminal
    if definition == "wall":
        return _CellType(is_terminal=is_always_terminal, is_wall=True)
    match = _LEGEND_DEFINITION.fullmatch(definition)
    if not definition or match is None:
        raise InputError(
            f'{symbol!r} must be a reward, a reward and "terminal", or "wall"; got {definition!r}.'
        )
    return _CellType(
        reward=float(match["reward"] or 0),
        is_terminal=is_always_terminal or bool(match["terminal"]),
    )


def _set_parameter(grid_file: _GridFile, name: str, value: str) -> None:
    name = re.sub(r"[\s-]+", "_", name.strip().lower())
    value = value.strip().lower()
    if name not in _PARAMETER_NAMES:
        raise create_unknown_name_error("parameter", name, _PARAMETER_NAMES)
    if name == "diagonals":
        if value not in _BOOLEANS:
            raise InputError(f"diagonals must be yes or no, not {value!r}.")
        grid_file.has_diagonals = _BOOLEANS[value]
        return
    match = _FRACTION_OR_PERCENTAGE.fullmatch(value)
    if match is None:
        raise InputError(f"{name} must be a number, not {value!r}.")
    denominator = 100 if match["percent"] else float(match["denominator"] or 1)
    grid_file.parameters[name] = float(match["numerator"]) / denominator


def _split_rows(row_texts: dict[int, str]) -> SymbolRows:
    """Cells are separated by spaces, or else each character is a cell."""
    has_spaces = any(len(text.split()) > 1 for text in row_texts.values())
    # Without spaces, a signed number is a single column, or causes an error that shows the row.
    has_signed_number = any(re.search(r"[-+]\d", text) for text in row_texts.values())
    is_spaced = has_spaces or has_signed_number
    return {
        line_number: text.split() if is_spaced else list(text)
        for line_number, text in row_texts.items()
    }


def _parse_numeric_cell(path: Path, symbol: str, rows: SymbolRows) -> _CellType:
    """A symbol that is not in the legend must be the reward of a terminal cell."""
    if re.fullmatch(_NUMBER, symbol):
        return _CellType(reward=float(symbol), is_terminal=True)
    line_number = next(number for number, row in rows.items() if symbol in row)
    raise InputError(
        f"{path}, line {line_number}: the cell {symbol!r} is not one of . # S G H F or a number. "
        'Put spaces around numbers. Define a symbol with a line such as "T = -5".'
    )
