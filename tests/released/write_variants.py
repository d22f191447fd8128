"""Write `variants/`: `python write_variants.py DIRECTORY`, with commit d42094c installed.

Never run it with a later tabrl. These files have the arrays that `write.py` does not reach: those
of non-default hyperparameters, of grown buffers and of user-defined classes.
"""

import json
import sys
from pathlib import Path

import gymnasium
import numpy as np

import tabrl
from tabrl import agents


class CustomAgent(agents.Agent):
    """Its attributes have names that built-in agents use as keys, or used as attributes."""

    def __init__(self, rate=0.3, label="a, (b)"):
        self.rate = rate
        self.label = label

    def reset(self, task):
        self.q = agents.Table(task)
        self.model = agents.CountModel(task)
        self.savings = np.zeros(1)
        self.backup_budget = np.zeros(1)

    def act(self, state, rng):
        return agents.random_pair(self.task.pairs(state), rng)

    def observe(self, step, rng):
        self.model.record(step)
        self.savings[0] += step.reward
        self.backup_budget[0] += 1
        target = self.savings[0] / self.backup_budget[0] + self.model.count[step.pair]
        self.q.set(step.state, step.pair, self.rate * target)


class CustomSarsa(agents.Sarsa):
    def reset(self, task):
        super().reset(task)
        self.total = np.ones(3)


class RoundRobin(agents.Exploration):
    def reset(self, task):
        super().reset(task)
        self.turn = np.zeros(1, np.int64)

    def weigh(self, q, choice):
        self.turn[0] += 1
        self.weights[:] = 0.0
        self.weights[self.turn[0] % len(choice.pairs)] = 1.0


BUILTIN_SPECS = {
    "traces": "sarsa(trace_decay=0.5, exploration=epsilon-greedy(linear(1, 0.1, 500), true))",
    "ucb": "q-learning(learning_rate=0.25, exploration=ucb)",
    "optimism": "prioritized-sweeping(exploration=optimism(2), forgetting=0.9)",
}
CUSTOM_AGENTS = {
    "custom-agent": CustomAgent(),
    "custom-subclass": CustomSarsa(learning_rate=0.5),
    "custom-exploration": agents.QLearning(exploration=RoundRobin()),
}
LEARNER_NAMES = [*BUILTIN_SPECS, *CUSTOM_AGENTS, "binned"]
BANDIT_SPECS = {
    "window": "ucb(window=7)",
    "forgetting": "thompson(forgetting=0.9)",
    "parameters": "delta-softmax(learning_rate=0.7, stickiness=0.5)",
}


def create_environment(name):
    return gymnasium.make("MountainCar-v0") if name == "binned" else tabrl.load("chain")


def continue_in_python(learner):
    """Take more steps without compiling, and return the pairs taken and the final values."""
    agent = learner.agent
    rng = np.array([1], np.uint64)
    pairs = []
    with np.errstate(over="ignore"):
        for index in range(20):
            state = index % 3
            pairs.append(int(agent.act(state, rng)))
            agent.observe(
                agents.Step(state, pairs[-1], index / 7, (index + 1) % 3, False, False), rng
            )
            if agent.is_full():
                agent.grow()
    return {"pairs": pairs, "values": agent.q.values.tolist()}


def write_files(directory):
    expected = {}
    for name in LEARNER_NAMES:
        path = directory / f"{name}.learner"
        agent = CUSTOM_AGENTS.get(name) or BUILTIN_SPECS.get(name, "q-learning")
        options = {"bins": 3} if name == "binned" else {}
        environment = create_environment(name)
        tabrl.learn(environment, agent, steps=77, discount=0.9, **options).learner(0).save(path)
        learner = tabrl.Learner.load(path, environment, CUSTOM_AGENTS.get(name))
        expected[path.name] = continue_in_python(learner)

    for name, spec in BANDIT_SPECS.items():
        path = directory / f"{name}.bandit"
        bandit = tabrl.Bandit(["a", "b"], spec)
        bandit.update(list("abbabaabbb"), [1, 0, 1, 1, 0, 0, 1, 1, 0, 1])
        bandit.save(path)
        bandit.update(list("abab"), [0, 1, 1, 1])
        expected[path.name] = bandit.estimates
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in expected.items())
    (directory / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    write_files(Path(sys.argv[1]))
