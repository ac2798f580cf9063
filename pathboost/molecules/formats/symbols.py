"""Parsing of element symbols and atom labels."""

import re
from functools import lru_cache

from pathboost.molecules.elements import NUMBER_OF

_SYMBOLS = NUMBER_OF | {"D": 1, "T": 1}


@lru_cache(maxsize=4096)
def parse_atomic_number(label: str) -> int:
    """Return the atomic number in a `label` such as "NI", "28", "Ni1", "C(Fragment=1)", "13C" or "D", else 0."""
    if match := re.fullmatch(r"(\d{1,3})(?:\.0*)?", label, re.A):
        return int(match[1]) if int(match[1]) <= len(NUMBER_OF) else 0
    match = re.fullmatch(r"\d*([A-Za-z]{1,2})(?:[\d_(:+-].*)?", label)
    return _SYMBOLS.get(match[1].capitalize(), 0) if match else 0
