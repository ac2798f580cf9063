"""The feature matrices of the `enriched` and `trees` recipes: from connectivity alone, and with geometry."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from pathboost.boosting.base import CONNECTIVITY, GEOMETRY, Options, Task
from pathboost.paths.families import FAMILIES
from pathboost.paths.vocabulary import Block, Vocabulary, find_duplicate_columns, stack_columns


class FeatureSet(NamedTuple):
    """Candidate terms and their values in the training rows and the evaluation sets."""

    vocabulary: Vocabulary
    values: sparse.csc_array  # (training rows, terms)
    row_mask: np.ndarray  # bool: the training rows that have the inputs for these terms
    duplicate_columns: np.ndarray  # per term: the first term with the same training values
    eval_sets: list[tuple[sparse.csc_array, np.ndarray]]  # `values` and `row_mask` of each evaluation set

    @property
    def distinct_terms(self) -> np.ndarray:
        """The indices of the terms that do not duplicate an earlier term."""
        return np.flatnonzero(self.duplicate_columns == np.arange(len(self.duplicate_columns)))


def build_feature_sets(task: Task, options: Options, min_support: int) -> dict[str, FeatureSet]:
    """Return the CONNECTIVITY feature set and, if `task.should_fit_geometry`, its superset GEOMETRY.

    A term must occur in at least `min_support` training molecules.
    """
    row_sets = [task.graphs, *(eval_set.graphs for eval_set in task.eval_sets)]
    feature_sets = {}
    blocks: list[Block] = []
    matrices: list[list[sparse.csc_array]] = [[] for _ in row_sets]
    for name in (CONNECTIVITY, GEOMETRY) if task.should_fit_geometry(options) else (CONNECTIVITY,):
        families = [family for family in FAMILIES.values() if family.needs_coordinates == (name == GEOMETRY)]
        new_terms, values = Vocabulary.discover(task.graphs, families, min_support, options.n_jobs)
        blocks += new_terms.blocks
        features = []
        for graphs, parts in zip(row_sets, matrices, strict=True):
            parts.append(
                values if graphs is task.graphs else new_terms.compute_values(graphs, options.n_jobs)
            )
            row_mask = graphs.has_geometry if name == GEOMETRY else np.ones(len(graphs), bool)
            features.append((stack_columns(parts, len(graphs)), row_mask))
        (values, row_mask), *eval_sets = features
        feature_sets[name] = FeatureSet(
            Vocabulary(blocks), values, row_mask, find_duplicate_columns(values), eval_sets
        )
    return feature_sets
