import inspect
from dataclasses import dataclass

from tabrl.cli.options.groups import expand_option_groups, get_specified_options


@dataclass
class Group:
    seed: int | None = None
    header: bool | None = None
    is_verbose: bool = False


def test_group_fields_become_parameters_and_are_collected_again():
    calls = []

    def record_call(source: str, group: Group, steps: int = 5):
        calls.append((source, group, steps))

    expanded = expand_option_groups(record_call)
    expected_names = ["source", "seed", "header", "is_verbose", "steps"]
    assert list(inspect.signature(expanded).parameters) == expected_names
    expanded(source="a", seed=1, header=None, is_verbose=True, steps=7)
    assert calls == [("a", Group(seed=1, is_verbose=True), 7)]


def test_zero_and_explicit_false_count_as_specified():
    assert get_specified_options(Group()) == {}
    assert get_specified_options(Group(seed=0, header=False)) == {"seed": 0, "header": False}
