"""Whole-molecule descriptors, computed for a batch at once. Bonds to a metal do not affect a ligand's values."""

import numpy as np
import pandas as pd
from rdkit import Chem

from pathboost.molecules.elements import SYMBOLS
from pathboost.paths.graphs import Graphs
from pathboost.paths.rings import find_rings

_MONOISOTOPIC_MASSES = np.array(
    [0, *map(Chem.GetPeriodicTable().GetMostCommonIsotopeMass, range(1, len(SYMBOLS)))]
)
# Polar surface areas in Å², from Ertl, Rohde and Selzer, J. Med. Chem. 2000, 43, 3714, table 1. The key is
# (atomic number, formal charge, hydrogens, single, double, triple and aromatic bonds to other atoms).
_POLAR_AREAS = {
    (7, 0, 0, 3, 0, 0, 0): 3.24,
    (7, 0, 0, 1, 1, 0, 0): 12.36,
    (7, 0, 0, 0, 0, 1, 0): 23.79,
    (7, 0, 1, 2, 0, 0, 0): 12.03,
    (7, 0, 1, 0, 1, 0, 0): 23.85,
    (7, 0, 2, 1, 0, 0, 0): 26.02,
    (7, 1, 0, 4, 0, 0, 0): 0.0,
    (7, 1, 0, 2, 1, 0, 0): 3.01,
    (7, 1, 0, 1, 0, 1, 0): 4.36,
    (7, 1, 1, 3, 0, 0, 0): 4.44,
    (7, 1, 1, 1, 1, 0, 0): 13.97,
    (7, 1, 2, 2, 0, 0, 0): 16.61,
    (7, 1, 2, 0, 1, 0, 0): 25.59,
    (7, 1, 3, 1, 0, 0, 0): 27.64,
    (7, 0, 0, 0, 0, 0, 2): 12.89,
    (7, 0, 0, 0, 0, 0, 3): 4.41,
    (7, 0, 0, 1, 0, 0, 2): 4.93,
    (7, 0, 1, 0, 0, 0, 2): 15.79,
    (7, 1, 0, 0, 0, 0, 3): 4.10,
    (7, 1, 0, 1, 0, 0, 2): 3.88,
    (7, 1, 1, 0, 0, 0, 2): 14.14,
    (8, 0, 0, 2, 0, 0, 0): 9.23,
    (8, 0, 0, 0, 1, 0, 0): 17.07,
    (8, 0, 1, 1, 0, 0, 0): 20.23,
    (8, -1, 0, 1, 0, 0, 0): 23.06,
    (8, 0, 0, 0, 0, 0, 2): 13.14,
}
_THREE_RING_POLAR_AREAS = {
    (7, 0, 0, 3, 0, 0, 0): 3.01,
    (7, 0, 1, 2, 0, 0, 0): 21.94,
    (8, 0, 0, 2, 0, 0, 0): 12.53,
}


def compute_whole_molecule_descriptors(graphs: Graphs) -> dict[str, np.ndarray]:
    """Return each molecule's size, mass, polar surface area, aromatic rings, sp3 share and N and O counts."""
    batch = graphs.batch
    numbers = batch.numbers
    is_first_atom_ligand = np.repeat(~graphs.is_metal, graphs.degrees)
    slots = np.flatnonzero(is_first_atom_ligand & ~graphs.is_metal[batch.neighbours])
    # Each bond between non-metal atoms, once in each direction.
    bonds = pd.DataFrame(
        {
            "atom": np.repeat(np.arange(len(numbers), dtype=np.int32), graphs.degrees)[slots],
            "neighbour": batch.neighbours[slots],
            "order": graphs.lewis.orders[batch.bond_indices[slots]],
        }
    )
    rings = find_rings(batch, (graphs.degrees > 1) & ~graphs.is_metal)
    aromatic_rings = _select_aromatic_rings(graphs, bonds, rings)
    is_polar = (numbers == 7) | (numbers == 8)
    polar_bonds = bonds[is_polar[bonds["atom"]] & (numbers[bonds["neighbour"]] > 1)]
    polar_areas = _compute_polar_areas(graphs, is_polar, polar_bonds, rings, aromatic_rings)
    is_carbon = numbers == 6
    carbon_counts = graphs.sum_per_molecule(is_carbon)
    sp3_counts = graphs.sum_per_molecule(is_carbon & (graphs.atoms.degree == 4))
    return {
        "heavy atoms": graphs.sum_per_molecule(numbers > 1),
        "molecular weight": graphs.sum_per_molecule(_MONOISOTOPIC_MASSES[numbers]),
        "polar surface area": np.bincount(graphs.molecule_indices[is_polar], polar_areas, len(graphs)),
        "aromatic rings": np.bincount(graphs.molecule_indices[aromatic_rings[:, 0]], minlength=len(graphs)),
        "share of sp3 carbon": sp3_counts / np.maximum(carbon_counts, 1),
        "N and O atoms": graphs.sum_per_molecule(is_polar),
        "NH and OH hydrogens": graphs.sum_per_molecule(graphs.atoms.hydrogens * is_polar),
    }


def _select_aromatic_rings(graphs: Graphs, bonds: pd.DataFrame, rings: np.ndarray) -> np.ndarray:
    """Return the rows of `rings` (atom indices padded with -1) that are conjugated and have 6 π electrons."""
    numbers = graphs.batch.numbers
    is_in_ring = _build_atom_mask(graphs, rings)
    has_empty_orbital = (numbers == 5) | ((numbers == 6) & (graphs.lewis.charges > 0))
    electron_counts = np.where(has_empty_orbital, 0, 2).astype(np.int8)
    multiple_bonds = bonds[bonds["order"] > 1]
    partners = multiple_bonds["neighbour"].to_numpy()
    # An exocyclic heteroatom, as in a pyridone, takes both electrons of its double bond.
    electron_counts[multiple_bonds["atom"]] = is_in_ring[partners] | (numbers[partners] == 6)
    has_lone_pair = np.isin(numbers, (7, 8, 16, 34)) & (graphs.atoms.degree < 4)
    is_planar = graphs.atoms.is_conjugated | (has_lone_pair & (graphs.atoms.degree <= 2 + (numbers == 7)))
    # The appended values apply to the padding.
    is_conjugated = np.append(is_planar, True)[rings].all(axis=1)
    has_six_electrons = np.append(electron_counts, 0)[rings].sum(axis=1) == 6
    return rings[is_conjugated & has_six_electrons & (rings[:, 4] >= 0)]


def _compute_polar_areas(
    graphs: Graphs, is_polar: np.ndarray, bonds: pd.DataFrame, rings: np.ndarray, aromatic_rings: np.ndarray
) -> np.ndarray:
    """Return the polar surface area of each atom in `is_polar`. `bonds` are theirs to non-hydrogen atoms."""
    atoms = np.flatnonzero(is_polar)
    atom_count = len(is_polar)
    rings_with_polar_atom = aromatic_rings[np.append(is_polar, False)[aromatic_rings].any(axis=1)]
    first = rings_with_polar_atom.astype(np.int64)
    second = np.roll(first, -1, axis=1)
    second = np.where(second < 0, first[:, :1], second)  # the last atom is bonded to the first
    aromatic_keys = np.append(first * atom_count + second, second * atom_count + first)
    aromatic_keys = aromatic_keys[np.tile((first >= 0).ravel(), 2)]
    is_aromatic = (bonds["atom"].astype(np.int64) * atom_count + bonds["neighbour"]).isin(aromatic_keys)
    bond_types = np.where(is_aromatic, 3, bonds["order"] - 1)
    cells = 4 * np.searchsorted(atoms, bonds["atom"]) + bond_types
    environments = pd.MultiIndex.from_arrays(
        [
            graphs.batch.numbers[atoms],
            graphs.lewis.charges[atoms],
            graphs.atoms.hydrogens[atoms],
            *np.bincount(cells, minlength=4 * len(atoms)).reshape(-1, 4).T,
        ]
    )
    areas = pd.Series(_POLAR_AREAS).reindex(environments).to_numpy()
    three_ring_areas = pd.Series(_THREE_RING_POLAR_AREAS).reindex(environments).to_numpy()
    is_in_three_ring = _build_atom_mask(graphs, rings[rings[:, 3] < 0])[atoms]
    areas = np.where(is_in_three_ring & np.isfinite(three_ring_areas), three_ring_areas, areas)
    # RDKit's estimate for an environment that the table lacks.
    hydrogen_counts = graphs.atoms.hydrogens[atoms]
    neighbour_counts = graphs.atoms.degree[atoms] - hydrogen_counts
    is_nitrogen = graphs.batch.numbers[atoms] == 7
    estimates = np.where(is_nitrogen, 30.5 - 8.2 * neighbour_counts, 28.5 - 8.6 * neighbour_counts)
    return np.where(np.isfinite(areas), areas, np.maximum(estimates + 1.5 * hydrogen_counts, 0))


def _build_atom_mask(graphs: Graphs, rings: np.ndarray) -> np.ndarray:
    """Return whether each atom is in one of `rings`."""
    mask = np.zeros(len(graphs.batch.numbers), bool)
    mask[rings[rings >= 0]] = True
    return mask
