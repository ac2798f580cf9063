"""Normalised conformal prediction: each molecule's expected error, learned from the out-of-fold residuals.

A gamma regression predicts the absolute residual from the similarity to the nearest training molecules, from their
residuals and targets, and from the metal, the size and the prediction. All values are in the model's scale.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from pathboost.explain.error_distribution import ErrorDistribution
from pathboost.explain.reference_set import HeldOutSearch
from pathboost.explain.sketches import Neighbours
from pathboost.paths.graphs import Graphs

_METAL_PRIOR_WEIGHT = 10  # in rows: how strongly a metal's mean residual is shrunk towards the overall mean
_RIDGE_WEIGHT = 30  # in rows: how strongly the regression is shrunk towards a constant width
_SIMILARITY_POWER = 8  # a neighbour's weight is its similarity to this power
_MIN_RELATIVE_ERROR = 1e-9  # of the target's deviation; it keeps the scale of an exact fit positive
_IMPUTATION_ROUNDS = 10


class Queries(NamedTuple):
    """A batch of molecules, with what their expected errors depend on."""

    graphs: Graphs
    predictions: np.ndarray
    neighbours: Neighbours | None  # None if the model has no reference set
    extrapolation: np.ndarray  # 0 within the training range; 1 where the model is no better than a constant


@dataclass(frozen=True)
class LocalErrorModel:
    """Predicts the error distribution of a molecule from its neighbours in a `ReferenceSet`."""

    mean_error: float  # the mean absolute out-of-fold residual, which is the unit of the other errors
    target_median: float
    target_deviation: float  # the mean absolute error of `target_median`
    reference_targets: np.ndarray
    reference_errors: np.ndarray
    metal_errors: dict[str, float]
    feature_limits: np.ndarray  # (2, features): the regression is not extrapolated beyond them
    coefficients: np.ndarray  # (features,)
    intercept: float
    scaled_residuals: np.ndarray  # see `ErrorDistribution`

    @classmethod
    def fit(
        cls,
        graphs: Graphs,
        target: np.ndarray,
        predictions: np.ndarray,
        censoring: np.ndarray | None,
        search: HeldOutSearch,
    ) -> Self | None:
        """Calibrate on the out-of-fold `predictions`, NaN where there is none. Return None if all are NaN."""
        is_validated = np.isfinite(predictions)
        is_calibrated = is_validated[search.rows]
        if not is_calibrated.any():
            return None
        errors = np.abs(_impute_residuals(target - predictions, censoring))
        median = float(np.median(target))
        deviation = float(np.abs(target - median).mean())
        mean_error = max(errors[is_validated].mean(), _MIN_RELATIVE_ERROR * deviation, np.finfo(float).tiny)
        errors = np.where(is_validated, errors / mean_error, 1.0)
        metals, codes = np.unique(graphs.metals[is_validated], return_inverse=True)
        metal_errors = compute_metal_errors(codes, errors[is_validated])
        model = cls(
            mean_error=float(mean_error),
            target_median=median,
            target_deviation=deviation,
            reference_targets=target[search.rows],
            reference_errors=errors[search.rows],
            metal_errors=dict(zip(metals.tolist(), metal_errors.tolist(), strict=True)),
            feature_limits=np.zeros((2, 0)),
            coefficients=np.zeros(0),
            intercept=0.0,
            scaled_residuals=np.zeros(0),
        )
        features = model._compute_features(graphs, search.rows, predictions, search.neighbours)
        return model._fit_regression(features[is_calibrated], errors[search.rows][is_calibrated])

    def estimate_errors(self, queries: Queries) -> ErrorDistribution:
        """Return each molecule's error distribution. Outside the training range it widens without limit."""
        assert queries.neighbours is not None
        rows = np.arange(len(queries.graphs))
        features = self._compute_features(queries.graphs, rows, queries.predictions, queries.neighbours)
        log_scales = np.clip(features, *self.feature_limits) @ self.coefficients + self.intercept
        scales = self.mean_error * np.exp(log_scales)
        # An exact fit has only rounding errors, whose quantiles must not shrink the widening.
        deviation = self.target_deviation / np.clip(self.scaled_residuals.mean(), 1e-3, 1)
        return ErrorDistribution(np.hypot(scales, deviation * queries.extrapolation), self.scaled_residuals)

    def _compute_features(
        self, graphs: Graphs, rows: np.ndarray, predictions: np.ndarray, neighbours: Neighbours
    ) -> np.ndarray:
        """Return the regression's inputs for the `rows` of `graphs` and `predictions`: (rows, features).

        Model files store a coefficient per feature, so the features and their order must never change.
        """
        indices, similarities = neighbours
        weights = (similarities + 1e-3) ** _SIMILARITY_POWER
        weights /= weights.sum(axis=1, keepdims=True)
        differences = (self.reference_targets[indices] - predictions[rows, None]) / self.mean_error
        mean_differences = (weights * differences).sum(axis=1)
        largest_metal_error = max(self.metal_errors.values())
        relative_errors = [
            (weights * self.reference_errors[indices]).sum(axis=1),
            (weights * np.abs(differences)).sum(axis=1),
            (weights * np.abs(differences - mean_differences[:, None])).sum(axis=1),
            np.abs(mean_differences) + 0.2,
            np.array([self.metal_errors.get(metal, largest_metal_error) for metal in graphs.metals[rows]]),
        ]
        levels = (predictions[rows] - self.target_median) / max(self.target_deviation, self.mean_error)
        return np.column_stack(
            [
                similarities[:, 0],
                np.sqrt(1.02 - similarities[:, 0]),
                similarities[:, :3].mean(axis=1),
                similarities.mean(axis=1),
                *np.log(np.add(relative_errors, 0.1)),
                levels,
                np.abs(levels),
                np.log(np.diff(graphs.batch.atom_offsets)[rows]),
            ]
        )

    def _fit_regression(self, features: np.ndarray, errors: np.ndarray) -> Self:
        """Return a copy whose regression is fitted to the relative `errors`."""
        from sklearn.linear_model import GammaRegressor

        limits = np.quantile(features, [0.002, 0.998], axis=0)
        features = np.clip(features, *limits)
        centres = features.mean(axis=0)
        deviations = np.maximum(features.std(axis=0), 0.01)
        features = (features - centres) / deviations
        capped_errors = np.clip(errors, 0.01, max(np.quantile(errors, 0.995), 0.01))
        regression = GammaRegressor(alpha=_RIDGE_WEIGHT / len(errors), solver="newton-cholesky")
        scales = regression.fit(features, capped_errors).predict(features)
        # Remove each row's influence on its own scale, which would make the intervals of small data too narrow.
        gram = features.T @ features + _RIDGE_WEIGHT * np.eye(features.shape[1])
        leverages = (features * np.linalg.solve(gram, features.T).T).sum(axis=1)
        scales *= np.exp(-leverages / (1 - leverages) * np.minimum(capped_errors / scales - 1, 3))
        coefficients = regression.coef_ / deviations
        return replace(
            self,
            feature_limits=limits,
            coefficients=coefficients,
            intercept=float(regression.intercept_ - centres @ coefficients),
            scaled_residuals=np.sort(np.maximum(errors, 1e-3) / scales),
        )

    def to_record(self) -> dict[str, Any]:
        return {
            "kind": "local",
            "mean_error": self.mean_error,
            "target_median": self.target_median,
            "target_deviation": self.target_deviation,
            "reference_targets": self.reference_targets,
            "reference_errors": self.reference_errors,
            "metal_errors": self.metal_errors,
            "feature_limits": self.feature_limits,
            "coefficients": self.coefficients,
            "intercept": self.intercept,
            "scaled_residuals": self.scaled_residuals,
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        return cls(**{key: value for key, value in record.items() if key != "kind"})


def compute_metal_errors(metal_codes: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """Return the mean of `errors` for each metal code, shrunk towards their overall mean."""
    sums = np.bincount(metal_codes, errors) + _METAL_PRIOR_WEIGHT * errors.mean()
    return sums / (np.bincount(metal_codes) + _METAL_PRIOR_WEIGHT)


def _impute_residuals(residuals: np.ndarray, censoring: np.ndarray | None) -> np.ndarray:
    """Replace the residual of each bound by a draw from the Laplace distribution beyond it (stochastic EM).

    Dropping those rows, or counting a satisfied bound as no error, would make the intervals too narrow.
    """
    if censoring is None:
        return residuals
    is_bound = censoring != 0
    limits = (censoring * residuals)[is_bound]
    quantiles = 1 - np.random.default_rng(0).random(len(limits))
    imputed = residuals.copy()
    for _ in range(_IMPUTATION_ROUNDS):
        scale = max(np.nanmean(np.abs(imputed)), np.finfo(float).tiny)
        tails = quantiles * (1 - np.exp(np.minimum(limits, 0) / scale) / 2)
        draws = np.where(tails < 0.5, -np.log(2 * tails), np.log(2 * (1 - tails)))
        imputed[is_bound] = np.maximum(limits, 0) + scale * draws
    return imputed
