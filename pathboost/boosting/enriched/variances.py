"""The prior variances of the dense part, one per group of columns, fitted by marginal likelihood.

The ridge model is a Gaussian process whose kernel is a weighted sum of one kernel per group. The weights are
fitted on a sample of rows, by MacKay's fixed-point updates with a weak prior.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from pathboost.boosting.enriched.columns import Columns
from pathboost.boosting.feature_sets import FeatureSet
from pathboost.boosting.scopes import GLOBAL_SCOPE
from pathboost.jit import kernel

ITERATIONS = 6
QUANTITY_RAMP_FACTOR = 12.0  # on the prior variance, since the effect of a quantity is mostly smooth
SHARE_FACTOR_PER_ATOM = 0.4  # on the prior share of a group of paths, from 2 to 4 atoms
SUPPORT_EXPONENT = 0.6  # a column's prior variance falls with this power of its sum of squares
PRIOR_STRENGTH = 0.1  # in degrees of freedom per group
MIN_NOISE_FRACTION = 0.015  # of the signal variance; it bounds the condition number
_MAX_RAW_COUNT_LENGTH = 4
_FIXED_EFFECT_VARIANCE = 100.0


class ColumnGroups(NamedTuple):
    """Two assignments of columns to groups. A column's prior variance is the sum over both of loading × weight.

    The first groups all columns by family and path length, with a family's scoped columns apart. The second groups
    the columns that are proportional to a raw count by path length, with the same variance per unit of any count.
    """

    groups: np.ndarray  # int64 (2, columns)
    loadings: np.ndarray  # float32 (2, columns); 0 for a column that the assignment leaves out
    prior_shares: np.ndarray  # per group: its expected share of the signal variance, about 1

    @classmethod
    def from_columns(
        cls, columns: Columns, column_variances: np.ndarray, features: FeatureSet
    ) -> ColumnGroups:
        vocabulary = features.vocabulary
        sizes = [len(block.sequences) for block in vocabulary.blocks]
        families = np.repeat(np.arange(len(sizes)), sizes)[columns.term]
        lengths = vocabulary.path_lengths[columns.term]
        is_global = columns.scope == GLOBAL_SCOPE
        # The last column of a count's row list is its ramp or, if the count is at most 1, its only step.
        is_raw_count = (
            is_global & vocabulary.is_count[columns.term] & (np.diff(columns.start, append=-1) != 0)
        )
        is_raw_count &= (lengths > 0) & (lengths <= _MAX_RAW_COUNT_LENGTH)
        keys = [
            (families + 1) * (lengths.max() + 2) + np.where(is_global, lengths, lengths.max() + 1),
            np.where(is_raw_count, lengths, 0),
        ]
        loadings = (column_variances + 1) ** -SUPPORT_EXPONENT
        # A term also stands for its aliases.
        loadings *= np.bincount(features.duplicate_columns)[columns.term]
        loadings[(columns.span > 0) & ~vocabulary.is_count[columns.term]] *= QUANTITY_RAMP_FACTOR
        groups = np.unique(keys, return_inverse=True)[1].reshape(2, -1)
        prior_shares = np.ones(groups.max() + 1)
        extra_atoms = np.where(is_global & (lengths > 0), np.clip(lengths, 2, 4) - 3, 0)
        prior_shares[groups] = SHARE_FACTOR_PER_ATOM**extra_atoms
        return cls(
            groups=groups,
            prior_shares=prior_shares,
            loadings=np.array([loadings, is_raw_count * np.maximum(columns.span, 1) ** 2], np.float32),
        )

    @property
    def group_count(self) -> int:
        return len(self.prior_shares)

    def compute_variances(self, group_weights: np.ndarray) -> np.ndarray:
        """Return the prior variance of each column, given a weight per group."""
        return (self.loadings * group_weights[self.groups]).sum(axis=0)

    def compute_kernels(
        self, columns: Columns, sample: np.ndarray, row_count: int, extra_count: int
    ) -> np.ndarray:
        """Return the half kernel of each group on the rows `sample`, followed by `extra_count` zero matrices.

        A *half kernel* is a float32 matrix that gives the kernel when its transpose is added to it.
        """
        positions = np.full(row_count, -1)
        positions[sample] = np.arange(len(sample))
        half_kernels = np.zeros((self.group_count + extra_count, len(sample), len(sample)), np.float32)
        for groups, loadings in zip(self.groups, self.loadings, strict=True):
            _accumulate_kernels(columns, groups, loadings, positions, half_kernels)
        return half_kernels


def fit_kernel_weights(
    half_kernels: np.ndarray,
    prior_shares: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    fixed_effects: np.ndarray,
) -> np.ndarray:
    """Return the weight of each kernel, relative to the noise variance of a row with weight 1.

    `prior_shares` are the expected shares of the kernels in the signal variance. `targets` and `weights` are
    per sampled row, and a row with weight 0 is ignored. The rows of `fixed_effects` are not penalised.
    """
    size = len(targets)
    rows = np.flatnonzero(weights)
    cells = np.ix_(rows, rows)
    flat_kernels = half_kernels.reshape(len(half_kernels), -1)
    row_shares = ((weights > 0) / len(rows)).astype(np.float32)
    diagonal_means = 2 * flat_kernels[:, :: size + 1] @ row_shares
    kernel_variances = diagonal_means - 2 * flat_kernels @ np.outer(row_shares, row_shares).ravel()
    varies = kernel_variances > 1e-4 * diagonal_means
    design = fixed_effects[:, rows].T
    residuals = targets[rows] - design @ np.linalg.lstsq(design, targets[rows])[0]
    if not varies.any() or residuals.std() <= 1e-9 * np.abs(targets[rows]).max():
        return np.zeros(len(half_kernels))
    residuals /= residuals.std()
    fixed_kernel = _FIXED_EFFECT_VARIANCE * design @ design.T
    normalisers = 1 / np.where(varies, kernel_variances, np.inf)
    prior_shares = prior_shares * varies / (prior_shares @ varies)
    shares = prior_shares.copy()
    noise = 0.1
    statistics = np.zeros((2, size, size), np.float32)
    for _ in range(ITERATIONS):
        half = ((shares * normalisers).astype(np.float32) @ flat_kernels).reshape(size, size)[cells]
        covariance = fixed_kernel + half + half.T
        covariance[np.diag_indices(len(rows))] += noise / weights[rows]
        lower = lapack.dpotri(lapack.dpotrf(covariance, lower=True)[0], lower=True)[0]
        inverse = lower + np.tril(lower, -1).T
        duals = inverse @ residuals
        statistics[0][cells] = np.outer(duals, duals)
        statistics[1][cells] = inverse
        fits, freedoms = (2 * shares * normalisers * (flat_kernels @ each.ravel()) for each in statistics)
        prior_fits = PRIOR_STRENGTH * prior_shares * shares.sum()
        shares = (shares * fits.clip(0) + prior_fits) / (freedoms.clip(0) + PRIOR_STRENGTH)
        noise *= (duals**2 / weights[rows]).sum() / (inverse.diagonal() / weights[rows]).sum()
        noise = max(noise, MIN_NOISE_FRACTION * shares.sum())
    return shares * normalisers / noise


@kernel
def _accumulate_kernels(
    columns: Columns,
    groups: np.ndarray,
    loadings: np.ndarray,
    positions: np.ndarray,
    half_kernels: np.ndarray,
) -> None:
    """Add loading × the half outer product of each column to `half_kernels[group]`.

    `positions` is each row's index in the sample, or -1. The step columns of one row list are in one group.
    """
    starts = columns.start
    stops = columns.stop
    spans = columns.span
    members = np.empty(half_kernels.shape[1], np.uint32)
    member_heights = np.empty(half_kernels.shape[1], np.float32)
    first = 0
    while first < len(starts):
        # Process a ramp, or a run of steps: two rows share the steps that contain the later one.
        is_ramp = spans[first] > 0
        end = first + 1
        remaining = loadings[first]
        while not is_ramp and end < len(starts) and starts[end] == starts[first] and spans[end] == 0:
            remaining += loadings[end]
            end += 1
        member_count = 0
        entry = starts[first]
        for column in range(first, end if remaining else first):
            while entry < stops[column]:
                position = positions[columns.rows[entry]]
                if position >= 0:
                    height = columns.heights[entry] if is_ramp else np.float32(1)
                    kernel_row = half_kernels[groups[end - 1], position]
                    for member in range(np.uint64(member_count)):
                        kernel_row[members[member]] += remaining * height * member_heights[member]
                    kernel_row[position] += remaining * height * height / 2
                    members[member_count] = position
                    member_heights[member_count] = height
                    member_count += 1
                entry += 1
            remaining -= loadings[column]
        first = end
