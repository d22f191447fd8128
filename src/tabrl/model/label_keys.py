"""Compare labels that may be one number, or one tuple, in different representations."""

import math
import re
from collections.abc import Iterable
from datetime import timedelta
from decimal import Decimal
from numbers import Integral, Real
from unicodedata import normalize

import numpy as np

# A label as a flat sequence of numbers, strings and a tuple's punctuation.
LabelKey = tuple[int | float | str, ...]

# 007, +7 and 12e4 are identifiers. These patterns are valid for both `re` and Polars.
NUMBER_PATTERN = (
    r"-?(?:(?:0|[1-9][0-9]*)(?:[eE][-+][0-9]{1,3})?"
    r"|(?:(?:0|[1-9][0-9]*)\.[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?"
    r"|[1-9][eE][0-9]{1,3})"
)
TUPLE_TOKEN_PATTERN = r"""'[^']*'|"[^"]*"|[(),\[\]]|[^\s(),\[\]](?:[^(),\[\]]*[^\s(),\[\]])?"""
NUMPY_SCALAR_PATTERN = r"np\.\w+\(([^()]*)\)"

_NUMBER = re.compile(NUMBER_PATTERN)
_TUPLE_TOKEN = re.compile(TUPLE_TOKEN_PATTERN)
_NUMPY_SCALAR = re.compile(NUMPY_SCALAR_PATTERN)
_BRACKETS = {"[": "(", "]": ")"}
_MAX_FLOAT32 = float(np.finfo(np.float32).max)
_RELATIVE_TOLERANCE = 1e-14  # R and Excel write 15 significant digits.


def compute_key(label: object) -> LabelKey:
    """A key that is equal for 1, 1.0 and "1.0", and for (1, "a") and "(1.0, a)"."""
    if isinstance(label, str):
        return _parse_text(normalize("NFC", label))
    if isinstance(label, np.ndarray):
        return compute_key(label.tolist())
    if isinstance(label, tuple | list):
        tokens = [token for item in label for token in (*compute_key(item), ",")]
        if len(label) > 1:  # As in Python's text, only a 1-tuple keeps its last comma.
            tokens.pop()
        return ("(", *tokens, ")")
    if isinstance(label, Integral) and not isinstance(label, bool):
        return (int(label),)
    if isinstance(label, float | np.floating) and math.isfinite(label):
        return (int(label) if float(label).is_integer() else float(label),)
    if isinstance(label, Real) and not isinstance(label, bool):
        return _parse_text(repr(float(label)))
    if isinstance(label, timedelta):  # pandas has a subclass with a different text.
        return (str(timedelta(label.days, label.seconds, label.microseconds)),)
    return _parse_text(normalize("NFC", str(label)))


def round_key(key: LabelKey) -> LabelKey:
    """The key at float32 precision, which keys that satisfy `are_keys_close` have in common."""
    return tuple(_round_to_float32(token) if isinstance(token, float) else token for token in key)


def are_keys_close(first: LabelKey, second: LabelKey) -> bool:
    """Whether two keys differ only by rounding to float32 or to 15 significant digits."""
    return len(first) == len(second) and all(map(_are_tokens_close, first, second))


def has_dotted_indices(labels: Iterable[object]) -> bool:
    """Whether the labels count like section numbers, 1.9 then 1.10, so that 1.10 is not 1.1."""
    texts = {label for label in labels if isinstance(label, str)}
    return any(text.endswith(".10") and f"{text[:-2]}9" in texts for text in texts)


def collect_leaves(labels: Iterable[object]) -> set[object]:
    """The distinct labels that are not tuples, and the distinct items in those that are."""
    leaves = set(labels)
    while tuples := [leaf for leaf in leaves if isinstance(leaf, tuple)]:
        leaves.difference_update(tuples)
        leaves.update(*tuples)
    return leaves


def _parse_text(text: str) -> LabelKey:
    """The key of a label's text: a tuple in parentheses or brackets, or a single token."""
    if (text[:1], text[-1:]) not in (("(", ")"), ("[", "]")):
        return (_parse_token(text),)
    key: list[int | float | str] = []
    for token in _TUPLE_TOKEN.findall(_NUMPY_SCALAR.sub(r"\1", text)):
        if len(token) > 1 and token[0] == token[-1] and token[0] in "'\"":
            key += _parse_text(token[1:-1])
        else:
            key.append(_BRACKETS.get(token) or _parse_token(token))
    return tuple(key)


def _parse_token(text: str) -> int | float | str:
    if not _NUMBER.fullmatch(text) or not math.isfinite(value := float(text)):
        return text.lower() if text in ("True", "TRUE", "False", "FALSE") else text
    if not value.is_integer():
        return value
    exact = Decimal(text)  # A long identifier has more digits than a float.
    return int(exact) if exact == exact.to_integral_value() else int(value)


def _are_tokens_close(first: int | float | str, second: int | float | str) -> bool:
    if isinstance(first, str) or isinstance(second, str) or type(first) is type(second) is int:
        return first == second
    return (
        math.isclose(first, second, rel_tol=_RELATIVE_TOLERANCE)
        or _is_float32_of(first, second)
        or _is_float32_of(second, first)
    )


def _is_float32_of(rounded: float, value: float) -> bool:
    # 0.5 is the float32 of 0.50000001 too, but only 0.10000000149... shows that it was rounded.
    expected = _round_to_float32(value)
    is_close = math.isclose(rounded, expected, rel_tol=_RELATIVE_TOLERANCE)
    if not is_close or abs(expected) >= _MAX_FLOAT32:
        return False
    shortest_decimal = float(str(np.float32(expected)))
    return shortest_decimal != expected


def _round_to_float32(value: float) -> float:
    return float(np.float32(value)) if abs(value) < _MAX_FLOAT32 else value
