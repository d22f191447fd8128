import pytest

from tabrl import InputError
from tabrl.agents import Power
from tabrl.agents.schedules import as_schedule


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        (0.3, 0.3),
        ("linear(1, 0, 10)", 0.6),
        ("linear(1, 0.5, 2)", 0.5),
        ("linear(1, 0, 10, by=visits)", 0.7),
        ("exponential(1, 0.5)", 1 / 16),
        ("exponential(1, 0.5, end=0.1)", 0.1),
        ("power(60, 1)", 60 / 63),
        ("power(1, 0.5)", 0.5),
        (Power(1, 0.7, by="steps"), 5**-0.7),
    ],
)
def test_value_after_four_steps_and_three_visits(schedule, expected):
    assert as_schedule("rate", schedule).at(steps=4, visits=3) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("schedule", "message"),
    [
        (2, "rate must be between 0 and 1"),
        ("linear(2, 0, 10)", "starts at 2"),
        ("linear(1, -1, 10)", "ends at -1"),
        ("linear(1, 0, 10, by=step)", "`by`: 'step'. Did you mean 'steps'"),
        ("liner(1, 0, 10)", "Did you mean 'linear'"),
    ],
)
def test_invalid_schedule_is_rejected(schedule, message):
    with pytest.raises(InputError, match=message):
        as_schedule("rate", schedule, maximum=1)
