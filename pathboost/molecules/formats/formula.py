"""Parsing of the CIF items `_chemical_formula_sum` and `_chemical_formula_moiety`."""

import re
from typing import NamedTuple

import numpy as np

from pathboost.molecules.elements import SYMBOLS
from pathboost.molecules.formats.symbols import parse_atomic_number

type Composition = np.ndarray  # float64 atom counts, indexed by atomic number

_COUNT = r"\d{1,6}(?:\.\d*)?|\.\d+"
_TOKEN = re.compile(rf"\s*(?:([(\[{{])|(?:([A-Z][a-z]?)|[)\]}}])({_COUNT})?)")
_MULTIPLIER = re.compile(rf"({_COUNT})(?:/([1-9]))?\s*")
# Digits directly after an element are its count, so "B F4-" has the charge -1.
_CHARGE = re.compile(r"(?:(?<=[\s^)\]])(\d{1,2}))?([+-])(\d{0,2})")
_MAX_LENGTH = 2000


class Moiety(NamedTuple):
    """One kind of molecule or ion in a crystal."""

    composition: Composition
    multiplier: float = 1.0
    charge: int | None = None  # None if not stated


def count_elements(numbers: np.ndarray, weights: np.ndarray | None = None) -> Composition:
    """Return the composition of atoms with the atomic `numbers`, each counted with its weight."""
    return np.bincount(numbers, weights, minlength=len(SYMBOLS)).astype(float)


def parse_formula(text: str) -> Composition | None:
    """Parse a formula such as "C2 H6 O0.5" or "[Hg(C3 H9 Si)2]2", or return None if it is invalid."""
    text = text.strip()
    stack = [np.zeros(len(SYMBOLS))]
    offset = 0
    while offset < len(text) <= _MAX_LENGTH and (token := _TOKEN.match(text, offset)):
        offset = token.end()
        opening_bracket, symbol, count = token.groups()
        if opening_bracket:
            stack.append(np.zeros(len(SYMBOLS)))
        elif symbol:
            stack[-1][parse_atomic_number(symbol)] += float(count or 1)
        elif len(stack) > 1:
            group = stack.pop()
            stack[-1] += group * float(count or 1)
        else:
            return None
    is_valid = offset == len(text) and len(stack) == 1 and not stack[0][0] and 0 < stack[0].sum() < 1e9
    return stack[0] if is_valid else None


def parse_moieties(text: str) -> list[Moiety]:
    """Parse a list such as "C20 H16 N4 Pt 2+, 2(F6 P 1-)". The result is empty if any entry is invalid."""
    moieties = []
    for entry in re.sub(r"\[\+[^\]]*\]|~", "", text[:_MAX_LENGTH]).split(","):  # Olex2 appends "[+ solvent]"
        formula = entry.strip()
        multiplier = 1.0
        if prefix := _MULTIPLIER.match(formula):
            multiplier = float(prefix[1]) / int(prefix[2] or 1)
            formula = formula[prefix.end() :]
        elif suffix := re.fullmatch(rf"[(\[]([^()\[\]]*)[)\]]({_COUNT})", formula):
            formula, multiplier = suffix[1], float(suffix[2])
        charge = None
        if match := _CHARGE.search(formula):
            charge = int(match[2] + (match[1] or match[3] or "1"))
            formula = formula[: match.start()] + formula[match.end() :]
        composition = parse_formula(formula.replace("^", ""))
        if composition is None or not multiplier:
            return []
        moieties.append(Moiety(composition, multiplier, charge))
    return moieties
