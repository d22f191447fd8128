"""Dispatch by suffix, and the behaviour of every reader on corrupted input."""

import contextlib
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tabrl
from tabrl import MDP, InputError
from tabrl.formats.model_formats import MODEL_FORMATS, ModelFormat
from tests.formats.samples import CASSANDRA, GRID, MAP

CSV = "state,action,next_state,probability,reward,ends\na,x,b,1/2,3,no\na,x,a,50%,-1,yes\nb,,,,2,\n"


INSERTIONS = [
    *":;,*#=\"'\n\r\t /%-.09aSTR\0é",
    "uniform",
    "reset",
    "identity",
    "start:",
    "1e999",
    "nan",
    "9" * 30,
]


def test_registered_format_is_used_by_load_and_save(monkeypatch, tmp_path):
    def read_reward(path, *, scale=1):
        return MDP.from_outcomes([("a", "go", "b", 1, scale * float(path.read_text()))])

    def write_reward(mdp, path):
        path.write_text(str(mdp.storage.rewards[0]))

    monkeypatch.setitem(MODEL_FORMATS, ".reward", ModelFormat(read_reward, write=write_reward))
    path = tmp_path / "model.REWARD"
    tabrl.save(MDP.from_outcomes([("a", "go", "b", 1, 2)]), path)
    assert tabrl.load(path, scale=3).storage.rewards[0] == 6
    with pytest.raises(InputError, match="Did you mean 'scale'"):
        tabrl.load(path, scal=3)


def test_txt_file_with_column_names_is_a_table(load_content):
    assert list(load_content("S A SP R\n0 0 1 5\n", ".txt").states) == ["0", "1"]


def test_saving_in_a_read_only_format_lists_the_writable_ones(tmp_path):
    with pytest.raises(InputError, match=r"one of \.tabrl, \.csv, \.tsv, \.parquet, \.xlsx"):
        tabrl.save(tabrl.load("forest"), tmp_path / "model.mdp")


@pytest.mark.filterwarnings("ignore::tabrl.Notice")
@pytest.mark.parametrize(
    ("suffix", "text"), [(".grid", GRID), (".map", MAP), (".mdp", CASSANDRA), (".csv", CSV)]
)
@settings(max_examples=300)
@given(
    edits=st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 12), st.sampled_from(["", *INSERTIONS])),
        max_size=4,
    )
)
def test_corrupted_file_gives_a_model_or_an_input_error(tmp_path_factory, suffix, text, edits):
    for fraction, deleted_length, insertion in edits:
        offset = int(fraction * len(text))
        text = text[:offset] + insertion + text[offset + deleted_length :]
    path = tmp_path_factory.getbasetemp() / f"edited{suffix}"
    path.write_bytes(text.encode())
    with contextlib.suppress(InputError):
        mdp = tabrl.load(path, **({"goal": (0, 0)} if suffix == ".map" else {}))
        assert tabrl.solve(mdp, discount=0.5).error_bound < math.inf
