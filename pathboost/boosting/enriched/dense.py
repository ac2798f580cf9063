"""The dense part of the `enriched` recipe: a ridge model on every column and on pairs, for each fit.

It is fitted once, after the sparse steps, and averaged with them. Both have the same linear terms.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from pathboost.boosting.enriched.columns import Columns
from pathboost.boosting.enriched.linear import LinearFit
from pathboost.boosting.enriched.pair_search import FactorPool, PairDesign
from pathboost.boosting.enriched.ridge import ColumnMatrix, DualSolver, sketch_kernel
from pathboost.boosting.enriched.simd import LANE_COUNT, create_lane_array
from pathboost.boosting.enriched.variances import ColumnGroups, fit_kernel_weights
from pathboost.boosting.enriched.working_set import FitGroup, WorkingSet
from pathboost.boosting.feature_sets import FeatureSet
from pathboost.boosting.losses import compute_robust_scales
from pathboost.boosting.scopes import GLOBAL_SCOPE
from pathboost.parallel import map_in_threads
from pathboost.paths.pairs import Pairs

# The gain over the sparse steps falls with the number of rows, while the cost grows.
MAX_ROWS = 20_000
LARGE_SET_ROWS = 2500
HUBER_THRESHOLD = 2.0  # in mean absolute residuals
CLIP_THRESHOLD = 10.0  # likewise
SCOPE_PRIOR_SHARE = 30.0  # relative to one group of columns
PAIR_PRIOR_SHARE = 0.7  # relative to all groups of columns
PAIR_VARIANCE_FACTOR = 0.7  # below 1, because the pairs were selected for their fit to the same rows
MAX_TERMS = 6000
KEPT_NORM_FRACTION = 0.99  # of the ridge penalty of the screening model, by the terms that are kept


class Budget(NamedTuple):
    """How much work the dense part may do."""

    sample_size: int  # rows on which the prior variances are fitted
    screening_iterations: int
    final_iterations: int
    max_pairs: int  # per fit


BUDGET = Budget(sample_size=500, screening_iterations=6, final_iterations=30, max_pairs=4000)
LARGE_SET_BUDGET = Budget(sample_size=400, screening_iterations=6, final_iterations=20, max_pairs=1500)


class DenseModel(NamedTuple):
    """The ridge model of fit 0, for uncentred columns, and the scores of all fits."""

    coefficients: np.ndarray  # per column
    intercepts: np.ndarray  # per scope
    slopes: np.ndarray  # per linear term of the sparse steps
    pairs: Pairs
    pair_coefficients: np.ndarray
    scores: np.ndarray  # (rows, fits)


def fit_dense_model(working_set: WorkingSet, features: FeatureSet, seed: int) -> DenseModel:
    """Fit the dense part for every fit of `working_set`, whose sparse steps are complete."""
    column_groups = ColumnGroups.from_columns(
        working_set.columns, working_set.groups[0].state.variances[:, 0], features
    )
    budget = LARGE_SET_BUDGET if features.row_mask.sum() > LARGE_SET_ROWS else BUDGET
    sample = np.random.default_rng(seed).permutation(np.flatnonzero(features.row_mask))[: budget.sample_size]
    fit_slices = [
        slice(start, start + LANE_COUNT) for start in range(0, len(working_set.selected), LANE_COUNT)
    ]
    jobs: list[Callable[[], Any]] = [
        # The last two kernels are those of the scope intercepts and of the pairs.
        lambda: column_groups.compute_kernels(
            working_set.columns, sample, len(features.row_mask), extra_count=2
        ),
        *(
            partial(FactorPool, working_set.columns, features, working_set.selected[fits])
            for fits in fit_slices
        ),
    ]
    half_kernels, *pools = map_in_threads(operator.call, jobs, working_set.options.n_jobs)
    sample_membership = working_set.membership[:, sample].toarray()
    half_kernels[-2] = sample_membership.T @ sample_membership / 2
    prior_shares = np.append(
        column_groups.prior_shares, [SCOPE_PRIOR_SHARE, PAIR_PRIOR_SHARE * column_groups.group_count]
    )
    is_whole = len(sample) == features.row_mask.sum()
    models = []
    kernel_weights: list[np.ndarray] = []
    for group, fits, pool in zip(working_set.groups, fit_slices, pools, strict=True):
        problem = _RidgeProblem(working_set, group, working_set.linear_fits[fits])
        for lane in range(len(pool.rankings)):
            # Variances from a fit's own validation rows would bias its error, unless those are few among many.
            if is_whole or not kernel_weights:
                half_kernels[-1] = pool.compute_half_kernel(lane, sample)
                kernel_weights.append(problem.fit_kernel_weights(lane, half_kernels, prior_shares, sample))
            else:
                kernel_weights.append(kernel_weights[0])
        models.append(problem.solve(column_groups, np.array(kernel_weights[fits]), pool, budget))
    return models[0]._replace(scores=np.hstack([model.scores for model in models]))


class _RidgeProblem:
    """The ridge regressions of one lane group. Arrays are lane arrays unless stated."""

    def __init__(self, working_set: WorkingSet, group: FitGroup, linear_fits: list[LinearFit]) -> None:
        self.columns: Columns = working_set.columns
        self.n_jobs = working_set.options.n_jobs
        self.matrix = ColumnMatrix(self.columns, len(group.scores), self.n_jobs)
        self.membership: sparse.csr_array = working_set.membership
        self.linear_fits = linear_fits
        self.fixed_effects = [np.vstack((np.ones(len(group.scores)), fit.basis)) for fit in linear_fits]
        # The sparse scores impute the censored targets and identify outliers, as in one step of IRLS.
        residuals = working_set.compute_residuals(group)
        scales = compute_robust_scales(residuals, group.weights, group.scope_weights[GLOBAL_SCOPE]) + 1e-12
        residuals = np.clip(residuals, -CLIP_THRESHOLD * scales, CLIP_THRESHOLD * scales)
        self.targets = group.scores + residuals
        self.weights = group.weights / np.maximum(np.abs(residuals) / (HUBER_THRESHOLD * scales), 1)
        self.variances = create_lane_array(len(self.columns.term))
        self.scope_variances = np.zeros(LANE_COUNT, np.float32)
        self.pair_design: PairDesign | None = None

    def fit_kernel_weights(
        self, lane: int, half_kernels: np.ndarray, prior_shares: np.ndarray, sample: np.ndarray
    ) -> np.ndarray:
        """Return the weight of each of `half_kernels`, from the rows of `sample` that `lane` trains on."""
        weights = self.weights[sample, lane].astype(float)
        fixed_effects = self.fixed_effects[lane][:, sample]
        if np.count_nonzero(weights) < len(fixed_effects) + 2:
            return np.zeros(len(half_kernels))
        targets = self.targets[sample, lane].astype(float)
        return fit_kernel_weights(half_kernels, prior_shares, targets, weights, fixed_effects)

    def solve(
        self, column_groups: ColumnGroups, kernel_weights: np.ndarray, pool: FactorPool, budget: Budget
    ) -> DenseModel:
        """Screen the terms and pairs with an additive model, then refit with those that matter."""
        fit_count = len(kernel_weights)
        self.variances[:] = column_groups.compute_variances(kernel_weights[0])[:, None]
        self.scope_variances[:] = kernel_weights[0, -2]
        sketch = sketch_kernel(self.apply_kernel, len(self.targets))
        solver = DualSolver(self.targets, self.weights, self.fixed_effects, sketch, self._estimate_diagonal())
        for lane, weights in enumerate(kernel_weights):
            self.variances[:, lane] = column_groups.compute_variances(weights)
        self.scope_variances[:fit_count] = kernel_weights[:, -2]
        duals = solver.solve(self.apply_kernel, budget.screening_iterations)
        self.pair_design = pair_design = PairDesign.from_duals(
            pool, duals, budget.max_pairs, len(self.variances), self.n_jobs
        )
        pair_design.variances[:, :fit_count] *= PAIR_VARIANCE_FACTOR * kernel_weights[:, -1]
        self._prune_terms(duals)
        duals = solver.solve(self.apply_kernel, budget.final_iterations)
        coefficients, intercepts, pair_coefficients = self.compute_coefficients(duals)
        scores = self.apply_kernel(duals)[:, :fit_count].astype(float)
        fixed_coefficients = []
        for lane, fit in enumerate(self.linear_fits):
            design = np.vstack((np.ones(len(scores)), fit.values[fit.selected])).T
            roots = np.sqrt(self.weights[:, lane])
            residuals = self.targets[:, lane] - scores[:, lane]
            fixed_coefficients.append(np.linalg.lstsq(design * roots[:, None], residuals * roots)[0])
            scores[:, lane] += design @ fixed_coefficients[lane]
        intercepts = intercepts[:, 0].astype(float)
        intercepts[GLOBAL_SCOPE] += fixed_coefficients[0][0]
        used_pairs = np.flatnonzero(pair_coefficients[:, 0])
        return DenseModel(
            coefficients=coefficients[:, 0].astype(float),
            intercepts=intercepts,
            slopes=fixed_coefficients[0][1:],
            pairs=pair_design.pairs.take(used_pairs),
            pair_coefficients=pair_coefficients[used_pairs, 0].astype(float),
            scores=scores,
        )

    def compute_coefficients(self, duals: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the coefficients of the columns, the scopes and the uncentred pairs."""
        sums = self.matrix.multiply_transposed(duals)
        coefficients = sums * self.variances
        pair_coefficients = create_lane_array(0)
        if self.pair_design:
            pair_coefficients = self.pair_design.compute_coefficients(duals, sums)
            coefficients += self.pair_design.centring.T @ pair_coefficients
        return coefficients, self.scope_variances * (self.membership @ duals), pair_coefficients

    def apply_kernel(self, duals: np.ndarray) -> np.ndarray:
        """Return the scores of all rows for `duals`, without the fixed effects."""
        coefficients, intercepts, pair_coefficients = self.compute_coefficients(duals)
        scores = self.matrix.multiply(coefficients) + self.membership.T @ intercepts
        if self.pair_design:
            scores += self.pair_design.matrix.multiply(pair_coefficients)
        return scores

    def _estimate_diagonal(self) -> np.ndarray:
        """Return the diagonal of the centred kernel of lane 0, with each ramp's square taken as the ramp itself."""
        row_count = len(self.targets)
        means = self.matrix.multiply_transposed(np.full((row_count, LANE_COUNT), 1 / row_count))
        constant = self.variances[:, 0] @ means[:, 0] ** 2
        return self.matrix.multiply(self.variances * (1 - 2 * means))[:, 0] + constant

    def _prune_terms(self, duals: np.ndarray) -> None:
        """Set the variances to 0 for the terms that add least to the penalty of each fit."""
        penalties = self.variances * self.matrix.multiply_transposed(duals) ** 2
        for lane in range(len(self.linear_fits)):
            term_penalties = np.bincount(self.columns.term, penalties[:, lane])
            descending = -np.sort(-term_penalties)
            count = np.searchsorted(np.cumsum(descending), KEPT_NORM_FRACTION * descending.sum())
            cutoff = descending[min(count, MAX_TERMS - 1, len(descending) - 1)]
            self.variances[term_penalties[self.columns.term] < cutoff, lane] = 0
