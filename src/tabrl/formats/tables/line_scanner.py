"""Kernels that find the lines of delimited text that `quote_repair` has to inspect."""

import numpy as np
from numpy.typing import NDArray

from tabrl.runtime.jit import kernel

ByteArray = NDArray[np.uint8]

_LINE_FEED = ord("\n")
_CARRIAGE_RETURN = ord("\r")
_SPACE = ord(" ")  # Every byte up to this one is whitespace or a control character.
_TAB = ord("\t")
_QUOTE = ord('"')
_HASH = ord("#")
_NOT_FOUND = -1


@kernel
def find_irregular_line(data: ByteArray, line_start: int, delimiter: int, column_count: int) -> int:
    """The offset of the next line that may be a comment or has irregular quotes, or `len(data)`."""
    while line_start < len(data):
        text_start = line_start
        while (
            text_start < len(data) - 1
            and data[text_start] in (_SPACE, _TAB)
            and data[text_start] != delimiter
        ):
            text_start += 1
        if _is_possible_comment(data, text_start, delimiter, column_count):
            return line_start
        offset = line_start
        cell_count = 1
        while offset < len(data) and data[offset] != _LINE_FEED:
            cell_count += data[offset] == delimiter
            if data[offset] == _QUOTE:
                is_cell_start = offset == line_start or data[offset - 1] == delimiter
                offset = _find_closing_quote(data, offset, delimiter, is_cell_start)
                if offset < 0:
                    return line_start
            offset += 1
        # Two ditto marks look like one quoted cell, which makes the row too short.
        if cell_count < column_count and _has_quoted_delimiter(data[line_start:offset], delimiter):
            return line_start
        line_start = offset + 1
    return len(data)


@kernel
def _has_quoted_delimiter(line: ByteArray, delimiter: int) -> bool:
    is_inside_quotes = False
    for byte in line:
        is_inside_quotes ^= byte == _QUOTE
        if is_inside_quotes and byte == delimiter:
            return True
    return False


@kernel
def _is_possible_comment(data: ByteArray, start: int, delimiter: int, column_count: int) -> bool:
    """False for a line that does not start with #, or is a full row with a label such as #1."""
    is_quoted = data[start] == _QUOTE and start + 1 < len(data)
    if data[start + is_quoted] != _HASH:
        return False
    if start + 1 == len(data) or data[start + 1] <= _SPACE or data[start + 1] == delimiter:
        return True
    cell_count = 1
    has_second_cell = False
    is_inside_quotes = False
    for byte in data[start:]:
        if byte == _LINE_FEED:
            break
        if byte == _QUOTE:
            is_inside_quotes = not is_inside_quotes
        elif byte == delimiter and not is_inside_quotes:
            cell_count += 1
        elif cell_count > 1 and byte > _SPACE:
            has_second_cell = True
    return cell_count < column_count or not has_second_cell


@kernel
def _find_closing_quote(
    data: ByteArray, opening_offset: int, delimiter: int, is_cell_start: bool
) -> int:
    """The offset of the quote that closes the one at `opening_offset`, or `_NOT_FOUND`.

    It must be on the same line. It must end the cell if the opening quote starts the cell, and
    otherwise precede the next delimiter.
    """
    offset = opening_offset + 1
    while offset < len(data) and data[offset] != _LINE_FEED:
        if data[offset] == _QUOTE:
            next_byte = data[offset + 1] if offset + 1 < len(data) else _LINE_FEED
            if (
                next_byte == _CARRIAGE_RETURN
                and offset + 2 < len(data)
                and data[offset + 2] == _LINE_FEED
            ):
                next_byte = _LINE_FEED
            if not is_cell_start or next_byte in (_LINE_FEED, delimiter):
                return offset
            if next_byte != _QUOTE:
                return _NOT_FOUND
            offset += 1  # Skip the second half of an escaped quote.
        elif data[offset] == delimiter and not is_cell_start:
            return _NOT_FOUND
        offset += 1
    return _NOT_FOUND
