"""Comparing a fit's out-of-fold scores with those of simple baselines on the same folds."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import log_expit, log_softmax, logit

from pathboost.boosting.losses import compute_residuals
from pathboost.estimators.baseline import compute_means
from pathboost.estimators.target_transform import TargetTransform
from pathboost.estimators.training_set import TrainingSet
from pathboost.estimators.validation import SIGNIFICANCE_LEVEL, Validation, compare_losses, estimate_mean

_MIN_ROWS_PER_METAL = 3  # a rarer metal gets the overall constant
_PRIOR_WEIGHT = 2  # in rows: how strongly a metal's class frequencies are shrunk towards the overall ones


def validate_scores(rows: TrainingSet, scores: np.ndarray, transform: TargetTransform) -> Validation | None:
    """Test the out-of-fold `scores`, (outputs, rows) in the model's scale. Return None if all are NaN."""
    is_validated = np.isfinite(scores[0])
    if not is_validated.any():
        return None
    weights = rows.weights[is_validated]
    units = rows.units[is_validated]

    def compute_losses(predicted: np.ndarray) -> np.ndarray:
        """Return each validated row's loss in the model's scale and in the target's unit: (2, rows)."""
        if rows.is_classification:
            return np.tile(_compute_log_losses(rows.targets, np.nan_to_num(predicted))[is_validated], (2, 1))
        return _compute_absolute_errors(rows, predicted[0], transform)[:, is_validated]

    losses = compute_losses(scores)
    baselines = {name: compute_losses(each) for name, each in _predict_baselines(rows, transform).items()}
    baseline = min(baselines, key=lambda name: weights @ baselines[name][0])
    p_value = compare_losses(losses[0], baselines[baseline][0], weights, units)
    error, standard_error = estimate_mean(losses[1], weights, units)
    baseline_error, baseline_standard_error = estimate_mean(baselines[baseline][1], weights, units)
    return Validation(
        metric="log_loss" if rows.is_classification else "mae",
        error=error,
        standard_error=standard_error,
        baseline=baseline,
        baseline_error=baseline_error,
        baseline_standard_error=baseline_standard_error,
        p_value=p_value,
        is_better_than_baseline=p_value < SIGNIFICANCE_LEVEL,
        row_count=len(units),
        group_count=len(np.unique(units)),
        is_grouped=rows.is_grouped,
    )


def compute_mean_slope(rows: TrainingSet, transform: TargetTransform) -> float:
    """Return the first-order factor from an error in the model's scale to one in the target's unit."""
    return float(np.average(transform.compute_slopes(rows.targets[0]), weights=rows.weights))


def compute_error_ratios(rows: TrainingSet, scores: np.ndarray, transform: TargetTransform) -> np.ndarray:
    """Return the RMSE and the MAE of the out-of-fold `scores` in the target's unit, over those in the model's scale."""
    is_validated = np.isfinite(scores)
    errors = _compute_absolute_errors(rows, scores, transform)[:, is_validated]
    if not errors[0].any():
        return np.full(2, compute_mean_slope(rows, transform))
    weights = rows.weights[is_validated]
    model_errors, target_errors = np.column_stack((np.sqrt(errors**2 @ weights), errors @ weights))
    return target_errors / model_errors


def _compute_absolute_errors(rows: TrainingSet, scores: np.ndarray, transform: TargetTransform) -> np.ndarray:
    """Return the errors of a regressor's `scores` in the model's scale and in the target's unit: (2, rows)."""
    target = rows.targets[0]
    return np.abs(
        [
            compute_residuals(transform.apply(target), scores, rows.censoring),
            compute_residuals(target, transform.invert(scores), rows.censoring),
        ]
    )


def _compute_log_losses(targets: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return each row's log loss, from 0/1 `targets` and log-odds `scores` of shape (outputs, rows)."""
    if len(targets) == 1:
        return -log_expit(np.where(targets[0], scores[0], -scores[0]))
    return -(targets * log_softmax(log_expit(scores), axis=0)).sum(axis=0)


def _predict_baselines(rows: TrainingSet, transform: TargetTransform) -> dict[str, np.ndarray]:
    """Return the out-of-fold scores of each overall and per-metal baseline, by description.

    A regressor faces both the mean and the median. Without learning anything, a robust model would beat the mean
    of a skewed target, and the median of a small flat sample.
    """
    targets = transform.apply(rows.targets)
    weights = rows.weights
    censoring = np.zeros(len(weights), np.int8) if rows.censoring is None else rows.censoring

    def fit_frequencies(row_mask: np.ndarray, overall: np.ndarray | None) -> np.ndarray:
        prior_sums = _PRIOR_WEIGHT * (0.5 if overall is None else overall)
        return (targets[:, row_mask] @ weights[row_mask] + prior_sums) / (
            weights[row_mask].sum() + _PRIOR_WEIGHT
        )

    def fit_average(statistic: str, row_mask: np.ndarray, overall: np.ndarray | None) -> np.ndarray:
        if overall is not None and row_mask.sum() < _MIN_ROWS_PER_METAL:
            return overall
        if statistic == "mean":
            return compute_means(targets[:, row_mask], weights[row_mask], censoring[row_mask])
        return np.array([_compute_median(targets[0, row_mask], weights[row_mask], censoring[row_mask])])

    if rows.is_classification:
        overall, per_metal = logit(_cross_validate_constants(rows, fit_frequencies))
        return {"the overall class frequencies": overall, "the class frequencies of each metal": per_metal}
    baselines = {}
    for statistic in ("mean", "median"):
        overall, per_metal = _cross_validate_constants(rows, partial(fit_average, statistic))
        baselines[f"the overall {statistic}"] = overall
        baselines[f"the {statistic} of each metal"] = per_metal
    return baselines


def _cross_validate_constants(
    rows: TrainingSet, fit_constant: Callable[[np.ndarray, np.ndarray | None], np.ndarray]
) -> np.ndarray:
    """Return the out-of-fold overall and per-metal constants: (2, outputs, rows).

    `fit_constant` takes a mask of training rows and, for those of one metal, the overall constant.
    """
    metal_codes = np.unique(rows.graphs.metals, return_inverse=True)[1]
    constants = np.full((2, *rows.targets.shape), np.nan)
    for is_training, is_held_out in zip(rows.folds.train, rows.folds.validation, strict=True):
        overall = fit_constant(is_training, None)
        constants[0][:, is_held_out] = overall[:, None]
        for code in np.unique(metal_codes[is_held_out]):
            has_metal = metal_codes == code
            constants[1][:, is_held_out & has_metal] = fit_constant(is_training & has_metal, overall)[:, None]
    return constants


def _compute_median(target: np.ndarray, weights: np.ndarray, censoring: np.ndarray) -> float:
    """Return the constant that minimises the weighted absolute error, which is one-sided for a bound."""
    order = np.argsort(target)
    # The error's slope starts at minus the weight of the rows that a low constant violates.
    slopes = np.cumsum((weights * np.where(censoring, 1, 2))[order]) - weights[censoring >= 0].sum()
    return target[order[min(int(np.searchsorted(slopes, 0)), len(order) - 1)]]
