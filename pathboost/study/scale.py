"""Formatting of contributions and effects, which are in the model's scale and not always in the target's unit."""

import math
import re
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from pathboost.molecules.tables.units import find_title_unit

_MAX_EXPONENT = 700  # exp() of a larger value overflows a float


class ScaleKind(Enum):
    """How a contribution changes the target."""

    AMOUNT = auto()  # it is added, in the target's unit
    FACTOR = auto()  # it is a natural logarithm, so its exponential multiplies the target
    LOG_ODDS = auto()  # it is added to the log-odds of a class or of a bounded target


@dataclass(frozen=True)
class EffectScale:
    """The scale of a model's contributions. `target` is the name of the target or class, without its `unit`."""

    target: str = "contribution"
    unit: str = ""
    kind: ScaleKind = ScaleKind.AMOUNT

    @property
    def is_factor(self) -> bool:
        return self.kind is ScaleKind.FACTOR

    @property
    def quantity(self) -> str:
        """What an effect raises or lowers, for a sentence: "the predicted gap" or "the log-odds of yield"."""
        return (
            f"the log-odds of {self.target}"
            if self.kind is ScaleKind.LOG_ODDS
            else f"the predicted {self.target}"
        )

    @property
    def level_title(self) -> str:
        """The axis title for values from `format_level`."""
        if self.kind is ScaleKind.LOG_ODDS:
            return f"log-odds of {self.target}"
        is_unit_missing = self.unit and self.unit != find_title_unit(self.target)
        return f"{self.target} / {self.unit}" if is_unit_missing else self.target

    @property
    def axis_title(self) -> str:
        """The axis title for values from `format_change`."""
        return f"factor on {self.target}" if self.is_factor else self.level_title

    @property
    def raw_title(self) -> str:
        """The title for unformatted contributions, as in a CSV file."""
        return f"ln({self.level_title})" if self.is_factor else self.level_title

    def format_change(self, change: float) -> str:
        """Format a contribution without a unit: "+0.12", or "×1.13" for a factor."""
        return f"×{_format_factor(change)}" if self.is_factor else format_signed(change)

    def format_amount(self, change: float) -> str:
        """Format a contribution with its unit: "+0.12 eV", "×1.13" or "+0.12 in log-odds"."""
        suffix = {ScaleKind.AMOUNT: self.unit, ScaleKind.LOG_ODDS: "in log-odds"}.get(self.kind, "")
        return f"{self.format_change(change)} {suffix}".strip()

    def format_range(self, low: float, high: float) -> str:
        """Format the interval of a contribution ("−0.2 to +0.1"), or return "" unless both bounds are finite."""
        return (
            f"{self.format_change(low)} to {self.format_change(high)}"
            if np.isfinite([low, high]).all()
            else ""
        )

    def format_level(self, level: float) -> str:
        """Format a baseline or a sum of contributions. For factors, the result is in the target's unit."""
        return format_number(_exponentiate(level) if self.is_factor else level, digit_count=4)

    def describe_change(self, change: float) -> str:
        """Return a predicate: "lowers the predicted gap by 0.12 eV", or "… by 12%, a factor of 0.88"."""
        predicate = f"{'raises' if change > 0 else 'lowers'} {self.quantity}"
        if not self.is_factor:
            unit = self.unit if self.kind is ScaleKind.AMOUNT else ""
            return f"{predicate} by {format_number(abs(change))} {unit}".strip()
        if abs(change) > math.log(2):
            return f"{predicate}, multiplying it by {_format_factor(change)}"
        percentage = format_number(100 * abs(math.expm1(change)), digit_count=2)
        return f"{predicate} by {percentage}%, a factor of {_format_factor(change)}"


def format_number(value: float, digit_count: int = 3) -> str:
    """Format `value` to `digit_count` significant digits with a minus sign, and no exponent below a million."""
    rounded = float(f"{value:.{digit_count}g}") + 0.0  # adding 0.0 turns -0.0 into 0.0
    text = f"{rounded:g}"
    return "−" + text[1:] if rounded < 0 else text


def format_signed(value: float) -> str:
    """Format `value` to three significant digits, with its sign unless it is 0."""
    return ("+" if value > 0 else "") + format_number(value)


def format_share(share: float) -> str:
    """Format a fraction as a percentage, without rounding a part to 0% or 100%."""
    return "under 1%" if 0 < share < 0.005 else "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"


def format_count(count: int, noun: str, plural: str = "") -> str:
    """Return "1 term" or "1,200 terms". `plural` is needed only if it is not `noun` plus "s"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def format_path(name: str) -> str:
    """Write the bonds of a path as en dashes: "Pt–N–C". A hyphen after a locant or before lower case is kept."""
    return re.sub(r"(\b\d+-(?=[A-Z]))|-(?![a-z])", lambda match: match[1] or "–", name)


def _format_factor(logarithm: float) -> str:
    """Format exp(`logarithm`), with enough digits to show two of its difference from 1."""
    digit_count = 3 if abs(logarithm) >= 0.1 else 4 if abs(logarithm) >= 0.01 else 5
    return format_number(_exponentiate(logarithm), digit_count - (logarithm < 0 and digit_count > 3))


def _exponentiate(value: float) -> float:
    return math.exp(min(value, _MAX_EXPONENT))
