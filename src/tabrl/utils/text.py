"""Format values for messages."""

from collections.abc import Callable, Sequence
from typing import Any


def format_truncated_list(
    items: Sequence[Any], max_count: int, format_item: Callable[[Any], str] = str
) -> str:
    """The first `max_count` items, and the number of the others: "a, b and 3 more"."""
    text = ", ".join(map(format_item, items[:max_count]))
    omitted_count = len(items) - max_count
    return f"{text} and {omitted_count:,} more" if omitted_count > 0 else text
