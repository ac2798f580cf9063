"""Regression trees of depth 3 on the extended matrix, with exact splits and a default side for absent paths.

Node k has the children 2k + 1 and 2k + 2. A node that does not split sends every molecule left. In this module,
`anchor` and `path` are indices in the extended matrix, and `tree` is a row of `Trees`.
"""

from typing import NamedTuple, Self

import numpy as np

from pathboost.boosting.anchored.candidates import MIN_GAIN, TIE_FACTOR
from pathboost.jit import kernel
from pathboost.paths.extended_matrix import ExtendedMatrix

DEPTH = 3
SPLIT_COUNT = 2**DEPTH - 1  # the internal nodes; the leaves are numbered after them
# The name (also the key in model files), dtype and length per tree of each field of `Trees`.
TREE_FIELDS = [
    ("split_path", np.int64, SPLIT_COUNT),
    ("split_column", np.int64, SPLIT_COUNT),
    ("split_value", np.float64, SPLIT_COUNT),
    ("absent_right", np.bool_, SPLIT_COUNT),
    ("leaves", np.float64, SPLIT_COUNT + 1),
]
TREE_KEYS = [key for key, _, _ in TREE_FIELDS]


class Trees(NamedTuple):
    """Arrays with one row per tree and one column per node; see TREE_FIELDS."""

    split_path: np.ndarray  # -1 where a node does not split
    split_column: np.ndarray  # 0 for the path's count, then its attributes
    split_value: np.ndarray  # larger values go right
    absent_right: np.ndarray  # whether molecules without the path go right
    leaves: np.ndarray

    @classmethod
    def from_structured_array(cls, array: np.ndarray) -> Self:
        """Copy the TREE_FIELDS of `array`."""
        return cls(*(array[key].copy() for key in TREE_KEYS))


class GrowerState(NamedTuple):
    """The buffers for growing the trees of one fit. A path's columns are sorted when they are first needed."""

    matrix: ExtendedMatrix
    fill_value: float  # the attribute value of an absent path; if NaN, each split chooses the better side
    # Shaped as `matrix.values`. Fits share these two without locks, because all write identical values.
    sorted_rows: np.ndarray  # int32
    sorted_values: np.ndarray  # float32
    is_sorted: np.ndarray  # bool per path
    # Per molecule:
    node: np.ndarray  # int64
    weight: np.ndarray  # float64, as are the rest
    gradient: np.ndarray
    curvature: np.ndarray
    centred_gradient: np.ndarray  # weight × (gradient − the mean gradient of its node)


@kernel
def grow_tree(
    grower: GrowerState,
    anchor: int,
    paths: np.ndarray,
    learning_rate: float,
    ridge: float,
    trees: Trees,
    tree: int,
) -> None:
    """Fit `tree` on the columns of `paths` to the molecules of `anchor`, and leave their leaves in `grower.node`."""
    for level in range(DEPTH):
        find_splits(grower, anchor, paths, level, trees, tree)
        route_to_children(grower.matrix, anchor, level, trees, tree, grower.node)
    gradients = np.zeros(SPLIT_COUNT + 1)
    curvatures = np.full(SPLIT_COUNT + 1, ridge)
    for row in _get_rows(grower.matrix, anchor):
        gradients[grower.node[row] - SPLIT_COUNT] += grower.weight[row] * grower.gradient[row]
        curvatures[grower.node[row] - SPLIT_COUNT] += grower.weight[row] * grower.curvature[row]
    for leaf in range(SPLIT_COUNT + 1):
        trees.leaves[tree, leaf] = (
            learning_rate * gradients[leaf] / curvatures[leaf] if curvatures[leaf] else 0.0
        )


@kernel
def route_to_children(
    matrix: ExtendedMatrix, anchor: int, level: int, trees: Trees, tree: int, row_nodes: np.ndarray
) -> None:
    """Move the molecules of `anchor` from their nodes at `level` to the children, in `row_nodes` (int64 per row)."""
    rows = matrix.rows
    values = matrix.values
    absent_right = trees.absent_right[tree]
    for row in _get_rows(matrix, anchor):
        node = row_nodes[row] if level else 0
        row_nodes[row] = 2 * node + 1 + absent_right[node]
    # All rows are now on the default side. Correct those that have the path of their node's split.
    for node in range(2**level - 1, 2 ** (level + 1) - 1):
        path = trees.split_path[tree, node]
        column = trees.split_column[tree, node]
        threshold = trees.split_value[tree, node]
        if path >= 0:
            for entry in range(np.uint64(matrix.starts[path]), np.uint64(matrix.starts[path + 1])):
                row = np.uint64(rows[entry])
                child = 2 * node + 1 + (values[column, entry] > threshold)
                row_nodes[row] = child if (row_nodes[row] - 1) >> 1 == node else row_nodes[row]


@kernel
def find_splits(
    grower: GrowerState, anchor: int, paths: np.ndarray, level: int, trees: Trees, tree: int
) -> float:
    """Write the best split of each node at `level`, over the columns of `paths`. Return their total gain."""
    matrix = grower.matrix
    row_nodes = grower.node
    weights = grower.weight
    centred_gradients = grower.centred_gradient
    node_weight = np.zeros(SPLIT_COUNT)
    node_gradient = np.zeros(SPLIT_COUNT)
    for row in _get_rows(matrix, anchor):
        row_nodes[row] *= level > 0
        node_weight[row_nodes[row]] += weights[row]
        node_gradient[row_nodes[row]] += weights[row] * grower.gradient[row]
    for row in _get_rows(matrix, anchor):
        mean = node_gradient[row_nodes[row]] / node_weight[row_nodes[row]] if weights[row] else 0.0
        centred_gradients[row] = weights[row] * (grower.gradient[row] - mean)
    for node in range(2**level - 1, 2 ** (level + 1) - 1):
        trees.split_path[tree, node] = -1
        trees.absent_right[tree, node] = False
    # A split's score is (left centred gradient)² / (left weight × right weight), and its gain is score × node weight.
    best_score = MIN_GAIN / node_weight
    absent_weight = np.empty(SPLIT_COUNT)
    absent_gradient = np.empty(SPLIT_COUNT)
    for path in paths:
        if not grower.is_sorted[path]:
            _sort_columns(grower, path)
        absent_weight[:] = absent_gradient[:] = 0.0
        for row in _get_rows(matrix, path):
            absent_weight[row_nodes[row]] -= weights[row]
            absent_gradient[row_nodes[row]] -= centred_gradients[row]
        absent_weight += node_weight
        _scan_thresholds(grower, path, node_weight, absent_weight, absent_gradient, best_score, trees, tree)
    gain = 0.0
    for node in range(2**level - 1, 2 ** (level + 1) - 1):
        gain += best_score[node] * node_weight[node] if trees.split_path[tree, node] >= 0 else 0.0
    return gain


@kernel
def _scan_thresholds(
    grower: GrowerState,
    path: int,
    node_weight: np.ndarray,
    absent_weight: np.ndarray,
    absent_gradient: np.ndarray,
    best_score: np.ndarray,
    trees: Trees,
    tree: int,
) -> None:
    """Try every threshold of the columns of `path` in all nodes, and record the splits that beat `best_score`.

    The arrays are float64 per node. `absent_weight` and `absent_gradient` are sums over the molecules that lack
    the path, which are tried on both sides.
    """
    rows = grower.sorted_rows
    values = grower.sorted_values
    row_nodes = grower.node
    weights = grower.weight
    centred_gradients = grower.centred_gradient
    start, stop = grower.matrix.starts[path : path + 2]
    left_weight = np.empty(SPLIT_COUNT)
    left_gradient = np.empty(SPLIT_COUNT)
    previous_value = np.empty(SPLIT_COUNT)
    for column in range(len(values)):
        if column and not values[column, start] < values[column, stop - 1]:
            continue
        # Column 0 is the count, where an absent path is 0. Its first threshold splits on presence.
        fill_value = grower.fill_value if column else 0.0
        left_weight[:] = left_gradient[:] = 0.0
        previous_value[:] = np.inf if column else 0.0
        for entry in range(np.uint64(start), np.uint64(stop)):
            row = np.uint64(rows[column, entry])
            node = np.uint64(row_nodes[row])
            value = values[column, entry]
            weight = weights[row]
            if weight == 0:
                continue
            if value > previous_value[node]:
                for absent_right in range(2 if absent_weight[node] else 1):
                    split_weight = left_weight[node] + (0.0 if absent_right else absent_weight[node])
                    gradient = left_gradient[node] + (0.0 if absent_right else absent_gradient[node])
                    weight_product = split_weight * (node_weight[node] - split_weight)
                    if gradient * gradient <= best_score[node] * weight_product or weight_product <= 0:
                        continue
                    low = previous_value[node]
                    high = 1.0 * value
                    if absent_weight[node]:
                        # A numeric `fill_value` must lie on the side that absent paths are sent to.
                        if fill_value <= low if absent_right else fill_value >= high:
                            continue
                        high = fill_value if absent_right and fill_value < high else high
                        low = fill_value if not absent_right and fill_value > low else low
                    best_score[node] = TIE_FACTOR * gradient * gradient / weight_product
                    threshold = (low + high) / 2
                    trees.split_path[tree, node] = path
                    trees.split_column[tree, node] = column
                    trees.split_value[tree, node] = threshold
                    if absent_weight[node]:
                        trees.absent_right[tree, node] = absent_right == 1
                    elif np.isnan(fill_value):  # no training molecule lacks the path: choose the heavier side
                        trees.absent_right[tree, node] = 2 * split_weight <= node_weight[node]
                    else:
                        trees.absent_right[tree, node] = fill_value > threshold
            left_weight[node] += weight
            left_gradient[node] += centred_gradients[row]
            previous_value[node] = value


@kernel
def _sort_columns(grower: GrowerState, path: int) -> None:
    """Fill `grower.sorted_rows` and `grower.sorted_values` for every column of `path`."""
    matrix = grower.matrix
    start, stop = matrix.starts[path : path + 2]
    for column in range(len(matrix.values)):
        values = matrix.values[column, start:stop]
        order = np.argsort(values) if values.min() < values.max() else np.arange(len(values))
        for rank, entry in enumerate(order):
            grower.sorted_rows[column, start + rank] = matrix.rows[start + entry]
            grower.sorted_values[column, start + rank] = values[entry]
    grower.is_sorted[path] = True


@kernel
def _get_rows(matrix: ExtendedMatrix, path: int) -> np.ndarray:
    """Return the rows of the molecules that have `path`."""
    return matrix.rows[matrix.starts[path] : matrix.starts[path + 1]]
