"""Bond perception from coordinates: first within ligands, then at each metal, then between fragments.

In the kernels, `numbers` is uint8 of shape (n_atoms,), `xyz` is float64 of shape (n_atoms, 3) in ångström, and
`bonds` is int32 of shape (n_bonds, 2). An "excess" is a distance minus the sum of the two covalent radii.
"""

import numpy as np

from pathboost.exceptions import InputError
from pathboost.jit import kernel, subroutine
from pathboost.molecules.bonds.contacts import (
    COVALENT_RADII,
    MAX_NEIGHBOURS,
    BondGraph,
    add_bond,
    compute_excess,
    compute_squared_distance,
    list_bonds,
)
from pathboost.molecules.bonds.coordination import (
    MAX_DONOR_EXCESS,
    add_donor_bonds,
    add_metal_metal_bond,
    compute_cutoff,
    is_screened,
)
from pathboost.molecules.bonds.fragments import label_fragments, remove_counterions_and_solvent
from pathboost.molecules.elements import IS_METAL
from pathboost.molecules.molecule import Molecule

MISSING_HYDROGENS_WARNING = "the geometry has no hydrogen atoms, though it seems to need them; none are added"
_H, _B, _C = 1, 5, 6  # atomic numbers
_ANGSTROM_PER_BOHR = 0.529177
_MAX_COVALENT_EXCESS = 0.4
_MAX_STRETCHED_EXCESS = 0.6


def from_geometry(
    numbers: np.ndarray,
    coordinates: np.ndarray,
    notes: list[str],
    charge: int | None = None,
    multiplicity: int | None = None,
) -> Molecule:
    """Build a molecule from atomic numbers and coordinates, without its counter-ions and solvent.

    Warnings are appended to `notes`.
    """
    bonds = perceive_bonds(numbers, coordinates)
    if (
        _H not in numbers.tobytes()
        and MISSING_HYDROGENS_WARNING not in notes
        and _has_bent_divalent_carbon(numbers, coordinates, bonds)
    ):
        notes.append(MISSING_HYDROGENS_WARNING)
    return remove_counterions_and_solvent(Molecule(numbers, bonds, coordinates, charge, multiplicity), notes)


@kernel
def _has_bent_divalent_carbon(numbers: np.ndarray, xyz: np.ndarray, bonds: np.ndarray) -> bool:
    """Return whether a carbon has exactly two neighbours at under 134°, as CH or CH2 has without hydrogens."""
    degree = np.zeros(len(numbers), np.int64)
    neighbours = np.empty((len(numbers), 2), np.int64)
    for index in range(len(bonds)):
        for side in range(2):
            atom = bonds[index, side]
            neighbours[atom, degree[atom] % 2] = bonds[index, 1 - side]
            degree[atom] += 1
    for atom in range(len(numbers)):
        if numbers[atom] == _C and degree[atom] == 2:
            a = neighbours[atom, 0]
            b = neighbours[atom, 1]
            squared_a = compute_squared_distance(xyz, atom, a)
            squared_b = compute_squared_distance(xyz, atom, b)
            twice_dot_product = squared_a + squared_b - compute_squared_distance(xyz, a, b)
            if twice_dot_product > -1.4 * np.sqrt(squared_a * squared_b):  # cosine > -0.7
                return True
    return False


def perceive_bonds(numbers: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
    """Return the bonds, int32 of shape (n_bonds, 2), among atoms with `coordinates` in ångström.

    Raises InputError if a coordinate is out of range, two atoms overlap, or the unit appears to be bohr.
    """
    coordinates = np.ascontiguousarray(coordinates, float)
    if not _is_in_range(coordinates):
        raise InputError("a coordinate is not a finite number of a molecule's size")
    bonds, covalent_bond_count, first, second = _find_bonds(numbers, coordinates)
    if first >= 0:
        raise InputError(
            f"atoms {first + 1} and {second + 1} lie on top of each other; an atom may be repeated or "
            "disordered, or the coordinates may not be in angstrom"
        )
    if 2 * covalent_bond_count < len(numbers) - 1 or not len(bonds):
        _, scaled_bond_count, first, _ = _find_bonds(numbers, coordinates * _ANGSTROM_PER_BOHR)
        if (first < 0 and 2 * scaled_bond_count >= len(numbers)) or (not len(bonds) and len(numbers) > 1):
            found = "too few" if covalent_bond_count else "no"
            raise InputError(f"{found} bonds found; the coordinates may be in bohr, not angstrom")
    return bonds


@kernel
def _is_in_range(xyz: np.ndarray) -> bool:
    """Return whether every coordinate is finite and below 1e6 in magnitude."""
    n_in_range = 0
    for value in xyz.flat:
        n_in_range += abs(value) < 1e6
    return n_in_range == xyz.size


@kernel
def _find_bonds(numbers: np.ndarray, xyz: np.ndarray) -> tuple[np.ndarray, int, int, int]:
    """Return the bonds, the count of those of covalent length, and the indices of two overlapping atoms or -1, -1."""
    n_atoms = len(numbers)
    neighbours = np.empty((n_atoms, MAX_NEIGHBOURS), np.int64)
    graph = BondGraph(numbers, xyz, np.zeros(n_atoms, np.int64), neighbours)
    first, second = _add_ligand_bonds(graph)
    if first >= 0:
        return np.empty((0, 2), np.int32), 0, first, second
    for atom in range(n_atoms):
        if IS_METAL[numbers[atom]]:
            add_donor_bonds(graph, atom)
    for a in range(n_atoms):
        for b in range(a + 1, n_atoms if IS_METAL[numbers[a]] else 0):
            if IS_METAL[numbers[b]] and compute_squared_distance(xyz, a, b) < 6**2:
                add_metal_metal_bond(graph, a, b)
    bonds = list_bonds(graph)
    covalent_bond_count = 0
    for a in range(n_atoms):
        for slot in range(graph.degree[a]):
            b = graph.neighbours[a, slot]
            covalent_bond_count += a < b and compute_excess(graph, a, b) < _MAX_COVALENT_EXCESS
    fragments = label_fragments(n_atoms, bonds)
    if fragments.sum() > 0:  # in a connected graph, every label is 0
        _connect_fragments(graph, fragments)
        bonds = list_bonds(graph)
    return bonds, covalent_bond_count, -1, -1


@subroutine
def _add_ligand_bonds(graph: BondGraph) -> tuple[int, int]:
    """Add the bonds between non-metals. Return the indices of two overlapping atoms, or -1, -1."""
    numbers = graph.numbers
    xyz = graph.xyz
    nearest_atom = np.full(len(numbers), -1)
    for a in range(len(numbers)):
        for b in range(a):
            squared = compute_squared_distance(xyz, a, b)
            radius_sum = COVALENT_RADII[numbers[a]] + COVALENT_RADII[numbers[b]]
            if squared > (radius_sum + _MAX_COVALENT_EXCESS) ** 2:
                continue
            if squared < (0.45 * max(1.0, radius_sum)) ** 2:
                return b, a
            if IS_METAL[numbers[a]] or IS_METAL[numbers[b]]:
                continue
            # A hydrogen is bonded only to its nearest atom (below), unless it bridges borons.
            if min(numbers[a], numbers[b]) != _H or max(numbers[a], numbers[b]) == _B:
                add_bond(graph, a, b)
            for atom, other in ((a, b), (b, a)):
                if numbers[atom] == _H and (
                    nearest_atom[atom] < 0
                    or compute_excess(graph, a, b) < compute_excess(graph, atom, nearest_atom[atom])
                ):
                    nearest_atom[atom] = other
    for atom in range(len(numbers)):
        parent = nearest_atom[atom]
        if parent >= 0 and (numbers[parent] != _H or nearest_atom[parent] == atom):
            add_bond(graph, atom, parent)
    return -1, -1


@subroutine
def _connect_fragments(graph: BondGraph, fragments: np.ndarray) -> None:
    """Join fragments by their shortest contacts within a relaxed cutoff, as in Kruskal's algorithm.

    `fragments` is the int64 component label of each atom, and is updated in place.
    """
    numbers = graph.numbers
    xyz = graph.xyz
    excesses: list[float] = []
    pairs = []
    for a in range(len(numbers)):
        for b in range(len(numbers)):
            if fragments[a] == fragments[b] or IS_METAL[numbers[b]]:
                continue
            if compute_squared_distance(xyz, a, b) > 5**2:
                continue
            pair_excess = compute_excess(graph, a, b)
            if IS_METAL[numbers[a]]:
                cutoff = compute_cutoff(graph, a, b)
                is_candidate = pair_excess < (MAX_DONOR_EXCESS if cutoff > 0.4 else max(cutoff, 0.0) + 0.2)
                is_candidate = is_candidate and not is_screened(graph, a, b)
            else:
                # A contact with an already bonded hydrogen is a hydrogen bond, not a covalent bond.
                is_hydrogen_bond = numbers[a] == _H and graph.degree[a] > 0
                is_hydrogen_bond |= numbers[b] == _H and graph.degree[b] > 0
                is_candidate = a < b and pair_excess < _MAX_STRETCHED_EXCESS and not is_hydrogen_bond
            if is_candidate and len(excesses) < len(numbers):
                excesses.append(pair_excess)
                pairs.append((a, b))
    remaining = np.array(excesses)
    for _ in range(len(pairs)):
        nearest = np.argmin(remaining)
        remaining[nearest] = np.inf
        a, b = pairs[nearest]
        label = fragments[a]
        merged_label = fragments[b]
        if label != merged_label:
            add_bond(graph, a, b)
            for atom in range(len(numbers)):
                if fragments[atom] == merged_label:
                    fragments[atom] = label
