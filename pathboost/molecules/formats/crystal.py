"""Expansion of a crystal's asymmetric unit into its distinct, complete molecules.

`cell` is the (3, 3) fractional-to-Cartesian matrix, and `operations` holds the symmetry operations as
(n_operations, 4, 4). A "site" is an atom of the asymmetric unit, and an "image" is a symmetry copy of a site.
"""

from collections import deque
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space
from scipy.spatial import KDTree

from pathboost.exceptions import InputError
from pathboost.molecules.bonds.contacts import COVALENT_RADII
from pathboost.molecules.bonds.fragments import label_fragments, select_atoms
from pathboost.molecules.bonds.perception import perceive_bonds
from pathboost.molecules.elements import GROUP, IS_METAL
from pathboost.molecules.formats.disorder import FULL_OCCUPANCY, resolve_overlaps
from pathboost.molecules.io.limits import MAX_ATOMS
from pathboost.molecules.molecule import Molecule

_SAME_SITE_DISTANCE = 0.3  # ångström between images of an atom on a special position
_MAX_IMAGES = 200_000
_CELL_SHIFTS = np.stack(np.meshgrid(*[(-1, 0, 1)] * 3), axis=-1).reshape(-1, 3)
_PERIODIC_ERROR = "the structure is periodic (a polymer or a framework), so it has no finite molecule"


class Sites(NamedTuple):
    """The atoms that a file lists, as arrays with one row per site."""

    numbers: np.ndarray
    positions: np.ndarray  # fractional
    occupancies: np.ndarray
    is_symmetry_disordered: np.ndarray  # in a negative disorder group, whose images exclude each other

    def select(self, mask: np.ndarray) -> Sites:
        """Return the sites for which `mask` is true."""
        return Sites(*(column[mask] for column in self))


class ContactRule(NamedTuple):
    """The criteria for a metal and a donor to be in one molecule."""

    donor_tolerance: float = 0.5  # ångström beyond the sum of the covalent radii
    binds_alkali_metals: bool = False


def extract_molecules(
    sites: Sites, cell: np.ndarray, operations: np.ndarray, rule: ContactRule, notes: list[str]
) -> list[Molecule]:
    """Return the symmetry-independent molecules. Bonds are perceived only in those that contain a metal.

    Raises InputError if a metal is part of a periodic network, or if no molecule is finite.
    """
    site_indices, operation_indices, positions = fill_unit_cell(sites, cell, operations)
    contacts = _find_contacts(sites.numbers[site_indices], positions, cell, rule)
    molecules: list[Molecule] = []
    overlap_count = 0
    is_pending = np.isin(np.arange(len(sites.numbers)), site_indices)
    is_metal = IS_METAL[sites.numbers]
    # Start from metals other than alkali ions, so that a coordinated alkali ion is not also extracted alone.
    for site in np.lexsort((-sites.occupancies, _is_alkali_metal(sites.numbers), ~is_metal)).tolist():
        if not is_pending[site]:
            continue
        start = int(np.argmax(site_indices == site))
        atoms, unwrapped, is_finite = _traverse_molecule(start, contacts, positions)
        is_pending[site_indices[atoms]] = False
        numbers, _, occupancies, is_symmetry_disordered = sites.select(site_indices[atoms])
        if not is_finite:
            is_solvent_channel = not IS_METAL[numbers].any() and occupancies.min() < FULL_OCCUPANCY
            if is_solvent_channel and molecules:
                continue
            raise InputError(_PERIODIC_ERROR)
        coordinates = unwrapped @ cell.T
        copy_labels = np.where(is_symmetry_disordered, operation_indices[atoms], -1)
        kept = resolve_overlaps(numbers, coordinates, occupancies, copy_labels)
        overlap_count += int((~kept).sum())
        if IS_METAL[numbers[kept]].any():
            molecules += split_fragments(numbers[kept], coordinates[kept])
        else:
            molecules.append(Molecule(numbers[kept], np.empty((0, 2), np.int32), coordinates[kept]))
    if overlap_count:
        notes.append(
            f"the structure is disordered; {overlap_count} overlapping sites of lower occupancy are left out"
        )
    return molecules


def unwrap_coordinates(numbers: np.ndarray, coordinates: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return Cartesian `coordinates` in which no molecule is split by the one to three lattice `vectors`.

    Raises InputError if the bonds form a periodic network.
    """
    if not np.abs(np.vstack([coordinates, vectors])).max() < 1e6:
        raise InputError("a coordinate or a lattice vector is not a finite number of a molecule's size")
    if np.linalg.matrix_rank(vectors) < len(vectors):
        raise InputError("the lattice vectors are linearly dependent")
    vacuum_length = 2 * np.ptp(coordinates) + 20
    cell = np.vstack([vectors, vacuum_length * null_space(vectors).T]).T
    fractional = np.linalg.solve(cell, coordinates.T).T
    wrapped = fractional % 1
    contacts = _find_contacts(numbers, wrapped, cell, ContactRule())
    result = np.full_like(coordinates, np.nan)
    for start in range(len(numbers)):
        if np.isnan(result[start, 0]):
            atoms, unwrapped, is_finite = _traverse_molecule(start, contacts, wrapped)
            if not is_finite:
                raise InputError(_PERIODIC_ERROR)
            result[atoms] = (unwrapped + fractional[start] - wrapped[start]) @ cell.T
    return result


def split_fragments(numbers: np.ndarray, coordinates: np.ndarray) -> list[Molecule]:
    """Perceive bonds, and return one molecule per connected component."""
    molecule = Molecule(numbers, perceive_bonds(numbers, coordinates), coordinates)
    labels = label_fragments(molecule.n_atoms, molecule.bonds)
    return [select_atoms(molecule, labels == label) for label in np.unique(labels)]


def _is_alkali_metal(numbers: np.ndarray) -> np.ndarray:
    return IS_METAL[numbers] & (GROUP[numbers] == 1)


def fill_unit_cell(
    sites: Sites, cell: np.ndarray, operations: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the site index, the operation index and the fractional position of every atom in the unit cell.

    Of coinciding images of one element, only the first is returned. This covers special positions, and
    symmetry copies that the file lists as sites.
    """
    if len(sites.numbers) * len(operations) > _MAX_IMAGES or not np.abs(sites.positions).max() < 1e3:
        raise InputError(f"the unit cell is not that of a small molecule; the limit is {_MAX_IMAGES:,} sites")
    images = np.einsum("oij,sj->soi", operations[:, :3, :3], sites.positions) + operations[:, :3, 3]
    positions = images.reshape(-1, 3) % 1 % 1  # the first remainder of a tiny negative number rounds to 1
    site_indices, operation_indices = np.divmod(np.arange(len(positions)), len(operations))
    # The fractional search radius bounds the Cartesian one; exact distances are compared below.
    radius = _SAME_SITE_DISTANCE * np.linalg.norm(np.linalg.inv(cell), 2)
    tree = KDTree(positions, boxsize=1)
    if tree.count_neighbors(tree, radius) > 100 * _MAX_IMAGES:
        raise InputError("the unit cell is too small for its atoms")
    first, second = tree.query_pairs(radius, output_type="ndarray").T
    displacements = (positions[first] - positions[second] + 0.5) % 1 - 0.5
    is_duplicate = np.linalg.norm(displacements @ cell.T, axis=1) < _SAME_SITE_DISTANCE
    a, b = site_indices[first], site_indices[second]
    # Distinct partly occupied sites may be close alternatives, which `resolve_overlaps` decides between.
    is_full = sites.occupancies >= FULL_OCCUPANCY
    is_duplicate &= (a == b) | ((sites.numbers[a] == sites.numbers[b]) & is_full[a] & is_full[b])
    kept = np.ones(len(positions), bool)
    kept[second[is_duplicate]] = False
    return site_indices[kept], operation_indices[kept], positions[kept]


def _find_contacts(
    numbers: np.ndarray, positions: np.ndarray, cell: np.ndarray, rule: ContactRule
) -> list[list[tuple[int, int]]]:
    """Return, for each atom, (atom index, index in `_CELL_SHIFTS`) of every atom within bonding distance."""
    if abs(np.linalg.det(cell)) < 0.5 * len(numbers):
        raise InputError("the unit cell is too small for its atoms")
    supercell_tree = KDTree(((positions + _CELL_SHIFTS[:, None]) @ cell.T).reshape(-1, 3))
    radii = COVALENT_RADII[numbers]
    pairs = KDTree(positions @ cell.T).sparse_distance_matrix(
        supercell_tree, 2 * radii.max() + max(0.4, rule.donor_tolerance), output_type="ndarray"
    )
    a = pairs["i"]
    shift, b = np.divmod(pairs["j"], len(numbers))
    n_metals = IS_METAL[numbers[a]].astype(int) + IS_METAL[numbers[b]]
    has_hydrogen = (numbers[a] == 1) | (numbers[b] == 1)
    tolerance = np.where(
        has_hydrogen | (n_metals == 2), 0.25, np.where(n_metals == 1, rule.donor_tolerance, 0.4)
    )
    is_bond = pairs["v"] < radii[a] + radii[b] + tolerance
    # Bonds to alkali counter-ions would connect the complexes of a salt into a polymer.
    if not rule.binds_alkali_metals and (IS_METAL[numbers] & ~_is_alkali_metal(numbers)).any():
        is_bond &= ~(_is_alkali_metal(numbers[a]) | _is_alkali_metal(numbers[b]))
    contacts: list[list[tuple[int, int]]] = [[] for _ in numbers]
    for first, second, shift_index in zip(
        *(column[is_bond].tolist() for column in (a, b, shift)), strict=True
    ):
        contacts[first].append((second, shift_index))
    return contacts


def _traverse_molecule(
    start: int, contacts: list[list[tuple[int, int]]], positions: np.ndarray
) -> tuple[list[int], np.ndarray, bool]:
    """Return the atoms connected to `start`, their unwrapped fractional positions, and whether they are finite."""
    cell_offsets = {start: np.zeros(3, int)}
    queue = deque([start])
    is_finite = True
    while queue:
        atom = queue.popleft()
        for other, shift_index in contacts[atom]:
            cell_offset = cell_offsets[atom] + _CELL_SHIFTS[shift_index]
            if other not in cell_offsets:
                cell_offsets[other] = cell_offset
                queue.append(other)
            elif (cell_offsets[other] != cell_offset).any():
                is_finite = False
        if len(cell_offsets) > MAX_ATOMS:
            raise InputError(_PERIODIC_ERROR)
    atoms = sorted(cell_offsets)
    return atoms, positions[atoms] + np.array([cell_offsets[atom] for atom in atoms]), is_finite
