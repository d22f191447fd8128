"""Sample models, and helpers that compare and generate them."""

import numpy as np
import polars as pl
from hypothesis import strategies as st

import tabrl
from tabrl import MDP
from tabrl.formats.transitions import create_transition_frame

TABLE_SUFFIXES = [".csv", ".tsv", ".xlsx", ".parquet"]
HEADER = "state,action,next_state,probability,reward\n"
CLEAN_CSV = HEADER + (
    "007,run,007,0.75,1200.5\n007,run,NA,0.25,-3\nNA,fix,007,1,-50\nNA,sell,7,1,0.5\n"
)


GRID = "slip: 20%\nmove reward: -0.04\ndiscount: 1\n\n. . . +1\n. # . -1  // the pit\nS . . .\n"
MAP = "type octile\nheight 3\nwidth 4\nmap\n..@.\n.T@.\n..@.\n"
PREAMBLE = "discount: 0.5\nvalues: reward\nstates: a b\nactions: go R\n"
CASSANDRA = PREAMBLE + "start: a\nT: go\n0 1\n0 1\nT: R identity\nR: go : a : b 4\nR: R : b : * 1\n"
TEXT_LABELS = st.text("ab07 ,;\"'=-#.é\n", min_size=1, max_size=4).filter(
    lambda text: text == text.strip() and not text[0] == text[-1] == '"'
)


def list_outcomes(mdp):
    """The rows of a model's table, in an order that does not depend on its state indices."""
    frame = create_transition_frame(mdp).with_columns(pl.col("probability").round(12))
    return sorted(map(repr, frame.rows()))


def save_and_load(mdp, path, **options):
    tabrl.save(mdp, path)
    return tabrl.load(path, **options)


def create_random_model(seed):
    rng = np.random.default_rng(seed)
    states = [
        range(5),
        list("ceadb"),
        [(index % 2, -index) for index in range(5)],
        [0.5, -1.0, 2.25, 0.1, 7.0],
    ][seed % 4]
    rows = [
        (
            states[state],
            action,
            states[rng.integers(5)],
            probability,
            rng.normal(),
            rng.random() < 0.2,
        )
        for state in (0, 2, 4)
        for action in ("left", "right")
        for probability in rng.dirichlet([1, 1])
    ]
    return MDP.from_outcomes(
        rows,
        states=states,
        start=rng.dirichlet(np.ones(5)),
        state_rewards=rng.normal(size=5) * (0.0 if seed % 3 == 0 else 1.0),
        discount=rng.uniform(0.5, 0.99),
        minimize=seed % 2 == 1,
        max_episode_steps=int(rng.integers(1, 1000)),
    )


@st.composite
def generate_models(draw, labels=TEXT_LABELS):
    states = draw(st.lists(labels, min_size=1, max_size=4, unique_by=str))
    actions = draw(st.lists(labels, min_size=1, max_size=2, unique_by=str))
    state = st.sampled_from(states)
    reward = st.integers(-4000, 4000).map(lambda eighths: eighths / 8)
    pairs = draw(st.sets(st.tuples(state, st.sampled_from(actions)), min_size=1))
    rows = [
        (*pair, draw(state), probability, draw(reward), draw(st.booleans()))
        for pair in sorted(pairs, key=str)
        for probability in draw(st.sampled_from([[1], [1 / 3, 2 / 3]]))
    ]
    rewards = draw(st.dictionaries(state, reward))
    return MDP.from_outcomes(
        rows, states=states, state_rewards=rewards, minimize=draw(st.booleans())
    )
