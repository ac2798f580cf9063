"""Recognition of units in cells and column titles, and conversion between them."""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pint

# A fixed list, because pint would also accept the "a" of the compound label "1a" as a year.
_SYMBOL = (
    r"(?:(?:mol|wt) ?%|%(?: ?ee)?|ppm|ppb|°[CF]?|Å|min|hr?|days?|atm|[Tt]orr|[Dd]ebye|[Hh]artrees?|equiv|a\.?u\.?"
    r"|[fpnuµmcdkMG]?(?:eV|Ha|Eh|cal|mol|bar|Hz|Pa|Da|[JMVKLlsgmD]))"
)
_FACTOR = rf"{_SYMBOL}(?:\^?-?[1-3])?"
UNIT_PATTERN = rf"(?:1/)?{_FACTOR}(?:(?: ?[/·*] ?|[ .]){_FACTOR}){{0,3}}"
_UNIT = re.compile(UNIT_PATTERN)
_UNIT_FACTOR = re.compile(rf"(?:^|(/) ?|[ .·*])({_SYMBOL})(?:\^?(-?[1-3]))?(?![A-Za-z])")
# A single letter counts only at the end of a title, so that "Fe(V) fraction" is not in volts.
_TITLE_UNIT = re.compile(
    r"[(\[]([^()\[\]]{2,}|%|.(?=.$))[)\]]| / (.+)|[_ ,/](?!min$)([^_ ()\[\]]{2,}|[%KVÅ])$"
)
_PINT_NAMES = {"°C": "degC", "°F": "degF", "°": "degree", "Å": "angstrom", "%": "percent"}
_SUPERSCRIPT_RUN = re.compile("[⁺⁻]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+")
_SUPERSCRIPTS_TO_ASCII = str.maketrans("⁺⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "+-0123456789")
_CHARACTER_VARIANTS = (
    {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # full-width ASCII
    | str.maketrans("−–‐‑\u00a0\u202f\u2009’≦≧⩽⩾\u03bc\u212bº⋅", "----   '≤≥≤≥\u00b5\u00c5°·")
    | {ord("℃"): "°C"}
)


def normalize_characters(text: str) -> str:
    """Replace typographic variants of digits, signs and unit symbols, and write "10⁻³" as "10^-3"."""
    if text.isascii():
        return text
    text = text.translate(_CHARACTER_VARIANTS)
    return _SUPERSCRIPT_RUN.sub(lambda run: "^" + run[0].translate(_SUPERSCRIPTS_TO_ASCII), text)


def parse_unit(text: str) -> str:
    """Return `text` with normalized characters if it is a recognized unit, and otherwise ""."""
    text = normalize_characters(text).strip()
    return text if _UNIT.fullmatch(text) else ""


def find_title_unit(title: str) -> str:
    """Return the unit in `title`, as in "dG (kcal/mol)", "gap / eV" or "IC50_nM", or ""."""
    if len(title) > 200 or "log" in title.lower():
        return ""
    units = (parse_unit("".join(groups)) for groups in _TITLE_UNIT.findall(normalize_characters(title)))
    return next(filter(None, units), "")


@lru_cache(maxsize=256)
def find_converter(source: str, destination: str) -> Callable[[float], float] | None:
    """Return a function that converts a value from unit `source` to `destination`, or None if there is none.

    Molar and per-molecule quantities, such as kJ/mol and eV, are converted with the Avogadro constant.
    """
    source_expression = _to_pint_expression(source)
    destination_expression = _to_pint_expression(destination)
    if source_expression == destination_expression:
        return float
    from pint import PintError

    registry = _create_registry()
    for scale in ("", " * avogadro_constant", " / avogadro_constant"):
        try:
            offset, one = (
                registry.Quantity(value, source_expression + scale).m_as(destination_expression)
                for value in (0.0, 1.0)
            )
        except PintError:
            continue
        # Rounding to 12 digits removes the floating-point error, so that 3050 meV is exactly 3.05 eV.
        return lambda value: float(f"{offset + (one - offset) * value:.12g}")
    return None


def _to_pint_expression(unit: str) -> str:
    """Write `unit` as a product of powers, so that "kJ/mol" and "kJ mol-1" give the same text."""
    factors = []
    for slash, symbol, power in _UNIT_FACTOR.findall(unit):
        name = _PINT_NAMES.get(symbol) or re.sub(r"(Ha|Eh)$|^Hartrees?$", "hartree", symbol.replace("µ", "u"))
        if re.search(r"%|^a\.?u", name):  # pint would read "au" as the astronomical unit
            name = "undefined_" + re.sub(r"\W", "", name)
        exponent = int(power or 1) * (-1 if slash else 1)
        factors.append(name if exponent == 1 else f"{name} ** {exponent}")
    return " * ".join(factors)


@cache
def _create_registry() -> pint.UnitRegistry[float]:
    from pint import UnitRegistry

    return UnitRegistry()
