"""The verdict on a fit: its cross-validated error, and whether that beats a baseline beyond chance."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import stdtr

# Stricter than the customary 0.05, because the stopping step is chosen on the folds that are tested.
SIGNIFICANCE_LEVEL = 0.005
_METRIC_TITLES = {"mae": "MAE", "log_loss": "log loss"}


@dataclass(frozen=True)
class Validation:
    """How well a model predicted the training molecules while they were held out.

    The stopping step was chosen on the same folds, so `error` is slightly optimistic, most of all for small
    data. The verdict allows for that with a strict significance level.

    Attributes
    ----------
    metric : {"mae", "log_loss"}
        The mean absolute error in the target's unit, or a classifier's log loss. A prediction that satisfies a
        bound has no error.
    error, standard_error : float
        The cross-validated `metric` of the model, and its standard error.
    baseline : str
        The best of the simple baselines: the mean or the median, of all molecules or of each metal.
    baseline_error, baseline_standard_error : float
        The same figures for the `baseline`, on the same folds.
    p_value : float
        Of a paired one-sided test that the model has the lower error, in the scale of `target_transform_`.
    is_better_than_baseline : bool
        Whether `p_value` is below 0.005.
    row_count, group_count : int
        The number of validated rows, and of independent groups or distinct molecules among them.
    is_grouped : bool
        Whether `fit` was given `groups`.
    summary : str
        The verdict as a sentence.
    """

    metric: str
    error: float
    standard_error: float
    baseline: str
    baseline_error: float
    baseline_standard_error: float
    p_value: float
    is_better_than_baseline: bool
    row_count: int
    group_count: int
    is_grouped: bool

    @property
    def summary(self) -> str:
        """The verdict as a sentence."""
        verdict = "is better than" if self.is_better_than_baseline else "is not reliably better than"
        return (
            f"The model {verdict} {self.baseline}: its cross-validated {_METRIC_TITLES[self.metric]} is "
            f"{self.error:.3g} ± {self.standard_error:.2g}, against {self.baseline_error:.3g}."
        )

    def to_record(self) -> dict[str, Any]:
        return {
            "metric": self.metric,
            "error": self.error,
            "standard_error": self.standard_error,
            "baseline": self.baseline,
            "baseline_error": self.baseline_error,
            "baseline_standard_error": self.baseline_standard_error,
            "p_value": self.p_value,
            "is_better_than_baseline": self.is_better_than_baseline,
            "row_count": self.row_count,
            "group_count": self.group_count,
            "is_grouped": self.is_grouped,
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        return cls(**record)


def estimate_mean(values: np.ndarray, weights: np.ndarray, units: np.ndarray) -> tuple[float, float]:
    """Return the weighted mean of `values`, and its cluster-robust standard error.

    Rows with the same label in `units` may be correlated. With one unit, the standard error is infinite.
    """
    mean = np.average(values, weights=weights)
    codes = np.unique(units, return_inverse=True)[1]
    unit_sums = np.bincount(codes, (values - mean) * (weights / weights.sum()))
    if len(unit_sums) < 2:
        return float(mean), np.inf
    return float(mean), float(np.hypot.reduce(unit_sums) * np.sqrt(len(unit_sums) / (len(unit_sums) - 1)))


def compare_losses(
    losses: np.ndarray, baseline_losses: np.ndarray, weights: np.ndarray, units: np.ndarray
) -> float:
    """Return the p-value of a paired one-sided t-test that `losses` are lower than `baseline_losses`."""
    gain, standard_error = estimate_mean(baseline_losses - losses, weights, units)
    # A gain of less than a thousandth is rounding, however consistent it is.
    if np.isinf(standard_error) or abs(gain) <= 1e-3 * np.average(baseline_losses, weights=weights):
        return 0.5
    with np.errstate(divide="ignore"):
        return float(stdtr(len(np.unique(units)) - 1, -np.divide(gain, standard_error)))
