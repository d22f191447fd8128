"""Cross-fitting: evaluate a policy on a fold that was not used to choose it.

The training model overestimates its own policy, because the policy selects the pairs whose
sampling error is favourable. The held-out fold has independent errors.
"""

from typing import NamedTuple

import numpy as np

from tabrl.offline.empirical_model import EmpiricalModel
from tabrl.offline.evaluation import PolicyEvaluation, evaluate_policy
from tabrl.offline.folds import FOLD_COUNT
from tabrl.offline.policy_chain import MIN_LOOP_STEPS
from tabrl.offline.transition_hashing import TransitionSums
from tabrl.runtime.arrays import BoolArray, FloatArray

# A state's training steps enter the evaluation model with a weight of this multiple of its
# occupancy, limited to the range from _MIN_TRAINING_WEIGHT to 1.
_TRAINING_WEIGHT_PER_VISIT = 3
_MIN_TRAINING_WEIGHT = 0.05  # so that every pair of the training model has data


class FoldResult(NamedTuple):
    """The evaluation of a policy that was chosen without one fold."""

    holdout_value: float
    variance: float  # of `holdout_value`
    training_value: float  # in the model that chose the policy
    effective_samples: float
    untested_gain: float = 0.0  # the possible gain from actions that the fold lacks


class HoldoutEvaluator:
    """Evaluates policies from `training_model` on the fold that it omits.

    A model of that fold alone is unbiased only if no episode revisits a state, because a revisit
    reuses the same sampling errors. So the evaluation model includes training steps with a weight
    that grows with a state's occupancy, and the fold's Bellman residuals correct the selection
    bias that they bring.

    Where the fold lacks the policy's action, the behaviour policy is evaluated instead.
    """

    def __init__(self, training_model: EmpiricalModel, behaviour_occupancy: FloatArray) -> None:
        counts = training_model.counts
        self._training_model = training_model
        self._behaviour_occupancy = behaviour_occupancy
        self._holdout_sums = counts.sum_folds(~training_model.has_fold)
        holdout_counts = counts.sum_by_pair(self._holdout_sums.weight)
        self._is_tested_pair = holdout_counts > 0
        self._is_tested_state = counts.sum_by_state(holdout_counts) > 0
        # A deterministic log has no selection bias, so training steps can supply untested pairs.
        self._deterministic_model = None
        if not training_model.is_stochastic:
            self._deterministic_model = self._build_evaluation_model(~self._is_tested_pair)

    def evaluate_policy(self, policy: FloatArray) -> FoldResult:
        if self._deterministic_model is not None:
            exact = evaluate_policy(
                self._deterministic_model, policy, behaviour_occupancy=self._behaviour_occupancy
            )
            return FoldResult(
                holdout_value=exact.value,
                variance=exact.variance,
                training_value=exact.value,
                effective_samples=exact.effective_samples,
            )

        training = evaluate_policy(
            self._training_model,
            mix_with_behaviour(self._training_model, policy),
            behaviour_occupancy=self._behaviour_occupancy,
        )
        model = self._build_evaluation_model(self._compute_training_weights(training.occupancy))
        holdout = evaluate_policy(
            model,
            mix_with_behaviour(model, policy, is_allowed=self._is_tested_pair),
            behaviour_occupancy=self._behaviour_occupancy,
            holdout_sums=self._holdout_sums,
            initial_values=training.state_values,
        )
        # Noise inflates the small fold's variance, and selection deflates the training model's.
        # So use their geometric mean, with the latter scaled to the size of one fold.
        variance = np.sqrt(holdout.variance) * np.sqrt(training.variance * (FOLD_COUNT - 1))
        return FoldResult(
            holdout_value=holdout.value,
            variance=float(variance),
            training_value=training.value,
            effective_samples=holdout.effective_samples,
            untested_gain=self._estimate_untested_gain(model, policy, holdout),
        )

    def _compute_training_weights(self, occupancy: FloatArray) -> FloatArray:
        """By pair. A state that the fold lacks uses its training steps in full."""
        counts = self._training_model.counts
        weights = _TRAINING_WEIGHT_PER_VISIT * counts.sum_by_state(occupancy)
        weights = np.where(self._is_tested_state, weights.clip(_MIN_TRAINING_WEIGHT, 1), 1.0)
        return counts.expand_to_pairs(weights)

    def _build_evaluation_model(self, training_weights: FloatArray | BoolArray) -> EmpiricalModel:
        """The model of the fold's steps, plus each pair's training steps with this weight."""
        training_model = self._training_model
        counts = training_model.counts
        weights = training_weights[counts.transition_pairs]
        sums = TransitionSums._make(
            holdout_sum + training_sum * weights
            for holdout_sum, training_sum in zip(
                self._holdout_sums, training_model.sums, strict=True
            )
        )
        return EmpiricalModel(counts, ~training_model.has_fold, training_model.discount, sums=sums)

    def _estimate_untested_gain(
        self, model: EmpiricalModel, policy: FloatArray, holdout: PolicyEvaluation
    ) -> float:
        """The gain in `model` from the untested departures from the behaviour policy.

        Per unit of occupancy, it is limited to the gain that the tested departures achieved.
        """
        counts = model.counts
        state_occupancy = counts.expand_to_pairs(counts.sum_by_state(holdout.occupancy))
        departures = state_occupancy * np.maximum(policy - self._training_model.behaviour_policy, 0)
        tested_occupancy = departures[self._is_tested_pair].sum()
        untested_occupancy = departures[~self._is_tested_pair].sum()
        if not untested_occupancy > 0:
            return 0.0
        values = model.compute_values(mix_with_behaviour(model, policy), holdout.state_values)
        gain = model.compute_start_value(values - holdout.state_values)
        if tested_occupancy > 0:
            tested_gain = holdout.value - model.compute_start_value(model.behaviour_values)
            gain = min(gain, max(tested_gain, 0.0) * untested_occupancy / tested_occupancy)
        return float(gain)


def mix_with_behaviour(
    model: EmpiricalModel, policy: FloatArray, is_allowed: BoolArray | bool = True
) -> FloatArray:
    """Move probability from rare pairs, and all of it from disallowed ones, to the behaviour.

    A pair with n < MIN_LOOP_STEPS steps loses the fraction 1 / (n + 1)², so that a few steps
    which form a loop by chance cannot trap the policy.
    """
    counts = model.counts
    is_rare = counts.pair_counts < MIN_LOOP_STEPS
    kept_fractions = np.where(is_rare, 1 - 1 / (counts.pair_counts + 1) ** 2, 1.0)
    kept = policy * kept_fractions * is_allowed
    moved = counts.sum_by_state(policy - kept)
    return kept + counts.expand_to_pairs(moved) * model.behaviour_policy
