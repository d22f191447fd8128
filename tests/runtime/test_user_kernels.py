"""A kernel with a user's code is recompiled whenever anything that it refers to changes."""

import ctypes
import enum

import numba
import pytest

import tabrl
from tabrl.learning.drivers.model import _simulate_steps
from tabrl.learning.run_state import RunState
from tabrl.runtime.user_kernels import find_user_code
from tests.runtime.custom_agents import MODEL, define_agent


def hash_kernel(agent_class):
    return find_user_code(_simulate_steps, [RunState, agent_class]).code_hash


@pytest.mark.parametrize(
    ("definitions", "expression", "parameters"),
    [
        ("class Level(enum.IntEnum):\n HIGH = VALUE", "Level.HIGH", ""),
        ("class Level(enum.Enum):\n HIGH = VALUE\nLEVEL = Level.HIGH", "LEVEL.value", ""),
        ("", "bonus", ", *, bonus=VALUE"),
        ("", "bonus", ", bonus=VALUE"),
        ("@numba.njit\ndef get(*, bonus=VALUE): return bonus", "get()", ""),
        ("def make(x): return numba.njit(lambda: x)\nget = make(VALUE)", "get()", ""),
        ("@numba.vectorize\ndef get(x): return x + VALUE", "get(0)", ""),
        ("a, a.b = types.ModuleType('a'), types.ModuleType('b')\na.b.X = VALUE", "a.b.X", ""),
        ("TABLE = ((0, (np.array([0.0] * 5000 + [VALUE] + [0.0] * 5000),)),)", "TABLE[0][1]", ""),
        ("Pair = collections.namedtuple('Pair', 'x', defaults=[VALUE])", "Pair().x", ""),
        ("class Config:\n X = VALUE", "Config.X", ""),
        ("X = np.float32(VALUE)", "[X for _ in range(1)][0]", ""),
    ],
)
def test_the_kernel_hash_follows_every_value(definitions, expression, parameters):
    def hash_variant(value):
        texts = (text.replace("VALUE", value) for text in (definitions, expression, parameters))
        return hash_kernel(define_agent(*texts))

    assert hash_variant("1") == hash_variant("1") != hash_variant("7")
    assert hash_variant("1").is_complete


@pytest.mark.parametrize(
    "helper",
    [ctypes.CFUNCTYPE(ctypes.c_double)(lambda: 1.0), numba.extending.register_jitable(lambda: 1.0)],
)
def test_a_kernel_with_an_opaque_helper_is_not_cached_on_disk(helper):
    agent_class = define_agent("", "get()", namespace={"__name__": "__main__", "get": helper})
    assert not hash_kernel(agent_class).is_complete


def test_edits_take_effect_in_the_agent_and_in_its_compiled_helpers():
    definitions = """
@numba.njit
def get_inner(): return BONUS
@numba.njit
def get_outer(): return get_inner()
@numba.extending.register_jitable
def get_scale(): return SCALE
"""
    namespace = {"__name__": "__main__"}
    expression = "Level.HIGH + get_outer() * get_scale()"
    agent = define_agent(definitions, expression, namespace=namespace)()
    for level, bonus, scale in [(1, 2, 10), (7, 3, 100)]:
        namespace.update(Level=enum.IntEnum("Level", {"HIGH": level}), BONUS=bonus, SCALE=scale)
        assert tabrl.learn(MODEL, agent, steps=1).values.max() == level + bonus * scale
