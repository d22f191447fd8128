"""One adapter per planning library. Each builds the library's own model, and solves it."""

from itertools import pairwise

import mdpsolver
import numpy as np
import stormpy
from quantecon.markov import DiscreteDP
from scipy import sparse

import tabrl


class Tabrl:
    def __init__(self, model, method):
        self.mdp = tabrl.MDP.from_arrays(model.P, model.R, discount=model.discount)

    def solve(self, tolerance):
        return tabrl.solve(self.mdp, progress=False).values


class QuantEcon:
    @staticmethod
    def list_methods(model):
        return ["mpi", "mpi k=100", "pi", "vi"] if model.discount < 1 else []

    def __init__(self, model, method):
        self.method, _, sweep_count = method.partition(" k=")
        self.sweep_count = int(sweep_count or 20)
        if sparse.issparse(model.P):
            states, actions = np.divmod(np.arange(model.R.size), model.R.shape[1])
            self.problem = DiscreteDP(model.R.ravel(), model.P, model.discount, states, actions)
        else:
            self.problem = DiscreteDP(model.R, model.P, model.discount)

    def solve(self, tolerance):
        result = self.problem.solve(
            self.method, epsilon=2 * tolerance, max_iter=10**7, k=self.sweep_count
        )
        return result.v


class Mdpsolver:
    @staticmethod
    def list_methods(model):
        methods = ["mpi standard", "mpi gs", "pi standard", "vi standard", "vi gs"]
        return methods if model.discount < 1 else []

    def __init__(self, model, method):
        self.algorithm, self.update = method.split()
        matrix = model.to_csr_array()
        action_count = model.R.shape[1]

        def nest_by_state_and_action(entries):
            rows = [entries[start:stop] for start, stop in pairwise(matrix.indptr.tolist())]
            return [rows[pair : pair + action_count] for pair in range(0, len(rows), action_count)]

        self.solver = mdpsolver.model()
        self.solver.mdp(
            discount=model.discount,
            rewards=model.R.tolist(),
            tranMatProbs=nest_by_state_and_action(matrix.data.tolist()),
            tranMatColumns=nest_by_state_and_action(matrix.indices.tolist()),
        )

    def solve(self, tolerance):
        self.solver.solve(algorithm=self.algorithm, update=self.update, tolerance=tolerance)
        return self.solver.getValueVector()


class Storm:
    """Storm requires rewards of one sign, so they are shifted or negated.

    Its faster methods have no discount, so each step goes to a sink with probability 1 − γ.
    """

    @staticmethod
    def list_methods(model):
        methods = [
            "value_iteration",
            "topological",
            "policy_iteration",
            "optimistic_value_iteration",
        ]
        return [*methods, "discounted"] if model.discount < 1 else methods

    def __init__(self, model, method):
        self.method = method
        self.sign = 1
        self.value_offset = 0.0
        rewards = model.R
        query = 'Rmax=? [F "end"]'
        if model.discount < 1:
            self.value_offset = rewards.min() / (1 - model.discount)
            rewards = rewards - rewards.min()
            if method == "discounted":
                query = f"Rmax=? [Cdiscount={model.discount}]"
        elif rewards.max() <= 0:
            self.sign = -1
            rewards = -rewards
            query = 'Rmin=? [F "end"]'
        self.query = stormpy.parse_property(query)
        continuation = 1.0 if method == "discounted" else model.discount
        self.model = self.build_model(model.to_csr_array(), rewards, continuation)

    @staticmethod
    def build_model(matrix, rewards, continuation):
        state_count, action_count = rewards.shape
        pairs = np.arange(rewards.size)
        is_self_loop = matrix[pairs, pairs // action_count] > 1 - 1e-12
        is_absorbing = (is_self_loop.reshape(rewards.shape) & (rewards == 0)).all(axis=1)
        to_sink = sparse.csr_array(np.full((rewards.size, 1), 1 - continuation))
        blocks = [[continuation * matrix, to_sink], [None, [[1.0]]]]
        entries = sparse.block_array(blocks, format="csr").tocoo()
        builder = stormpy.datastructures.SparseMatrixBuilder[float](
            *entries.shape, entries.nnz, has_custom_row_grouping=True, row_groups=state_count + 1
        )
        row_groups = list(range(0, rewards.size + 1, action_count))
        builder.add_next_values(
            entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), row_groups
        )

        labeling = stormpy.models.StateLabeling(state_count + 1)
        end_states = [*np.flatnonzero(is_absorbing), state_count]
        for label, states in {"init": [0], "end": end_states}.items():
            labeling.add_label(label)
            for state in states:
                labeling.add_label_to_state(label, state)
        pair_rewards = [*rewards.ravel().tolist(), 0.0]
        reward_models = {"": stormpy.models.SparseRewardModel[float](None, pair_rewards)}
        components = stormpy.models.SparseModelComponents[float](
            builder.build(), labeling, reward_models
        )
        return stormpy.models.SparseMdp[float](components)

    def solve(self, tolerance):
        environment = stormpy.Environment()
        environment.solver().force_soundness = False
        solver = environment.solver().min_max()
        name = "value_iteration" if self.method == "discounted" else self.method
        solver.method = getattr(stormpy.environments.MinMaxMethod, name.upper())
        solver.relative_termination_criterion = False
        solver.precision = environment.solver().native().precision = stormpy.Rational(tolerance)
        result = stormpy.model_checking(self.model, self.query, environment=environment)
        return self.sign * np.array(result.get_finite_value_vector()[:-1]) + self.value_offset


PEERS = (QuantEcon, Storm, Mdpsolver)
