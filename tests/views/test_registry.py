import inspect
import subprocess
import sys

import pytest

import tabrl
from tabrl.displayable import Displayable, PlotKindOptions
from tabrl.views.registry import VIEWS, PlotContext, get_view, select_plot_kind


def test_every_exported_result_type_has_a_view():
    exported = {name: getattr(tabrl, name) for name in tabrl.__all__}
    result_type_names = {
        name
        for name, value in exported.items()
        if isinstance(value, type) and issubclass(value, Displayable)
    }
    assert result_type_names == set(VIEWS)


@pytest.mark.parametrize("type_name", VIEWS)
def test_view_refers_to_existing_functions(type_name):
    view = VIEWS[type_name]
    assert callable(view.summarize.load())
    assert callable(view.build_record.load())
    assert view.frame_method is None or hasattr(getattr(tabrl, type_name), view.frame_method)


def test_plot_documents_every_kind_and_option():
    option_names = set()
    for view in VIEWS.values():
        for kind in view.plot_kinds:
            assert f'"{kind.name}"' in Displayable.plot.__doc__
            _, *names = inspect.signature(kind.plot.load()).parameters
            option_names.update(names)
    assert option_names == set(PlotKindOptions.__annotations__)


def test_user_subclass_has_view_of_its_base_whatever_its_name():
    assert get_view(type("Run", (tabrl.Solution,), {})) is VIEWS["Solution"]
    with pytest.raises(TypeError, match="Displayable has no entry"):
        get_view(Displayable)


@pytest.mark.parametrize(
    ("name", "expected"), [("grid-4x3", "map"), ("startup", "graph"), ("inventory", "matrix")]
)
def test_default_plot_kind_is_first_available(name, expected):
    kind, _ = select_plot_kind(tabrl.MDP, None, PlotContext(mdp=tabrl.load(name)))
    assert kind.name == expected


def test_keyword_overrides_option_in_kind(bandit_run):
    figure = bandit_run.plot(kind="choices(seed=1, steps=10)", seed=2)
    assert figure.get_suptitle() == "thompson on restless: seed 2, first 10 of 50 pulls"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"kind": "graph"}, "'graph' requires a model of up to 16 states"),
        ({"kind": "curves"}, "Unknown plot kind 'curves' for Solution"),
        ({"kind": "3"}, "Unknown plot kind '3'"),
        ({"seed": 1}, "'seed'"),
        ({"path": "plot.jpg"}, "suffix must be .png, .svg, .pdf"),
    ],
)
def test_invalid_plot_arguments_are_rejected(grid_solution, arguments, message):
    with pytest.raises(tabrl.InputError, match=message):
        grid_solution.plot(**arguments)


def test_first_print_keeps_global_random_state_and_imports_no_matplotlib():
    code = """
import random, sys, tabrl
mdp = tabrl.load("forest")
assert "rich.style" not in sys.modules
state = random.getstate()
str(mdp)
assert "rich.style" in sys.modules
assert random.getstate() == state
assert "matplotlib" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], check=True)
