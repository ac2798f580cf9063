"""Early stopping: when to end training, and which step to keep."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from pathboost.jit import kernel


@dataclass(frozen=True)
class EarlyStopping:
    """Keep the first best step that no step improves on within `patience` + `growth` × that step."""

    patience: int
    growth: float = 0.0
    tolerance: float = 1e-9  # the relative decrease in error that counts as an improvement
    target_error: float | None = None  # stop as soon as the error is this low
    min_steps: int = 0  # steps that are always kept; `patience` is counted after them

    def find_best_index(self, steps: np.ndarray, errors: np.ndarray) -> tuple[int, bool]:
        """Return the index in `steps` of the best step so far, and whether training should stop."""
        first = min(int(np.searchsorted(steps, self.min_steps)), len(steps) - 1)
        best, should_stop = _find_best_index(
            steps[first:],
            np.ascontiguousarray(errors[first:]),
            patience=self.patience,
            growth=self.growth,
            tolerance=self.tolerance,
            target_error=-np.inf if self.target_error is None else float(self.target_error),
        )
        return first + best, should_stop

    def find_best_index_per_patience(self, steps: np.ndarray, errors: np.ndarray) -> list[int]:
        """Return the index in `steps` that each patience from 1 to `self.patience` would keep."""
        rules = (replace(self, patience=patience) for patience in range(1, self.patience + 1))
        return [rule.find_best_index(steps, errors)[0] for rule in rules]

    def to_record(self) -> dict[str, Any]:
        return {
            "patience": self.patience,
            "growth": self.growth,
            "tolerance": self.tolerance,
            "target_error": self.target_error,
            "earliest": self.min_steps,
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        return cls(
            patience=record["patience"],
            growth=record["growth"],
            tolerance=record["tolerance"],
            target_error=record["target_error"],
            min_steps=record["earliest"],
        )


@kernel
def _find_best_index(
    steps: np.ndarray, errors: np.ndarray, patience: int, growth: float, tolerance: float, target_error: float
) -> tuple[int, bool]:
    """Scan a learning curve, given as int64 `steps` and float64 `errors` of equal length."""
    best = 0
    for index in range(len(steps)):
        # An outlier inflates all errors equally, so the tolerance is also bounded by the decrease so far.
        if errors[index] < errors[best] - tolerance * min(errors[best], 2 * (errors[0] - errors[best])):
            best = index
        if errors[best] <= target_error or steps[index] - steps[best] >= patience + growth * steps[best]:
            return best, True
    return best, False
