"""Labels keep their types in a .tabrl file."""

import json
from collections import namedtuple
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tabrl
from tabrl import MDP, InputError, Notice
from tests.formats.samples import TEXT_LABELS, generate_models, save_and_load

Cell = namedtuple("Cell", "x y")


@given(
    mdp=generate_models(
        st.recursive(
            st.integers(2, 9) | TEXT_LABELS, lambda inner: st.tuples(inner, inner), max_leaves=3
        )
    )
)
def test_archive_stores_labels_of_any_builtin_type(tmp_path_factory, mdp):
    path = tmp_path_factory.getbasetemp() / "labels.tabrl"
    tabrl.save(mdp, path)
    assert (tabrl.load(path).states, tabrl.load(path).actions) == (mdp.states, mdp.actions)


def test_named_tuples_keep_their_fields_in_format_1(tmp_path):
    path = tmp_path / "model.tabrl"
    mdp = MDP.from_outcomes([(Cell(0, 1), "go", Cell(2, 3), 1)])
    assert save_and_load(mdp, path).states[1].y == 3
    with np.load(path) as archive:
        arrays = dict(archive)
    header = json.loads(arrays["header"].tobytes())
    assert (header["version"], header["states"]) == (1, [[0, 1], [2, 3]])

    header["state_tuples"]["types"] = [["Cell", ["x"]]]
    with path.open("wb") as file:
        np.savez(file, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    with pytest.raises(InputError, match="damaged"):
        tabrl.load(path)


def test_label_of_another_type_is_saved_as_text_with_a_notice(tmp_path):
    mdp = MDP.from_outcomes([(Fraction(1, 2), "go", frozenset({1}), 1)])
    with pytest.warns(Notice, match="Labels of type Fraction"):
        loaded = save_and_load(mdp, tmp_path / "model.tabrl")
    assert list(loaded.states) == ["1/2", frozenset({1})]
