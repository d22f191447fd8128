import math

import numpy as np
import pytest

from tabrl import InputError
from tabrl.utils.validation import validate_float, validate_int


@pytest.mark.parametrize("value", [1000, 1e3, np.int16(1000)])
def test_an_integral_value_becomes_an_int(value):
    result = validate_int("steps", value)
    assert (result, type(result)) == (1000, int)


@pytest.mark.parametrize("value", [0, 2.5, True, "3", math.inf, 11])
def test_an_invalid_integer_is_named(value):
    with pytest.raises(InputError, match=r"^steps"):
        validate_int("steps", value, minimum=1, maximum=10)


@pytest.mark.parametrize("value", [-0.1, 1.1, math.nan, "0.5", None])
def test_an_invalid_float_is_named(value):
    with pytest.raises(InputError, match=r"^epsilon must be"):
        validate_float("epsilon", value, minimum=0, maximum=1)
