"""The kernels of the `enriched` recipe: find the columns of highest gain, and update the selected ones.

A *lane array* is float32 (n, LANE_COUNT), with one fit per lane. Columns are centred implicitly, so that they
stay sparse: the shift that centring adds to all rows of a scope is accumulated and applied once.
"""

from typing import NamedTuple

import numpy as np

from pathboost.boosting.enriched.columns import Columns
from pathboost.boosting.enriched.simd import LANE_COUNT, broadcast, is_any_greater, load_row, store_row
from pathboost.jit import kernel

_GROUPS_PER_RESULT = 3
_MIN_GROUP_COUNT = 1000


class CoordinateDescentState(NamedTuple):
    """Lane arrays with one row per column, except for `penalties`."""

    means: np.ndarray  # within the column's centring scope
    variances: np.ndarray  # the weighted sum of squared deviations from the mean
    penalties: np.ndarray  # float32 (columns,): the ridge penalty, equal in all fits
    learning_rates: np.ndarray  # 0 in a fit that has not selected the column
    coefficients: np.ndarray


@kernel
def sum_columns(columns: Columns, row_values: np.ndarray, squared: bool, sums: np.ndarray) -> None:
    """Write the dot product of each column (squared, if `squared`) with `row_values` to `sums`.

    Both are lane arrays. The columns of one row list are its prefixes, so they share one pass over it.
    """
    rows = columns.rows
    heights = columns.heights
    starts = columns.start
    stops = columns.stop
    spans = columns.span
    step_total = broadcast(0)
    ramp_total = broadcast(0)
    next_entry = 0
    for column in range(len(starts)):
        if next_entry <= starts[column]:
            step_total = broadcast(0)
            ramp_total = broadcast(0)
            next_entry = starts[column]
        for entry in range(np.uint64(next_entry), np.uint64(stops[column])):
            value = load_row(row_values, rows[entry])
            step_total += value
            ramp_total += value * broadcast(heights[entry] * heights[entry] if squared else heights[entry])
        next_entry = stops[column]
        store_row(sums, column, ramp_total if spans[column] else step_total)


@kernel
def convert_sums_to_gains(
    sums: np.ndarray,
    centring_scopes: np.ndarray,
    scope_sums: np.ndarray,
    means: np.ndarray,
    scales: np.ndarray,
) -> None:
    """Replace each column's gradient sum with its gain: the square of the centred sum, times `scales`.

    `centring_scopes` is int32 per column. The rest are lane arrays; `scope_sums` has each scope's gradient sum.
    """
    for column in range(len(sums)):
        centred = load_row(sums, column) - load_row(means, column) * load_row(
            scope_sums, centring_scopes[column]
        )
        store_row(sums, column, centred * centred * load_row(scales, column))


def find_best_columns(gains: np.ndarray, counts: np.ndarray, min_gain: float) -> list[np.ndarray]:
    """Return up to `counts[lane]` columns per lane of `gains` that exceed `min_gain`, by decreasing gain.

    Of tied columns, the earlier comes first. `counts` is positive int64, with at most LANE_COUNT items.
    """
    thresholds = np.full((1, LANE_COUNT), np.inf, np.float32)
    thresholds[0, : len(counts)] = min_gain
    group_count = _GROUPS_PER_RESULT * int(counts.max()) + _MIN_GROUP_COUNT
    if len(gains) >= group_count:
        # The k-th largest of the maxima of disjoint groups is at most the k-th largest gain.
        grouped = gains[: len(gains) // group_count * group_count].reshape(-1, group_count, LANE_COUNT)
        maxima = np.sort(grouped.max(axis=0).T)
        bounds = np.nextafter(maxima[np.arange(len(counts)), -counts], np.float32(0))
        thresholds[0, : len(counts)] = np.fmax(bounds, min_gain)
    keys = np.empty((len(counts), len(gains)), np.int64)
    sizes = np.zeros(len(counts), np.int64)
    _collect_keys(gains, gains.view(np.int32), thresholds, keys, sizes)
    return [
        np.sort(lane_keys[:size])[:count] & 0xFFFFFFFF
        for lane_keys, size, count in zip(keys, sizes, counts, strict=True)
    ]


@kernel
def _collect_keys(
    gains: np.ndarray, gain_bits: np.ndarray, thresholds: np.ndarray, keys: np.ndarray, sizes: np.ndarray
) -> None:
    """Append a key to `keys[lane]` for each gain above the lane's threshold, and count the keys in `sizes`.

    `gains` and `thresholds` (one row, not negative) are lane arrays, and `gain_bits` views `gains` as int32. A key
    is int64, with the negated gain bits above the column, so that ascending keys are descending gains.
    """
    for column in range(len(gains)):
        if is_any_greater(load_row(gains, column), load_row(thresholds, 0)):
            for lane in range(len(sizes)):
                keys[lane, sizes[lane]] = (-np.int64(gain_bits[column, lane]) << 32) | column
                sizes[lane] += gains[column, lane] > thresholds[0, lane]


@kernel
def scale_selected_term_gains(
    scales: np.ndarray, column_terms: np.ndarray, new_columns: np.ndarray, has_term: np.ndarray, factor: float
) -> None:
    """Multiply `scales` by `factor` for all columns of each term that `new_columns` adds to one fit.

    `scales` (float32) and `column_terms` (int32, sorted) are per column. `has_term` (bool per term) is updated.
    """
    for column in new_columns:
        term = column_terms[column]
        if not has_term[term]:
            has_term[term] = True
            while column > 0 and column_terms[column - 1] == term:
                column -= 1
            while column < len(scales) and column_terms[column] == term:
                scales[column] *= factor
                column += 1


@kernel
def update_scope(
    columns: Columns,
    state: CoordinateDescentState,
    active_columns: np.ndarray,
    scope_rows: np.ndarray,
    weights: np.ndarray,
    residuals: np.ndarray,
    ridge_decay: float,
    intercept: np.ndarray,
    intercept_ridge: float,
) -> None:
    """Take one ridge step on a scope's intercept, then a shrunken one on each of its `active_columns`.

    `scope_rows` is uint32. `weights`, `residuals` and `intercept` (one row) are lane arrays. `state`,
    `residuals` and `intercept` are updated in place. See `Loss.ridge_decay` for `ridge_decay`.
    """
    rows = columns.rows
    heights = columns.heights
    means, variances, penalties, learning_rates, coefficients = state
    residual_sum = broadcast(0)
    weight_sum = broadcast(1e-12)
    for row in scope_rows:
        residual_sum += load_row(weights, row) * load_row(residuals, row)
        weight_sum += load_row(weights, row)
    ridge = broadcast(intercept_ridge)
    intercept_change = (residual_sum - ridge * load_row(intercept, 0)) / (weight_sum + ridge)
    store_row(intercept, 0, load_row(intercept, 0) + intercept_change)
    centring_shift = broadcast(0)
    for column in active_columns:
        entries = range(np.uint64(columns.start[column]), np.uint64(columns.stop[column]))
        is_ramp = columns.span[column] > 0
        gradient = broadcast(0)
        for entry in entries:
            weighted_residual = load_row(weights, rows[entry]) * load_row(residuals, rows[entry])
            gradient += weighted_residual * broadcast(heights[entry]) if is_ramp else weighted_residual
        mean = load_row(means, column)
        variance = load_row(variances, column)
        coefficient = load_row(coefficients, column)
        gradient -= mean * (residual_sum + centring_shift * weight_sum)
        ridge = broadcast(penalties[column]) / (
            broadcast(1) + broadcast(ridge_decay) * coefficient * coefficient
        )
        change = load_row(learning_rates, column) * (gradient - ridge * coefficient) / (variance + ridge)
        for entry in entries:
            score_change = change * broadcast(heights[entry]) if is_ramp else change
            store_row(residuals, rows[entry], load_row(residuals, rows[entry]) - score_change)
        centring_shift -= change * mean
        store_row(coefficients, column, coefficient + change)
    for row in scope_rows:
        store_row(residuals, row, load_row(residuals, row) - intercept_change - centring_shift)
