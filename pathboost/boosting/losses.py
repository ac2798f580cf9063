"""Loss functions: one for regression on a standardised target, and one for 0/1 targets scored in log-odds.

For regression, the `classic` and `attributes` recipes minimise the squared error. `enriched` and `trees`
minimise Huber's loss, which is the squared error with large residuals clipped.

Python code calls a `Loss`. Kernels cannot take such an object, so they pass `Loss.code` to `compute_gradient`
and `compute_errors`. Both work on one row, so a censored row has a code of its own.

`censoring` is -1 for a target that is an upper bound ("<"), 1 for a lower bound (">") and 0 for an exact value.
The loss of a bound is one-sided: it is 0 for any score that satisfies the bound.
"""

from abc import ABC, abstractmethod

import numpy as np
from scipy.special import expit

from pathboost.jit import kernel, subroutine

SQUARED_ERROR_CODE = 0
LOG_LOSS_CODE = 1
UPPER_BOUND_CODE = 2
LOWER_BOUND_CODE = 3


def compute_residuals(targets: np.ndarray, scores: np.ndarray, censoring: np.ndarray | None) -> np.ndarray:
    """Return `targets` − `scores`, with 0 where a score satisfies its bound. The arguments are broadcast."""
    residuals = targets - scores
    return residuals if censoring is None else np.where(censoring * residuals < 0, 0, residuals)


def compute_robust_scales(residuals: np.ndarray, weights: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Return the weighted mean magnitude of each column of `residuals`. `totals` are the sums of `weights`."""
    magnitudes = np.abs(residuals) * (weights > 0)
    # Cap the largest 0.5%, so that one mistyped target cannot raise the scale for all rows.
    rank = len(magnitudes) - 1 - (len(magnitudes) + 170) // 200
    magnitudes = np.minimum(magnitudes, np.partition(magnitudes.T, rank)[:, rank])
    return np.einsum("ij,ij->j", magnitudes, weights) / totals


class Loss(ABC):
    """Everything in training that depends on the type of target."""

    code: int  # identifies the loss in kernels
    is_classification: bool
    metric_names: tuple[str, str]  # the metrics that `convert_to_metrics` returns
    robust_metric: int  # index in `metric_names` of the metric that is used to compare models
    leaf_ridge: float  # added to the curvature of a leaf in the `classic` and `attributes` recipes
    lightgbm_parameters: tuple[tuple[str, str | float], ...]
    lightgbm_gain_scale: float  # LightGBM's split gain per unit of loss reduction
    working_error_scale: float  # reduction in squared working residuals per unit of loss reduction
    ridge_scale: float  # factor on the ridge penalties of the `enriched` recipe
    # The `enriched` recipe divides a penalty by 1 + ridge_decay × coefficient², so that a large effect stays
    # in one term.
    ridge_decay: float

    def compute_row_codes(self, censoring: np.ndarray) -> np.ndarray:
        """Return the int64 loss code of each row."""
        return np.where(censoring, np.where(censoring < 0, UPPER_BOUND_CODE, LOWER_BOUND_CODE), self.code)

    def sum_errors(
        self,
        targets: np.ndarray,
        scores: np.ndarray,
        weights: np.ndarray,
        censoring: np.ndarray | None = None,
    ) -> np.ndarray:
        """Return the weighted sums of both `compute_errors` values. All but `censoring` are float64 (rows,)."""
        if censoring is not None:
            scores = np.where(censoring * (targets - scores) < 0, targets, scores)
        return _sum_errors(self.code, targets, scores, weights)

    def average_errors(
        self,
        targets: np.ndarray,
        scores: np.ndarray,
        weights: np.ndarray,
        censoring: np.ndarray | None = None,
    ) -> np.ndarray:
        """Return the weighted means of both `compute_errors` values, or NaN if all `weights` are 0."""
        return self.sum_errors(targets, scores, weights, censoring) / (weights.sum() or np.nan)

    @abstractmethod
    def convert_to_metrics(self, mean_errors: np.ndarray, target_scale: float) -> np.ndarray:
        """Convert `mean_errors` (steps, row sets, 2) to `metric_names`, in the unit of the target."""

    @abstractmethod
    def fit_robust_constant(self, targets: np.ndarray, weights: np.ndarray) -> float:
        """Return a constant score that fits `targets` and is insensitive to outliers."""

    @abstractmethod
    def compute_working_residuals(
        self, targets: np.ndarray, scores: np.ndarray, weights: np.ndarray, totals: np.ndarray, step: int
    ) -> np.ndarray:
        """Return residuals whose least-squares fit reduces the loss, after `step` steps.

        `targets` is (rows, 1). `scores`, `weights` and the result are (rows, fits), and `totals` holds the
        column sums of `weights`. All are float32.
        """


class SquaredError(Loss):
    """The regression loss, with Huber's loss as its robust form."""

    code = SQUARED_ERROR_CODE
    is_classification = False
    metric_names = ("rmse", "mae")
    robust_metric = 1
    leaf_ridge = 0.0
    # Huber's threshold `alpha` is in standard deviations of the target.
    lightgbm_parameters = (("objective", "huber"), ("alpha", 0.1), ("lambda_l2", 10.0))
    lightgbm_gain_scale = 1
    working_error_scale = 1
    ridge_scale = 1.0
    ridge_decay = 5.0

    def convert_to_metrics(self, mean_errors: np.ndarray, target_scale: float) -> np.ndarray:
        return np.dstack((np.sqrt(mean_errors[..., 0]), mean_errors[..., 1])) * target_scale

    def fit_robust_constant(self, targets: np.ndarray, weights: np.ndarray) -> float:
        return np.quantile(targets, 0.5, weights=weights, method="inverted_cdf") if weights.any() else 0.0

    def compute_working_residuals(
        self, targets: np.ndarray, scores: np.ndarray, weights: np.ndarray, totals: np.ndarray, step: int
    ) -> np.ndarray:
        """Clip the residuals at a multiple of their mean magnitude, as the gradient of Huber's loss does."""
        residuals = targets - scores
        # The threshold starts high, because large residuals in the first steps are signal.
        thresholds = (1 + 30 / (step + 4)) * compute_robust_scales(residuals, weights, totals)
        return np.clip(residuals, -thresholds, thresholds)


class LogLoss(Loss):
    """The binary cross-entropy. Its curvature is at most 1/4, which several of these values derive from."""

    code = LOG_LOSS_CODE
    is_classification = True
    metric_names = ("log_loss", "error_rate")
    robust_metric = 0
    leaf_ridge = 0.25  # the curvature of one row, which keeps the value of a single-class leaf finite
    lightgbm_parameters = (("objective", "binary"), ("lambda_l2", 1.0))
    lightgbm_gain_scale = 2
    working_error_scale = 8
    ridge_scale = 9.0
    ridge_decay = 0.0

    def convert_to_metrics(self, mean_errors: np.ndarray, target_scale: float) -> np.ndarray:
        return mean_errors

    def fit_robust_constant(self, targets: np.ndarray, weights: np.ndarray) -> float:
        return fit_constant(self.code, weights @ targets, weights.sum())

    def compute_working_residuals(
        self, targets: np.ndarray, scores: np.ndarray, weights: np.ndarray, totals: np.ndarray, step: int
    ) -> np.ndarray:
        """Divide the negative gradient by the maximum curvature."""
        return 4 * (targets - expit(scores))


@subroutine
def _compute_residual(loss_code: int, target: float, score: float) -> float:
    """Return `target` − `score`, or 0 if `loss_code` makes `target` a bound that `score` satisfies."""
    residual = target - score
    return 0.0 if loss_code == (UPPER_BOUND_CODE if residual > 0 else LOWER_BOUND_CODE) else residual


@subroutine
def compute_gradient(loss_code: int, target: float, score: float) -> tuple[float, float]:
    """Return the negative gradient and the curvature (second derivative) of the loss for one row."""
    if loss_code != LOG_LOSS_CODE:
        return _compute_residual(loss_code, target, score), 1.0
    probability = 1 / (1 + np.exp(-score))
    return target - probability, probability * (1 - probability)


@subroutine
def compute_errors(loss_code: int, target: float, score: float) -> tuple[float, float]:
    """Return one row's squared and absolute error, or its log loss and 1.0 if it is misclassified."""
    if loss_code != LOG_LOSS_CODE:
        residual = _compute_residual(loss_code, target, score)
        return residual**2, abs(residual)
    return np.logaddexp(0.0, score) - target * score, 1.0 * ((score > 0) != (target > 0.5))


@kernel
def fit_constant(loss_code: int, target_sum: float, weight_sum: float) -> float:
    """Return the best constant score for rows with the weighted `target_sum`: their mean or log-odds."""
    if loss_code == SQUARED_ERROR_CODE:
        return target_sum / weight_sum if weight_sum > 0 else 0.0
    # A pseudocount of 0.5 per class keeps the log-odds finite.
    return np.log((target_sum + 0.5) / (weight_sum - target_sum + 0.5))


@kernel
def _sum_errors(loss_code: int, targets: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Implement `Loss.sum_errors`."""
    sums = np.zeros(2)
    for row in range(len(targets)):
        loss, secondary_error = compute_errors(loss_code, targets[row], scores[row])
        sums[0] += weights[row] * loss
        sums[1] += weights[row] * secondary_error
    return sums
