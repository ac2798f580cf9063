"""The candidate columns of the `enriched` recipe: step and ramp functions of one term within one scope.

A term is measured from its reference value: 0 for a count, the training minimum for a size, and otherwise the
training median. A missing quantity is therefore treated as the median, not as zero. Rows are listed by decreasing
distance from the reference, so that all thresholds of a term share one row list, and each column is a prefix of it.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from pathboost.boosting.scopes import GLOBAL_SCOPE
from pathboost.jit import kernel, subroutine
from pathboost.paths.vocabulary import Vocabulary

MIN_ROWS = 3  # on either side of a threshold, except for the rare counts that `build_columns` may admit
_QUANTILE_COUNT = 8  # evenly spaced thresholds per row list; the most distant rows get more


class Columns(NamedTuple):
    """Column j is nonzero on `rows[start[j]:stop[j]]`, where a step is 1 and a ramp is `heights`."""

    rows: np.ndarray  # uint32: the concatenated row lists
    heights: np.ndarray  # float32, parallel to `rows`: distance from the reference / span, at most 1
    # int32 per column:
    start: np.ndarray
    stop: np.ndarray
    term: np.ndarray
    scope: np.ndarray  # where its effect applies
    centring_scope: np.ndarray  # where it is centred: `scope`, or the only metal that has the term
    side: np.ndarray  # 1 for above the reference, -1 for below
    # float64 per column:
    threshold: np.ndarray  # for a ramp, the reference
    span: np.ndarray  # 0 for a step; a ramp rises from 0 to 1 over this distance


def build_columns(
    vocabulary: Vocabulary,
    values: sparse.csc_array,
    terms: np.ndarray,
    row_scopes: np.ndarray,
    min_count_rows: int,
) -> Columns:
    """Build the columns of `terms`. `row_scopes` is from `Scopes.assign_scopes`, with the metals first.

    `min_count_rows` replaces MIN_ROWS for the steps of a count that apply to all molecules.
    """
    list_counts = 1 + vocabulary.has_scoped_effects[terms] * len(row_scopes)
    capacity = np.diff(values.indptr)[terms] @ list_counts
    rows = np.empty(capacity, np.uint32)
    heights = np.empty(capacity, np.float32)
    scope_sizes = np.bincount(row_scopes.ravel())
    scope_sizes[GLOBAL_SCOPE] = row_scopes.shape[1]
    orders = np.empty(len(values.data), np.int32)
    for term in terms[~vocabulary.is_count[terms]]:
        entries = slice(values.indptr[term], values.indptr[term + 1])
        orders[entries] = np.argsort(values.data[entries], kind="stable")
    filled, table = _build_columns(
        indptr=values.indptr,
        indices=values.indices,
        data=values.data,
        terms=terms,
        is_count=vocabulary.is_count,
        is_size=vocabulary.is_size,
        has_scoped_effects=vocabulary.has_scoped_effects,
        is_metal_specific=vocabulary.is_metal_specific,
        row_scopes=row_scopes,
        scope_sizes=scope_sizes,
        orders=orders,
        min_count_rows=min_count_rows,
        rows=rows,
        heights=heights,
    )
    fields = table.reshape(-1, 8).T
    return Columns(
        rows[:filled], heights[:filled], *fields[:6].astype(np.int32, order="C"), *fields[6:].copy()
    )


@kernel
def _build_columns(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    terms: np.ndarray,
    is_count: np.ndarray,
    is_size: np.ndarray,
    has_scoped_effects: np.ndarray,
    is_metal_specific: np.ndarray,
    row_scopes: np.ndarray,
    scope_sizes: np.ndarray,
    orders: np.ndarray,
    min_count_rows: int,
    rows: np.ndarray,
    heights: np.ndarray,
) -> tuple[int, np.ndarray]:
    """Fill `rows` and `heights`. Return the filled length, and the other 8 fields of each column in a flat array.

    (`data`, `indices`, `indptr`) is the CSC matrix of term values. The four flags are bool per term, and
    `row_scopes` is int64 (partitions, rows). `orders` (int32, parallel to `data`) holds the stable argsort of
    each term that is not a count.
    """
    table = [0.0 for _ in range(0)]  # an empty list whose item type numba can infer
    filled = len(table)  # 0; a literal would compile `_split_by_scope` for two more signatures
    for term in terms:
        term_rows = indices[indptr[term] : indptr[term + 1]]
        values = data[indptr[term] : indptr[term + 1]]
        order = _argsort_counts(values) if is_count[term] else orders[indptr[term] : indptr[term + 1]]
        reference = 0.0 if is_count[term] else values[order[0 if is_size[term] else len(order) // 2]]
        min_rows = min_count_rows if is_count[term] else MIN_ROWS
        for side in (1, -1):
            start = filled
            for position in order[::-side]:
                if side * (values[position] - reference) <= 0:
                    break
                rows[filled] = term_rows[position]
                heights[filled] = side * (values[position] - reference)
                filled += 1
            if filled - start < min_rows:
                continue
            stop = filled
            metal = row_scopes[0, rows[start]]
            centre_on_metal = is_metal_specific[term] or scope_sizes[metal] < scope_sizes[GLOBAL_SCOPE]
            for entry in range(start, stop):
                centre_on_metal &= row_scopes[0, rows[entry]] == metal
            row_lists = [(start, stop, GLOBAL_SCOPE, metal if centre_on_metal else GLOBAL_SCOPE)]
            for partition in row_scopes[: len(row_scopes) * has_scoped_effects[term]]:
                filled = _split_by_scope(
                    rows, heights, start, stop, filled, partition, len(scope_sizes), row_lists
                )
            for first, last, scope, centring_scope in row_lists:
                for size, threshold, span in _choose_thresholds(
                    heights[first:last], scope_sizes[centring_scope], min_rows if first == start else MIN_ROWS
                ):
                    for field in (first, first + size, term, scope, centring_scope, side):
                        table.append(field)
                    table.append(reference + side * threshold)
                    table.append(span)
    return filled, np.array(table)


@subroutine
def _argsort_counts(counts: np.ndarray) -> np.ndarray:
    """Return the stable argsort of the non-negative integral `counts`, by counting sort."""
    max_count = 0
    for count in counts:
        max_count = max(max_count, int(count))
    offsets = np.zeros(max_count + 2, np.int64)
    for count in counts:
        offsets[int(count) + 1] += 1
    for count in range(max_count):
        offsets[count + 1] += offsets[count]
    order = np.empty(len(counts), np.int32)
    for index, count in enumerate(counts):
        order[offsets[int(count)]] = index
        offsets[int(count)] += 1
    return order


@subroutine
def _split_by_scope(
    rows: np.ndarray,
    heights: np.ndarray,
    start: int,
    stop: int,
    filled: int,
    partition: np.ndarray,
    scope_count: int,
    row_lists: list[tuple[int, int, int, int]],
) -> int:
    """Split the row list at `start:stop` by `partition` (the scope of each row), and return the new `filled`.

    Each part that has at least MIN_ROWS rows, but not all, is appended to `rows` and `heights` at `filled`, and
    its (start, stop, scope, centring scope) to `row_lists`.
    """
    counts = np.zeros(scope_count, np.int64)
    offsets = np.full(scope_count, -1)
    for entry in range(start, stop):
        counts[partition[rows[entry]]] += 1
    for scope in range(GLOBAL_SCOPE + 1, scope_count):
        if MIN_ROWS <= counts[scope] < stop - start:
            offsets[scope] = filled
            row_lists.append((filled, filled + counts[scope], scope, scope))
            filled += counts[scope]
    for entry in range(start, stop):
        scope = partition[rows[entry]]
        if offsets[scope] >= 0:
            rows[offsets[scope]] = rows[entry]
            heights[offsets[scope]] = heights[entry]
            offsets[scope] += 1
    return filled


@subroutine
def _choose_thresholds(
    distances: np.ndarray, scope_size: int, min_rows: int
) -> list[tuple[int, float, float]]:
    """Return (row count, threshold, span) of the steps and the ramp on one row list.

    `distances` is float32 and decreasing, and is overwritten with the heights of the ramp.
    """
    size = len(distances)
    previous_end = 0
    columns = [(0, 0.0, 0.0) for _ in range(0)]  # an empty list whose item type numba can infer
    for end in range(min_rows, min(size, scope_size - min_rows) + 1):
        next_distance = np.float64(distances[end]) if end < size else 0.0
        is_spaced = end == size or end - previous_end >= min(size / _QUANTILE_COUNT, end / 3)
        if next_distance < distances[end - 1] and is_spaced:
            columns.append((end, (next_distance + distances[end - 1]) / 2, 0.0))
            previous_end = end
    # The ramp saturates before the most distant rows, so that an outlier neither sets its slope nor is extrapolated.
    span = np.float64(distances[min(MIN_ROWS, size) - 1])
    if span > distances[-1]:
        columns.append((size, 0.0, span))
    for entry in range(size):
        distances[entry] = min(distances[entry] / span, 1.0)
    return columns
