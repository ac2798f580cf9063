"""Detection of donor pairs that a rigid ring system prevents from binding the same metal."""

from itertools import combinations

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdDepictor

_MAX_RIGID_RING_SIZE = 7
# In units of the depiction, whose bonds have length 1.5. The two metal positions of 1,8-naphthyridine,
# the most strained chelate, are 2.6 apart.
_METAL_DISTANCE = 2.1
_MAX_METAL_SEPARATION = 3.0


def find_divergent_pairs(mol: Chem.Mol, donors: set[int]) -> list[set[int]]:
    """Return the pairs of `donors` in one fused aromatic system of `mol` whose lone pairs point apart."""
    ring_atoms = {
        donor
        for donor in donors
        if (atom := mol.GetAtomWithIdx(donor)).GetIsAromatic() and atom.GetDegree() == 2
        if atom.GetTotalNumHs() == 0
    }
    pairs = [
        pair
        for system in _find_aromatic_systems(mol)
        for pair in combinations(sorted(system & ring_atoms), 2)
        if mol.GetBondBetweenAtoms(*pair) is None
    ]
    if not pairs:
        return []
    depiction = Chem.Mol(mol)
    rdDepictor.Compute2DCoords(depiction, bondLength=1.5)
    positions = depiction.GetConformer().GetPositions()
    metal_positions = {}
    for donor in ring_atoms:
        neighbours = [other.GetIdx() for other in mol.GetAtomWithIdx(donor).GetNeighbors()]
        direction = positions[donor] - positions[neighbours].mean(axis=0)
        metal_positions[donor] = positions[donor] + _METAL_DISTANCE * direction / np.linalg.norm(direction)
    return [
        {first, second}
        for first, second in pairs
        if np.linalg.norm(metal_positions[first] - metal_positions[second]) > _MAX_METAL_SEPARATION
    ]


def _find_aromatic_systems(mol: Chem.Mol) -> list[set[int]]:
    """Return the atom indices of each set of fused small aromatic rings."""
    systems: list[set[int]] = []
    for ring in mol.GetRingInfo().AtomRings():
        if len(ring) <= _MAX_RIGID_RING_SIZE and all(mol.GetAtomWithIdx(i).GetIsAromatic() for i in ring):
            fused = set(ring).union(*(system for system in systems if not system.isdisjoint(ring)))
            systems = [*(system for system in systems if system.isdisjoint(ring)), fused]
    return systems
