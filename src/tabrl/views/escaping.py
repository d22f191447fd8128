"""Escape the control characters in users' text."""

import re

# C0 and C1 controls, the line and paragraph separators, and the bidirectional overrides.
_CONTROL_CHARACTER = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def escape_controls(value: object) -> str:
    """`str(value)`, with each character that a terminal would interpret as an escape sequence."""
    text = str(value)
    if text.isprintable():  # Much faster than the search, for tables with many cells.
        return text
    return _CONTROL_CHARACTER.sub(lambda match: escape_character(match[0]), text)


def escape_character(character: str) -> str:
    r"""The character as it is written in an ASCII string literal, such as `\x1b`."""
    return ascii(character)[1:-1]
