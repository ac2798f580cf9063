"""The metal-only baseline that a model's errors are compared with."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import brentq

from pathboost.boosting.losses import compute_residuals


@dataclass(frozen=True)
class MetalBaseline:
    """Predicts the weighted mean target of the training molecules that have the same principal metal."""

    metals: list[str]
    means: np.ndarray  # (metals + 1, outputs); the last row is the overall mean, used for unseen metals

    @classmethod
    def fit(
        cls,
        metals: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray | None = None,
        *,
        censoring: np.ndarray | None = None,
    ) -> Self:
        """Average `targets`, of shape (outputs, molecules), by metal. Rows of weight 0 are ignored."""
        weights = np.ones(len(metals)) if weights is None else weights
        names = np.unique(metals[weights > 0]).tolist()
        weights_per_mean = [*(weights * (metals == name) for name in names), weights]
        return cls(names, np.vstack([compute_means(targets, each, censoring) for each in weights_per_mean]))

    def predict(self, metals: np.ndarray) -> np.ndarray:
        """Return the mean for each item of `metals`, with shape (molecules, outputs)."""
        row_by_metal = {metal: row for row, metal in enumerate(self.metals)}
        return self.means[[row_by_metal.get(metal, -1) for metal in metals]]


def compute_means(targets: np.ndarray, weights: np.ndarray, censoring: np.ndarray | None) -> np.ndarray:
    """Return the constant of each output that minimises the squared error, which is one-sided for a bound."""
    if censoring is None or not censoring[weights > 0].any():
        return np.average(targets, axis=1, weights=weights)
    target = targets[0]
    lowest = target[weights > 0].min()
    spread = np.ptp(target[weights > 0])

    def sum_residuals(fraction: float) -> float:
        return weights @ compute_residuals(target - lowest, np.array(fraction * spread), censoring)

    return np.array([lowest + spread * brentq(sum_residuals, 0, 1)])
