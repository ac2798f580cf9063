"""QuaSAR-Cluster: clusters as equiprobable cells along whitened principal components."""

from numbers import Integral, Real
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from pathboost.exceptions import InputError
from pathboost.space.components import compute_principal_components

MAX_CODES = 26  # one letter each
_BIN_COUNT = 8192


class QuasarCluster(TransformerMixin, BaseEstimator):
    """Cluster molecules by their descriptors, in time proportional to their number.

    The descriptors are reduced to uncorrelated components of unit variance. Each component is cut into
    equally probable intervals, lettered a, b, c..., and a molecule's letters are its cluster code.

    Parameters
    ----------
    maxcomp : int, default=3
        The maximum number of components to keep, which is the length of a code. 0 means no limit.
    maxcond : float, default=1e6
        The condition limit: a component is kept if the largest eigenvalue divided by its own is below this.
    swidth : float, default=0.1
        The standard deviation of the Gaussian that smooths each component's histogram, in whitened units.
    ncodes : int, default=4
        The number of intervals per component, from 2 to 26.
    standardize : bool, default=True
        Give each descriptor unit variance first, so that its unit does not matter.

    Attributes
    ----------
    codes_ : str array, shape (n,)
        The cluster code of each row, such as "bac".
    weights_ : float array, shape (n,)
        One over the number of rows that share the code. As sample weights, they weight all clusters equally.
    cuts_ : float array, shape (n_components_, ncodes - 1)
        The interval boundaries. A value on a boundary takes the earlier letter.
    n_components_ : int
        The number of components kept.
    explained_variance_, explained_variance_ratio_ : float arrays, shape (n_components_,)
        The eigenvalue of each component, and its fraction of the total variance.
    loadings_ : DataFrame
        The correlation of each descriptor (rows) with each component (columns).
    constant_, collinear_ : list of str
        Descriptors that do not vary, and those that are linear combinations of earlier ones.
        Neither adds a component.
    missing_ : dict
        The number of missing or infinite values of each descriptor that has any. They count as its mean.

    References
    ----------
    Chemical Computing Group, "QuaSAR-Cluster: a different view of molecular clustering" (1998).

    Examples
    --------
    >>> model = QuasarCluster(ncodes=2).fit([[1.0], [2.0], [8.0], [9.0]])
    >>> model.codes_.tolist(), model.weights_.tolist()
    (['a', 'a', 'b', 'b'], [0.5, 0.5, 0.5, 0.5])
    """

    def __init__(
        self,
        maxcomp: int = 3,
        maxcond: float = 1e6,
        swidth: float = 0.1,
        ncodes: int = 4,
        standardize: bool = True,
    ) -> None:
        self.maxcomp = maxcomp
        self.maxcond = maxcond
        self.swidth = swidth
        self.ncodes = ncodes
        self.standardize = standardize

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Find the components, the intervals and each row's code.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The descriptors. A missing or infinite value counts as the descriptor's mean.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), optional
            The weight of each row. A negative weight counts as 0.

        Returns
        -------
        QuasarCluster
            This estimator, fitted.

        Examples
        --------
        >>> QuasarCluster().fit([[1.0, 2.0], [2.0, 4.0], [3.0, 6.0]]).n_components_
        1
        """
        self._check_parameters()
        values = validate_data(self, X, dtype=np.float64, ensure_all_finite=False, ensure_min_samples=2)
        weights = _normalize_weights(sample_weight, len(values))
        components = compute_principal_components(
            values, weights, self.maxcomp, self.maxcond, self.standardize
        )
        self._components = components
        self.n_components_ = len(components.variances)
        self.explained_variance_ = components.variances
        self.explained_variance_ratio_ = components.variances / components.total_variance

        scores = components.project(values)
        self.cuts_ = np.array(
            [_compute_cuts(column, weights, self.swidth, self.ncodes) for column in scores.T]
        )
        intervals = self._find_intervals(scores)
        self.codes_ = _format_codes(intervals)
        self.weights_ = 1 / _compute_cluster_sizes(intervals)

        names = getattr(self, "feature_names_in_", np.array([f"x{i}" for i in range(values.shape[1])]))
        self.loadings_ = pd.DataFrame(components.loadings, index=names, columns=self.get_feature_names_out())
        self.constant_ = names[components.constant].tolist()
        self.collinear_ = names[components.collinear].tolist()
        missing_counts = np.count_nonzero(~np.isfinite(values), axis=0)
        self.missing_ = dict(
            zip(names[missing_counts > 0].tolist(), missing_counts[missing_counts > 0].tolist(), strict=True)
        )
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Project rows onto the whitened components.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The descriptors. A missing or infinite value counts as the descriptor's mean.

        Returns
        -------
        ndarray of shape (n_samples, n_components_)
            The components, which have mean 0 and variance 1 over the fitted rows.

        Examples
        --------
        >>> model = QuasarCluster(ncodes=2).fit([[0.0], [2.0]])
        >>> model.transform([[1.0], [3.0]]).tolist()
        [[0.0], [2.0]]
        """
        return self._project_rows(X)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Assign rows to clusters.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The descriptors. A missing or infinite value counts as the descriptor's mean.

        Returns
        -------
        ndarray of str, shape (n_samples,)
            The cluster code of each row, which may be one that no fitted row has.

        Examples
        --------
        >>> model = QuasarCluster(ncodes=2).fit([[0.0], [2.0]])
        >>> model.predict([[-1.0], [5.0]]).tolist()
        ['a', 'b']
        """
        return _format_codes(self._find_intervals(self._project_rows(X)))

    def fit_predict(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None
    ) -> np.ndarray:
        """Fit the model and return the cluster code of each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The descriptors. A missing or infinite value counts as the descriptor's mean.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_samples,), optional
            The weight of each row. A negative weight counts as 0.

        Returns
        -------
        ndarray of str, shape (n_samples,)
            The attribute `codes_`.

        Examples
        --------
        >>> QuasarCluster(ncodes=2).fit_predict([[1.0], [2.0], [8.0], [9.0]]).tolist()
        ['a', 'a', 'b', 'b']
        """
        return self.fit(X, sample_weight=sample_weight).codes_

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> np.ndarray:
        """Return the names of the columns of `transform`.

        Parameters
        ----------
        input_features : array-like of str, optional
            Ignored.

        Returns
        -------
        ndarray of str, shape (n_components_,)
            "PCA1", "PCA2" and so on.

        Examples
        --------
        >>> model = QuasarCluster(ncodes=2).fit([[0.0], [2.0]])
        >>> model.get_feature_names_out().tolist()
        ['PCA1']
        """
        check_is_fitted(self)
        return np.array([f"PCA{number + 1}" for number in range(self.n_components_)], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _check_parameters(self) -> None:
        rules = [
            ("maxcomp", Integral, lambda value: value >= 0, "a whole number, or 0 for no limit"),
            ("maxcond", Real, lambda value: value > 1, "a number above 1"),
            ("swidth", Real, lambda value: 0 <= value < np.inf, "a finite number, 0 or more"),
            ("ncodes", Integral, lambda value: 2 <= value <= MAX_CODES, f"from 2 to {MAX_CODES}, and whole"),
        ]
        for name, number_type, is_valid, expected in rules:
            value = getattr(self, name)
            if not (isinstance(value, number_type) and is_valid(value)):
                raise InputError(f"{name} must be {expected}, not {value!r}.")

    def _project_rows(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        values = validate_data(self, X, dtype=np.float64, ensure_all_finite=False, reset=False)
        return self._components.project(values)

    def _find_intervals(self, scores: np.ndarray) -> np.ndarray:
        """Return the index of the interval that holds each entry of `scores` (rows, components)."""
        # Rounding puts a value on a boundary in the same interval on every machine.
        pairs = zip(self.cuts_.round(9), scores.round(9).T, strict=True)
        return np.column_stack([np.searchsorted(cuts, column) for cuts, column in pairs])


def _normalize_weights(sample_weight: ArrayLike | None, n_rows: int) -> np.ndarray:
    """Validate `sample_weight`, clip it at 0 and scale it to sum to 1."""
    weights = np.ones(n_rows) if sample_weight is None else np.asarray(sample_weight, dtype=float)
    if weights.shape != (n_rows,):
        raise InputError(f"There are {n_rows} rows, but the weights have shape {weights.shape}.")
    if not np.isfinite(weights).all():
        raise InputError(f"The weight at position {np.isfinite(weights).argmin()} is missing or infinite.")
    weights = weights.clip(0)
    if not weights.any():
        raise InputError("Every weight is zero or negative. At least two must be positive.")
    return weights / weights.sum()


def _compute_cuts(scores: np.ndarray, weights: np.ndarray, swidth: float, ncodes: int) -> np.ndarray:
    """Return the `ncodes - 1` quantiles of a Gaussian-smoothed histogram of `scores`, in linear time."""
    # With unit variance, every quantile from 1/26 to 25/26 lies within 5 of the mean (Cantelli's
    # inequality). So outliers can be clipped, which keeps the bins narrow.
    clip_limit = 6 + 7 * swidth
    half_range = 7 + 12 * swidth
    bin_width = 2 * half_range / _BIN_COUNT
    # Linear binning: each row's weight is divided between the two nearest bins.
    position = (scores.clip(-clip_limit, clip_limit) + half_range) / bin_width
    lower_bins = position.astype(np.intp)
    upper_weights = weights * (position - lower_bins)
    histogram = np.bincount(lower_bins, weights - upper_weights, _BIN_COUNT + 1)
    histogram += np.bincount(lower_bins + 1, upper_weights, _BIN_COUNT + 1)
    if swidth > bin_width / 10:
        histogram = gaussian_filter1d(histogram, swidth / bin_width, truncate=5)
    edges = (np.arange(_BIN_COUNT + 1) + 0.5) * bin_width - half_range
    # Where a quantile falls in a run of empty bins, averaging two levels puts the cut at its midpoint.
    levels = np.arange(1, ncodes) / ncodes + np.array([[-1e-9], [1e-9]])
    return np.interp(levels, histogram.cumsum(), edges).mean(axis=0)


def _format_codes(intervals: np.ndarray) -> np.ndarray:
    """Turn each row of interval indices into a string: [1, 0, 2] becomes "bac"."""
    return np.ascontiguousarray(intervals + ord("a"), dtype=np.uint32).view(f"U{intervals.shape[1]}").ravel()


def _compute_cluster_sizes(intervals: np.ndarray) -> np.ndarray:
    """Return the size of each row's cluster. Hashing, unlike sorting, takes linear time."""
    clusters = np.zeros(len(intervals), np.intp)
    for column in intervals.T:
        clusters = pd.factorize(clusters * MAX_CODES + column)[0]
    return np.bincount(clusters)[clusters]
