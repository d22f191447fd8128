"""Parse the statements of a Cassandra .mdp or .pomdp file.

A statement is a keyword, a colon, and a body that extends to the next keyword. The preamble
declares `discount`, `values`, `states`, `actions` and `observations`. `start` defines the start
distribution. `T`, `O` and `R` assign an entry, a row or a matrix of those arrays.
"""

import math
import re
from typing import NamedTuple

import numpy as np

from tabrl.errors import InputError
from tabrl.formats.wildcard_array import WILDCARD, AxisIndex, WildcardArray
from tabrl.model.labels import Labels
from tabrl.model.validation import PROBABILITY_SUM_TOLERANCE
from tabrl.runtime.arrays import FloatArray

# With wildcards a few bytes can declare a model of any size, so this format has its own limits.
MAX_PAIRS = 5_000_000
MAX_ENTRIES = 20_000_000
_MAX_ARRAY_SIZE = 2**62  # so that a flat index fits in an int64

_ARRAY_AXES = {
    "T": ("action", "state", "state"),
    "O": ("action", "state", "observation"),
    "R": ("action", "state", "state", "observation"),
}
OBSERVATION_AXIS = _ARRAY_AXES["R"].index("observation")

_KEYWORD = re.compile(
    r"(?<![^\s])(discount|values|states|actions|observations|start(?:\s+(?:in|ex)clude)?|[TOR])\s*:"
)
_COMMENT = re.compile(r"#[^\r\n]*")
_NUMBER_LIKE = re.compile(r"[-+.\deE]+")
_DECLARED_KINDS = {"states": "state", "actions": "action", "observations": "observation"}
_IS_COST = {"reward": False, "rewards": False, "cost": True, "costs": True}
_SHORTHANDS = "uniform", "identity", "reset"

_MAX_COLON_DISTANCE = 80  # how far to look back for a colon, which keeps parsing linear in time
_MAX_INDEX_DIGITS = 99  # `int` raises ValueError for thousands of digits.
_MAX_SHOWN_LENGTH = 80  # of text that a message quotes


class _Statement(NamedTuple):
    offset: int  # of the keyword in the text
    keyword: str
    body: str


class CassandraParser:
    """Accumulates the statements of a file."""

    def __init__(self, allows_observations: bool) -> None:
        self.labels: dict[str, Labels] = {}  # by kind: "state", "action" or "observation"
        self.discount: float | None = None
        self.minimize = False
        self.start: FloatArray | None = None
        self._allows_observations = allows_observations
        self._arrays: dict[str, WildcardArray] = {}
        self._shorthand_entry_count = 0  # of `identity` and `reset`, which are stored expanded

    def parse_statement(self, keyword: str, body: str) -> None:
        if keyword in _ARRAY_AXES:
            self._parse_assignment(keyword, [field.split() for field in body.split(":")])
            return
        tokens = body.split()
        text = " ".join(tokens)
        if keyword.startswith("start"):
            self.start = self._parse_start(keyword, tokens)
        elif keyword == "discount" and len(tokens) == 1:
            self.discount = float(_parse_numbers(tokens)[0])
        elif keyword == "values" and text.lower() in _IS_COST:
            self.minimize = _IS_COST[text.lower()]
        elif keyword in _DECLARED_KINDS and tokens and ":" not in body:
            self._declare_labels(_DECLARED_KINDS[keyword], tokens)
        else:
            raise InputError(f"cannot parse '{keyword}: {text[:_MAX_SHOWN_LENGTH]}'.")

    def get_array(self, keyword: str) -> WildcardArray:
        """The array "T", "O" or "R". It is created, with zeros, on first use."""
        if keyword not in self._arrays:
            shape = [self._count_labels(kind) for kind in _ARRAY_AXES[keyword]]
            action_count, state_count = shape[:2]
            if action_count * state_count > MAX_PAIRS or math.prod(shape) >= _MAX_ARRAY_SIZE:
                raise InputError(
                    f"the model is too large: the limit is {MAX_PAIRS:,} states × actions."
                )
            self._arrays[keyword] = WildcardArray(shape)
        return self._arrays[keyword]

    def _declare_labels(self, kind: str, tokens: list[str]) -> None:
        """`tokens` is a count or a list of names."""
        if kind == "observation" and not self._allows_observations:
            raise InputError(
                "this is a POMDP, which tabrl does not solve. To load its fully observed MDP, in "
                "which the agent observes the state and whose value is an upper bound, pass "
                "fully_observed=True (--fully-observed)."
            )
        if len(tokens) > 1 or not _is_index(tokens[0]):
            self.labels[kind] = Labels(kind, tokens)
            return
        count = int(tokens[0])
        if not 1 <= count <= MAX_PAIRS:
            raise InputError(f"there must be from 1 to {MAX_PAIRS:,} {kind}s, not {count:,}.")
        self.labels[kind] = Labels(kind, range(count))

    def _count_labels(self, kind: str) -> int:
        if kind in self.labels:
            return len(self.labels[kind])
        if kind == "observation":  # An MDP may still have this field in its rewards.
            return 1
        raise InputError(f"the {kind}s are not declared. Add a line '{kind}s: ...'.")

    def _parse_index(self, kind: str, token: str) -> int | None:
        """The index that a name or a number refers to, or WILDCARD for *."""
        count = self._count_labels(kind)
        if token == "*":
            return WILDCARD
        labels = self.labels.get(kind)
        if labels is not None and isinstance(labels[0], str) and token in labels:
            return labels.index(token)
        if _is_index(token) and int(token) < count:
            return int(token)
        raise InputError(
            f"there is no {kind} {token[:_MAX_SHOWN_LENGTH]!r}. There are {count:,}, indexed "
            "from 0."
        )

    def _parse_start(self, keyword: str, tokens: list[str]) -> FloatArray:
        """`tokens` is `uniform`, a probability per state, or the states to include or exclude."""
        state_count = self._count_labels("state")
        if tokens == ["uniform"]:
            return _create_uniform_distribution(state_count)
        is_vector = len(tokens) == state_count and all(map(_NUMBER_LIKE.fullmatch, tokens))
        if keyword == "start" and is_vector:
            probabilities = _parse_numbers(tokens)
            is_normalized = abs(probabilities.sum() - 1) <= PROBABILITY_SUM_TOLERANCE
            # Integers that do not sum to 1 are a list of states.
            if is_normalized or not all(map(_is_index, tokens)):
                return probabilities
        is_listed = np.zeros(state_count, np.bool_)
        for token in tokens:
            state = self._parse_index("state", token)
            is_listed[slice(None) if state is WILDCARD else state] = True
        is_start = ~is_listed if keyword == "start exclude" else is_listed
        if not is_start.any():
            raise InputError("the set of start states is empty.")
        return is_start / float(is_start.sum())

    def _parse_assignment(self, keyword: str, fields: list[list[str]]) -> None:
        """Parse a T, O or R statement. `fields` has the tokens between its colons."""
        array = self.get_array(keyword)
        index_tokens, value_tokens = _split_assignment(keyword, array.shape, fields)
        indices: list[AxisIndex] = [
            self._parse_index(kind, token)
            for kind, token in zip(_ARRAY_AXES[keyword], index_tokens, strict=False)
        ]
        if value_tokens[0] in _SHORTHANDS:
            self._assign_shorthand(keyword, indices, value_tokens[0])
        elif len(value_tokens) == 1:
            array.assign(indices, float(_parse_numbers(value_tokens)[0]))
        else:  # A row or a matrix is stored as one assignment of 0 and its nonzero entries.
            values = _parse_numbers(value_tokens).reshape(array.shape[len(indices) :])
            array.assign(indices, 0.0)
            if values.any():
                array.assign([*indices, *np.nonzero(values)], values[values != 0])

    def _assign_shorthand(self, keyword: str, indices: list[AxisIndex], shorthand: str) -> None:
        array = self._arrays[keyword]
        block_shape = array.shape[len(indices) :]
        is_distribution = keyword != "R" and len(block_shape) > 0
        if shorthand == "uniform" and is_distribution:
            array.assign(indices, 1 / block_shape[-1])
            return
        states = np.arange(self._count_labels("state"))
        self._shorthand_entry_count += len(states)
        validate_entry_count(self._shorthand_entry_count)
        array.assign(indices, 0.0)
        if shorthand == "identity" and is_distribution and block_shape == (len(states),) * 2:
            array.assign([*indices, states, states], 1.0)
        elif shorthand == "reset" and is_distribution and keyword == "T":
            action = indices[0]
            state = indices[1] if len(indices) > 1 else WILDCARD
            start = _create_uniform_distribution(len(states)) if self.start is None else self.start
            array.assign([action, state, states], start)
        else:
            raise InputError(f"{shorthand!r} cannot be used here.")


def parse_cassandra(source_name: str, text: str, allows_observations: bool) -> CassandraParser:
    """Parse every statement. An InputError gives the line on which the statement starts."""
    text = _COMMENT.sub("", text)
    parser = CassandraParser(allows_observations)
    offset = 0
    try:
        for statement in sorted(_split_statements(text), key=_get_parse_order):
            offset = statement.offset
            parser.parse_statement(statement.keyword, statement.body)
    except InputError as error:
        line_number = len(text[: offset + 1].splitlines())
        raise InputError(f"{source_name}, line {line_number}: {error}") from None
    return parser


def validate_entry_count(entry_count: int) -> None:
    if entry_count > MAX_ENTRIES:
        raise InputError(
            f"the model is too large, with {entry_count:,} entries; the limit is {MAX_ENTRIES:,}."
        )


def _split_statements(text: str) -> list[_Statement]:
    # A token that follows a colon is a label, even if it is spelled like a keyword.
    keywords = [
        match for match in _KEYWORD.finditer(text) if not _is_after_colon(text, match.start())
    ]
    offsets = [*(match.start() for match in keywords), len(text)]
    if leading_tokens := text[: offsets[0]].split():
        raise InputError(
            "expected a keyword such as 'discount:' or 'states:', but found "
            f"{leading_tokens[0][:_MAX_SHOWN_LENGTH]!r}."
        )
    return [
        _Statement(match.start(), keyword=" ".join(match[1].split()), body=text[match.end() : end])
        for match, end in zip(keywords, offsets[1:], strict=True)
    ]


def _is_after_colon(text: str, offset: int) -> bool:
    return text[max(offset - _MAX_COLON_DISTANCE, 0) : offset].rstrip(" \t").endswith(":")


def _get_parse_order(statement: _Statement) -> int:
    """The preamble may be anywhere, but `start` depends on it, and `reset` depends on `start`."""
    if statement.keyword in _ARRAY_AXES:
        return 2
    return 1 if statement.keyword.startswith("start") else 0


def _split_assignment(
    keyword: str, shape: tuple[int, ...], fields: list[list[str]]
) -> tuple[list[str], list[str]]:
    """The index tokens and the value tokens of an assignment to an array of `shape`."""
    *index_fields, last_field = fields
    if not last_field or any(len(field) != 1 for field in index_fields):
        raise InputError(
            f"expected '{keyword}: {' : '.join(_ARRAY_AXES[keyword])} number', or a shorter form."
        )
    leading_tokens = [field[0] for field in index_fields]
    index_tokens = [*leading_tokens, last_field[0]]
    value_tokens = last_field[1:]
    if _is_block_complete(shape, len(index_tokens), value_tokens):
        return index_tokens, value_tokens
    # Some writers put a colon before the values.
    if leading_tokens and _is_block_complete(shape, len(leading_tokens), last_field):
        return leading_tokens, last_field
    expected_count = math.prod(shape[len(index_tokens) :]) if len(index_tokens) <= len(shape) else 0
    raise InputError(
        f"expected {expected_count:,} {'number' if expected_count == 1 else 'numbers'} after "
        f"'{keyword}: {' : '.join(index_tokens)[:_MAX_SHOWN_LENGTH]}', but found "
        f"{len(value_tokens):,}."
    )


def _is_block_complete(shape: tuple[int, ...], index_count: int, value_tokens: list[str]) -> bool:
    """Whether `value_tokens` fill the axes of `shape` that follow the first `index_count`."""
    if index_count > len(shape):
        return False
    is_shorthand = len(value_tokens) == 1 and value_tokens[0] in _SHORTHANDS
    return is_shorthand or len(value_tokens) == math.prod(shape[index_count:])


def _parse_numbers(tokens: list[str]) -> FloatArray:
    try:
        numbers = np.array(tokens, np.float64)
    except ValueError as error:
        raise InputError(f"expected a number: {str(error)[:_MAX_SHOWN_LENGTH]}.") from None
    is_finite = np.isfinite(numbers)
    if not is_finite.all():
        raise InputError(f"{tokens[is_finite.argmin()]!r} is not a finite number.")
    return numbers


def _is_index(token: str) -> bool:
    return token.isascii() and token.isdigit() and len(token) <= _MAX_INDEX_DIGITS


def _create_uniform_distribution(state_count: int) -> FloatArray:
    return np.full(state_count, 1 / state_count)
