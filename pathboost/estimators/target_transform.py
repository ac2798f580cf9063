"""The scale on which a numeric target is learned: its own, logarithmic or logit."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit

from pathboost.exceptions import InputError

AUTO = "auto"
NONE = "none"
LOG = "log"
LOGIT = "logit"
TARGET_TRANSFORMS = (AUTO, NONE, LOG, LOGIT)

# The margin of the logit grows by _MARGIN_ROWS / rows, since noise near the ends would dominate a small set.
_MIN_MARGIN = 0.02
_MAX_MARGIN = 0.25
_MARGIN_ROWS = 15
_MAX_OVERSHOOT = 1.5  # the largest measured fraction that is accepted, as a multiple of 1 or 100
_MAX_UNDERSHOOT = 0.05  # how far a measured fraction may be below 0, as a multiple of 1 or 100


@dataclass(frozen=True)
class TargetTransform:
    """A monotonic map from the target's unit to the scale in which the model is additive."""

    name: str = NONE
    floor: float = -np.inf  # the lowest possible prediction
    ceiling: float = np.inf  # the highest possible prediction
    zero_substitute: float = 0.0  # for LOG: the value that is learned in place of 0
    summary: str = "The target is learned on its own scale."
    margin: float = _MIN_MARGIN  # for LOGIT: the fraction of the range added at each end, to keep it finite

    @classmethod
    def fit(cls, name: str, target: np.ndarray) -> Self:
        """Adapt the transform `name` to the training `target`. Raise InputError if it is undefined there."""
        lowest = target.min()
        highest = target.max()
        if name == LOG:
            if lowest < 0 or highest == 0:
                raise InputError(
                    f'target_transform="log" needs positive values, but the target has {lowest:g}.'
                )
            return cls(LOG, floor=0.0, zero_substitute=float(target[target > 0].min() / 2))
        if name == LOGIT:
            full_scale = find_full_scale(target)
            if full_scale is None:
                raise InputError(
                    'target_transform="logit" needs values from 0 to 1 or from 0 to 100, but the target runs '
                    f"from {lowest:g} to {highest:g}."
                )
            margin = min(_MIN_MARGIN + _MARGIN_ROWS / len(target), _MAX_MARGIN)
            return cls(LOGIT, floor=0.0, ceiling=float(max(full_scale, highest)), margin=margin)
        return cls()

    def apply(self, values: np.ndarray) -> np.ndarray:
        """Convert `values` from the target's unit to the model's scale."""
        if self.name == LOG:
            return np.log(np.where(values > 0, values, self.zero_substitute))
        if self.name == LOGIT:
            fractions = np.clip(values / self.ceiling, 0, 1)
            return logit((fractions + self.margin) / (1 + 2 * self.margin))
        return values

    def invert(self, scores: np.ndarray) -> np.ndarray:
        """Convert `scores` from the model's scale to the target's unit, between `floor` and `ceiling`."""
        values = scores
        if self.name == LOG:
            with np.errstate(over="ignore"):
                values = np.exp(scores)
        elif self.name == LOGIT:
            values = self.ceiling * (expit(scores) * (1 + 2 * self.margin) - self.margin)
        return np.clip(values, self.floor, self.ceiling)

    def apply_to_range(self, minimum: float, maximum: float) -> tuple[float, float]:
        """Return the range of scores that `invert` maps into the range from `minimum` to `maximum`."""
        if minimum > self.ceiling or maximum < self.floor:
            return np.inf, np.inf
        lower, upper = self.apply(np.array([minimum, maximum], float))
        return -np.inf if minimum <= self.floor else lower, np.inf if maximum >= self.ceiling else upper

    def compute_slopes(self, values: np.ndarray) -> np.ndarray:
        """Return the change in the target per unit of the model's scale, at each of the target's `values`."""
        scores = self.apply(values)
        if self.name == LOG:
            return np.exp(scores)
        if self.name == LOGIT:
            return self.ceiling * (1 + 2 * self.margin) * expit(scores) * expit(-scores)
        return np.ones(len(values))

    def to_record(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "limits": np.array([self.floor, self.ceiling]),  # an array, because JSON has no infinity
            "zero_substitute": self.zero_substitute,
            "summary": self.summary,
            "margin": self.margin,
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        floor, ceiling = record["limits"].tolist()
        return cls(
            record["name"],
            floor,
            ceiling,
            record["zero_substitute"],
            record["summary"],
            record.get("margin", _MIN_MARGIN),
        )


def find_full_scale(target: np.ndarray) -> float | None:
    """Return 1 if `target` could be a measured fraction, 100 if a percentage, and otherwise None."""
    for full_scale in (1.0, 100.0):
        if target.min() >= -_MAX_UNDERSHOOT * full_scale and target.max() <= _MAX_OVERSHOOT * full_scale:
            return full_scale
    return None
