"""Stored runs of a user's agent are checked by rerunning a seed."""

import os

import tabrl
from tabrl.agents import Agent, QLearning
from tabrl.experiments import executors
from tests.runtime.custom_agents import MODEL


def test_stored_runs_of_a_users_agent_are_verified(tmp_path, monkeypatch):
    class Configured(QLearning):
        def conclusions(self):
            pairs, values, q = Agent.conclusions(self)
            return pairs, values + float(os.environ["OFFSET"]), q

    def compare(offset):
        monkeypatch.setenv("OFFSET", offset)
        agents = {"custom": Configured(), "builtin": "q-learning"}
        comparison = tabrl.compare(MODEL, agents, steps=9, seeds=3, out=tmp_path)
        return comparison.to_frame()["rms_error"].max(), comparison.new_runs

    monkeypatch.setattr(tabrl.Comparison, "report", lambda *_: None)
    assert [compare("1"), compare("1"), compare("7")] == [(1, 6), (1, 0), (7, 3)]
    # A built-in agent on a model needs no verification run.
    monkeypatch.delattr(executors, "open_thread_executor")
    assert tabrl.compare(MODEL, "q-learning", steps=9, seeds=3, out=tmp_path).new_runs == 0
