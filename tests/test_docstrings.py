"""Every public name has a complete docstring, whose examples run and print what they show."""

import dataclasses
import doctest
import functools
import inspect
import re

import pytest

import tabrl
import tabrl.agents

PROPERTY_TYPES = property, functools.cached_property
PUBLIC_OBJECTS = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in (tabrl, tabrl.agents)
    for name in module.__all__
    if callable(getattr(module, name))
}


def list_public_members(owner):
    """The methods and properties that `owner` defines itself."""
    members = vars(owner).items() if inspect.isclass(owner) else []
    return {
        name: member if isinstance(member, PROPERTY_TYPES) else getattr(owner, name)
        for name, member in members
        if not name.startswith("_")
        and (
            inspect.isfunction(member)
            or isinstance(member, (classmethod, staticmethod, *PROPERTY_TYPES))
        )
    }


def get_section(value, *titles):
    text = inspect.getdoc(value) or ""
    pattern = rf"(?ms)^(?:{'|'.join(titles)})\n-+\n(.*?)(?=^\w[\w ]*\n-+$|\Z)"
    return "".join(re.findall(pattern, text))


def list_documented_names(value, *titles):
    entries = re.findall(r"(?m)^([*\w][*\w, ]*?)(?: :.*)?$", get_section(value, *titles))
    return {name.strip(" *") for entry in entries for name in entry.split(",")}


def list_parameters(value):
    return [name for name in inspect.signature(value).parameters if name != "self"]


def assert_function_is_documented(function, name):
    assert inspect.getdoc(function), name
    documented = list_documented_names(function, "Parameters", "Other Parameters")
    assert set(list_parameters(function)) <= documented, name
    if inspect.signature(function).return_annotation not in (None, "None"):
        assert get_section(function, "Returns", "Yields"), name


@pytest.mark.parametrize("name", PUBLIC_OBJECTS)
def test_docstring_describes_every_parameter_and_attribute(name):
    value = PUBLIC_OBJECTS[name]
    assert value.__doc__
    if not inspect.isclass(value):
        assert_function_is_documented(value, name)
    elif dataclasses.is_dataclass(value) or hasattr(value, "_fields"):
        fields = {field for field in list_parameters(value) if not field.startswith("_")}
        assert fields <= list_documented_names(value, "Parameters", "Attributes")
    elif get_section(value, "Parameters"):
        assert set(list_parameters(value)) <= list_documented_names(value, "Parameters")


@pytest.mark.parametrize("name", [name for name in PUBLIC_OBJECTS if name.count(".") == 1])
def test_public_methods_and_properties_are_documented(name):
    for member_name, member in list_public_members(PUBLIC_OBJECTS[name]).items():
        if isinstance(member, PROPERTY_TYPES):
            assert member.__doc__, member_name
        else:
            assert_function_is_documented(member, member_name)


@pytest.mark.parametrize("name", [name for name in PUBLIC_OBJECTS if name.count(".") == 1])
def test_signatures_are_readable(name):
    value = PUBLIC_OBJECTS[name]
    members = filter(callable, [value, *list_public_members(value).values()])
    for function in filter(inspect.isroutine, members):
        assert not re.search(r"\bAny\b|numpy\.dtype|ForwardRef", str(inspect.signature(function)))


@pytest.mark.parametrize("name", PUBLIC_OBJECTS)
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    value = PUBLIC_OBJECTS[name]
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    for member in [value, *list_public_members(value).values()]:
        runner.run(doctest.DocTestParser().get_doctest(member.__doc__ or "", {}, name, None, None))
    assert runner.failures == 0
    assert runner.tries > 0 or issubclass(value, Exception)
