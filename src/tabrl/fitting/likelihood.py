"""The likelihood of a sequence of choices, computed by the agent code that simulates them."""

import math
from typing import NamedTuple

import numpy as np

from tabrl.bandits.choice_models import ChoiceAgent
from tabrl.fitting.dataset import MISSED_TRIAL, Trials
from tabrl.runtime.arrays import BoolArray, FloatArray, to_index
from tabrl.runtime.components import Batch, CompileTimeInt, Component, Leaves, get_batch_item
from tabrl.runtime.random import RandomStream

_NOT_SEEN = -1

# A logarithm on every trial would take a quarter of the time. So probabilities are multiplied,
# and the product is moved into the sum of logarithms once it is below _MIN_PRODUCT. With the floor
# on each probability, the product stays above 1e-300 and cannot underflow.
_MIN_PRODUCT = 1e-100
_MIN_PROBABILITY = 1e-200


class TrialPredictions(NamedTuple):
    """A model's state before each trial. The kernel records nothing in arrays with no rows."""

    arm_values: FloatArray  # (trials, arms)
    choice_probability: FloatArray  # of the observed choice; NaN for a missed trial


class _StimulusMemory(Component):
    """An agent holds the beliefs for the current stimulus. This stores those for the others."""

    def __init__(self, agent: ChoiceAgent, stimulus_count: int) -> None:
        self.agent = agent
        self.has_several_stimuli = CompileTimeInt(stimulus_count > 1)
        self.means = np.zeros((stimulus_count, len(agent.mean)))
        self.variances = np.zeros((stimulus_count, len(agent.mean)))
        self.stored_trial = np.zeros(stimulus_count, np.int64)  # or _NOT_SEEN in this block

    def start_block(self) -> None:
        self.agent.start_block()
        self.stored_trial[:] = _NOT_SEEN

    def switch_stimulus(self, trials: Trials, trial: int) -> None:
        """Store the previous trial's beliefs, and load those for the stimulus of `trial`."""
        agent = self.agent
        previous = trials.stimulus[trial - 1]
        current = trials.stimulus[trial]
        self.stored_trial[previous] = trial
        for arm in range(len(agent.mean)):
            self.means[previous, arm] = agent.mean[arm]
            self.variances[previous, arm] = agent.variance[arm]
            agent.mean[arm] = self.means[current, arm]
            agent.variance[arm] = self.variances[current, arm]
        if self.stored_trial[current] == _NOT_SEEN:
            agent.reset_estimates()
        else:  # Apply the drift of the trials on which the stimulus was not shown.
            for _ in range(trial - self.stored_trial[current]):
                agent.advance_time()
        agent.update_scores(trials.arm[trial - 1])


class Likelihood:
    """One model's compiled likelihood. A parameter vector is ordered as `agent.parameters` is."""

    def __init__(self, agent: ChoiceAgent, stimulus_count: int) -> None:
        self._batch = Batch([_StimulusMemory(agent, stimulus_count)])
        self._kernel = self._batch.compile(_compute_nlls)
        self._arm_count = len(agent.mean)
        self._rng = np.zeros(1, np.uint64)  # The agent's methods require one, but draw nothing.
        self._no_predictions = TrialPredictions(np.empty((0, 0)), np.empty(0))

    def compute_nlls(
        self, parameter_vectors: FloatArray, trials: Trials, is_scored: BoolArray
    ) -> FloatArray:
        """The negative log-likelihood of the scored trials, for each row of `parameter_vectors`.

        The model learns from every trial, scored or not.
        """
        return self._run_kernel(parameter_vectors, trials, is_scored, self._no_predictions)

    def predict_trials(self, parameter_vector: FloatArray, trials: Trials) -> TrialPredictions:
        trial_count = len(trials.arm)
        predictions = TrialPredictions(
            arm_values=np.empty((trial_count, self._arm_count)),
            choice_probability=np.full(trial_count, np.nan),
        )
        self._run_kernel(
            parameter_vector[None], trials, np.ones(trial_count, np.bool_), predictions
        )
        return predictions

    def _run_kernel(
        self,
        parameter_vectors: FloatArray,
        trials: Trials,
        is_scored: BoolArray,
        predictions: TrialPredictions,
    ) -> FloatArray:
        nlls = np.empty(len(parameter_vectors))
        self._kernel(
            self._batch.leaves, parameter_vectors, trials, is_scored, self._rng, nlls, predictions
        )
        return nlls


def _compute_nlls(
    leaves: Leaves,
    parameter_vectors: FloatArray,
    trials: Trials,
    is_scored: BoolArray,
    rng: RandomStream,
    nlls: FloatArray,
    predictions: TrialPredictions,
) -> None:
    memory = get_batch_item(leaves, 0)
    agent = memory.agent
    for row in range(len(parameter_vectors)):
        for parameter in range(parameter_vectors.shape[1]):
            agent.parameters[parameter] = parameter_vectors[row, parameter]
        nll = 0.0
        product = 1.0
        for trial in range(len(trials.arm)):
            if trials.is_block_start[trial]:
                memory.start_block()
            elif (
                memory.has_several_stimuli and trials.stimulus[trial] != trials.stimulus[trial - 1]
            ):
                memory.switch_stimulus(trials, trial)
            for arm in range(predictions.arm_values.shape[1]):
                predictions.arm_values[trial, arm] = agent.mean[arm]
            if trials.arm[trial] == MISSED_TRIAL:
                agent.observe_missed_trial()
                continue
            arm = to_index(trials.arm[trial])
            if is_scored[trial]:
                agent.compute_arm_probabilities(rng)
                probability = agent.get_arm_probability(arm)
                product *= max(probability, _MIN_PROBABILITY)
                if product < _MIN_PRODUCT:
                    nll -= math.log(product)
                    product = 1.0
                if len(predictions.choice_probability):
                    predictions.choice_probability[trial] = probability
            agent.observe_reward(arm, trials.reward[trial], rng)
        nlls[row] = nll - math.log(product)
