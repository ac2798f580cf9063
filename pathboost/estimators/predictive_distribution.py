"""The distribution of each molecule's true value, in the target's unit."""

from dataclasses import dataclass

import numpy as np

from pathboost.estimators.target_transform import TargetTransform
from pathboost.explain.error_distribution import ErrorDistribution


@dataclass(frozen=True)
class PredictiveDistribution:
    """An error distribution around the score of each spin state that a molecule may be in."""

    scores: np.ndarray  # (spin states, molecules), in the model's scale; NaN for a state that is ruled out
    errors: ErrorDistribution | None  # None without cross-validation, which makes every result NaN
    transform: TargetTransform

    def compute_bounds(self, coverage: float) -> np.ndarray:
        """Return the lower and upper bound of an interval that spans all spin states: (molecules, 2)."""
        half_widths = np.nan if self.errors is None else self.errors.compute_half_widths(coverage)
        bounds = np.nanmin(self.scores, axis=0) - half_widths, np.nanmax(self.scores, axis=0) + half_widths
        return self.transform.invert(np.column_stack(bounds))

    def compute_probabilities(self, minimum: float, maximum: float) -> np.ndarray:
        """Return the probability of a value from `minimum` to `maximum`, averaged over the spin states."""
        if self.errors is None:
            return np.full(self.scores.shape[1], np.nan)
        lower, upper = self.transform.apply_to_range(minimum, maximum)
        return np.nanmean(self.errors.compute_probabilities(lower - self.scores, upper - self.scores), axis=0)
