"""Read a table from delimited text: find the header, repair irregular lines, parse the body."""

import contextlib
import csv
import mmap
import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from tabrl.errors import InputError
from tabrl.formats.tables.comment_validation import validate_comments
from tabrl.formats.tables.delimited_body import HAS_EXTRA_CELLS, DelimitedBody
from tabrl.formats.tables.header_detection import (
    HEAD_ROW_COUNT,
    WHITESPACE,
    CandidateRow,
    Header,
    find_header,
)
from tabrl.formats.tables.quote_repair import Buffer, repair_text
from tabrl.formats.tables.raw_table import ROW, RawTable, TableRequest
from tabrl.formats.text_decoding import decode_text, detect_encoding

FileContent = bytes | Path  # A path is left unread, so that Polars can map the file into memory.

HEAD_BYTE_COUNT = 1 << 16  # The header must be within this many first bytes.
_BYTE_ORDER_MARK_LENGTH = 3  # in UTF-8; decoding removes it
_MAX_HEADER_LINES = 20  # if column names contain line breaks
_DELIMITERS = ",", ";", "\t", "|", WHITESPACE


def read_delimited(request: TableRequest, content: FileContent, head: bytes) -> RawTable:
    """Read `content`, whose first `HEAD_BYTE_COUNT` bytes are `head`."""
    source_name = request.source_name
    content, head = _normalize_text(source_name, content, head)
    lines = _list_head_lines(decode_text(source_name, head, errors="replace"))
    header = find_header(request, list(_iterate_candidates(lines, request.schema.is_positional)))
    if header.layout == WHITESPACE:
        content = _collapse_whitespace(decode_text(source_name, read_bytes(content))).encode()
    repair = repair_text(source_name, _map_into_memory(content), header)
    body = _create_body(request, header, content if repair.content is None else repair.content)

    # Locales that separate cells with semicolons also write a thousand as 1.000.
    default_decimal_mark = None if header.layout == ";" else "."
    try:
        rows = body.read_rows(parse_numbers=(request.decimal_mark or default_decimal_mark) == ".")
    except pl.exceptions.PolarsError:
        decode_text(source_name, read_bytes(content))  # This raises for an invalid encoding.
        rows = body.read_rows(parse_numbers=False)
    if rows[HAS_EXTRA_CELLS].any():
        raise InputError(
            f"{source_name}, row {rows.filter(HAS_EXTRA_CELLS)[ROW][0]}: there are more cells than "
            f"the {len(header.names)} in the header. A cell that contains {header.layout!r} must "
            "be quoted."
        )
    if repair.has_hash:
        validate_comments(source_name, _map_into_memory(content), body, rows, repair.comment_cells)
    return RawTable(
        source_name=source_name,
        column_names=header.names,
        role_indices=header.role_indices,
        rows=rows.drop(HAS_EXTRA_CELLS),
        scan_columns=body.scan_text_columns,
        default_decimal_mark=default_decimal_mark,
        skipped_rows=header.skipped_rows,
    )


def read_bytes(content: FileContent) -> bytes:
    return content if isinstance(content, bytes) else content.read_bytes()


def _normalize_text(
    source_name: str, content: FileContent, head: bytes
) -> tuple[FileContent, bytes]:
    """`content` and its head in UTF-8 with a line feed after each line, as Polars requires."""
    if not detect_encoding(head).startswith("utf-8"):
        content = decode_text(source_name, read_bytes(content)).encode()
        head = content[:HEAD_BYTE_COUNT]
    if b"\n" not in head.rstrip():  # The lines may end in bare carriage returns.
        content = re.sub(b"\r\n?", b"\n", read_bytes(content))
        head = content[:HEAD_BYTE_COUNT]
    return content, head


def _map_into_memory(content: FileContent) -> Buffer:
    """A file stays mapped until the last reference to the result is dropped."""
    if isinstance(content, bytes):
        return content
    with content.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _list_head_lines(head_text: str) -> list[str]:
    """The first `HEAD_ROW_COUNT` lines, without one that the end of the head may have truncated."""
    lines = re.split("\r*\n", head_text)[:HEAD_ROW_COUNT]
    is_head_full = len(head_text.encode()) >= HEAD_BYTE_COUNT - _BYTE_ORDER_MARK_LENGTH
    return lines[:-1] if is_head_full and 1 < len(lines) < HEAD_ROW_COUNT else lines


def _iterate_candidates(lines: list[str], is_positional: bool) -> Iterator[CandidateRow]:
    """Each line, as each delimiter would split it."""
    for index, line in enumerate(lines):
        is_comment = bool(re.match(r"\s*#+\s", line))
        is_quoted = all(text.startswith('"') for text in lines[index : index + 2])
        has_open_quote = line.count('"') % 2 == 1
        may_be_multiline_header = has_open_quote and not is_comment and not is_positional
        for delimiter in _DELIMITERS:
            if may_be_multiline_header and (row := _split_multiline_row(lines, index, delimiter)):
                yield row
            cells = _split_line(line, delimiter)
            yield CandidateRow(index, delimiter, cells, is_comment=is_comment, is_quoted=is_quoted)


def _split_multiline_row(lines: list[str], index: int, delimiter: str) -> CandidateRow | None:
    """The header that starts at `lines[index]`, if its quoted names contain line breaks."""
    texts = [f"{line}\n" for line in lines[index : index + _MAX_HEADER_LINES]]
    reader = csv.reader(texts, delimiter=delimiter, strict=True)
    with contextlib.suppress(csv.Error):
        names = [" ".join(cell.split()) for cell in next(reader)]
        # With a delimiter in a name, the quotes may be ditto marks that enclose a row.
        if reader.line_num > 1 and not any(delimiter in name for name in names):
            return CandidateRow(index + reader.line_num - 1, delimiter, names)
    return None


def _split_line(line: str, delimiter: str) -> list[str]:
    line = line.replace("\r", "")
    if delimiter == WHITESPACE:
        line = " ".join(line.split()).removeprefix("# ")
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _collapse_whitespace(text: str) -> str:
    """Strip each line, and replace each run of spaces and tabs outside quotes with one space."""
    text = re.sub(r"(?m)^[ \t]+|[ \t]+(?=\r?$)", "", text)
    return re.sub(r'("[^"\n]*")|[ \t]+', lambda match: match[1] or " ", text)


def _create_body(request: TableRequest, header: Header, content: FileContent) -> DelimitedBody:
    role_items = header.role_indices.items()
    numeric_indices = {role: index for role, index in role_items if role in request.numeric_roles}
    return DelimitedBody(
        content=content,
        delimiter=header.layout,
        first_line_index=header.body_start,
        column_count=len(header.names),
        extra_column_count=max(1, header.max_cell_count - len(header.names)),
        label_indices={role: index for role, index in role_items if role not in numeric_indices},
        numeric_indices=numeric_indices,
    )
