"""Format users' labels and numbers as text for Matplotlib."""

import functools
from collections.abc import Iterable

import matplotlib
from matplotlib.font_manager import FontProperties, findfont, fontManager, get_font

from tabrl.views.escaping import escape_character, escape_controls

# Matplotlib's own font has no Chinese, Japanese or Korean characters.
_FALLBACK_FONTS = (
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "WenQuanYi Micro Hei",
    "Droid Sans Fallback",
    "Arial Unicode MS",
    "Hiragino Sans",
    "Microsoft YaHei",
    "Malgun Gothic",
)
_MAX_UNSHORTENED_LENGTH = 200


def format_label(label: object, max_length: int = 40) -> str:
    """Text that Matplotlib draws literally, shortened to `max_length` characters."""
    text = _escape_missing_glyphs(escape_controls(label))
    if len(text) > max_length:  # Keep the end too, where long labels often differ.
        tail_length = max_length // 3
        head_length = max_length - tail_length - 1
        text = f"{text[:head_length]}…{text[len(text) - tail_length :]}"
    if text.startswith("_"):  # A legend would omit it.
        text = "\N{ZERO WIDTH SPACE}" + text
    return text.replace("$", r"\$")  # It would start mathtext.


def format_distinct_labels(labels: Iterable[str], max_length: int) -> dict[str, str]:
    """Label → `format_label(label)`, shortened only if the results are still distinct."""
    texts = {label: format_label(label, max_length) for label in labels}
    if len(set(texts.values())) == len(texts):
        return texts
    return {label: format_label(label, _MAX_UNSHORTENED_LENGTH) for label in texts}


def format_compact_number(number: float, digits: int = 3) -> str:
    """`digits` significant digits, or the whole number if that avoids an exponent."""
    is_whole = 10 ** (digits - 1) <= abs(number) < 1e6
    text = f"{number:,.0f}" if is_whole else f"{number:z.{digits}g}"
    return text.replace("inf", "∞").replace("nan", "undefined").replace("-", "−")


def capitalize_first(text: str) -> str:
    """Unlike `str.capitalize`, it keeps the other capitals, as in "RMS error"."""
    return text[:1].upper() + text[1:]


def strip_arguments(spec: str) -> str:
    """Such as "ucb" for "ucb(c=2)"."""
    return spec.partition("(")[0]


def list_font_families() -> list[str]:
    return [*matplotlib.rcParams["font.family"], *_list_installed_fallback_fonts()]


@functools.cache
def _list_installed_fallback_fonts() -> list[str]:
    installed_fonts = fontManager.get_font_names()
    return [name for name in _FALLBACK_FONTS if name in installed_fonts]


def _escape_missing_glyphs(text: str) -> str:
    """A character that no font has would be drawn as a box, and different labels as the same."""
    if text.isascii():
        return text
    fonts = [get_font(findfont(FontProperties(family=[family]))) for family in list_font_families()]
    return "".join(
        character
        if any(font.get_char_index(ord(character)) for font in fonts)
        else escape_character(character)
        for character in text
    )
