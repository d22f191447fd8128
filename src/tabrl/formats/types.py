"""The types and constants that describe sources of data. This module does not import Polars."""

import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias

from numpy.typing import NDArray

STANDARD_INPUT = "-"  # the path that selects it
TABLE_OUTPUT_SUFFIXES = ".csv", ".tsv", ".parquet", ".xlsx"


class DataFrame(Protocol):
    """A pandas or Polars data frame, or a Polars lazy frame."""

    @property
    def columns(self) -> Any: ...


FilePath: TypeAlias = str | os.PathLike[str]
# A data frame, a dict of columns, a list of row dicts or a NumPy structured array.
TableData: TypeAlias = DataFrame | Mapping[Any, Any] | Sequence[Mapping[Any, Any]] | NDArray[Any]
TableSource: TypeAlias = FilePath | TableData

DecimalMark: TypeAlias = Literal[".", ","]
DateOrder: TypeAlias = Literal["ymd", "dmy", "mdy"]
LookalikeMode: TypeAlias = Literal["merge", "keep"]
