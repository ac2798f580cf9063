"""The periodic table as arrays indexed by atomic number. Index 0 is a node that is not an atom."""

import numpy as np
from rdkit import Chem

_PERIODIC_TABLE = Chem.GetPeriodicTable()
_NUMBERS = np.arange(119)
_PERIOD_ENDS = np.array([0, 2, 10, 18, 36, 54, 86, 118])
_NON_METALS = ["H", "He", "B", "C", "N", "O", "F", "Ne", "Si", "P", "S", "Cl", "Ar"]
_NON_METALS += ["Ge", "As", "Se", "Br", "Kr", "Sb", "Te", "I", "Xe", "At", "Rn", "Ts", "Og"]

SYMBOLS: tuple[str, ...] = ("*", *(_PERIODIC_TABLE.GetElementSymbol(z) for z in range(1, 119)))
NUMBER_OF: dict[str, int] = {symbol: z for z, symbol in enumerate(SYMBOLS) if z}

# Metalloids count as non-metals: in a complex, B, Si, Ge, As, Sb and Te are nearly always ligand atoms.
IS_METAL = (_NUMBERS > 0) & ~np.isin(SYMBOLS, _NON_METALS)
PERIOD = np.searchsorted(_PERIOD_ENDS, _NUMBERS)


def _compute_group(atomic_number: int) -> int:
    """Return the IUPAC group, 1 to 18, from the element's distance to both ends of its period."""
    from_left = atomic_number - _PERIOD_ENDS[PERIOD[atomic_number] - 1]
    from_right = _PERIOD_ENDS[PERIOD[atomic_number]] - atomic_number
    return int(from_left if from_left <= 2 and from_right else max(3, 18 - from_right))


# Lanthanides and actinides are in group 3.
GROUP = np.array([0, *map(_compute_group, range(1, 119))])
