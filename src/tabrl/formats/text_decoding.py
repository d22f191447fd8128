"""Decode the bytes of a text file."""

import json
from pathlib import Path

from tabrl.errors import InputError


def detect_encoding(data: bytes) -> str:
    """UTF-8, or the encoding that a byte-order mark specifies."""
    return json.detect_encoding(data)


def decode_text(source_name: str, data: bytes, errors: str = "strict") -> str:
    """Decode `data`, or raise an InputError with the line of the first invalid byte."""
    try:
        return data.decode(detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        line_number = data.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{source_name}, line {line_number}: this is not UTF-8 text. Save it as UTF-8 "
            '("CSV UTF-8" in Excel).'
        ) from None


def read_text_file(path: Path) -> str:
    return decode_text(str(path), path.read_bytes())
