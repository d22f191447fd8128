"""A label is found in any representation of a number or a tuple."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from tabrl import InputError
from tabrl.model.labels import Labels

EQUIVALENT_LABELS = [
    [1, 1.0, "1", "1.0", "1.00", np.int64(1), np.float32(1), Decimal("1.0"), "1.000000e+00"],
    [0, -0.0, "0", "-0", "-0.0", "0.0"],
    [0.5, "0.50", ".5", "5e-1", Fraction(1, 2)],
    [0.1, np.float32(0.1), "0.1", float(np.float32(0.1))],
    [1 / 3, np.float32(1 / 3)],
    [0.3, 0.1 + 0.2, "0.3"],
    [100000, "1e+05", "1e5"],
    [2**63 + 1, "9223372036854775809", "9223372036854775809.0"],
    [True, "True", "true", "TRUE"],
    [(1, "low"), ("1.0", "low"), "(1, 'low')", "(1.0,low)", "(np.int64(1), 'low')", "[1, low]"],
    [((0, 0.1), 2), ((-0.0, np.float32(0.1)), 2.0), "((0.0, 0.10), 2)"],
]


@pytest.mark.parametrize("representations", EQUIVALENT_LABELS, ids=repr)
def test_find_matches_every_representation(representations):
    for stored in representations:
        labels = Labels("state", ["other", 17, 0.25, stored])
        assert [labels.find(query) for query in representations] == [3] * len(representations)


@pytest.mark.parametrize(
    ("stored", "query"),
    [
        ("007", 7),
        (7, "007"),
        ("+7", "7"),
        ("12e4", 120000),
        (0.5, 0.50000001),
        (1700000000.5, 1700000003.5),
        ("9223372036854775809", 2**63),
        ((1, 23), (12, 3)),
        ((1,), 1),
        ("(0, 1]", (0, 1)),
        (("007", 1), (7, 1)),
    ],
)
def test_find_does_not_match_a_different_label(stored, query):
    assert Labels("state", [stored]).find(query) is None


def test_find_prefers_an_exact_match_and_rejects_an_ambiguous_one():
    labels = Labels("state", ["1.10", "1.1", "2.0", "2.00"])
    assert [labels.find(query) for query in ("1.10", "1.1", 1.1, 2)] == [0, 1, 1, None]
    with pytest.raises(InputError, match=r"ambiguous.*'2.0' and '2.00'"):
        labels.index(2)
