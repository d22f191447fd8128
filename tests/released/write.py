"""Write the files in this directory: `python write.py DIRECTORY`, with commit d42094c installed.

Never run it with a later tabrl: the files stand for those that users stored with that release.
`expected.json` holds what the release computed from each file, on opening it and on continuing.
"""

import json
import sys
from pathlib import Path

import gymnasium
import numpy as np

import tabrl

PASSIVE_AGENTS = ["direct-utility", "passive-adp", "passive-td"]
ACTIVE_AGENTS = [
    "explorer", "q-learning", "double-q", "sarsa", "expected-sarsa", "dyna-q", "reinforce",
    "actor-critic", "certainty-equivalent", "one-backup", "prioritized-sweeping", "active-td",
    "posterior-sampling",
]  # fmt: skip
BANDIT_AGENTS = [
    "thompson", "greedy", "epsilon-greedy", "boltzmann", "optimistic", "ucb", "kl-ucb", "gradient",
    "engagement", "change-point", "kalman-softmax", "kalman-epsilon-greedy", "kalman-bonus",
    "delta-softmax", "delta-epsilon-greedy",
]  # fmt: skip
STEP_COUNT = 300
ARMS = ["a", "b", 3]
COMPARISON = {
    "problems": "chain",
    "agents": ["q-learning", "sarsa"],
    "steps": 200,
    "seeds": 5,
    "checkpoints": 2,
    "discount": 0.9,
}


def build_labelled_model():
    """A model with each kind of label and setting that the model format holds."""
    start, middle, end = (0, "low"), frozenset({1, 2}), "end"

    def build(scale, **settings):
        outcomes = [
            (start, "go", middle, 0.5, 2 * scale, False),
            (start, "go", middle, 0.25, 4 * scale, False),
            (start, "go", 0.5, 0.25, 0, True),
            (start, 7, start, 1, 3 * scale, False),
            (middle, "go", end, 1, scale, False),
            (0.5, "go", start, 1, 0, False),
        ]
        return tabrl.MDP.from_outcomes(
            outcomes, start=start, state_rewards={end: 5}, discount=0.9, minimize=True, **settings
        )

    return build(1, max_episode_steps=20, changes={10: build(2)})


def pull_arms(bandit, pull_count):
    """Drive a live bandit with a fixed sequence of 0/1 rewards, and list its pulls."""
    pulls = []
    for index in range(pull_count):
        arm, probability = bandit.choose()
        bandit.update(arm, int(index % 4 <= ARMS.index(arm)))
        pulls.append([arm, probability])
    return pulls


def describe_learner(learner):
    return {
        "steps": learner.steps,
        "policy": learner.policy.tolist(),
        "values": np.asarray(learner.values).tolist(),
    }


def write_files(directory):
    expected = {}
    grid = tabrl.load("grid-4x3")
    for name, model in {"grid": grid, "labelled": build_labelled_model()}.items():
        tabrl.save(model, directory / f"{name}.tabrl")

    lake = gymnasium.make("FrozenLake-v1")
    cases = [(name, grid, name, {}) for name in ACTIVE_AGENTS]
    cases += [(name, grid, name, {"policy": "uniform"}) for name in PASSIVE_AGENTS]
    cases.append(("live", lake, "q-learning(initial_value=1)", {"discount": 0.9}))
    for name, world, agent, options in cases:
        path = directory / f"{name}.learner"
        tabrl.learn(world, agent, steps=STEP_COUNT, seed=1, **options).learner(0).save(path)
        learner = tabrl.Learner.load(path, world)
        continued = tabrl.learn(world, learner, steps=STEP_COUNT).learner(0)
        expected[path.name] = {
            "opened": describe_learner(learner),
            "continued": describe_learner(continued),
        }

    for name in BANDIT_AGENTS:
        path = directory / f"{name}.bandit"
        bandit = tabrl.Bandit(ARMS, name, seed=1)
        pull_arms(bandit, 30)
        bandit.save(path)
        expected[path.name] = {
            "counts": list(bandit.counts.values()),
            "estimates": list(bandit.estimates.values()),
            "pulls": pull_arms(bandit, 10),
        }

    comparison = tabrl.compare(**COMPARISON, out=directory / "comparison")
    expected["comparison"] = [[x.agent, x.rank, x.score] for x in comparison.ranking]
    (directory / "comparison/report.html").unlink()
    (directory / "comparison/tabrl-runs/lock").unlink(missing_ok=True)
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in expected.items())
    (directory / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    write_files(Path(sys.argv[1]))
