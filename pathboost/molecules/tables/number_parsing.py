"""Parsing of one table cell as a number, with its relation, decimal mark, uncertainty, exponent and unit."""

import math
import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pathboost.molecules.tables.units import UNIT_PATTERN, normalize_characters

# The censoring that each relation means: -1 for an upper bound, +1 for a lower bound, 0 for a value.
CENSORING_BY_RELATION = {
    **dict.fromkeys(("<", "<=", "=<", "<<", "≤", "≪"), -1),
    **dict.fromkeys((">", ">=", "=>", ">>", "≥", "≫"), 1),
    **dict.fromkeys(("=", "==", "~", "≈", "∼", "ca.", "ca", "approx."), 0),
}
_MISSING_VALUES = {"", "n/a", "N/A", "NA", "#N/A", "nan", "NaN", "null", "NULL", "<NA>"}
_MAX_NUMBER_LENGTH = 120
_FLOAT_LITERAL = re.compile(r"([+-]?)(\d+\.?\d*|\.\d+)(?:[eE]([+-]?\d+))?", re.A)
_PLAIN_CHARACTERS = re.compile(r"[0-9.eE+-]+")
_UNCERTAINTY = r"(?:±|\+/?-) ?[.,]?\d[\d.,]*(?:[eE][+-]?\d+)?"
_FORMATTED_NUMBER = re.compile(
    rf"(?:(?P<relation>{'|'.join(map(re.escape, CENSORING_BY_RELATION))}) ?)?"
    r"(?P<parenthesis>\((?=.*(?:±|\+/?-)))?"
    r"(?P<sign>[+-]?) ?(?:10\^(?P<bare_power>[+-]?\d{1,4})|(?P<digits>[.,]?\d(?:[\d.,' ]{0,40}[\d.,])?))"
    r"(?:[eEdD](?P<exponent>[+-]?\d{1,4}))?"
    rf"(?: ?\((?:{_UNCERTAINTY}|\d[\d.,]*)\)|(?: ?(?P<inner_unit>{UNIT_PATTERN}))? ?{_UNCERTAINTY})?"
    r"(?(parenthesis)\))"
    r"(?:(?:(?<=\))[eE]|\*\^| ?[xX×*·] ?10(?:\^|\*\*|(?=-)))\(?(?P<power>[+-]?\d{1,4})\)?)?"
    # Without a space, a single letter is part of a label such as "2h" or "3D", unless it is K, M or V.
    rf"(?:(?: |(?![a-zDJL]\d?$))(?P<unit>{UNIT_PATTERN}))?",
    re.A,
)
_AMBIGUOUS_DIGITS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # "1,234" is either 1.234 or 1234
_GROUPED_DIGITS = re.compile(r"[1-9]\d{0,2}([.,' ])(?:\d{2,3}\1)*\d{3}(?:(?!\1)[.,](\d+))?")


class Measurement(NamedTuple):
    """The parts of a cell that looks like a number. The decimal mark in `digits` is not yet interpreted."""

    sign: str
    digits: str
    power: str | None = None  # of ten
    unit: str = ""
    censoring: int = 0

    @property
    def decimal_mark(self) -> str:
        """The decimal mark that `digits` shows unambiguously, or ""."""
        last_mark = max(".,", key=self.digits.rfind)
        is_unambiguous = self.digits.count(last_mark) == 1 and not _AMBIGUOUS_DIGITS.fullmatch(self.digits)
        return last_mark if is_unambiguous else ""

    def to_float(self, decimal_mark: str = ".") -> float | None:
        """Return the value, or None if `digits` is malformed, or is ambiguous and `decimal_mark` is ""."""
        digits = self.digits
        if decimal_mark != "." or not digits.replace(".", "", 1).isdigit():
            has_ambiguous_form = _AMBIGUOUS_DIGITS.fullmatch(digits)
            is_ambiguous = has_ambiguous_form and not self.power
            if is_ambiguous and not decimal_mark:
                return None
            grouped = _GROUPED_DIGITS.fullmatch(digits)
            if grouped and (decimal_mark not in digits if is_ambiguous else not has_ambiguous_form):
                digits = digits.replace(grouped[1], "")
            digits = digits.replace(",", ".")
            if not _FLOAT_LITERAL.fullmatch(digits):
                return None
        return float(f"{self.sign}{digits}e{self.power or 0}")


def is_blank(cell: object) -> bool:
    """Return whether `cell` is empty or a missing-value marker such as None, NaN or "n/a"."""
    if isinstance(cell, str):
        return cell.strip() in _MISSING_VALUES
    return cell is None or cell is pd.NA or cell is pd.NaT or (isinstance(cell, float) and math.isnan(cell))


def cell_to_text(cell: object) -> str:
    """Convert `cell` to stripped text: "" if it is blank, and "3" for the float 3.0."""
    if isinstance(cell, str):
        return "" if (text := cell.strip()) in _MISSING_VALUES else text
    if is_blank(cell):
        return ""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def parse_plain_numbers(cells: list[Any]) -> np.ndarray | None:
    """Return `cells` as floats if each is text such as "-1.5e3" or is empty, and otherwise None."""
    try:
        if _PLAIN_CHARACTERS.fullmatch("".join(filter(None, cells))):
            return np.array([math.nan if cell in ("", None) else float(cell) for cell in cells])
    except TypeError, ValueError:  # a cell that is not text, or is malformed
        pass
    return None


def match_measurement(text: str) -> Measurement | None:
    """Split `text`, such as "> (1.25 ± 0.3) × 10⁻³ M", into its parts, or return None if it is no number."""
    if literal := _FLOAT_LITERAL.fullmatch(text):
        return Measurement(literal[1], literal[2], literal[3])
    if len(text) > _MAX_NUMBER_LENGTH:
        return None
    match = _FORMATTED_NUMBER.fullmatch(normalize_characters(text).removeprefix("'"))
    if match is None:
        return None
    powers = [power for power in match.group("bare_power", "exponent", "power") if power]
    if len(powers) > 1:
        return None
    return Measurement(
        sign=match["sign"],
        digits=match["digits"] or "1",
        power=powers[0] if powers else None,
        unit=match["inner_unit"] or match["unit"] or "",
        censoring=CENSORING_BY_RELATION.get(match["relation"], 0),
    )


def parse_number(text: str, decimal_mark: str = ".") -> float | None:
    """Parse `text` as a number, ignoring a unit and an uncertainty. A bound such as ">5" gives None.

    `decimal_mark` resolves ambiguous text such as "1,234". If it is "", such text gives None.
    """
    if decimal_mark == "." and _FLOAT_LITERAL.fullmatch(text):
        return float(text)
    measurement = match_measurement(text)
    return None if measurement is None or measurement.censoring else measurement.to_float(decimal_mark)
