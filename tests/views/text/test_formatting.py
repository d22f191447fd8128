import math

import pytest

from tabrl.views.text.formatting import format_number


@pytest.mark.parametrize(
    ("value", "error_bound", "expected"),
    [
        (1 / 3, 1e-6, "0.333333"),
        (1 / 3, 5e-4, "0.333"),
        (1234.56, 30, "1235"),
        (-1e-9, 1e-6, "0.000000"),
        (1e-9, 0, "1.00e-09"),
        (1e20, 0, "1e+20"),
        (-math.inf, 0, "-inf"),
        (math.nan, 0, "undefined"),
    ],
)
def test_number_has_only_significant_decimals(value, error_bound, expected):
    assert format_number(value, error_bound) == expected
