"""A model estimated from counts, in memory proportional to the distinct transitions observed."""

import numpy as np
from numpy.typing import NDArray

from tabrl.agents.base import Conclusions
from tabrl.agents.buffers import INITIAL_CAPACITY, double_capacity
from tabrl.agents.types import Step, Task
from tabrl.model.builders.from_counts import CountedTransitions, build_from_counts
from tabrl.model.mdp import MDP
from tabrl.model.state_action_index import NO_ACTION, StateActionIndex
from tabrl.planning.model_conversion import create_bellman_operator
from tabrl.planning.solver import solve_to_tolerance
from tabrl.runtime.arrays import BoolArray, FloatArray, compute_max_abs, to_index
from tabrl.runtime.components import Batch, Component, Leaves, get_batch_item
from tabrl.runtime.intrinsics import select_branchless
from tabrl.runtime.random import RandomStream, uniform
from tabrl.runtime.state_keys import declare_state

# A link is an index into `CountModel.transitions`. Element 0 is unused, so that 0 can end a list.
END_OF_LIST = 0

# One record for each distinct (pair, next_state, terminated). It is a node of two linked lists.
TRANSITION_DTYPE = np.dtype(
    [
        ("count", np.float64),
        ("reward_sum", np.float64),
        ("state", np.uint32),
        ("pair", np.uint32),
        ("next_state", np.uint32),
        ("pair_link", np.uint32),  # to the next transition of the same pair
        ("predecessor_link", np.uint32),  # to the next transition into the same next_state
        ("terminated", np.bool_),
    ],
    align=True,
)

_MIN_COUNT = 1e-200  # `solve` drops a transition whose count forgetting has decayed below this.
_MAX_SOLVE_DISCOUNT = 1 - 1e-7  # An estimated model may have no finite undiscounted value.
_SOLVE_TOLERANCE = 1e-6  # relative to the largest absolute reward
_PENALTY_STEPS_PER_TRANSITION = 10.0


class CountModel(Component):
    """A transition and reward model estimated from counts of observed steps.

    Parameters
    ----------
    task : Task
        The states, pairs and discount.
    prior : float, default 0
        A pseudocount for each pair, spread uniformly over all next states.
    forgetting : float, default 1
        The factor by which each try of a pair multiplies its earlier counts.

    Attributes
    ----------
    count, reward_sum : ndarray, shape (n_pairs,)
        The number of tries of each pair, and the sum of their rewards, after forgetting.
    transitions : structured ndarray
        Elements 1 to ``size[0] - 1`` describe the distinct transitions that were observed.
    size : ndarray of int64, shape (1,)
        The index of the first free element of `transitions`.
    pair_heads : ndarray of uint32, shape (n_pairs,)
        The head of each pair's list of transitions, which continues through "pair_link".
    predecessor_heads : ndarray of uint32, shape (n_states,)
        The head of the list of non-terminating transitions into each state, which continues
        through "predecessor_link". An index of 0 ends either list.
    visited_states : ndarray of uint32, shape (n_states,)
        The states with a recorded step, in order of first visit.
    visited_state_count : ndarray of int64, shape (1,)
        The number of valid elements of `visited_states`.

    Notes
    -----
    T̂(s′ | s, a) = (n(s, a, s′) + prior / n_states) / (n(s, a) + prior), and R̂(s, a) is the mean
    reward. `record` does not allocate, so an agent that has a count model must forward
    `Agent.is_full` and `Agent.grow` to it.

    Examples
    --------
    >>> import numpy as np
    >>> from tabrl.agents import CountModel, Step, Task
    >>> first = np.array([0, 1, 2], np.uint32)
    >>> model = CountModel(Task(first, first[1:], discount=0.5))
    >>> [model.record(Step(0, 0, 1.0, next_state, False, False)) for next_state in (0, 1, 1, 1)]
    [True, True, False, False]
    >>> model.compute_probability(pair=0, next_state=1)
    0.75
    >>> model.look_ahead(pair=0, values=np.array([0.0, 8.0]), mean_value=4.0)
    4.0
    """

    stored_state = declare_state(
        "size",
        "count",
        "reward_sum",
        "pair_heads",
        "predecessor_heads",
        "visited_states",
        "visited_state_count",
        transition_counts="transitions.count",
        transition_reward_sums="transitions.reward_sum",
        transition_states="transitions.state",
        transition_pairs="transitions.pair",
        transition_next_states="transitions.next_state",
        transition_terminated="transitions.terminated",
        transition_pair_links="transitions.pair_link",
        transition_predecessor_links="transitions.predecessor_link",
    )

    def __init__(self, task: Task, prior: float = 0.0, forgetting: float = 1.0) -> None:
        self.task = task
        self.prior = prior
        self.forgetting = forgetting
        self.transitions = np.zeros(INITIAL_CAPACITY, TRANSITION_DTYPE)
        self.size = np.ones(1, np.int64)
        self.count = np.zeros(task.n_pairs)
        self.reward_sum = np.zeros(task.n_pairs)
        self.pair_heads = np.full(task.n_pairs, END_OF_LIST, np.uint32)
        self.predecessor_heads = np.full(task.n_states, END_OF_LIST, np.uint32)
        self.visited_states = np.zeros(task.n_states, np.uint32)
        self.visited_state_count = np.zeros(1, np.int64)

    def is_full(self) -> bool:
        """Whether `grow` must be called before the next `record`."""
        return bool(self.size[0] == len(self.transitions))

    def grow(self) -> None:
        """Double the capacity of `transitions`. Compiled code cannot call this method."""
        self.transitions = double_capacity(self.transitions)

    def record(self, step: Step) -> bool:
        """Count `step`, and return whether its pair had never had this outcome before."""
        if self.forgetting < 1:
            self._decay_counts(step.pair)
        link = self.pair_heads[step.pair]
        while link != END_OF_LIST:
            transition = self.transitions[link]
            if (
                transition["next_state"] == step.next_state
                and transition["terminated"] == step.terminated
            ):
                break
            link = transition["pair_link"]
        is_new = bool(link == END_OF_LIST)
        transition = self.transitions[self._add_transition(step) if is_new else link]
        transition["count"] += 1
        transition["reward_sum"] += step.reward
        self.count[step.pair] += 1
        self.reward_sum[step.pair] += step.reward
        return is_new

    def look_ahead(self, pair: int, values: FloatArray, mean_value: float) -> float:
        """R̂(s, a) + γ Σ T̂(s′ | s, a) values[s′], for a pair that has been tried.

        `mean_value` is the mean of `values`, which is needed only if `prior` is not 0.
        """
        weighted_sum = self.prior * mean_value
        link = self.pair_heads[pair]
        while link != END_OF_LIST:
            transition = self.transitions[link]
            next_value = values[transition["next_state"]]
            next_value = select_branchless(transition["terminated"], 0.0, next_value)
            weighted_sum += transition["count"] * next_value
            link = transition["pair_link"]
        count: float = self.count[pair]
        mean_reward = self.reward_sum[pair] / count
        return float(mean_reward + self.task.discount * weighted_sum / (count + self.prior))

    def sample(self, pair: int, rng: RandomStream) -> Step:
        """Draw an outcome of a tried pair in proportion to its count, with its mean reward."""
        transition = self.transitions[self.pair_heads[pair]]
        remaining_count = uniform(rng) * self.count[pair] - transition["count"]
        while remaining_count >= 0 and transition["pair_link"] != END_OF_LIST:
            transition = self.transitions[transition["pair_link"]]
            remaining_count -= transition["count"]
        return Step(
            state=transition["state"],
            pair=transition["pair"],
            reward=transition["reward_sum"] / transition["count"],
            next_state=transition["next_state"],
            terminated=transition["terminated"],
            truncated=False,
        )

    def compute_action_values(self, values: FloatArray) -> FloatArray:
        """`look_ahead` for every pair, with NaN if untried. Compiled code cannot call this."""
        q = np.full(self.task.n_pairs, np.nan)
        batch = Batch([self])
        batch.compile(_look_ahead_all_pairs)(batch.leaves, values.copy(), values.mean(), q)
        return q

    def compute_probability(self, pair: int, next_state: int) -> float:
        """T̂(next_state | pair). Compiled code cannot call this method."""
        transitions = self.transitions[1 : self.size[0]]
        is_match = (transitions["pair"] == pair) & (transitions["next_state"] == next_state)
        count = transitions["count"][is_match].sum()
        return float((count + self.prior / self.task.n_states) / (self.count[pair] + self.prior))

    def solve(self, discount: float) -> Conclusions:
        """The optimal policy and values of the counts, without the prior.

        The policy takes only tried pairs, and avoids unvisited states where it can. An unvisited
        state gets its first pair and the value 0, and an untried pair gets the action value NaN.
        Compiled code cannot call this method.
        """
        first_pairs = self.task.first[:-1].astype(np.int64)
        q = np.full(self.task.n_pairs, np.nan)
        transitions = self.transitions[1 : self.size[0]]
        transitions = transitions[transitions["count"] > _MIN_COUNT]
        if len(transitions) == 0:
            return Conclusions(first_pairs, np.zeros(self.task.n_states), q)

        discount = min(discount, _MAX_SOLVE_DISCOUNT)
        is_visited = np.zeros(self.task.n_states, np.bool_)
        is_visited[transitions["state"]] = True
        mdp, reward_scale = self._build_normalized_mdp(transitions, is_visited, discount)
        problem = create_bellman_operator(mdp, discount)
        result = solve_to_tolerance(problem, _SOLVE_TOLERANCE)

        # `mdp` has only the tried pairs, and each action is the pair's offset within its state.
        mdp_pairs = mdp.pair_index
        task_pairs = first_pairs[mdp_pairs.pair_state] + mdp_pairs.pair_action
        has_action = mdp_pairs.pair_action != NO_ACTION
        action_values = problem.compute_action_values(result.values)
        q[task_pairs[has_action]] = reward_scale * action_values[has_action]
        return Conclusions(
            pairs=np.where(is_visited, task_pairs[result.policy_pairs], first_pairs),
            values=np.where(is_visited, reward_scale * result.values, 0.0),
            q=q,
        )

    def _build_normalized_mdp(
        self, transitions: NDArray[np.void], is_visited: BoolArray, discount: float
    ) -> tuple[MDP, float]:
        """The maximum-likelihood MDP with rewards in [-1, 1], and the scale that restores them."""
        mean_rewards = transitions["reward_sum"] / transitions["count"]
        reward_scale = compute_max_abs(mean_rewards) or 1.0
        # An unvisited state is terminal, with a pessimistic value: the worst reward on each step of
        # the effective horizon, which is capped by the size of the model for a discount near 1.
        horizon = min(1 / (1 - discount), _PENALTY_STEPS_PER_TRANSITION * len(transitions))
        unvisited_value = min(mean_rewards.min(), 0.0) / reward_scale * horizon
        raw_model = build_from_counts(
            StateActionIndex.from_offsets(self.task.first),
            CountedTransitions(
                pair=transitions["pair"],
                next_state=transitions["next_state"],
                terminated=transitions["terminated"],
                weight=transitions["count"],
            ),
            pair_counts=self.count,
            mean_rewards=mean_rewards / reward_scale,
        )
        state_rewards = np.where(is_visited, 0.0, unvisited_value)
        return MDP(raw_model, state_rewards=state_rewards), reward_scale

    def _add_transition(self, step: Step) -> int:
        """Insert a transition with count 0 at the head of its lists, and return its link."""
        is_visited = False
        for pair in self.task.pairs(step.state):
            is_visited |= self.pair_heads[pair] != END_OF_LIST
        if not is_visited:
            self.visited_states[self.visited_state_count[0]] = step.state
            self.visited_state_count[0] += 1

        link = to_index(self.size[0])
        self.size[0] += 1
        transition = self.transitions[link]
        transition["state"] = step.state
        transition["pair"] = step.pair
        transition["next_state"] = step.next_state
        transition["terminated"] = step.terminated
        transition["pair_link"] = self.pair_heads[step.pair]
        self.pair_heads[step.pair] = link
        if not step.terminated:
            transition["predecessor_link"] = self.predecessor_heads[step.next_state]
            self.predecessor_heads[step.next_state] = link
        return link

    def _decay_counts(self, pair: int) -> None:
        self.count[pair] *= self.forgetting
        self.reward_sum[pair] *= self.forgetting
        link = self.pair_heads[pair]
        while link != END_OF_LIST:
            transition = self.transitions[link]
            transition["count"] *= self.forgetting
            transition["reward_sum"] *= self.forgetting
            link = transition["pair_link"]


def _look_ahead_all_pairs(
    leaves: Leaves, values: FloatArray, mean_value: float, q: FloatArray
) -> None:
    model = get_batch_item(leaves, 0)
    for pair in range(len(q)):
        if model.count[pair]:
            q[pair] = model.look_ahead(pair, values, mean_value)
