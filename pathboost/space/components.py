"""Weighted, whitened principal components of a table that may have missing values and collinear columns."""

from dataclasses import dataclass

import numpy as np

from pathboost.exceptions import InputError

# An eigenvalue below this fraction of the largest is rounding error, whatever `maxcond` allows.
_MIN_VARIANCE_RATIO = 1e-12


@dataclass(frozen=True)
class Components:
    """The map z = (x - mean) @ whitening. Arrays have one row per descriptor and one column per component."""

    mean: np.ndarray
    whitening: np.ndarray
    loadings: np.ndarray  # the correlation of each descriptor with each component
    variances: np.ndarray  # the eigenvalues kept
    total_variance: float
    constant: np.ndarray  # bool per descriptor
    collinear: np.ndarray  # bool per descriptor: a linear combination of those before it

    def project(self, values: np.ndarray) -> np.ndarray:
        """Return the whitened components of each row of `values`."""
        return _centre_values(values, self.mean) @ self.whitening


def compute_principal_components(
    values: np.ndarray, weights: np.ndarray, maxcomp: int, maxcond: float, standardize: bool
) -> Components:
    """Fit a whitening PCA to `values` (rows, descriptors), in which non-finite entries are missing.

    `weights` sum to 1. The other parameters are those of `QuasarCluster`.
    """
    is_known = np.isfinite(values)
    # Shifting each column by one of its own values makes a constant column exactly 0, at any magnitude.
    origin = np.nan_to_num(values[(is_known & (weights > 0)[:, None]).argmax(axis=0), range(values.shape[1])])
    mean = origin + weights @ _centre_values(values, origin) / np.maximum(
        weights @ is_known, np.finfo(float).tiny
    )
    weighted = _centre_values(values, mean)
    weighted *= np.sqrt(weights)[:, None]
    covariance = weighted.T @ weighted
    std = np.sqrt(np.diag(covariance))
    constant = std <= 1e-14 * np.abs(mean)
    if constant.all():
        raise InputError("No descriptor varies between these rows, so there is nothing to cluster them by.")

    inverse_std = np.divide(1, std, out=np.zeros_like(std), where=~constant)
    scale = inverse_std if standardize else ~constant
    variances, axes = np.linalg.eigh(covariance * np.outer(scale, scale))
    variances = variances[::-1]
    axes = axes[:, ::-1]
    usable_count = np.count_nonzero(variances > variances[0] * max(1 / maxcond, _MIN_VARIANCE_RATIO))
    kept_count = min(usable_count, maxcomp or usable_count)
    axes = axes[:, :kept_count]
    # Fix each axis's sign so that its first largest entry is positive. Rounding makes ties reproducible.
    axes = axes * np.sign(axes[np.abs(axes).round(8).argmax(axis=0), range(kept_count)])
    whitening = scale[:, None] * axes / np.sqrt(variances[:kept_count])
    return Components(
        mean=mean,
        whitening=whitening,
        loadings=inverse_std[:, None] * (covariance @ whitening),
        variances=variances[:kept_count],
        total_variance=float(variances.sum()),
        constant=constant,
        collinear=_find_collinear_columns(covariance * np.outer(inverse_std, inverse_std)) & ~constant,
    )


def _centre_values(values: np.ndarray, centre: np.ndarray) -> np.ndarray:
    """Return `values - centre`, with 0 for missing values."""
    centred = values - centre
    centred[~np.isfinite(centred)] = 0
    return centred


def _find_collinear_columns(correlation: np.ndarray) -> np.ndarray:
    """Return a mask of the columns that are linear combinations of earlier ones: the zero Cholesky pivots."""
    factor = np.zeros_like(correlation)
    for column in range(len(factor)):
        residual = correlation[column:, column] - factor[column:, :column] @ factor[column, :column]
        if residual[0] > 1e-10:
            factor[column:, column] = residual / np.sqrt(residual[0])
    return np.diag(factor) == 0
