"""Stored learners and bandits depend on declared keys, not on attribute names or signatures."""

import copy
import dataclasses
import json
import math
from pathlib import Path

import numpy as np
import pytest

import tabrl
from tabrl import InputError
from tabrl.agents import AGENTS, Agent, Linear, QLearning
from tabrl.agents.prediction import PassiveAgent
from tabrl.agents.serialization import FORMAT_VERSION, AgentArchive, describe_configurable
from tabrl.bandits.registry import BANDIT_AGENTS
from tabrl.runtime.state_keys import CUSTOM_KEY_PREFIX, declare_state
from tests.released import write_variants

MODEL = tabrl.load("chain")


class IdleAgent(Agent):
    stored_state = declare_state("q")

    def __init__(self, scale=1.0):
        self.scale = scale

    def reset(self, task):
        self.q = np.zeros(task.n_pairs)

    def act(self, state, rng):
        return self.task.pairs(state)[0]

    def observe(self, step, rng):
        pass


def create_learner(agent, **options):
    return tabrl.Learner(MODEL, agent, discount=0.9, **options)


def save_and_read(owner, path):
    owner.save(path)
    return AgentArchive.read(path, "learner" if isinstance(owner, tabrl.Learner) else "bandit")


def list_builtin_keys(path):
    """The stored keys of each built-in agent, and of the hyperparameters that add arrays."""
    passive_names = {name for name, agent in AGENTS.items() if issubclass(agent, PassiveAgent)}
    owners = {
        f"learner {spec}": create_learner(spec, policy="uniform" if spec in passive_names else None)
        for spec in [*AGENTS, *write_variants.BUILTIN_SPECS.values()]
    }
    for spec in [*BANDIT_AGENTS, *write_variants.BANDIT_SPECS.values()]:
        owners[f"bandit {spec}"] = tabrl.Bandit(["a", "b"], spec)
    return {name: sorted(save_and_read(owner, path).arrays) for name, owner in owners.items()}


def test_builtin_agents_store_the_declared_keys_of_the_current_format(tmp_path):
    """If this fails, restore the key, or add a format version with its migration and key list."""
    keys_path = Path(__file__).with_name(f"format_{FORMAT_VERSION}_keys.json")
    keys = list_builtin_keys(tmp_path / "file")
    assert keys == json.loads(keys_path.read_text("utf-8"))
    assert CUSTOM_KEY_PREFIX not in json.dumps(keys)


def test_hyperparameters_are_stored_as_nested_json():
    description = describe_configurable(QLearning(learning_rate=Linear(1, 0.5, 10)))
    assert description["name"] == "q-learning"
    assert description["hyperparameters"]["learning_rate"] == {
        "name": "linear",
        "is_builtin": True,
        "hyperparameters": {"start": 1.0, "end": 0.5, "over": 10.0, "by": "steps"},
    }


def test_file_opens_after_an_attribute_is_renamed(tmp_path, monkeypatch):
    learner = create_learner(IdleAgent())
    learner.agent.q[:] = np.arange(len(learner.agent.q))
    learner.save(tmp_path / "file")

    def reset(self, task):
        self.action_values = np.zeros(task.n_pairs)

    monkeypatch.setattr(IdleAgent, "reset", reset)
    monkeypatch.setattr(IdleAgent, "stored_state", declare_state(q="action_values"))
    loaded = tabrl.Learner.load(tmp_path / "file", MODEL, IdleAgent())
    assert np.array_equal(loaded.agent.action_values, learner.agent.q)


def test_a_hyperparameter_that_the_file_lacks_gets_its_default(tmp_path):
    archive = save_and_read(create_learner("q-learning(learning_rate=0.5)"), tmp_path / "file")
    hyperparameters = archive.header["agent"]["hyperparameters"]
    del hyperparameters["trace_decay"]
    del hyperparameters["exploration"]["hyperparameters"]["others"]
    archive.write(tmp_path / "file")
    for agent in (None, QLearning(learning_rate=0.5)):
        loaded = tabrl.Learner.load(tmp_path / "file", MODEL, agent)
        assert str(loaded.agent) == str(QLearning(learning_rate=0.5))


@pytest.mark.parametrize("scale", [2.0, "2.0", math.nan, math.inf, np.float32(0.1), None])
def test_a_custom_agent_must_be_passed_with_the_same_hyperparameters(scale, tmp_path):
    path = tmp_path / "file"
    create_learner(IdleAgent(scale)).save(path)
    assert tabrl.Learner.load(path, MODEL, IdleAgent(scale)).steps == 0
    with pytest.raises(InputError, match=r"not IdleAgent\(scale=3\)"):
        tabrl.Learner.load(path, MODEL, IdleAgent(3))
    with pytest.raises(InputError, match="user-defined agent, IdleAgent"):
        tabrl.Learner.load(path, MODEL)


def test_a_subclass_with_a_builtin_name_is_not_loaded_as_the_builtin(tmp_path):
    class SameNameSubclass(QLearning):
        name = "q-learning"

    create_learner(SameNameSubclass()).save(tmp_path / "file")
    with pytest.raises(InputError, match="user-defined"):
        tabrl.Learner.load(tmp_path / "file", MODEL)


@pytest.mark.parametrize(
    ("key", "array"),
    [
        ("agent.q.values", np.zeros(1000)),
        ("agent.q.values", np.zeros(1)),
        ("agent.steps", np.array([0.5])),
        ("agent.unknown", np.zeros(1)),
    ],
)
def test_an_array_that_does_not_fit_is_named(key, array, tmp_path):
    archive = save_and_read(create_learner("q-learning"), tmp_path / "file")
    dataclasses.replace(archive, arrays=archive.arrays | {key: array}).write(tmp_path / "file")
    with pytest.raises(InputError, match=f"'{key}'"):
        tabrl.Learner.load(tmp_path / "file", MODEL)


def test_buffers_grow_to_their_stored_size():
    learner = create_learner("posterior-sampling")
    for _ in range(2):
        learner.agent.grow()
    learner.agent.model.transitions["count"][-1] = 7
    transitions = copy.deepcopy(learner).agent.model.transitions
    assert (len(transitions), transitions["count"][-1]) == (1024, 7)
