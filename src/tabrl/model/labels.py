"""The labels of states and actions, and their lookup."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias, overload
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from tabrl.errors import InputError
from tabrl.model.label_keys import LabelKey, are_keys_close, compute_key, round_key

if TYPE_CHECKING:
    import polars

# Any hashable value. Unlike `Hashable`, the alias lets callers use a returned label as they like.
Label: TypeAlias = Any

_MAX_REPR_LABELS = 12


class Labels(Sequence[Any]):
    """Distinct labels in a fixed order. `find` and `index` accept any representation of one."""

    def __init__(self, kind: str, labels: Iterable[Hashable], distinct: bool = False) -> None:
        """`kind` is a noun for messages, such as "state". `distinct` skips the duplicate check."""
        self.kind = kind
        if isinstance(labels, np.ndarray):
            labels = labels.tolist()
        self._labels: Sequence[Hashable] = labels if isinstance(labels, range) else tuple(labels)
        if not (distinct or isinstance(labels, range)) and len(self._indices) < len(self):
            repeated = next(
                label for index, label in enumerate(self) if self._indices[label] != index
            )
            raise InputError(f"The {kind} {repeated!r} is listed twice.")

    def __len__(self) -> int:
        return len(self._labels)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._labels)

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Any]: ...
    def __getitem__(self, index: int | slice) -> Any:
        return self._labels[index]

    def __contains__(self, label: object) -> bool:
        return label in self._indices

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        suffix = f", ... {len(self):,} in all" if len(self) > _MAX_REPR_LABELS else ""
        return f"[{', '.join(map(repr, self[:_MAX_REPR_LABELS]))}{suffix}]"

    def index(self, label: Hashable) -> int:  # type: ignore[override]
        """The index that `find` gives. Raises InputError where that is None."""
        if (index := self.find(label)) is not None:
            return index
        if matches := self.find_all(label):
            raise InputError(
                f"The {self.kind} {label!r} is ambiguous: it matches both "
                f"{self[matches[0]]!r} and {self[matches[1]]!r}."
            )
        raise InputError(f"There is no {self.kind} {label!r}. The {self.kind}s are {self!r}.")

    def find(self, label: object) -> int | None:
        """The index of the one label that matches, or None if none or several do.

        An equal label is preferred, then one with the same text, then the same number or tuple
        in another representation: 1, 1.0 and "1.0" match, but "007" is not 7.
        """
        if isinstance(self._labels, range) and type(label) is int:
            return self._labels.index(label) if label in self._labels else None
        try:
            return self._indices[label]
        except (KeyError, TypeError):
            matches = self.find_all(label)
        return matches[0] if len(matches) == 1 else None

    def find_all(self, label: object) -> list[int]:
        """The indices of the labels that match best, for a `label` that equals none of them."""
        if (index := self._indices_by_text.get(normalize("NFC", str(label)))) is not None:
            return [index]
        key = compute_key(label)
        candidates = self._keys_by_rounded_key.get(round_key(key), [])
        equal = [index for index, other in candidates if other == key]
        return equal or [index for index, other in candidates if are_keys_close(key, other)]

    def to_series(self, name: str, indices: NDArray[np.integer] | None = None) -> "polars.Series":
        """The labels at `indices`, or all of them, as a Series. The index -1 gives null.

        The dtype is Int64 if every label is an integer, and otherwise String.
        """
        import polars

        if isinstance(self._labels, range) or all(map(_is_int64, self)):
            column = polars.Series(name, self._labels, polars.Int64)
        else:
            column = polars.Series(name, self.texts, polars.String)
        # The index -1 selects the appended null.
        return column if indices is None else column.extend_constant(None, 1).gather(indices)

    @cached_property
    def texts(self) -> list[str]:
        """Each label as it is written in tables and JSON."""
        with np.printoptions(legacy="1.25"):  # (3, 4), and not (np.int64(3), np.int64(4))
            texts = list(map(str, self))
        if len(set(texts)) < len(texts):  # such as 1 and "1"
            return [repr(label) for label in self]
        return texts

    @cached_property
    def _indices(self) -> dict[object, int]:
        try:
            return {label: index for index, label in enumerate(self._labels)}
        except TypeError as error:
            raise InputError(f"Each {self.kind} label must be hashable ({error}).") from None

    @cached_property
    def _indices_by_text(self) -> dict[str, int]:
        return {normalize("NFC", text): index for index, text in enumerate(self.texts)}

    @cached_property
    def _keys_by_rounded_key(self) -> dict[LabelKey, list[tuple[int, LabelKey]]]:
        buckets: dict[LabelKey, list[tuple[int, LabelKey]]] = {}
        for index, key in enumerate(map(compute_key, self)):
            buckets.setdefault(round_key(key), []).append((index, key))
        return buckets


def _is_int64(label: object) -> bool:
    return type(label) is int and abs(label) < 2**63
