"""Lay out a table as plain text with Rich.

A table is as wide as its cells need, whatever the width of the terminal, so no cell is ever cropped
or wrapped. Cells are literal text: Rich interprets no markup or emoji codes in them.
"""

import io
import random
import sys
from collections.abc import Sequence
from typing import Literal

from tabrl.views.text.summary import Column

# Importing Rich draws from the global generator, which the user may have seeded.
# `preserve_generators` would also restore it, but imports Gymnasium, which slows a short command.
_random_state = random.getstate()
try:
    from rich.cells import cell_len
    from rich.console import Console
    from rich.rule import Rule
    from rich.table import Table
    from rich.text import Text
finally:
    random.setstate(_random_state)

# `rich.table.Table` takes about 0.1 ms per cell, which is 30 s for a policy of 100,000 states.
# The limit admits every table that is printed without `--all`, unless it is unusually wide.
MAX_RICH_TABLE_CELLS = 400
_COLUMN_GAP = 2
_RULE_CHARACTER = "─"


def lay_out_table(columns: Sequence[Column]) -> str:
    """A header, a rule and one line per row. Control characters must already be escaped."""
    cell_count = sum(1 + len(column.cells) for column in columns)
    render = render_rich_table if cell_count <= MAX_RICH_TABLE_CELLS else render_large_table
    return "\n".join(line.rstrip(" ") for line in render(columns))


def render_rich_table(columns: Sequence[Column]) -> list[str]:
    table = Table(box=None, padding=(0, _COLUMN_GAP // 2), pad_edge=False)
    for column in columns:
        justify: Literal["left", "right"] = "right" if column.is_numeric else "left"
        table.add_column(Text(column.header), justify=justify, no_wrap=True)
    table.add_row(*(Rule(characters=_RULE_CHARACTER) for _ in columns))
    for row in zip(*(column.cells for column in columns), strict=True):
        table.add_row(*map(Text, row))

    # The console only renders: it writes nothing, and the segments' styles are discarded.
    console = Console(
        file=io.StringIO(),
        width=sys.maxsize,
        force_terminal=False,  # Otherwise TERM=dumb with FORCE_COLOR would set the width to 80.
        force_jupyter=False,
        legacy_windows=False,
    )
    lines = console.render_lines(table, pad=False)
    return ["".join(segment.text for segment in line) for line in lines]


def render_large_table(columns: Sequence[Column]) -> list[str]:
    """The lines of `render_rich_table`, from Rich's cell widths alone."""
    padded_columns = map(_pad_column, columns)
    return list(map((" " * _COLUMN_GAP).join, zip(*padded_columns, strict=True)))


def _pad_column(column: Column) -> list[str]:
    """The column's header, rule and cells, all padded to one width."""
    texts = [column.header, *column.cells]
    text_widths = [len(text) if text.isascii() else cell_len(text) for text in texts]
    column_width = max(1, *text_widths)
    pad = str.rjust if column.is_numeric else str.ljust
    header, *cells = (
        pad(text, len(text) + column_width - text_width)
        for text, text_width in zip(texts, text_widths, strict=True)
    )
    return [header, _RULE_CHARACTER * column_width, *cells]
