"""A summary is a sequence of paragraphs and tables, rendered as plain text or as HTML.

Blocks hold users' text unescaped. It is escaped here, when it is rendered.
"""

import html
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tabrl.views.escaping import escape_controls

MAX_UNTRUNCATED_ROWS = 40
TRUNCATED_ROW_COUNT = 30
MAX_NOTEBOOK_ROWS = 12


class SummaryOptions(NamedTuple):
    show_all_rows: bool = False
    allow_long_evaluation: bool = False  # whether the summary may solve a large model
    source_name: str | None = None  # for a run that has no model to take a name from


class Paragraph:
    def __init__(self, *lines: str) -> None:
        self.lines = lines

    def render_text(self, omitted_rows_hint: str) -> str:
        return "\n".join(map(escape_controls, self.lines))

    def render_html(self, omitted_rows_hint: str) -> str:
        return _render_preformatted(self.render_text(omitted_rows_hint))


class Column(NamedTuple):
    header: str
    cells: Sequence[str]
    is_numeric: bool = False  # A numeric column is right-aligned.

    def escape(self) -> "Column":
        cells = list(map(escape_controls, self.cells))
        return Column(escape_controls(self.header), cells, self.is_numeric)


class Table(NamedTuple):
    columns: Sequence[Column]
    title: str = ""
    omitted_row_count: int = 0
    row_noun: str = "rows"

    def render_text(self, omitted_rows_hint: str) -> str:
        from tabrl.views.text.table_layout import lay_out_table

        parts = (
            escape_controls(self.title),
            lay_out_table([column.escape() for column in self.columns]),
            self._describe_omitted_rows(self.omitted_row_count, omitted_rows_hint),
        )
        return "\n".join(filter(None, parts))

    def render_html(self, omitted_rows_hint: str) -> str:
        rows = list(zip(*(column.cells for column in self.columns), strict=True))
        header = self._render_html_row("th", [column.header for column in self.columns])
        body = "".join(self._render_html_row("td", row) for row in rows[:MAX_NOTEBOOK_ROWS])
        omitted_row_count = self.omitted_row_count + len(rows[MAX_NOTEBOOK_ROWS:])
        footer = self._describe_omitted_rows(omitted_row_count, omitted_rows_hint)
        return (
            _render_preformatted(escape_controls(self.title))
            + f"<table><thead>{header}</thead><tbody>{body}</tbody></table>"
            + _render_preformatted(footer)
        )

    def _render_html_row(self, tag: str, cells: Iterable[str]) -> str:
        elements = []
        for cell, column in zip(cells, self.columns, strict=True):
            alignment = "right" if column.is_numeric else "left"
            content = html.escape(escape_controls(cell))
            elements.append(f'<{tag} style="text-align:{alignment}">{content}</{tag}>')
        return f"<tr>{''.join(elements)}</tr>"

    def _describe_omitted_rows(self, row_count: int, hint: str) -> str:
        return f"... and {row_count:,} more {self.row_noun}: see {hint}" if row_count else ""


Block = Paragraph | Table


class Summary(NamedTuple):
    """`omitted_rows_hint` tells the reader where to find the rows that a table omits."""

    blocks: Sequence[Block]

    def render_text(self, omitted_rows_hint: str) -> str:
        texts = (block.render_text(omitted_rows_hint) for block in self.blocks)
        return "\n\n".join(filter(None, texts))

    def render_html(self, omitted_rows_hint: str) -> str:
        body = "".join(block.render_html(omitted_rows_hint) for block in self.blocks)
        # These classes stop MathJax from interpreting labels as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def count_shown_rows(row_count: int, show_all_rows: bool) -> int:
    """How many leading rows of a table to show. A table is not truncated just to save a few."""
    is_truncated = row_count > MAX_UNTRUNCATED_ROWS and not show_all_rows
    return TRUNCATED_ROW_COUNT if is_truncated else row_count


def _render_preformatted(text: str) -> str:
    if not text:
        return ""
    return f'<pre style="line-height:1.15;margin:0.6em 0">{html.escape(text)}</pre>'
