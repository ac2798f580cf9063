"""Ridge regression on all columns at once, for the fits of one lane group, by conjugate gradients in the dual."""

from collections.abc import Callable, Sequence

import numpy as np

from pathboost.boosting.enriched.columns import Columns
from pathboost.boosting.enriched.coordinate_descent import sum_columns
from pathboost.boosting.enriched.simd import (
    LANE_COUNT,
    broadcast,
    copy_to_lane_array,
    create_lane_array,
    load_row,
    store_row,
)
from pathboost.jit import kernel
from pathboost.parallel import map_in_threads

type Kernel = Callable[[np.ndarray], np.ndarray]  # multiplies a lane array by the kernel matrix

_MIN_ENTRIES_TO_SPLIT = 1_000_000
SKETCH_RANK = 112
REMAINDER_FACTOR = 0.2  # on the part of the kernel's diagonal that the sketch lacks, in the preconditioner
MIN_REMAINDER = 0.1  # as a fraction of the diagonal
TOLERANCE = 0.1  # of the residual norm, relative to the norm of the solution


class ColumnMatrix:
    """Products with the matrix of `columns`. A large one is split in two parts, for two threads."""

    def __init__(self, columns: Columns, row_count: int, n_jobs: int | None = 1) -> None:
        self._row_count = row_count
        self._n_jobs = n_jobs
        self._column_count = len(columns.start)
        entry_count = len(columns.rows)
        middle = int(np.searchsorted(columns.start, entry_count // 2))
        slices = (
            [slice(middle), slice(middle, None)] if entry_count > _MIN_ENTRIES_TO_SPLIT else [slice(None)]
        )
        self._parts = [
            (part, Columns(columns.rows, columns.heights, *(field[part] for field in columns[2:])))
            for part in slices
        ]

    def multiply_transposed(self, row_values: np.ndarray) -> np.ndarray:
        """Return the dot product of each column with `row_values`. Both are lane arrays."""
        aligned = copy_to_lane_array(row_values)
        sums = np.empty((self._column_count, LANE_COUNT), np.float32)
        map_in_threads(
            lambda part: sum_columns(part[1], aligned, False, sums[part[0]]), self._parts, self._n_jobs
        )
        return sums

    def multiply(self, coefficients: np.ndarray) -> np.ndarray:
        """Return the sum of the columns, each times its row of `coefficients`. Both are lane arrays."""

        def multiply_part(part: tuple[slice, Columns]) -> np.ndarray:
            scores = create_lane_array(self._row_count)
            _add_columns(part[1], coefficients[part[0]], scores)
            return scores

        return np.sum(map_in_threads(multiply_part, self._parts, self._n_jobs), axis=0)


def sketch_kernel(apply_kernel: Kernel, row_count: int) -> np.ndarray:
    """Return a (rows, rank) factor of the randomised Nyström approximation of a kernel that all lanes share."""
    batch_count = min(SKETCH_RANK, row_count // 2) // LANE_COUNT + 1
    probes = np.random.default_rng(0).standard_normal((batch_count, row_count, LANE_COUNT), np.float32)
    probes -= probes.mean(axis=1, keepdims=True)
    images = np.hstack([apply_kernel(batch) for batch in probes])
    images -= images.mean(axis=0)
    eigenvalues, eigenvectors = np.linalg.eigh(np.hstack(list(probes)).T @ images)
    is_kept = eigenvalues > 1e-5 * abs(eigenvalues[-1])
    return images @ (eigenvectors[:, is_kept] / np.sqrt(eigenvalues[is_kept]))


class DualSolver:
    """Preconditioned conjugate gradients for weighted kernel ridge regression with unpenalised fixed effects.

    `targets` and `weights` are lane arrays, `fixed_effects` has a (terms, rows) matrix per fit, and `sketch` is
    from `sketch_kernel`. The sketch and the `diagonal` of the centred kernel form the preconditioner.
    """

    def __init__(
        self,
        targets: np.ndarray,
        weights: np.ndarray,
        fixed_effects: Sequence[np.ndarray],
        sketch: np.ndarray,
        diagonal: np.ndarray,
    ) -> None:
        self._targets = targets
        self._roots = np.sqrt(weights)
        self._sketch = sketch
        remainders = np.maximum(diagonal - (sketch**2).sum(axis=1), MIN_REMAINDER * np.abs(diagonal))
        self._scales = (1 / (1 + REMAINDER_FACTOR * weights * remainders[:, None])).astype(np.float32)
        rank = sketch.shape[1]
        self._bases = np.zeros((LANE_COUNT, max(map(len, fixed_effects)), len(targets)), np.float32)
        self._inverses = np.zeros((LANE_COUNT, rank, rank))
        for lane, effects in enumerate(fixed_effects):
            basis = np.linalg.qr((effects * self._roots[:, lane]).T)[0].T.astype(np.float32)
            self._bases[lane, : len(basis)] = basis
            weighted = sketch * self._roots[:, lane, None]
            weighted -= basis.T @ (basis @ weighted)
            weighted = weighted.astype(float) * np.sqrt(self._scales[:, lane, None])
            self._inverses[lane] = np.linalg.inv(weighted.T @ weighted + np.eye(rank))

    def solve(self, apply_kernel: Kernel, max_iterations: int) -> np.ndarray:
        """Return duals that equal weights × (targets − fixed effects − `apply_kernel`(duals)).

        The iterates are smoothed to a minimal residual, because those of plain conjugate gradients oscillate.
        """
        roots = self._roots
        residuals = self._project(self._targets)
        solution, smoothed_solution, direction = np.zeros((3, *residuals.shape), np.float32)
        smoothed_residuals = residuals.copy()
        previous_products = np.ones(LANE_COUNT, np.float32)
        for _ in range(max_iterations):
            limits = TOLERANCE**2 * _dot(smoothed_solution, smoothed_solution) + 1e-25
            is_active = _dot(smoothed_residuals, smoothed_residuals) > limits
            if not is_active.any():
                break
            preconditioned = self._precondition(residuals)
            products = _dot(residuals, preconditioned)
            direction = preconditioned + is_active * products / previous_products * direction
            image = self._project(apply_kernel(roots * direction)) + direction
            step = is_active * products / _dot(direction, image)
            solution += step * direction
            residuals -= step * image
            previous_products = products
            change = residuals - smoothed_residuals
            fraction = (-_dot(smoothed_residuals, change) / _dot(change, change)).clip(0, 1)
            smoothed_residuals += fraction * change
            smoothed_solution += fraction * (solution - smoothed_solution)
        return roots * smoothed_solution

    def _project(self, values: np.ndarray) -> np.ndarray:
        """Multiply `values` by the square roots of the weights, and remove the fixed effects."""
        return self._remove_fixed_effects(self._roots * values)

    def _remove_fixed_effects(self, values: np.ndarray) -> np.ndarray:
        coordinates = np.matvec(self._bases, np.ascontiguousarray(values.T))
        return values - np.vecmat(coordinates, self._bases).T

    def _precondition(self, residuals: np.ndarray) -> np.ndarray:
        """Apply the inverse of the sketched system, by Woodbury's identity."""
        scaled = self._scales * residuals
        coordinates = np.matvec(
            self._inverses, (self._roots * self._remove_fixed_effects(scaled)).T @ self._sketch
        )
        correction = self._project(self._sketch @ coordinates.T.astype(np.float32))
        return self._remove_fixed_effects(scaled - self._scales * correction)


def _dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return the dot product of each lane, plus a constant that keeps an unused lane from dividing by 0."""
    return np.einsum("ij,ij->j", left, right) + np.float32(1e-30)


@kernel
def _add_columns(columns: Columns, coefficients: np.ndarray, scores: np.ndarray) -> None:
    """Add each column times its `coefficients` to `scores`: the transpose of `sum_columns`."""
    rows = columns.rows
    heights = columns.heights
    starts = columns.start
    stops = columns.stop
    spans = columns.span
    step_total = broadcast(0)
    slope = broadcast(0)
    for column in range(len(starts) - 1, -1, -1):
        if spans[column]:
            slope = load_row(coefficients, column)
        else:
            step_total += load_row(coefficients, column)
        is_first_of_list = column == 0 or starts[column - 1] != starts[column]
        first_entry = starts[column] if is_first_of_list else stops[column - 1]
        for entry in range(np.uint64(first_entry), np.uint64(stops[column])):
            change = step_total + slope * broadcast(heights[entry])
            store_row(scores, rows[entry], load_row(scores, rows[entry]) + change)
        if is_first_of_list:
            step_total = broadcast(0)
            slope = broadcast(0)
