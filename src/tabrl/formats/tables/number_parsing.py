"""Polars expressions that parse numbers as people and spreadsheets write them."""

import polars as pl

DECIMAL_MARKS = ".", ","
SPREADSHEET_ERRORS = frozenset(
    ["#N/A", "#REF!", "#DIV/0!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"]
)

_UNSIGNED_FLOAT = r"([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?"
_FRACTION_OR_PERCENTAGE = (
    rf"^(?<numerator>[-+]?{_UNSIGNED_FLOAT})(/(?<denominator>{_UNSIGNED_FLOAT}))?(?<percent>%)?$"
)
_SPACED_DIGIT_GROUP = r"(\d)[\s'\u{2019}](\d{3})"  # 1 000, or the Swiss 1'000
_FULL_WIDTH_OFFSET = 0xFEE0  # from an ASCII character to its full-width form
# Only these are normalized: NFKC would also turn 10 with a superscript 2 into 102.
_FULL_WIDTH_TO_ASCII = {
    chr(ord(character) + _FULL_WIDTH_OFFSET): character for character in "0123456789+-.,/%()"
}


def cast_to_text(column: pl.Series) -> pl.Series:
    """Any column as text, including the types that Polars cannot cast."""
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Duration):
        texts = [None if cell is None else str(cell) for cell in column.to_list()]
        return pl.Series(column.name, texts, dtype=pl.String)
    return column.cast(pl.String)


def normalize_number_text(cell: pl.Expr) -> pl.Expr:
    """Reduce a cell to the syntax of `parse_number`, without interpreting its points or commas."""
    return (
        cell.str.replace_many(_FULL_WIDTH_TO_ASCII)
        .str.replace(r"(?i)^true$", "1")
        .str.replace(r"(?i)^false$", "0")
        .str.replace_all(r"[\u{2212}\u{2013}]", "-")  # minus sign and en dash
        # Twice, because the matches in 1 000 000 overlap.
        .str.replace_all(_SPACED_DIGIT_GROUP, "${1}${2}")
        .str.replace_all(_SPACED_DIGIT_GROUP, "${1}${2}")
        .str.replace_all(r"\s*\p{Sc}\s*|^'", "")  # currency signs, and a spreadsheet's text prefix
        .str.replace_all(r"\s*([/%])\s*", "${1}")
        .str.replace(r"^([-+])\s+", "${1}")
        .str.replace(r"^\(([\d.,]+)\)$", "-${1}")  # the accounting format of a negative number
    )


def get_other_mark(mark: str) -> str:
    return "," if mark == "." else "."


def is_grouping_possible(cell: pl.Expr, mark: str) -> pl.Expr:
    """Whether `mark` could be a thousands separator in the cell, as in 1,234."""
    other_mark = get_other_mark(mark)
    return cell.str.contains(rf"^[-+]?[1-9]\d{{0,2}}([{mark}]\d{{3}})+([{other_mark}]\d*)?%?$")


def is_only_decimal(cell: pl.Expr, mark: str) -> pl.Expr:
    """Whether the cell contains `mark` where it cannot be a thousands separator."""
    return cell.str.contains(mark, literal=True) & ~is_grouping_possible(cell, mark)


def parse_number(cell: pl.Expr, decimal_mark: str) -> pl.Expr:
    """The number in a normalized cell, or null. The other mark separates thousands if it can."""
    separator = get_other_mark(decimal_mark)
    ungrouped = cell.str.replace_all(separator, "", literal=True)
    cell = pl.when(is_grouping_possible(cell, separator)).then(ungrouped).otherwise(cell)
    parts = cell.str.replace_all(",", ".", literal=True).str.extract_groups(_FRACTION_OR_PERCENTAGE)
    denominator = parts.struct["denominator"].cast(pl.Float64).fill_null(1.0)
    scale = pl.when(parts.struct["percent"].is_null()).then(1.0).otherwise(100.0)
    return parts.struct["numerator"].cast(pl.Float64) / (denominator * scale)
