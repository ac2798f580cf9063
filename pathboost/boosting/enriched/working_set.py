"""Corrective boosting on a growing working set of columns, for the final model and all its folds at once.

In each round, every fit adds its columns of highest gain to its working set, and one pass of shrunken ridge
coordinate descent updates the whole set. The constants here and the ridge settings in `losses` were tuned
jointly, by cross-validation on the training rows of the benchmark sets.
"""

from itertools import batched
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pathboost.boosting.base import Options
from pathboost.boosting.enriched.columns import MIN_ROWS, Columns
from pathboost.boosting.enriched.coordinate_descent import (
    CoordinateDescentState,
    convert_sums_to_gains,
    find_best_columns,
    scale_selected_term_gains,
    sum_columns,
    update_scope,
)
from pathboost.boosting.enriched.linear import LinearCandidates, LinearFit
from pathboost.boosting.enriched.simd import LANE_COUNT, copy_to_lane_array, create_lane_array
from pathboost.boosting.folds import Folds
from pathboost.boosting.losses import Loss, compute_residuals
from pathboost.boosting.scopes import GLOBAL_SCOPE

RIDGE = 14.0  # the penalty, in rows, of a step column that covers about 50 rows
SCOPED_RIDGE_FACTOR = 2.0  # for a column that applies to one class of molecules
RAMP_RIDGE_FACTOR = 0.25
INTERCEPT_RIDGE = 3.0  # the penalty, in rows, of the intercept of a class
TERM_REUSE_FACTOR = 1.5  # multiplies the gains of a term that the fit already has
# Columns added per round, as a fraction of the working set. The first, most important ones are added singly.
GROWTH_RATE = 0.1
LATE_GROWTH_RATE = 0.33  # from LATE_STEP on
LATE_STEP = 150
_MAX_LINEAR_STEP = 300  # later gains are too small for a line to be significant
_MIN_GAIN = 1e-9


class Snapshot(NamedTuple):
    """The state after one round. Per-column arrays are in the order of `WorkingSet.selected`."""

    coefficients: np.ndarray  # of fit 0
    slopes: np.ndarray  # of the linear terms of fit 0
    intercepts: np.ndarray  # of fit 0, per scope, for uncentred columns
    class_means: np.ndarray  # of fit 0, per scope: the intercepts for centred columns
    noise_variance: float  # the mean square of the working residuals of fit 0
    validation_scores: np.ndarray  # per item of `Folds.validation_pairs`


class FitGroup:
    """The lane arrays of up to LANE_COUNT fits, which one kernel call processes together."""

    def __init__(self, columns: Columns, membership: sparse.csr_array, fit_weights: np.ndarray) -> None:
        self.weights = create_lane_array(fit_weights.shape[1])
        self.weights[:, : len(fit_weights)] = fit_weights.T
        self.scope_weights = np.maximum(membership @ self.weights, 1e-12)
        self.intercepts = create_lane_array(membership.shape[0])
        self.scores = np.zeros_like(self.weights)
        self.is_active = np.zeros(len(columns.term), bool)  # per column: whether any fit here has selected it
        sums, squares, *zeros = (create_lane_array(len(columns.term)) for _ in range(4))
        sum_columns(columns, self.weights, False, sums)
        sum_columns(columns, self.weights, True, squares)
        means = sums / self.scope_weights[columns.centring_scope]
        variances = np.maximum(squares - sums * means, 0)
        self.state = CoordinateDescentState(means, variances, np.zeros(len(sums), np.float32), *zeros)
        self.gain_scales = squares  # reuses the buffer; `WorkingSet` fills it and `state.penalties`


class WorkingSet:
    """The selected columns and coefficients of all fits. Fit k is lane k % LANE_COUNT of group k // LANE_COUNT.

    `membership` is (scopes, rows), `fit_weights` is (fits, rows), and `penalty_factors` multiplies the ridge
    penalty of each column.
    """

    def __init__(
        self,
        columns: Columns,
        linear_candidates: LinearCandidates,
        membership: np.ndarray,
        targets: np.ndarray,
        censoring: np.ndarray | None,
        fit_weights: np.ndarray,
        penalty_factors: np.ndarray,
        loss: Loss,
        options: Options,
    ) -> None:
        self.columns = columns
        self.linear_terms = linear_candidates.terms
        self.linear_fits = [LinearFit(linear_candidates, weights) for weights in fit_weights]
        self.loss = loss
        self.options = options
        self.targets = targets.astype(np.float32)[:, None]
        self.censoring = None if censoring is None else censoring[:, None]
        self.scope_rows = [np.flatnonzero(row).astype(np.uint32) for row in membership]
        self.membership = sparse.csr_array(membership, dtype=np.float32)
        self.has_term = np.zeros((len(fit_weights), columns.term.max(initial=0) + 1), bool)
        self.selected = [np.zeros(0, int) for _ in fit_weights]  # per fit: its columns, in order of selection
        self.step_terms = [np.zeros(0, int) for _ in fit_weights]  # per fit: the term of each column or line
        batches = batched(fit_weights, LANE_COUNT, strict=False)
        self.groups = [FitGroup(columns, self.membership, np.array(batch)) for batch in batches]
        self._gains = create_lane_array(len(columns.term))
        penalties = _compute_penalties(columns, self.groups[0].state.variances[:, 0], fit_weights[0].sum())
        for group in self.groups:
            group.state.penalties[:] = penalties * loss.ridge_scale * penalty_factors
            # A scale is set to 0 once the fit may no longer select the column.
            group.gain_scales[:] = 1 / (group.state.variances + group.state.penalties[:, None])
            group.gain_scales[columns.stop - columns.start < MIN_ROWS] = 0  # left to the dense part
        for fit, weights in enumerate(fit_weights):
            group, lane = self._locate_fit(fit)
            group.intercepts[GLOBAL_SCOPE, lane] = group.scores[:, lane] = loss.fit_robust_constant(
                targets, weights
            )
        self.update_coefficients()
        if not loss.is_classification:
            residuals = np.hstack([self._compute_working_residuals(group) for group in self.groups])
            for linear_fit, fit_residuals in zip(self.linear_fits, residuals.T, strict=False):
                linear_fit.adapt_to_target(fit_residuals)

    @property
    def scores(self) -> np.ndarray:
        """The current score of each row in each fit: float32 (rows, fits)."""
        return np.hstack([group.scores for group in self.groups])[:, : len(self.selected)]

    def add_columns(self, max_count: int) -> int:
        """Add a linear term, or up to `max_count` columns, to each fit. Return the most that any fit added."""
        step = max(map(len, self.step_terms))
        count = min(max(1, int((GROWTH_RATE if step < LATE_STEP else LATE_GROWTH_RATE) * step)), max_count)
        added_counts = []
        # The residuals depend on the number of steps, so compute all of them before any fit takes one.
        group_residuals = list(map(self._compute_working_residuals, self.groups))
        group_fits = batched(range(len(self.selected)), LANE_COUNT, strict=False)
        for group, residuals, fits in zip(self.groups, group_residuals, group_fits, strict=True):
            gradients = copy_to_lane_array(residuals * group.weights)
            sum_columns(self.columns, gradients, False, self._gains)
            scope_sums = self.membership @ gradients
            convert_sums_to_gains(
                self._gains, self.columns.centring_scope, scope_sums, group.state.means, group.gain_scales
            )
            for lane, best in enumerate(find_best_columns(self._gains, np.full(len(fits), count), _MIN_GAIN)):
                best_gain = (
                    self._gains[best, lane].max(initial=_MIN_GAIN) / group.scope_weights[GLOBAL_SCOPE, lane]
                )
                has_line = step < _MAX_LINEAR_STEP and self._try_add_line(
                    fits[lane], residuals[:, lane], best_gain
                )
                added_counts.append(1 if has_line else self._select_columns(fits[lane], best))
        return max(added_counts)

    def update_coefficients(self) -> None:
        """Run one pass of coordinate descent over the lines, then the intercepts and columns, scope by scope."""
        centring_scope = self.columns.centring_scope
        for group, linear_fits in zip(
            self.groups, batched(self.linear_fits, LANE_COUNT, strict=False), strict=True
        ):
            residuals = copy_to_lane_array(self._compute_working_residuals(group))
            group.scores += residuals
            for lane, linear_fit in enumerate(linear_fits):
                if len(linear_fit.selected):
                    residuals[:, lane] -= linear_fit.regress(residuals[:, lane])
            active = np.flatnonzero(group.is_active)
            active = active[np.argsort(centring_scope[active].astype(np.uint16), kind="stable")]
            bounds = np.searchsorted(centring_scope[active], np.arange(len(self.scope_rows) + 1))
            for scope, rows in enumerate(self.scope_rows):
                update_scope(
                    self.columns,
                    group.state,
                    active_columns=active[bounds[scope] : bounds[scope + 1]],
                    scope_rows=rows,
                    weights=group.weights,
                    residuals=residuals,
                    ridge_decay=self.loss.ridge_decay,
                    intercept=group.intercepts[scope : scope + 1],
                    intercept_ridge=0.0 if scope == GLOBAL_SCOPE else INTERCEPT_RIDGE,
                )
            group.scores -= residuals
            if group is self.groups[0]:
                self.noise_variance = float(np.mean(group.weights[:, 0] * residuals[:, 0] ** 2))

    def take_snapshot(self, folds: Folds) -> Snapshot:
        """Copy what is needed to rebuild the model of the current round later."""
        state = self.groups[0].state
        selected = self.selected[0]
        coefficients = state.coefficients[selected, 0].astype(float)
        class_means = self.groups[0].intercepts[:, 0].astype(float)
        shifts = coefficients * state.means[selected, 0]
        intercepts = class_means - np.bincount(
            self.columns.centring_scope[selected], shifts, len(class_means)
        )
        intercepts[GLOBAL_SCOPE] += self.linear_fits[0].intercept
        return Snapshot(
            coefficients=coefficients,
            slopes=self.linear_fits[0].slopes,
            intercepts=intercepts,
            class_means=class_means,
            noise_variance=self.noise_variance,
            validation_scores=self.scores[folds.validation_pairs].astype(float),
        )

    def _locate_fit(self, fit: int) -> tuple[FitGroup, int]:
        """Return the group and the lane of `fit`."""
        return self.groups[fit // LANE_COUNT], fit % LANE_COUNT

    def compute_residuals(self, group: FitGroup) -> np.ndarray:
        """Return the targets minus the scores of `group`, or 0 for a satisfied bound, as a lane array."""
        return compute_residuals(self.targets, group.scores, self.censoring)

    def _compute_working_residuals(self, group: FitGroup) -> np.ndarray:
        """Return the working residuals of `group` as a lane array."""
        totals = group.scope_weights[GLOBAL_SCOPE]
        step = len(self.step_terms[0])
        targets = self.targets
        if self.censoring is not None:
            targets = group.scores + self.compute_residuals(group)
        return self.loss.compute_working_residuals(targets, group.scores, group.weights, totals, step)

    def _try_add_line(self, fit: int, residuals: np.ndarray, competing_gain: float) -> bool:
        """Add a linear term to `fit` if one outdoes `competing_gain`, and return whether one was added."""
        linear_fit = self.linear_fits[fit]
        max_terms = self.options.max_terms
        if self.loss.is_classification or (max_terms and len(np.unique(self.step_terms[fit])) >= max_terms):
            return False
        if not linear_fit.try_add_term(residuals, competing_gain):
            return False
        self.step_terms[fit] = np.append(self.step_terms[fit], self.linear_terms[linear_fit.selected[-1]])
        return True

    def _select_columns(self, fit: int, new_columns: np.ndarray) -> int:
        """Add `new_columns` to `fit`, except those that would exceed `max_terms`. Return the number added."""
        group, lane = self._locate_fit(fit)
        gain_scales = group.gain_scales[:, lane]
        column_terms = self.columns.term
        if self.options.max_terms is not None:
            terms = np.append(self.step_terms[fit], column_terms[new_columns])
            allowed_terms = terms[np.sort(np.unique(terms, return_index=True)[1])][: self.options.max_terms]
            if len(allowed_terms) == self.options.max_terms:
                gain_scales[~np.isin(column_terms, allowed_terms)] = 0
            new_columns = new_columns[np.isin(column_terms[new_columns], allowed_terms)]
        group.state.learning_rates[new_columns, lane] = self.options.learning_rate
        group.is_active[new_columns] = True
        gain_scales[new_columns] = 0
        scale_selected_term_gains(
            gain_scales, column_terms, new_columns, self.has_term[fit], TERM_REUSE_FACTOR
        )
        self.selected[fit] = np.append(self.selected[fit], new_columns)
        self.step_terms[fit] = np.append(self.step_terms[fit], column_terms[new_columns])
        return len(new_columns)


def _compute_penalties(columns: Columns, variances: np.ndarray, weight_sum: float) -> np.ndarray:
    """Return each column's ridge penalty. It grows with `variances`, as common columns seldom have large effects."""
    penalties = RIDGE * (variances / 50 + 0.02) ** 0.3 * np.sqrt(max(weight_sum / 3000, 1))
    scope_factors = np.where(columns.scope == GLOBAL_SCOPE, 1, SCOPED_RIDGE_FACTOR)
    penalties *= scope_factors * np.where(columns.span, RAMP_RIDGE_FACTOR, 1)
    return penalties
