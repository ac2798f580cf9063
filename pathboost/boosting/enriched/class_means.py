"""Report the intercepts of a partition, such as high against low spin, as effects of the term that defines it.

Training fits one intercept per class of molecules. In the baseline, these would be missing from explanations,
although they can be the largest effect. `class_means` is float64 (scopes,) for one fit, and `membership` is
float64 (scopes, rows).
"""

from typing import NamedTuple

import numpy as np

from pathboost.boosting.additive_model import Effects
from pathboost.boosting.feature_sets import FeatureSet
from pathboost.boosting.scopes import GLOBAL_SCOPE, PARTITIONS, Scopes

_LOWEST_THRESHOLD = -1e30  # every value exceeds it
_SIGNIFICANCE_FACTOR = 4  # required ratio of the between-class sum of squares to its expectation under noise


class TermPartition(NamedTuple):
    """A partition whose classes are determined by the value of one term."""

    term: int
    scopes: np.ndarray
    reference_scope: int | None  # the scope of the median molecule; None if some molecules lack the term


def find_partitions(features: FeatureSet, scopes: Scopes, membership: np.ndarray) -> list[TermPartition]:
    """Return the partitions of `scopes` whose defining term is in `features`."""
    partitions = []
    for name, indices in scopes.partition_scopes.items():
        descriptor = PARTITIONS[name].descriptor
        if descriptor and (term := features.vocabulary.find_descriptor(descriptor)) is not None:
            column = features.values[:, [term]]
            median_row = column.indices[np.argsort(column.data)[column.nnz // 2]]
            reference = int(indices[membership[indices, median_row].argmax()])
            partitions.append(
                TermPartition(term, indices, reference if column.nnz == column.shape[0] else None)
            )
    return partitions


def has_significant_means(
    partition: TermPartition, class_means: np.ndarray, scope_weights: np.ndarray, noise_variance: float
) -> bool:
    """Return whether the class means of `partition` differ by more than `noise_variance` explains."""
    means = class_means[partition.scopes]
    weights = scope_weights[partition.scopes]
    between_class_squares = weights @ (means - np.average(means, weights=weights)) ** 2
    return bool(between_class_squares > _SIGNIFICANCE_FACTOR * len(means) * max(noise_variance, 1e-10))


def convert_intercepts_to_effects(
    partitions: list[TermPartition], intercepts: np.ndarray, effects: Effects
) -> tuple[np.ndarray, Effects]:
    """Return an equivalent model, with the intercepts of `partitions` as effects that are 0 in the reference."""
    intercepts = intercepts.copy()
    new_effects = []  # tuples of the fields of `Effects`
    for term, scopes, reference_scope in partitions:
        reference_level = 0.0 if reference_scope is None else intercepts[reference_scope]
        new_effects += [(term, scope, 1, _LOWEST_THRESHOLD, 0, intercepts[scope]) for scope in scopes]
        new_effects.append((term, GLOBAL_SCOPE, 1, _LOWEST_THRESHOLD, 0, -reference_level))
        intercepts[scopes] = 0
        intercepts[GLOBAL_SCOPE] += reference_level
    table = np.vstack((np.column_stack(effects), np.reshape(new_effects, (-1, len(effects)))))
    return intercepts, Effects(*table.T).sort_by_term()
