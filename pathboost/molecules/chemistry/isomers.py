"""Coordination isomers, described by which donors of a metal are trans to each other.

The description is an int array of shape (n_pairs, 3) with rows (donor, metal, donor). Coordinates yield only
arrangements that a SMILES stereo mark can express, so both sources give the same rows. Enantiomers have the same
description. A tetrahedron has no trans pair, and so has the description of an unknown isomer: None.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from hashlib import blake2b
from itertools import combinations

import numpy as np

from pathboost.molecules.batch import Batch, compute_graph_hashes, pack_molecules, refine_colours
from pathboost.molecules.bonds.fragments import label_fragments
from pathboost.molecules.elements import IS_METAL
from pathboost.molecules.molecule import Molecule

COORDINATION_NUMBERS = (4, 5, 6)  # counted in bonded atoms; other metals have no trans pairs

# Lower bounds, in degrees, for the trans angles of a square, a square pyramid or an octahedron.
_MIN_MEAN_ANGLE = 148
_MIN_ANGLE = 130
_MAX_PYRAMID_ANGLE_DIFFERENCE = 30  # Addison's τ5 = 0.5, halfway to a trigonal bipyramid
_MIN_AXIS_ANGLE = 160  # the single trans pair of a trigonal bipyramid or a seesaw
_MAX_CIS_ONLY_RING_SIZE = 6  # in atoms, with the metal


def find_trans_pairs(molecule: Molecule) -> np.ndarray | None:
    """Return the donors that are trans: as stated in `molecule.trans_pairs`, or else from the coordinates.

    Parameters
    ----------
    molecule : Molecule
        Any molecule.

    Returns
    -------
    int32 array of shape (n_pairs, 3), or None
        Rows of atom indices (donor, metal, donor). None if no pair is known.

    Examples
    --------
    >>> from pathboost.molecules.io.convert import as_molecule
    >>> find_trans_pairs(as_molecule("Cl[Pt@SP1](Cl)([NH3])[NH3]")).tolist()
    [[0, 1, 3], [2, 1, 4]]
    >>> find_trans_pairs(as_molecule("Cl[Pt](Cl)([NH3])[NH3]")) is None
    True
    """
    if molecule.trans_pairs is not None or molecule.coordinates is None:
        return molecule.trans_pairs
    pairs = find_batch_trans_pairs([molecule], pack_molecules([molecule]))
    return pairs.astype(np.int32) if len(pairs) else None


def find_batch_trans_pairs(molecules: Sequence[Molecule], batch: Batch) -> np.ndarray:
    """Return the rows of `find_trans_pairs` for all `molecules`, with the atom indices of their `batch`.

    The result is int64 of shape (n_pairs, 3), sorted by metal. The lower donor index of a pair comes first.
    """
    parts = [np.empty((0, 3), np.int64)]
    coordinates = np.full((len(batch.numbers), 3), np.nan)
    for molecule, start in zip(molecules, batch.atom_offsets.tolist(), strict=False):
        if molecule.trans_pairs is not None:
            parts.append(molecule.trans_pairs.astype(np.int64) + start)
        elif molecule.coordinates is not None:
            coordinates[start : start + molecule.n_atoms] = molecule.coordinates
    is_positioned_metal = IS_METAL[batch.numbers] & ~np.isnan(coordinates[:, 0])
    degrees = np.diff(batch.neighbour_offsets)
    for donor_count in COORDINATION_NUMBERS:
        metals = np.flatnonzero(is_positioned_metal & (degrees == donor_count))
        if len(metals):
            donors = batch.neighbours[batch.neighbour_offsets[metals, None] + np.arange(donor_count)]
            parts.append(_measure_trans_pairs(coordinates, metals, donors))
    pairs = np.concatenate(parts)
    pairs[:, ::2] = np.sort(pairs[:, ::2], axis=1)
    return pairs[np.lexsort((pairs[:, 0], pairs[:, 1]))]


def compute_isomer_hashes(molecules: Sequence[Molecule]) -> np.ndarray:
    """Return one uint64 hash per molecule, which depends on its graph and on which donors are trans.

    Where no trans pair is known, it equals the hash from `compute_graph_hashes`.
    """
    batch = pack_molecules(molecules)
    hashes = compute_graph_hashes(molecules, batch)
    pairs = find_batch_trans_pairs(molecules, batch)
    rows = np.searchsorted(batch.atom_offsets, pairs[:, 1], side="right") - 1
    pairs_by_row = defaultdict(list)
    for row, pair in zip(rows.tolist(), (pairs - batch.atom_offsets[rows, None]).tolist(), strict=True):
        pairs_by_row[row].append(pair)
    for row, row_pairs in pairs_by_row.items():
        molecule = molecules[row]
        colours = refine_colours(batch, row, molecule.numbers.astype(np.uint64), 16).tolist()
        ligand_bonds = molecule.bonds[~IS_METAL[molecule.numbers[molecule.bonds]].any(axis=1)]
        ligand_labels = label_fragments(molecule.n_atoms, ligand_bonds).tolist()
        descriptions = sorted(
            (colours[metal], *sorted((colours[a], colours[b])), ligand_labels[a] == ligand_labels[b])
            for a, metal, b in row_pairs
        )
        digest = blake2b(repr(descriptions).encode(), digest_size=8).digest()
        hashes[row] ^= np.uint64(int.from_bytes(digest))
    return hashes


def is_cis_only(molecule: Molecule, first: int, metal: int, second: int) -> bool:
    """Return whether the donors `first` and `second` close a chelate ring that is too small to span trans."""
    excluded = {metal, *molecule.neighbours(metal).tolist()}
    frontier = {first}
    for _ in range(_MAX_CIS_ONLY_RING_SIZE - 2):
        frontier = {other for atom in frontier for other in molecule.neighbours(atom).tolist()}
        if second in frontier:
            return True
        frontier -= excluded
        excluded |= frontier
    return False


@cache
def _list_matchings(donor_count: int) -> np.ndarray:
    """Return every maximum set of disjoint donor pairs, as int64 (matchings, donor_count // 2, 2)."""
    pair_count = donor_count // 2
    pair_sets = combinations(combinations(range(donor_count), 2), pair_count)
    return np.array([pairs for pairs in pair_sets if len(np.unique(pairs)) == 2 * pair_count])


def _measure_trans_pairs(coordinates: np.ndarray, metals: np.ndarray, donors: np.ndarray) -> np.ndarray:
    """Return the rows (donor, metal, donor) for `metals`, whose bonded atoms are `donors` (metals, count)."""
    donor_count = donors.shape[1]
    vectors = coordinates[donors] - coordinates[metals, None]
    with np.errstate(invalid="ignore"):  # a missing or coincident donor gives NaN, which fails every bound
        vectors /= np.linalg.norm(vectors, axis=2, keepdims=True)
    angles = np.degrees(np.arccos(np.clip(vectors @ vectors.transpose(0, 2, 1), -1, 1)))
    matchings = _list_matchings(donor_count)
    matching_angles = angles[:, matchings[..., 0], matchings[..., 1]]
    best_indices = matching_angles.sum(axis=2).argmax(axis=1)
    best_angles = matching_angles[np.arange(len(metals)), best_indices]
    is_complete = (best_angles.mean(axis=1) > _MIN_MEAN_ANGLE) & (best_angles.min(axis=1) > _MIN_ANGLE)
    if donor_count == 5:
        is_complete &= np.ptp(best_angles, axis=1) < _MAX_PYRAMID_ANGLE_DIFFERENCE
    is_axis = (best_angles > _MIN_AXIS_ANGLE) & (
        np.arange(donor_count // 2) == best_angles.argmax(1)[:, None]
    )
    is_axis &= (donor_count < 6) & ~np.isnan(angles).any(axis=(1, 2))[:, None]
    is_complete &= ~np.isnan(angles).any(axis=(1, 2))
    rows, columns = np.nonzero(is_complete[:, None] | is_axis)
    first, second = matchings[best_indices[rows], columns].T
    return np.column_stack([donors[rows, first], metals[rows], donors[rows, second]])
