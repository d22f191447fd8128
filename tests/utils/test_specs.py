import pytest

from tabrl import InputError
from tabrl.utils.specs import Spec, create_from_spec, parse_spec

FACTORIES = {"scaled-sum": lambda left, right=0, scale=1: scale * (left + right)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" 1e-3 ", 0.001),
        ("q-learning", Spec("q-learning")),
        ("a('x-y', (1, -2), b=No)", Spec("a", ("x-y", [1, -2]), {"b": False})),
        ("a(b=c-d(1))", Spec("a", settings={"b": Spec("c-d", (1,))})),
    ],
)
def test_a_spec_is_parsed_and_printed_back(text, expected):
    assert parse_spec(text) == parse_spec(str(expected)) == expected


@pytest.mark.parametrize("text", ["", "a(", "a.b()", "1 + 2", "[" * 1000])
def test_other_text_is_rejected(text):
    with pytest.raises(InputError, match="Cannot read"):
        parse_spec(text)


def test_keywords_override_the_settings_of_a_spec():
    assert create_from_spec("sum", "scaled-sum(1, right=2, scale=5)", FACTORIES, scale=10) == 30


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("scaled-sun", "Did you mean 'scaled-sum'"),
        ("scaled-sum(1, scal=2)", "Did you mean 'scale'"),
        ("scaled-sum", "missing a required argument: 'left'"),
    ],
)
def test_an_error_names_the_cause(spec, message):
    with pytest.raises(InputError, match=message):
        create_from_spec("sum", spec, FACTORIES)
