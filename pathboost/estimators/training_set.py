"""The training rows with their folds, as the steps of fitting share them."""

from typing import NamedTuple

import numpy as np

from pathboost.boosting.folds import Folds
from pathboost.paths.graphs import Graphs


class TrainingSet(NamedTuple):
    """The rows that a model is trained on, in training order."""

    graphs: Graphs
    targets: np.ndarray  # (outputs, rows), in the target's unit, or 0/1 for a class
    weights: np.ndarray  # positive, with mean 1
    censoring: np.ndarray | None  # None if every target is exact
    folds: Folds
    units: np.ndarray  # int: rows that share a group or a molecule have the same label
    is_grouped: bool
    is_classification: bool

    def take_rows(self, rows: np.ndarray) -> TrainingSet:
        """Return the set of the given `rows`, which keep their folds."""
        return self._replace(
            graphs=Graphs([self.graphs.molecules[row] for row in rows.tolist()], self.graphs.inputs),
            targets=self.targets[:, rows],
            weights=self.weights[rows] / self.weights[rows].mean(),
            censoring=None if self.censoring is None else self.censoring[rows],
            folds=self.folds.take_rows(rows),
            units=self.units[rows],
        )


def compute_standardisation(target: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """Return the weighted mean and standard deviation. Standardising makes training independent of the unit."""
    value_range = np.ptp(target)
    if value_range == 0:
        return float(target[0]), 1.0
    mean = np.average(target, weights=weights)
    # Dividing by the range first keeps the squares from overflowing or underflowing.
    relative_deviation = np.sqrt(np.average(((target - mean) / value_range) ** 2, weights=weights))
    return float(mean), float(relative_deviation * value_range)
