"""Rewrite the lines of delimited text that a strict CSV parser would misread.

Such a parser lets one stray quote enclose the following rows, and its comment prefix would also
remove a row whose first label is #1. `line_scanner` finds those lines, so that Python never
processes the others.
"""

import codecs
import mmap
import re
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tabrl.errors import InputError
from tabrl.formats.tables.header_detection import WHITESPACE, Header
from tabrl.formats.tables.line_scanner import find_irregular_line
from tabrl.formats.tables.raw_table import MAX_SHOWN_CELL_LENGTH

Buffer = bytes | mmap.mmap


@dataclass
class RepairResult:
    has_hash: bool  # whether # occurs below the header
    content: bytes | None = None  # None if no line had to change
    # The first cell of each comment that has several cells, and so could be a row.
    comment_cells: set[str] = field(default_factory=set)


class _Record(NamedTuple):
    """The cells of one line, or of several if a quoted cell contains a line break."""

    cells: list[bytes]  # without their enclosing quotes
    unclosed_indices: list[int]  # of the cells that open a quote and do not close it
    end: int  # the offset of the line break after the record

    def decode_cells(self) -> list[str]:
        return [cell.decode(errors="replace").strip() for cell in self.cells]

    def has_ditto_mark(self) -> bool:
        return any(cell.strip() == b'"' for cell in self.cells)


def repair_text(source_name: str, data: Buffer, header: Header) -> RepairResult:
    """Empty the comment lines, which preserves the row numbers, and escape the stray quotes."""
    offset = _find_body_offset(data, header)
    result = RepairResult(has_hash=data.find(b"#", offset) >= 0)
    if not result.has_hash and data.find(b'"', offset) < 0:
        return result
    repairer = _RecordRepairer(source_name, data, header)
    byte_array = np.frombuffer(data, np.uint8)
    delimiter = ord(header.layout)
    chunks = []
    copied_end = 0
    while True:
        start = find_irregular_line(byte_array, offset, delimiter, len(header.names))
        if start >= len(data):
            break
        replacement, end = repairer.repair_record(start)
        chunks += [data[copied_end:start], replacement]
        copied_end = end
        offset = end + 1
    if chunks:
        result.content = b"".join([*chunks, data[copied_end:]])
    result.comment_cells = repairer.comment_cells
    return result


def compute_line_number(data: Buffer, offset: int) -> int:
    return data[:offset].count(b"\n") + 1


def _find_body_offset(data: Buffer, header: Header) -> int:
    mark_length = len(codecs.BOM_UTF8)
    offset = mark_length if data[:mark_length] == codecs.BOM_UTF8 else 0
    for _ in range(header.body_start):
        line_end = data.find(b"\n", offset)
        offset = len(data) if line_end < 0 else line_end + 1
    return offset


class _RecordRepairer:
    def __init__(self, source_name: str, data: Buffer, header: Header) -> None:
        self.comment_cells: set[str] = set()
        self._source_name = source_name
        self._data = data
        self._header = header
        self._used_indices = set(header.role_indices.values())
        self._delimiter = header.layout.encode()
        delimiter = re.escape(self._delimiter)
        padding = b"" if header.layout == WHITESPACE else b" *"
        self._quoted_cell = re.compile(
            rb'%s"((?:[^"]++|"")*+)"%s\r*(?=%s|\n|\Z)' % (padding, padding, delimiter)
        )
        self._plain_cell = re.compile(rb"[^%s\n]*" % delimiter)

    def repair_record(self, start: int) -> tuple[bytes, int]:
        """The replacement for the record at the offset `start`, and the offset of its end."""
        line = self._split_line(start)
        cells = line.decode_cells()
        is_quoted = self._data[start : line.end].lstrip().startswith(b'"')
        if self._is_comment(cells, is_quoted):
            if any(cells[1:]):
                self.comment_cells.add(cells[0])
            return b"", line.end
        record = self._split_record(start, limit=len(self._data))
        if record.end == line.end or self._is_several_rows(start, line, record):
            record = line
        self._validate_used_cells(start, record)
        return self._delimiter.join(map(_quote_cell, record.cells)), record.end

    def _is_comment(self, cells: list[str], is_quoted: bool) -> bool:
        """Whether stripped `cells` are a comment. `is_quoted` describes the first cell."""
        first_cell = cells[0]
        if not first_cell.startswith("#"):
            return False
        if not any(cells[1:]):
            return True
        if is_quoted:
            return False
        is_prose = len(first_cell.split()) > 1 and len(cells) <= max(self._used_indices)
        is_hash_separate = not first_cell[1:2].strip()
        return is_prose or is_hash_separate

    def _validate_used_cells(self, start: int, record: _Record) -> None:
        if unclosed_indices := self._used_indices.intersection(record.unclosed_indices):
            index = min(unclosed_indices)
            cell = record.decode_cells()[index][:MAX_SHOWN_CELL_LENGTH]
            raise self._create_error(
                start,
                f"the cell {cell!r} in column {self._header.names[index]!r} opens a quote that is "
                "not closed. If it is a ditto mark, write the value instead",
            )

    def _is_several_rows(self, start: int, first_line: _Record, record: _Record) -> bool:
        """Whether a multi-line `record` is separate rows with stray quotes, and not one row."""
        lines = [first_line]
        while lines[-1].end < record.end:
            lines.append(self._split_line(lines[-1].end + 1))
        if self._is_closed_in_comment(first_line, lines[-1], record):
            return True
        has_ditto_mark = first_line.has_ditto_mark()
        row_count = sum(
            self._is_data_row(line) or (has_ditto_mark and self._has_every_column(line))
            for line in lines
        )
        if row_count > 1 and not has_ditto_mark:
            raise self._create_error(
                start,
                f"a quote opens here and closes {len(lines) - 1} lines below, but the lines look "
                'like separate rows. Remove the quote, or write a cell with " in it as "5"" pipe"',
            )
        return row_count > 1

    def _is_closed_in_comment(
        self, first_line: _Record, last_line: _Record, record: _Record
    ) -> bool:
        """Whether a complete row would take some of its used cells from a comment below it."""
        is_complete_row = self._is_data_row(first_line) and self._used_indices.isdisjoint(
            first_line.unclosed_indices
        )
        if not is_complete_row or not self._is_comment(last_line.decode_cells(), is_quoted=False):
            return False
        has_extra_cells = len(record.cells) > len(self._header.names)
        quote_index = min(first_line.unclosed_indices, default=0)
        return has_extra_cells or max(self._used_indices) > quote_index

    def _is_data_row(self, line: _Record) -> bool:
        return self._header.is_data_row(line.decode_cells())

    def _has_every_column(self, line: _Record) -> bool:
        return len(line.cells) == len(self._header.names)

    def _split_line(self, start: int) -> _Record:
        """One physical line, in which a quote that is not closed is an ordinary character.

        So are two quotes that would enclose the cells of an otherwise complete row.
        """
        end = self._data.find(b"\n", start)
        if end < 0:
            end = len(self._data)
        line = self._split_record(start, limit=end)
        literal_cells = self._data[start:end].rstrip(b"\r").split(self._delimiter)
        if len(line.cells) < len(literal_cells) == len(self._header.names):
            unclosed_indices = [
                index for index, cell in enumerate(literal_cells) if _has_unclosed_quote(cell)
            ]
            literal_line = _Record(literal_cells, unclosed_indices, end)
            if self._is_data_row(literal_line) and (
                literal_line.has_ditto_mark() or not self._is_data_row(line)
            ):
                return literal_line
        return line

    def _split_record(self, offset: int, limit: int) -> _Record:
        """The record at `offset`, in which a quoted cell may extend as far as `limit`."""
        cells: list[bytes] = []
        unclosed_indices = []
        while True:
            if match := self._quoted_cell.match(self._data, offset, limit):
                cells.append(match[1].replace(b'""', b'"'))
            else:
                match = self._plain_cell.match(self._data, offset, limit)
                assert match is not None  # The pattern matches an empty cell too.
                if _has_unclosed_quote(match[0]):
                    unclosed_indices.append(len(cells))
                cells.append(match[0].rstrip(b"\r"))
            if match.end() == limit or self._data[match.end()] == ord("\n"):
                return _Record(cells, unclosed_indices, match.end())
            offset = match.end() + 1

    def _create_error(self, offset: int, problem: str) -> InputError:
        line_number = compute_line_number(self._data, offset)
        return InputError(f"{self._source_name}, line {line_number}: {problem}.")


def _has_unclosed_quote(cell: bytes) -> bool:
    return cell.lstrip().startswith(b'"') and cell.count(b'"') % 2 == 1


def _quote_cell(cell: bytes) -> bytes:
    """An empty cell stays unquoted, so that Polars reads it as null."""
    return b'"%s"' % cell.replace(b'"', b'""') if cell else b""
