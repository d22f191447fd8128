"""Rebuild tuple labels from files, without importing a user's class or evaluating text."""

import ast
import collections
import functools
import re
from collections.abc import Iterable
from typing import Any

_TUPLE_TEXT = re.compile(r"\w*\(.*\)")
# The common case, such as (3, 4), which is parsed without `ast`.
_INTEGER_TUPLE_TEXT = re.compile(r"\(-?[0-9]{1,18}(?:, -?[0-9]{1,18})+\)")
_STRING_LITERAL = re.compile(r"'[^']*'")
_INVALID_NUMBER_LITERAL = re.compile(r"\d[a-df-zA-Z]")  # such as 1st, but not 1e3
_MAX_CACHED_TYPES = 1024


def create_named_tuple(name: str, fields: tuple[str, ...], items: Iterable[Any]) -> tuple[Any, ...]:
    """A named tuple that has the fields and the repr of the original, and is equal to it."""
    label: tuple[Any, ...] = _create_named_tuple_type(name, fields)(*items)
    return label


def parse_tuple_labels(labels: Iterable[Any]) -> list[Any]:
    """`labels`, with a tuple for each string that is exactly the repr of that tuple.

    Nothing is converted if two results would be equal, as (1, 0) and (True, 0) are.
    """
    original_labels = list(labels)
    parsed_labels = list(map(_parse_label, original_labels))
    return parsed_labels if len(set(parsed_labels)) == len(parsed_labels) else original_labels


@functools.lru_cache(maxsize=_MAX_CACHED_TYPES)
def _create_named_tuple_type(name: str, fields: tuple[str, ...]) -> Any:
    def reduce_label(label: tuple[Any, ...]) -> tuple[Any, ...]:
        return create_named_tuple, (name, fields, tuple(label))

    # `namedtuple` accepts only identifiers. The type is in no module, so pickle needs `__reduce__`.
    base: Any = collections.namedtuple(name, fields, rename=True)  # type: ignore[misc]
    return type(name, (base,), {"__slots__": (), "__reduce__": reduce_label})


def _parse_label(text: Any) -> Any:
    if not isinstance(text, str) or not _TUPLE_TEXT.fullmatch(text):
        return text
    try:
        if _INTEGER_TUPLE_TEXT.fullmatch(text):
            label: Any = tuple(map(int, text[1:-1].split(",")))
        elif _triggers_syntax_warning(text):
            return text
        else:
            label = _convert_node(ast.parse(text, mode="eval").body)
        hash(label)  # A tuple that contains a list cannot be a label.
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        return text
    return label if isinstance(label, tuple) and repr(label) == text else text


def _triggers_syntax_warning(text: str) -> bool:
    """Whether `ast.parse` might warn of an invalid escape sequence or number literal."""
    return "\\" in text or bool(_INVALID_NUMBER_LITERAL.search(_STRING_LITERAL.sub("", text)))


def _convert_node(node: ast.expr) -> Any:
    if isinstance(node, ast.Tuple):
        return tuple(map(_convert_node, node.elts))
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.keywords:
        fields = tuple(str(keyword.arg) for keyword in node.keywords)
        items = [_convert_node(keyword.value) for keyword in node.keywords]
        return create_named_tuple(node.func.id, fields, items)
    return ast.literal_eval(node)
