"""Hückel frontier orbitals of each conjugated system. Energies are in units of |β| above α of carbon."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from pathboost.jit import kernel, subroutine
from pathboost.molecules.batch import Batch, hash_uint64
from pathboost.molecules.chemistry.lewis import LewisStructure
from pathboost.molecules.elements import IS_METAL
from pathboost.paths.labels import AtomProperties

MAX_SYSTEM_SIZE = 400  # atoms; larger systems get NaN, since diagonalisation takes cubic time

# Van-Catledge, J. Org. Chem. 1980, 45, 4801. By atomic number: the Coulomb parameter h and the resonance
# parameter k to carbon, for an atom that contributes one π electron and for one that contributes two.
_PARAMETERS = np.zeros((119, 2, 2))
_PARAMETERS[:, :, 1] = 0.7
_PARAMETERS[5] = [(-0.45, 0.73), (-0.45, 0.73)]
_PARAMETERS[6] = [(0.0, 1.0), (0.0, 1.0)]
_PARAMETERS[7] = [(0.51, 1.02), (1.37, 0.89)]
_PARAMETERS[8] = [(0.97, 1.06), (2.09, 0.66)]
_PARAMETERS[15] = [(0.19, 0.77), (0.75, 0.76)]
_PARAMETERS[[16, 34, 52]] = [(0.46, 0.81), (1.11, 0.69)]  # Se and Te take the values of S

# Pauling electronegativity minus that of carbon, by atomic number. It is 0 for hydrogen and for metals.
_POLARITIES = np.zeros(119)
_POLARITIES[[5, 7, 8, 9, 14, 15, 16, 17, 35, 53]] = [
    -0.51,
    0.49,
    0.89,
    1.43,
    -0.65,
    -0.36,
    0.03,
    0.61,
    0.41,
    0.11,
]
# Changes of the Coulomb parameter h; a positive one lowers the levels. Stored models depend on these values.
_SUBSTITUENT_SHIFT = 0.25  # per unit of polarity of an atom on the π system
_REMOTE_SHIFT = 0.08  # per unit of polarity of that atom's neighbours, such as the F of CF3
_ALKYL_SHIFT = -0.1
_DONOR_SHIFT = 0.3  # for a neutral donor; an anionic donor has the opposite shift
_ANIONIC_DONOR_ORDER = ((6,), (8, 16, 34), (7, 15))  # C, then O, S and Se, then N and P


class ConjugatedSystems(NamedTuple):
    """System i has the atoms `members[starts[i]:starts[i + 1]]`. Systems are sorted by molecule."""

    starts: np.ndarray  # int64 (systems + 1,)
    members: np.ndarray  # int64 (conjugated atoms,)
    has_donor: np.ndarray  # bool (systems,); the remaining fields are float64 (systems,)
    homo: np.ndarray
    lumo: np.ndarray
    donation: np.ndarray  # the density of the filled orbitals on the donors, weighted by exp(-2 |energy|)
    acceptance: np.ndarray  # the same for the empty orbitals


def compute_coulomb_shifts(batch: Batch, atoms: AtomProperties, lewis: LewisStructure) -> np.ndarray:
    """Return the change of each atom's h by the inductive effects of its substituents and of a bonded metal."""
    numbers = batch.numbers
    adjacency = sparse.csr_array(
        (np.ones(len(batch.neighbours)), batch.neighbours, batch.neighbour_offsets), (len(numbers),) * 2
    )
    polarities = _POLARITIES[numbers]
    effects = _SUBSTITUENT_SHIFT * polarities + _REMOTE_SHIFT * (adjacency @ polarities)
    effects += _ALKYL_SHIFT * (numbers == 6)
    is_substituent = ~atoms.is_conjugated & ~IS_METAL[numbers] & (numbers > 1)
    donor_shifts = _DONOR_SHIFT * (atoms.is_donor + 2 * _compute_donor_charges(batch, atoms, lewis))
    return adjacency @ (effects * is_substituent) + donor_shifts


def _compute_donor_charges(batch: Batch, atoms: AtomProperties, lewis: LewisStructure) -> np.ndarray:
    """Return each atom's share, from -1 to 0, of the negative charge of its conjugated system.

    The charge goes to the donors, group by group of `_ANIONIC_DONOR_ORDER` and evenly within a group. Unlike the
    formal charges in `lewis`, the result is the same for every resonance structure.
    """
    starts, members, _ = _find_components(batch, atoms.is_conjugated)
    system_count = len(starts) - 1
    system_indices = np.repeat(np.arange(system_count), np.diff(starts))
    remaining = np.minimum(np.bincount(system_indices, lewis.charges[members], system_count), 0)
    charges = np.zeros(len(batch.numbers))
    for numbers in _ANIONIC_DONOR_ORDER:
        is_in_group = atoms.is_donor[members] & np.isin(batch.numbers[members], numbers)
        donor_counts = np.bincount(system_indices[is_in_group], minlength=system_count)
        assigned = np.maximum(remaining, -donor_counts)
        remaining = remaining - assigned
        shares = assigned / np.maximum(donor_counts, 1)
        charges[members[is_in_group]] = shares[system_indices[is_in_group]]
    return charges


def solve_conjugated_systems(
    batch: Batch, atoms: AtomProperties, lewis: LewisStructure, coupling: np.ndarray, shifts: np.ndarray
) -> ConjugatedSystems:
    """Find the conjugated systems and diagonalise the Hückel matrix of each.

    `coupling` (float64) scales β for each entry of `batch.neighbours`; an empty array means no scaling.
    `shifts` (float64) is added to each atom's h; an empty array means no shifts.
    """
    starts, members, local_indices = _find_components(batch, atoms.is_conjugated)
    system_count = len(starts) - 1
    has_donor = np.zeros(system_count, np.bool_)
    systems = ConjugatedSystems(starts, members, has_donor, *np.full((4, system_count), np.nan))
    _solve_systems(batch, atoms, lewis, coupling, shifts, local_indices, systems)
    return systems


@kernel
def _solve_systems(
    batch: Batch,
    atoms: AtomProperties,
    lewis: LewisStructure,
    coupling: np.ndarray,
    shifts: np.ndarray,
    local_indices: np.ndarray,  # from `_find_components`
    systems: ConjugatedSystems,
) -> None:
    """Fill the fields of `systems` that follow `members`, for `solve_conjugated_systems`."""
    starts, members, has_donor, homo, lumo, donation, acceptance = systems
    slots = np.full(len(starts), -1)  # a direct-mapped cache of solved systems, since most ligands recur
    hashes = np.zeros(len(starts), np.uint64)
    for system in range(len(starts) - 1):
        system_atoms = members[starts[system] : starts[system + 1]]
        for atom in system_atoms:
            has_donor[system] |= atoms.is_donor[atom]
        if len(system_atoms) > MAX_SYSTEM_SIZE:
            continue
        matrix, electrons = _build_hamiltonian(batch, atoms, lewis, coupling, system_atoms, local_indices)
        for index in range(len(system_atoms) if len(shifts) else 0):
            matrix[index, index] -= shifts[system_atoms[index]]
        filled_count = min(max((electrons + 1) // 2, 1), len(system_atoms) - 1)
        hashes[system] = _hash_system(matrix, filled_count, atoms.is_donor[system_atoms])
        slot = hashes[system] % np.uint64(len(slots))
        solved = slots[slot]
        slots[slot] = system
        if solved >= 0 and hashes[solved] == hashes[system]:
            for field in (homo, lumo, donation, acceptance):
                field[system] = field[solved]
            continue
        if has_donor[system]:
            levels, orbitals = np.linalg.eigh(matrix)
            donation[system] = acceptance[system] = 0
            for level in range(len(levels)):
                density = 0.0
                for index in range(len(system_atoms)):
                    density += orbitals[index, level] ** 2 if atoms.is_donor[system_atoms[index]] else 0.0
                density *= np.exp(-2 * abs(levels[level]))
                if level < filled_count:
                    donation[system] += density
                else:
                    acceptance[system] += density
        else:
            levels = np.linalg.eigvalsh(matrix)
        homo[system] = levels[filled_count - 1]
        lumo[system] = levels[filled_count]


@subroutine
def _hash_system(matrix: np.ndarray, filled_count: int, is_donor: np.ndarray) -> np.uint64:
    """Return a hash of all that determines the orbitals of one system. `is_donor` is bool per row of `matrix`."""
    bits = matrix.view(np.uint64)
    value = np.uint64(filled_count)
    for row in range(len(matrix)):
        for column in range(row + 1):
            if matrix[row, column] or row == column:
                value = hash_uint64(
                    hash_uint64(value ^ bits[row, column]) + np.uint64(2 * column + is_donor[row])
                )
    return value


@kernel
def _find_components(batch: Batch, atom_mask: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find the connected components of the atoms in `atom_mask` (bool (atoms,)) by breadth-first search.

    Return `starts` and `members` as in `ConjugatedSystems`, and each atom's index in its component, or -1.
    """
    local_indices = np.full(len(atom_mask), -1)
    members = np.flatnonzero(atom_mask)  # overwritten, as the queue of the search
    starts = [0]
    for seed in members.copy():
        if local_indices[seed] >= 0:
            continue
        head = starts[-1]
        tail = head + 1
        members[head] = seed
        local_indices[seed] = 0
        while head < tail:
            atom = members[head]
            for slot in range(batch.neighbour_offsets[atom], batch.neighbour_offsets[atom + 1]):
                neighbour = batch.neighbours[slot]
                if atom_mask[neighbour] and local_indices[neighbour] < 0:
                    members[tail] = neighbour
                    local_indices[neighbour] = tail - starts[-1]
                    tail += 1
            head += 1
        starts.append(tail)
    return np.array(starts), members, local_indices


@subroutine
def _build_hamiltonian(
    batch: Batch,
    atoms: AtomProperties,
    lewis: LewisStructure,
    coupling: np.ndarray,  # as in `solve_conjugated_systems`
    system_atoms: np.ndarray,  # int64 (atoms of the system,)
    local_indices: np.ndarray,  # int64 (atoms,): each atom's index in its system
) -> tuple[np.ndarray, int]:
    """Return the Hückel matrix of one conjugated system, and its number of π electrons."""
    matrix = np.zeros((len(system_atoms), len(system_atoms)))
    electrons = 0
    for index, atom in enumerate(system_atoms):
        h, k = _PARAMETERS[batch.numbers[atom], 0 if atoms.is_unsaturated[atom] else 1]
        matrix[index, index] = -h
        in_multiple_bond = False
        for slot in range(batch.neighbour_offsets[atom], batch.neighbour_offsets[atom + 1]):
            other = batch.neighbours[slot]
            if atoms.is_conjugated[other]:
                in_multiple_bond |= lewis.orders[batch.bond_indices[slot]] > 1
                scale = coupling[slot] if len(coupling) else 1.0
                other_k = _PARAMETERS[batch.numbers[other], 0 if atoms.is_unsaturated[other] else 1, 1]
                matrix[index, local_indices[other]] = -k * other_k * scale
        # Outside a multiple bond, boron contributes an empty orbital and any other atom a lone pair.
        electrons += 1 if in_multiple_bond else 0 if batch.numbers[atom] == 5 else 2
    return matrix, electrons
