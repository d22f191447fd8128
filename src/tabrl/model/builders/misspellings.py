"""Find a next state that has no rows only because it is misspelled.

Such a state would be terminal, which changes every value. Differences that the defined states
already show among themselves are a naming scheme, as in game boards, and are not reported.
"""

import contextlib
import re
from collections.abc import Iterator
from itertools import compress
from typing import Any, Literal, NamedTuple
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from tabrl.errors import InputError
from tabrl.model.alignment import align_mask, find_indices, read_vector
from tabrl.model.label_keys import NUMBER_PATTERN, collect_leaves, has_dotted_indices
from tabrl.model.labels import Labels
from tabrl.runtime.arrays import MAX_EXACT_INTEGER, BoolArray, FloatArray

Edit = Literal["transposition", "insertion", "substitution"]

# ANSI colour codes, control characters other than whitespace, and format characters (Unicode
# category Cf), such as zero-width spaces. The pattern is valid for both `re` and Polars.
INVISIBLE_PATTERN = (
    r"\x1b\[[\d;]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\xad\u0600-\u0605\u061c\u06dd"
    r"\u070f\u0890\u0891\u08e2\u180e\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufeff\ufff9-\ufffb"
    r"\U000110bd\U000110cd\U00013430-\U0001343f\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    r"\U000e0001\U000e0020-\U000e007f]"
)
# Misspellings also ignore the next-line control, combining accents and variation selectors.
_IGNORED = re.compile(INVISIBLE_PATTERN + r"|[\x85\u0300-\u036f\ufe00-\ufe0f]")
_OTHER_SPACE = re.compile(r"[\t\v\f\r\u1680\u2028\u2029]")  # NFKD turns the rest into " ".
_SPELLING_VARIANTS = {
    ", ": ",",
    "[": "(",
    "]": ")",
    "−": "-",
    "\ntrue\n": "\n1\n",
    "\nfalse\n": "\n0\n",
}
_NUMBER = re.compile(NUMBER_PATTERN)
_LETTER = r"[^\W\d_]"
_WORD = re.compile(f"{_LETTER}{{2,}}")
# A space or hyphen between two words, or a space between a letter and a digit.
_SEPARATOR = re.compile(
    rf"[ -](?<={_LETTER}{{2}}.) *(?={_LETTER}{{2}})| (?<={_LETTER} )(?=\d)| (?<=\d )(?={_LETTER})"
)
_MAX_WORD_LENGTH = 40
_MAX_UNKNOWN_WORDS = 1000  # More are generated names, of which some resemble others by chance.
_MAX_ABBREVIATION_LENGTH = 3
_MIN_DISTINCT_LETTERS = 3  # 'xoxo' and 'HHT' are not words.
# If this many defined states differ from another only in case, case is part of the naming scheme.
_MIN_CASE_COLLISIONS = 3
# If this many known words are one edit from another, and so many unknown words are expected to be
# by chance, an edit is no evidence of a misspelling.
_MIN_SIMILAR_WORDS = 6
_MAX_EXPECTED_CHANCE_MATCHES = 0.1
# A number is a rounded form of a defined one if the difference is within both of these fractions:
# of the largest defined magnitude, and of the smallest gap between defined numbers.
_ROUNDING_MAGNITUDE_TOLERANCE = 1e-6
_ROUNDING_GAP_TOLERANCE = 1e-3
# The length from which a word with this edit counts as a misspelling. In short words, and at the
# first letter, unrelated words are often one edit apart.
_MIN_TYPO_LENGTHS = {
    "transposition": {"first": 0, "interior": 0, "last": 0},
    "insertion": {"first": 6, "interior": 0, "last": 4},
    "substitution": {"first": 8, "interior": 4, "last": 6},
}
# These are one edit from many ordinary words: end and send, won and worn, exit and edit.
_TERMINAL_NAMES = frozenset(
    {"bust", "closed", "dead", "died", "done", "draw", "end", "ended", "exit", "fail", "failed"}
    | {"goal", "gone", "halt", "hole", "home", "lose", "loss", "lost", "out", "paid", "passed"}
    | {"pit", "quit", "retired", "sink", "sold", "stop", "tie", "trap", "win", "won"}
)


class Declarations(NamedTuple):
    """The options in which a caller names states, and so confirms their spelling."""

    terminals: Any = ()
    state_rewards: Any = None

    @classmethod
    def create(cls, terminals: Any, state_rewards: Any) -> "Declarations":
        """An iterator of `terminals` is stored as a list, so that the model can read it again."""
        return cls(list(terminals) if isinstance(terminals, Iterator) else terminals, state_rewards)

    def find_states(self, states: Labels) -> BoolArray:
        """By state: whether one of the options names it."""
        is_declared = np.zeros(len(states), np.bool_)
        with contextlib.suppress(InputError):  # `MDP` reports an invalid option.
            is_declared |= align_mask("terminals", self.terminals, states)
            rewards = read_vector("state_rewards", self.state_rewards)
            if rewards is not None and not rewards.rows.is_default:
                is_declared[find_indices("state_rewards", rewards.rows.labels, states)] = True
        return is_declared


NO_DECLARATIONS = Declarations()


def find_misspelled_state(
    states: Labels, is_defined: BoolArray, next_states: NDArray[np.integer[Any]]
) -> tuple[int, int] | None:
    """The index of an undefined next state that resembles a defined state, and of that state.

    A state is defined if it has rows or is declared terminal. `next_states` has the indices that
    are reached without ending the episode. The time is linear in the total length of the labels.
    """
    if is_defined.all():
        return None
    if not isinstance(states[0], str) and set(map(type, collect_leaves(states))) == {int}:
        return None
    is_undefined = ~is_defined & (np.bincount(next_states, minlength=len(states)) > 0)
    texts = [str(label) if isinstance(label, str | tuple | float) else "" for label in states]
    has_text = np.fromiter(map(bool, texts), np.bool_, len(texts))
    is_undefined = has_text & is_undefined
    is_defined = has_text & is_defined
    if not is_undefined.any() or not is_defined.any():
        return None
    undefined = list(compress(texts, is_undefined.tolist()))
    defined = list(compress(texts, is_defined.tolist()))
    for find_match in (_find_reformatted, _find_rounded_number, _find_mistyped_word):
        if (match := find_match(undefined, defined)) is not None:
            undefined_index, defined_index = match
            misspelled = np.flatnonzero(is_undefined)[undefined_index]
            intended = np.flatnonzero(is_defined)[defined_index]
            return int(misspelled), int(intended)
    return None


def _join_lines(texts: list[str]) -> str:
    """One line per text, so that each substitution is a single pass in C."""
    lines = "\n".join(texts)
    if lines.count("\n") >= len(texts):
        lines = "\n".join(text.replace("\n", " ") for text in texts)
    return lines


def _normalize_lines(lines: str) -> str:
    """Remove differences of case, width, invisible characters and punctuation."""
    lines = _IGNORED.sub("", normalize("NFKD", lines)).casefold()
    lines = _OTHER_SPACE.sub(" ", f"\n{lines}\n")
    if " \n" in lines or "\n " in lines:
        lines = "\n".join(map(str.strip, lines.split("\n")))
    lines = re.sub(r"'([^'\n]*)'", r"\1", lines)
    for variant, canonical in _SPELLING_VARIANTS.items():
        lines = lines.replace(variant, canonical)
    return re.sub(r"[.,;]\n", "\n", lines)[1:-1].replace("_", " ")


def _find_reformatted(undefined: list[str], defined: list[str]) -> tuple[int, int] | None:
    """Match 'Low' to 'low', and 'verylow' to 'very low'."""
    undefined_lines = _normalize_lines(_join_lines(undefined))
    defined_lines = _normalize_lines(_join_lines(defined))
    loose_matches = _match_lines(_remove_spacing(undefined_lines), _remove_spacing(defined_lines))
    if next(loose_matches, None) is None:  # the usual case, in one pass
        return None
    case_collision_count = len(defined) - len(set(map(str.casefold, defined)))
    is_case_sensitive = case_collision_count >= _MIN_CASE_COLLISIONS
    for undefined_index, defined_index in _match_lines(undefined_lines, defined_lines):
        first = undefined[undefined_index]
        second = defined[defined_index]
        # The boards 'x  ' and ' x ' differ, although both lose their outer spaces.
        is_shifted = len(first) == len(second) and first.strip() == second.strip()
        if not is_shifted and not (is_case_sensitive and first.casefold() == second.casefold()):
            return undefined_index, defined_index
    defined_lines = _SEPARATOR.sub("", defined_lines)
    for undefined_index, defined_index in _match_lines(
        _SEPARATOR.sub("", undefined_lines), defined_lines
    ):
        if len(set(defined_lines.split("\n"))) < len(defined):
            break  # Separators distinguish some of the defined states.
        first = re.sub(r"[-_]", " ", undefined[undefined_index])
        second = re.sub(r"[-_]", " ", defined[defined_index])
        if len(first) != len(second) or first.casefold() == second.casefold():
            return undefined_index, defined_index
    return None


def _remove_spacing(lines: str) -> str:
    return lines.replace(" ", "").replace("-", "")


def _match_lines(first: str, second: str) -> Iterator[tuple[int, int]]:
    """The indices of lines that are equal and not blank."""
    indices = {line: index for index, line in enumerate(first.split("\n")) if line.strip()}
    lines = second.split("\n")
    if not indices.keys().isdisjoint(lines):
        yield from ((indices[line], other) for other, line in enumerate(lines) if line in indices)


def _find_rounded_number(undefined: list[str], defined: list[str]) -> tuple[int, int] | None:
    """Match 0.333333 to 0.3333333333333333, and 5.6e-17 to 0."""
    if "," in _join_lines(undefined + defined) and any(map(_NUMBER.fullmatch, undefined + defined)):
        # Beside plain numbers, 0,5 has a decimal comma and is not a pair of coordinates.
        undefined = [text.replace(",", ".") for text in undefined]
        defined = [text.replace(",", ".") for text in defined]
    if not any(map(_NUMBER.fullmatch, undefined)):
        return None
    labels = undefined + defined
    if not re.search(r"\.|e-", _join_lines(labels)):
        return None
    values = _parse_numbers(undefined)
    references = _parse_numbers(defined)
    levels = np.unique(references[np.isfinite(references)])
    if len(levels) == 0:
        return None
    tolerance = min(
        _ROUNDING_MAGNITUDE_TOLERANCE * np.abs(levels).max(),
        _ROUNDING_GAP_TOLERANCE * np.diff(levels).min(initial=np.inf),
    )
    nearest = levels[np.searchsorted(levels, values - tolerance).clip(max=len(levels) - 1)]
    is_fraction = (values != np.floor(values)) | (nearest != np.floor(nearest))
    is_equal = (values == nearest) & (np.abs(values) < MAX_EXACT_INTEGER)
    is_match = is_equal | (is_fraction & (np.abs(values - nearest) <= tolerance))
    if is_match.any() and has_dotted_indices(labels):
        is_match &= ~is_equal
    if not is_match.any():
        return None
    index = int(is_match.argmax())
    return index, int(np.argmax(references == nearest[index]))


def _parse_numbers(texts: list[str]) -> FloatArray:
    """NaN for each text that is not a number."""
    return np.array([float(text) if _NUMBER.fullmatch(text) else np.nan for text in texts])


def _find_mistyped_word(undefined: list[str], defined: list[str]) -> tuple[int, int] | None:
    """Match 'borken 2' to 'broken 2': one word is unknown, and one edit from a known word."""
    undefined_lines = _split_words(undefined)
    unknown_words = set(filter(_could_be_word, _WORD.findall(undefined_lines))) - _TERMINAL_NAMES
    if not unknown_words:
        return None
    defined_lines = _split_words(defined)
    vocabulary = set(_WORD.findall(defined_lines))
    unknown_words -= vocabulary
    if len(unknown_words) > _MAX_UNKNOWN_WORDS:
        return None
    corrections = _find_corrections(unknown_words, vocabulary)
    if not corrections:
        return None
    defined_indices = {line: index for index, line in enumerate(defined_lines.split("\n"))}
    for index, line in enumerate(undefined_lines.split("\n")):
        for match in _WORD.finditer(line):
            if len(match[0]) <= _MAX_ABBREVIATION_LENGTH and undefined[index].isupper():
                continue
            for word in corrections.get(match[0], ()):
                corrected = line[: match.start()] + word + line[match.end() :]
                if corrected in defined_indices:
                    return index, defined_indices[corrected]
    return None


def _split_words(texts: list[str]) -> str:
    """Normalized lines, in which camelCase is split into words."""
    return _normalize_lines(re.sub(r"([A-Z])(?<=[a-z].)", r" \1", _join_lines(texts)))


def _could_be_word(word: str) -> bool:
    return len(word) <= _MAX_WORD_LENGTH


def _find_corrections(unknown_words: set[str], vocabulary: set[str]) -> dict[str, list[str]]:
    """For each unknown word, the words of `vocabulary` of which it is a likely misspelling."""
    # Two words that are one edit apart are equal after deleting at most one letter from each.
    unknown_variants = {variant for word in unknown_words for variant in _list_deletions(word)}
    lengths = {len(word) + change for word in unknown_words for change in (-1, 0, 1)}
    if not any(
        len(word) in lengths and not unknown_variants.isdisjoint(_list_deletions(word))
        for word in vocabulary
    ):
        return {}
    by_variant: dict[str, list[str]] = {}
    for word in sorted(filter(_could_be_word, vocabulary)):
        for variant in _list_deletions(word):
            by_variant.setdefault(variant, []).append(word)
    similar_count = len({word for words in by_variant.values() if len(words) > 1 for word in words})
    expected_matches = similar_count / len(vocabulary) * len(unknown_words)
    if similar_count >= _MIN_SIMILAR_WORDS and expected_matches > _MAX_EXPECTED_CHANCE_MATCHES:
        return {}

    def find_neighbors(word: str) -> dict[str, tuple[Edit, int]]:
        candidates = {other for key in _list_deletions(word) for other in by_variant.get(key, ())}
        return {other: edit for other in sorted(candidates) if (edit := _find_edit(word, other))}

    corrections: dict[str, list[str]] = {}
    for word in unknown_words:
        for known, (edit, index) in find_neighbors(word).items():
            known_edits = [other_edit for other_edit, _ in find_neighbors(known).values()]
            is_naming_scheme = edit in known_edits or len(known_edits) > 1
            if not is_naming_scheme and _is_likely_typo(word, known, edit, index):
                corrections.setdefault(word, []).append(known)
    return corrections


def _list_deletions(word: str) -> set[str]:
    """`word`, and every string that deleting one of its letters gives."""
    return {word[:index] + word[index + 1 :] for index in range(len(word) + 1)}


def _find_edit(first: str, second: str) -> tuple[Edit, int] | None:
    """The single edit that turns the shorter word into the longer, and its index."""
    shorter, longer = sorted((first, second), key=len)
    pairs = enumerate(zip(shorter, longer, strict=False))
    index = next((index for index, (left, right) in pairs if left != right), len(shorter))
    if len(shorter) < len(longer):
        return ("insertion", index) if shorter[index:] == longer[index + 1 :] else None
    if shorter == longer:
        return None
    if shorter[index + 1 :] == longer[index + 1 :]:
        return "substitution", index
    swapped = shorter[:index] + shorter[index : index + 2][::-1] + shorter[index + 2 :]
    return ("transposition", index) if swapped == longer else None


def _is_likely_typo(word: str, known: str, edit: Edit, index: int) -> bool:
    """Whether `word`, which differs from `known` by `edit` at `index`, is a misspelling of it."""
    if len(set(known)) < _MIN_DISTINCT_LETTERS:
        return False
    length = max(len(word), len(known))
    if index == 0:
        location = "first"
    elif index < length - 1:
        location = "interior"
    else:
        location = "last"
    return length >= _MIN_TYPO_LENGTHS[edit][location]
