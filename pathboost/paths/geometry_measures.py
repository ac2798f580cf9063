"""Distances and angles in a batch of molecules. Each is NaN where coordinates are missing."""

from typing import NamedTuple

import numpy as np
from rdkit import Chem

from pathboost.paths.graphs import Graphs

_RDKIT_COVALENT_RADII = np.array([0.0, *map(Chem.GetPeriodicTable().GetRcovalent, range(1, 119))])


class BondGeometry(NamedTuple):
    """The measurements of some bonds, in ångströms."""

    ends: np.ndarray  # (bonds, 2): atom indices
    directions: np.ndarray  # (bonds, 3): unit vectors from the first atom to the second
    lengths: np.ndarray
    reference_lengths: np.ndarray  # the sum of the two covalent radii


def measure_bonds(graphs: Graphs, ends: np.ndarray) -> BondGeometry:
    """Measure the bond between the two atoms of each row of `ends`. A length of 0 counts as missing."""
    vectors = graphs.coordinates[ends[:, 1]] - graphs.coordinates[ends[:, 0]]
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    lengths[lengths == 0] = np.nan
    radii = _RDKIT_COVALENT_RADII[graphs.batch.numbers[ends]]
    return BondGeometry(ends, vectors / lengths[:, None], lengths, radii[:, 0] + radii[:, 1])


def list_bonds_from(graphs: Graphs, atom_mask: np.ndarray) -> np.ndarray:
    """Return (atom, neighbour) for every bond of the atoms in `atom_mask`, in the order of `batch.neighbours`."""
    atoms = np.repeat(np.flatnonzero(atom_mask), graphs.degrees[atom_mask])
    return np.column_stack((atoms, graphs.batch.neighbours[np.repeat(atom_mask, graphs.degrees)]))


def measure_angles(graphs: Graphs, triples: np.ndarray) -> np.ndarray:
    """Return the angle in degrees at the middle atom of each row of `triples`, shape (angles, 3)."""
    to_first = measure_bonds(graphs, triples[:, 1::-1]).directions
    to_last = measure_bonds(graphs, triples[:, 1:]).directions
    return np.degrees(np.arccos(np.clip(np.einsum("ij,ij->i", to_first, to_last), -1, 1))).round(3)
