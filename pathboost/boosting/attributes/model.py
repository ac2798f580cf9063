"""The model of the `attributes` recipe: one regressor per step, whose output is attributed to the step's path."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from pathboost.boosting.attributes.sklearn_learners import predict_rows
from pathboost.boosting.attributes.tree_grower import (
    DEPTH,
    SPLIT_COUNT,
    TREE_FIELDS,
    TREE_KEYS,
    Trees,
    route_to_children,
)
from pathboost.boosting.base import Regressor, Scores, check_indices
from pathboost.boosting.scopes import ANCHOR, Scopes
from pathboost.jit import kernel
from pathboost.paths.attributes import DERIVED_ATTRIBUTES, Attributes
from pathboost.paths.extended_matrix import ExtendedMatrix
from pathboost.paths.families.walks import ANCHORED
from pathboost.paths.graphs import Graphs
from pathboost.paths.vocabulary import Vocabulary


class RegressorStep(NamedTuple):
    """A step that was fitted by a user's `base_learner`."""

    regressor: Regressor
    paths: np.ndarray  # the selected path and its prefixes
    column_mask: np.ndarray  # bool (paths, columns): the columns that `regressor` reads
    scale: float  # multiplies its predictions


@dataclass(frozen=True)
class AttributesModel:
    """An `ExtendedMatrixModel` whose score is a sum of small regressors, averaged over a molecule's anchors."""

    paths: Vocabulary  # the anchors alone, then the selected paths and their prefixes
    attributes: Attributes
    attribute_means: (
        np.ndarray
    )  # float32 (columns, paths): replaces missing attributes; NaN if never observed
    replace_nan_with: float | None
    intercepts: np.ndarray  # the initial score, then each anchor's offset from it
    step_paths: np.ndarray  # per step: an index in `paths`
    step_anchors: np.ndarray  # per step: an index in `paths`
    step_models: Trees | list[RegressorStep]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return self.paths.take(np.unique(self.step_paths))

    @cached_property
    def _scopes(self) -> Scopes:
        return Scopes({ANCHOR: self.paths.take(np.arange(len(self.intercepts) - 1)).names})

    @property
    def _fill_value(self) -> float:
        return np.nan if self.replace_nan_with is None else float(self.replace_nan_with)

    def compute_scores(self, graphs: Graphs, n_jobs: int | None = 1) -> Scores:
        matrix = self._build_matrix(graphs).impute_missing(self.attribute_means)
        return self.score_matrix(matrix, self._scopes.compute_membership(graphs))

    def predict(self, graphs: Graphs, n_jobs: int | None = 1) -> np.ndarray:
        return self.compute_scores(graphs).total

    def score_matrix(self, matrix: ExtendedMatrix, membership: np.ndarray) -> Scores:
        """Score a precomputed `matrix`. A path contributes to every molecule with its anchor, even if absent."""
        selected, first_steps, step_terms = np.unique(self.step_paths, return_index=True, return_inverse=True)
        # The sparsity pattern of the contributions: for each selected path, the rows of its anchor.
        pattern = matrix._replace(values=matrix.values[:0]).take(self.step_anchors[first_steps])
        data = np.zeros(len(pattern.rows))
        if isinstance(self.step_models, Trees):
            _add_tree_outputs(matrix, self.step_models, self.step_anchors, pattern.starts[step_terms], data)
        else:
            for term, step in zip(step_terms, self.step_models, strict=True):
                entries = slice(pattern.starts[term], pattern.starts[term + 1])
                table = matrix.to_dense(step.paths, self._fill_value)[pattern.rows[entries]]
                data[entries] += step.scale * predict_rows(step.regressor, table[:, step.column_mask])
        data *= membership[1:].max(axis=0)[pattern.rows]
        contributions = sparse.csc_array(
            (data, pattern.rows, pattern.starts), (matrix.row_count, len(selected))
        )
        return Scores(self.intercepts @ membership, contributions, matrix.counts[:, selected])

    def build_extended_matrix(self, graphs: Graphs) -> pd.DataFrame:
        """Return the extended matrix as a table, without the columns that no training molecule had."""
        column_mask = np.isfinite(self.attribute_means.T)
        names = np.array(
            [[f"{path}: {name}" for name in self.attributes.titles] for path in self.paths.names]
        )
        table = self._build_matrix(graphs).to_dense(range(len(self.paths)), self._fill_value)
        return pd.DataFrame(table[:, column_mask], columns=names[column_mask])

    def _build_matrix(self, graphs: Graphs) -> ExtendedMatrix:
        """Return the counts and mean attributes of `paths` in `graphs`, with missing attributes as NaN."""
        return ExtendedMatrix.from_graphs(
            self.paths, self.paths.compute_values(graphs), graphs, self.attributes
        )

    def to_record(self) -> dict[str, Any]:
        if not isinstance(self.step_models, Trees):
            raise TypeError("A model with a custom base_learner cannot be stored as data.")
        attributes = self.attributes
        return {
            "typical": self.attribute_means,
            "replace_nan_with": self.replace_nan_with,
            "intercepts": self.intercepts,
            "selected": self.step_paths,
            "anchors": self.step_anchors,
            "paths": self.paths.to_record(),
            "attributes": {
                "nodes": attributes.nodes,
                "edges": attributes.edges,
                "derived": attributes.derived,
            },
            "learners": dict(zip(TREE_KEYS, self.step_models, strict=True)),
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        paths = Vocabulary.from_record(record["paths"])
        attributes = Attributes(*(record["attributes"][key] for key in ("nodes", "edges", "derived")))
        step_paths, anchors = np.array([record["selected"], record["anchors"]], np.int64).reshape(2, -1)
        tree_array = np.zeros(len(step_paths), TREE_FIELDS)  # assigning to it checks shapes and fixes dtypes
        for key in TREE_KEYS:
            tree_array[key] = record["learners"][key]
        trees = Trees.from_structured_array(tree_array)
        intercepts = np.array(record["intercepts"], float).ravel()
        means = np.array(record["typical"], np.float32).reshape(len(attributes.titles), len(paths))
        if [block.family for block in paths.blocks] != [ANCHORED]:
            raise ValueError("the model's paths are not anchored paths")
        if attributes.derived and not DERIVED_ATTRIBUTES.keys() >= {*attributes.nodes, *attributes.edges}:
            raise ValueError("the model reads an unknown attribute")
        check_indices(step_paths, len(paths))
        check_indices(trees.split_path + 1, len(paths) + 1)
        check_indices(trees.split_column, len(means))
        check_indices(anchors, len(intercepts) - 1)
        sequences = paths.blocks[0].sequences
        if (sequences[anchors, 1:] >= 0).any() or (sequences[anchors, 0] != sequences[step_paths, 0]).any():
            raise ValueError("a step's path does not start at its anchor")
        if len(np.unique([step_paths, anchors], axis=1).T) != len(np.unique(step_paths)):
            raise ValueError("a path has two anchors")
        return cls(
            paths, attributes, means, record["replace_nan_with"], intercepts, step_paths, anchors, trees
        )


@kernel
def _add_tree_outputs(
    matrix: ExtendedMatrix, trees: Trees, anchors: np.ndarray, offsets: np.ndarray, data: np.ndarray
) -> None:
    """Add each tree's outputs on the rows of its anchor to `data` (float64), starting at `offsets[tree]`."""
    row_nodes = np.zeros(matrix.row_count, np.int64)
    for tree, anchor in enumerate(anchors):
        for level in range(DEPTH):
            route_to_children(matrix, anchor, level, trees, tree, row_nodes)
        start = matrix.starts[anchor]
        for entry in range(matrix.starts[anchor + 1] - start):
            data[offsets[tree] + entry] += trees.leaves[
                tree, row_nodes[matrix.rows[start + entry]] - SPLIT_COUNT
            ]
