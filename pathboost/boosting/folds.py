"""Cross-validation folds as row masks, and the default split, which keeps duplicate molecules together."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from pathboost.exceptions import InputError


@dataclass(frozen=True)
class Folds:
    """The training and validation rows of each fold. A row may be validated by any number of folds.

    The cross-validation error is the weighted mean over all `validation_pairs`.
    """

    train: np.ndarray  # bool (folds, rows)
    validation: np.ndarray  # bool (folds, rows)

    @classmethod
    def empty(cls, row_count: int) -> Self:
        """Return no folds, for training without cross-validation."""
        return cls(np.zeros((0, row_count), bool), np.zeros((0, row_count), bool))

    @classmethod
    def from_labels(cls, labels: np.ndarray) -> Self:
        """Return one fold per distinct label, which validates the rows with that label and trains on the rest."""
        validation = np.unique(labels)[:, None] == labels
        return cls(~validation, validation)

    @classmethod
    def from_splits(cls, splits: Iterable[tuple[ArrayLike, ArrayLike]], row_count: int) -> Self:
        """Convert (training indices, validation indices) pairs, as a scikit-learn splitter yields them."""
        pairs = list(splits)
        if not pairs:
            raise InputError("cv must yield at least 1 split, but yielded none.")
        train, validation = np.zeros((2, len(pairs), row_count), bool)
        for fold, (train_rows, validation_rows) in enumerate(pairs):
            try:
                train[fold, np.asarray(train_rows)] = True
                validation[fold, np.asarray(validation_rows)] = True
            except IndexError as error:
                raise InputError(f"Split {fold} of cv has invalid row indices: {error}.") from error
            if not train[fold].any() or (train[fold] & validation[fold]).any():
                raise InputError(f"Split {fold} of cv needs training rows, none of them in its test set.")
        return cls(train, validation)

    def __len__(self) -> int:
        return len(self.train)

    def take_rows(self, rows: np.ndarray) -> Folds:
        """Return the same folds for the given `rows`, in that order."""
        return Folds(self.train.take(rows, axis=1), self.validation.take(rows, axis=1))

    @cached_property
    def validation_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The row and the fit (fold index + 1) of every validation prediction, sorted by row."""
        rows, folds = np.nonzero(self.validation.T)
        return rows, folds + 1

    def scatter_to_rows(self, pair_scores: np.ndarray) -> np.ndarray:
        """Convert a score per validation pair to one per row: that of its last fold, or NaN if it has none.

        Averaging over folds would give the smaller error of an ensemble, and too narrow prediction intervals.
        """
        scores = np.full(self.validation.shape[1], np.nan)
        scores[self.validation_pairs[0]] = pair_scores
        return scores


def merge_groups(codes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Label the sets of rows that are connected by equal `codes` or equal `groups`, both integers from 0."""
    row_count = len(codes)
    edges = sparse.coo_array((np.ones(row_count), (codes, row_count + groups)), (2 * row_count,) * 2)
    return connected_components(edges, directed=False)[1][codes]


def make_grouped_folds(
    keys: np.ndarray, groups: np.ndarray | None, strata: np.ndarray, fold_count: int, seed: int
) -> Folds:
    """Partition the rows into at most `fold_count` folds, with each of the `strata` spread evenly.

    Rows that share a graph key or a group form a unit, which stays in one fold. If that leaves fewer units than
    folds, as with one complex in many solvents, `keys` is ignored.
    """
    units = np.unique(keys, return_inverse=True)[1]
    row_count = len(units)
    if groups is not None:
        groups = np.unique(groups, return_inverse=True)[1]
        units = np.unique(merge_groups(units, groups), return_inverse=True)[1]
    if units.max() + 1 < min(fold_count, row_count):
        units = np.arange(row_count) if groups is None else groups
    if not units.any():
        raise InputError("Cross-validation needs at least 2 groups, but all molecules are in one.")
    unit_strata = np.zeros(units.max() + 1, int)
    np.maximum.at(unit_strata, units, strata)
    order = np.lexsort((np.random.default_rng(seed).random(len(unit_strata)), unit_strata))
    return Folds.from_labels(np.argsort(order)[units] % fold_count)
