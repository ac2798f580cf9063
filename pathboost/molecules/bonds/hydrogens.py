"""Detection of omitted hydrogen atoms from bond lengths and angles, independently of bond orders."""

import numpy as np

from pathboost.molecules.bonds.contacts import COVALENT_RADII
from pathboost.molecules.elements import IS_METAL

_H, _C, _N, _O = 1, 6, 7, 8  # atomic numbers
_MIN_SINGLE_BOND_EXCESS = -0.07  # ångström, relative to the sum of the covalent radii
_MIN_SINGLE_METAL_BOND_EXCESS = -0.2
_MIN_BENT_COSINE = -0.7  # 134°
_MIN_PYRAMIDAL_VOLUME = 0.55  # of three unit bond vectors: 0.77 if tetrahedral, and 0 if planar


def omits_hydrogens(numbers: np.ndarray, bonds: np.ndarray, coordinates: np.ndarray) -> bool:
    """Return whether an atom has the geometry of CH, CH2, CH3, NH2 or OH but lacks the hydrogens.

    Carbonyl, cyanide, oxo and carboxylate groups do not, whatever bond orders a file declares for them.
    N and O are tested only if `numbers` has no hydrogen at all.
    """
    directed_bonds = np.concatenate([bonds, bonds[:, ::-1]])
    degrees = np.bincount(directed_bonds[:, 0], minlength=len(numbers))
    is_tested = (numbers == _C) & (degrees >= 1) & (degrees <= 3)
    if _H not in numbers:
        is_tested |= np.isin(numbers, (_N, _O)) & (degrees == 1)
    for atom in np.flatnonzero(is_tested):
        neighbours = directed_bonds[directed_bonds[:, 0] == atom, 1]
        if _is_incomplete(numbers[atom], numbers[neighbours], coordinates[neighbours] - coordinates[atom]):
            return True
    return False


def _is_incomplete(number: int, neighbour_numbers: np.ndarray, bond_vectors: np.ndarray) -> bool:
    """Return whether an atom with one to three `bond_vectors` has a vacant position for a hydrogen."""
    lengths = np.linalg.norm(bond_vectors, axis=1)
    directions = bond_vectors / np.maximum(lengths, 1e-6)[:, None]
    if len(lengths) == 3:  # a carbonyl that bridges two metals is planar
        return bool(abs(np.linalg.det(directions)) > _MIN_PYRAMIDAL_VOLUME)
    if len(lengths) == 2:
        return bool(directions[0] @ directions[1] > _MIN_BENT_COSINE)
    neighbour = neighbour_numbers[0]
    excess = lengths[0] - COVALENT_RADII[number] - COVALENT_RADII[neighbour]
    if IS_METAL[neighbour]:
        return bool(excess > _MIN_SINGLE_METAL_BOND_EXCESS)
    if number == _O and neighbour in (_N, _O):  # N-oxides and superoxide have long bonds and no hydrogen
        return False
    return bool(number == neighbour == _C or excess > _MIN_SINGLE_BOND_EXCESS)
