"""The distribution of each molecule's prediction error, which gives its interval and probabilities."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class ErrorDistribution:
    """Symmetric errors that have one empirical shape, and a scale per molecule."""

    scales: np.ndarray  # (molecules,), positive
    scaled_residuals: np.ndarray  # ascending absolute out-of-fold residuals, each divided by its own scale

    def compute_half_widths(self, coverage: float) -> np.ndarray:
        """Return half the width of each conformal interval; infinite with too few residuals for `coverage`."""
        return self.scales * compute_conformal_quantile(self.scaled_residuals, coverage)

    def compute_exceedance(self, errors: np.ndarray) -> np.ndarray:
        """Return the probability that the true value minus the prediction is above `errors`, (..., molecules).

        Past the largest residual it decays exponentially, so that improbable molecules can still be ranked.
        """
        with np.errstate(over="ignore"):
            magnitudes = np.abs(errors) / self.scales
        knots = np.append(0, self.scaled_residuals)
        tails = np.interp(magnitudes, knots, 1 - np.arange(len(knots)) / len(knots))
        tails *= np.exp(-np.maximum(magnitudes - knots[-1], 0))
        return np.where(errors >= 0, tails / 2, 1 - tails / 2)

    def compute_probabilities(self, lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
        """Return the probability that the true value minus the prediction is between `lower` and `upper`."""
        # Mirroring a range below the prediction keeps a small probability from being rounded to 0.
        is_below = upper < 0
        near = np.where(is_below, -upper, lower)
        far = np.where(is_below, -lower, upper)
        return self.compute_exceedance(near) - self.compute_exceedance(far)


def compute_conformal_quantile(sorted_values: np.ndarray, coverage: float) -> float:
    """Return a bound that a new value from the same distribution is within with probability >= `coverage`."""
    rank = max(int(np.ceil((len(sorted_values) + 1) * coverage - 1e-9)), 1)
    return sorted_values[rank - 1] if rank <= len(sorted_values) else np.inf
