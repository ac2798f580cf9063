"""Decision trees stored as plain arrays, with their predictions and exact TreeSHAP values.

LightGBM only grows the trees. Evaluating them here keeps model files independent of LightGBM's version, and
makes TreeSHAP many times faster, because molecules with the same decisions share one calculation.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from pathboost.boosting.base import Scores, check_indices
from pathboost.jit import kernel
from pathboost.paths.graphs import Graphs
from pathboost.paths.vocabulary import Vocabulary

MAX_DEPTH = 10
NODE_DTYPE = np.dtype(
    [
        ("term", np.int32),  # -1 in a leaf
        ("left", np.int32),  # the index of the child, relative to this node
        ("right", np.int32),
        ("value", np.float64),  # a leaf's output, or the threshold: values up to it go left
        ("cover", np.float64),  # the number of training molecules that reach the node
        ("gain", np.float64),
    ],
    align=True,
)
_NODE_KEYS = ("term", "left", "right", "value", "cover", "gain")  # the keys in model files
# Gauss-Legendre quadrature on [0, 1], which is exact for the polynomial of a branch with MAX_DEPTH splits.
_POINTS, _WEIGHTS = (np.array(np.polynomial.legendre.leggauss(MAX_DEPTH // 2)) + np.array([[1], [0]])) / 2


class Forest(NamedTuple):
    """A sequence of trees. Tree i is `nodes[starts[i]:starts[i + 1]]`, with its root first."""

    starts: np.ndarray  # int64
    nodes: np.ndarray  # NODE_DTYPE

    @classmethod
    def from_trees(cls, trees: Sequence[np.ndarray]) -> Self:
        """Concatenate `trees`, each an array of nodes."""
        nodes = np.concatenate([np.zeros(0, NODE_DTYPE), *trees], dtype=NODE_DTYPE)
        return cls(np.cumsum([0, *map(len, trees)]), nodes)

    def renumber_terms(self) -> tuple[np.ndarray, Forest]:
        """Return the terms that the splits use, and a copy whose splits index into those."""
        nodes = self.nodes.copy()
        is_split = nodes["term"] >= 0
        used_terms, nodes["term"][is_split] = np.unique(nodes["term"][is_split], return_inverse=True)
        return used_terms, Forest(self.starts, nodes)

    def predict_per_tree(self, values: sparse.csc_array) -> np.ndarray:
        """Return the output of each tree for each row of `values`: (trees, rows)."""
        used_terms, forest = self.renumber_terms()
        return _predict_per_tree(forest, values[:, used_terms].toarray(order="C"))

    def check_structure(self, term_count: int) -> None:
        """Raise ValueError unless the nodes form trees of depth <= MAX_DEPTH. Kernels skip bounds checks."""
        nodes = self.nodes
        sizes = np.diff(self.starts)
        if self.starts[0] or self.starts[-1] != len(nodes) or (sizes < 1).any():
            raise ValueError("the trees are malformed: their offsets do not partition the nodes")
        if not (nodes["cover"] > 0).all():
            raise ValueError("the trees are malformed: a node's cover is not positive")
        check_indices(nodes["term"] + np.int64(1), term_count + 1)
        visit_counts = np.zeros(len(nodes), int)
        tree_ends = np.repeat(self.starts[1:], sizes)
        level = self.starts[:-1]
        for _ in range(MAX_DEPTH + 1):
            np.add.at(visit_counts, level, 1)
            splits = np.unique(level[nodes["term"][level] >= 0])
            child_offsets = np.array([nodes["left"][splits], nodes["right"][splits]], np.int64)
            check_indices(child_offsets - 1, tree_ends[splits] - splits - 1)
            level = (splits + child_offsets).ravel()
        if len(level) or (visit_counts != 1).any():
            raise ValueError("the trees are malformed: a node is too deep, shared or unreachable")


@dataclass(frozen=True)
class ForestModel:
    """A `Model` whose score is a sum of trees, and whose contributions are Shapley values."""

    vocabulary: Vocabulary
    centres: (
        np.ndarray
    )  # float32 per term, subtracted from its values, so that a missing quantity is the median
    initial_score: float
    forest: Forest

    def compute_scores(self, graphs: Graphs, n_jobs: int | None = 1) -> Scores:
        return self.score_values(self.vocabulary.compute_values(graphs, n_jobs))

    def predict(self, graphs: Graphs, n_jobs: int | None = 1) -> np.ndarray:
        table = subtract_centres(self.vocabulary.compute_values(graphs, n_jobs), self.centres).toarray(
            order="C"
        )
        return self.initial_score + _predict_per_tree(self.forest, table).sum(axis=0)

    def score_values(self, values: sparse.csc_array, dtype: type = np.float64) -> Scores:
        """Score precomputed term `values`. Every term contributes to every row, even where it is absent."""
        row_count, term_count = values.shape
        shap_values = np.zeros((term_count, row_count), dtype)
        table = subtract_centres(values, self.centres).T.toarray(order="C")
        mean_output = _add_shap_values(self.forest, table, shap_values)
        rows = np.tile(np.arange(row_count, dtype=np.int32), term_count)
        indptr = (row_count * np.arange(term_count + 1)).astype(
            np.int32 if shap_values.size < 2**31 else np.int64
        )
        contributions = sparse.csc_array((shap_values.ravel(), rows, indptr), values.shape)
        return Scores(np.full(row_count, self.initial_score + mean_output), contributions, values)

    def to_record(self) -> dict[str, Any]:
        return {
            "vocabulary": self.vocabulary.to_record(),
            "centres": self.centres,
            "start": self.initial_score,
            "starts": self.forest.starts,
            "nodes": {key: self.forest.nodes[key] for key in _NODE_KEYS},
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        vocabulary = Vocabulary.from_record(record["vocabulary"])
        nodes = np.zeros(len(record["nodes"]["term"]), NODE_DTYPE)
        for key in _NODE_KEYS:
            nodes[key] = record["nodes"][key]
        forest = Forest(np.array(record["starts"], np.int64).ravel(), nodes)
        forest.check_structure(len(vocabulary))
        centres = np.array(record["centres"], np.float32).reshape(len(vocabulary))
        return cls(vocabulary, centres, float(record["start"]), forest)


def subtract_centres(values: sparse.csc_array, centres: np.ndarray) -> sparse.csc_array:
    """Subtract each column's centre from its stored entries. Absent entries stay 0."""
    data = values.data - np.repeat(centres, np.diff(values.indptr))
    return sparse.csc_array((data, values.indices, values.indptr), values.shape)


@kernel
def _predict_per_tree(forest: Forest, table: np.ndarray) -> np.ndarray:
    """Return float64 (trees, rows) outputs for `table`, which is float32 (rows, terms)."""
    nodes = forest.nodes
    outputs = np.empty((len(forest.starts) - 1, len(table)))
    for first_row in range(
        0, len(table), 64
    ):  # blocks of rows, which stay in the CPU cache along with a tree
        for tree in range(len(outputs)):
            for row in range(first_row, min(first_row + 64, len(table))):
                node_id = forest.starts[tree]
                while nodes[node_id]["term"] >= 0:
                    node = nodes[node_id]
                    node_id += node["left"] if table[row, node["term"]] <= node["value"] else node["right"]
                outputs[tree, row] = nodes[node_id]["value"]
    return outputs


@kernel
def _add_shap_values(forest: Forest, table: np.ndarray, shap_values: np.ndarray) -> float:
    """Add Shapley values to `shap_values`, shaped as the float32 `table` (terms, rows). Return the mean output.

    Each distinct term on the branch from the root to a leaf has a *slot*. A row's *pattern* has one bit per slot,
    which is set if the row fails a split on that term. The leaf's Shapley values depend only on the pattern, so
    they are computed once per pattern.
    """
    nodes = forest.nodes
    row_count = table.shape[1]
    mean_output = 0.0
    # Per depth of the current branch:
    patterns = np.zeros((MAX_DEPTH + 1, row_count), np.uint16)
    slot_terms = np.zeros((MAX_DEPTH + 1, MAX_DEPTH), np.int64)
    cover_fractions = np.ones((MAX_DEPTH + 1, MAX_DEPTH))
    slot_counts = np.zeros(MAX_DEPTH + 1, np.int64)
    # Per pattern: the Shapley value of each slot, and the leaf that it was computed for.
    cache = np.empty((MAX_DEPTH, 2**MAX_DEPTH))
    cached_leaf = np.full(2**MAX_DEPTH, -1)
    for root in forest.starts[:-1]:
        stack = [(root, root, 0)]
        while stack:
            node_id, parent_id, depth = stack.pop()
            node = nodes[node_id]
            parent = nodes[parent_id]
            if depth:
                slot = 0
                while slot < slot_counts[depth - 1] and slot_terms[depth - 1, slot] != parent["term"]:
                    slot += 1
                for other_slot in range(MAX_DEPTH):
                    slot_terms[depth, other_slot] = slot_terms[depth - 1, other_slot]
                    cover_fractions[depth, other_slot] = cover_fractions[depth - 1, other_slot]
                slot_counts[depth] = max(slot_counts[depth - 1], slot + 1)
                slot_terms[depth, slot] = parent["term"]
                cover_fractions[depth, slot] *= node["cover"] / parent["cover"]
                column = table[parent["term"]]
                threshold = parent["value"]
                is_left = node_id == parent_id + parent["left"]
                before = patterns[depth - 1]
                after = patterns[depth]
                for row in range(row_count):
                    after[row] = before[row] | ((column[row] <= threshold) != is_left) << slot
            if node["term"] >= 0:
                stack.append((node_id + node["left"], node_id, depth + 1))
                stack.append((node_id + node["right"], node_id, depth + 1))
                continue
            mean_output += node["value"] * node["cover"] / nodes[root]["cover"]
            leaf_patterns = patterns[depth]
            for pattern in leaf_patterns:
                if cached_leaf[pattern] != node_id:
                    cached_leaf[pattern] = node_id
                    _compute_leaf_shap(
                        cover_fractions[depth], slot_counts[depth], pattern, node["value"], cache
                    )
            for slot in range(slot_counts[depth]):
                destination = shap_values[slot_terms[depth, slot]]
                source = cache[slot]
                for row in range(row_count):
                    destination[row] += source[leaf_patterns[row]]
    return mean_output


@kernel
def _compute_leaf_shap(
    fractions: np.ndarray, slot_count: int, pattern: int, leaf_value: float, cache: np.ndarray
) -> None:
    """Write the Shapley value of each slot of one leaf to `cache[slot, pattern]`.

    Let f be a slot's cover fraction, and p be 1 if the row passes its splits, else 0. The value is
    leaf_value × (p − f) × ∫₀¹ ∏ (f + t × (p − f)) dt, where the product runs over the other slots.
    """
    for slot in range(slot_count):
        cache[slot, pattern] = 0.0
    for index in range(len(_POINTS)):
        point = _POINTS[index]
        product = leaf_value * _WEIGHTS[index]
        for slot in range(slot_count):
            product *= fractions[slot] + point * (1 - (pattern >> slot & 1) - fractions[slot])
        for slot in range(slot_count):
            difference = 1 - (pattern >> slot & 1) - fractions[slot]
            cache[slot, pattern] += product * difference / (fractions[slot] + point * difference)
