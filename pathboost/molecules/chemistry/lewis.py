"""Bond orders and formal charges derived from connectivity alone, so that they do not depend on the notation.

Ligands are counted ionically: each is separated from its metal and keeps the bonding electron pair. Each unused
valence of an atom is a "slot", and a maximum matching pairs the slots of adjacent atoms into multiple bonds.
Atoms are processed in canonical order, so the resonance form does not depend on the atom order in the file.

In the kernels, `atoms`, `kinds` and `partners` are int64 of shape (n_slots,): each slot's atom, kind and matched
slot (or -1). Slot `s` can be matched with the slots `neighbours[offsets[s]:offsets[s + 1]]`.
"""

from typing import NamedTuple

import numpy as np

from pathboost.jit import kernel, subroutine
from pathboost.molecules.batch import Batch, compute_canonical_order
from pathboost.molecules.chemistry.matching import augment_matching
from pathboost.molecules.elements import GROUP, IS_METAL

# Kinds of slot, in decreasing priority for matching.
_PLAIN = 0
_DONOR = 1  # on a nitrogen donor or a side-on atom: imine or amide, alkene or allyl anion
_HYPERVALENT = 2  # P in P=O, S in S=O: a cation when unpaired
_CHALCOGEN = 3  # on an O or S donor: an anion unless a neighbour needs it, so catecholate and not quinone
_ONIUM = 4  # a lone pair of N or O: a cation when paired, as in nitro and pyridinium
_MAX_SLOTS_PER_ATOM = 4

# Rows of (kind, bit mask): each round matches free slots of `kind` with free slots of the kinds in the mask.
_MATCHING_ROUNDS = np.array(
    [(_PLAIN, 2 ** (kind + 1) - 1) for kind in range(_ONIUM + 1)]
    + [(_DONOR, 1 << _DONOR), (_HYPERVALENT, 1 << _DONOR | 1 << _CHALCOGEN)]
)


class LewisStructure(NamedTuple):
    """The bond orders and formal charges of a batch of molecules."""

    orders: np.ndarray  # uint8 (bonds,); a bond to a metal has order 1
    charges: np.ndarray  # int8 (atoms,); a metal has 0


@kernel
def compute_lewis_structure(batch: Batch) -> LewisStructure:
    """Return the bond orders and formal charges of every molecule in `batch`."""
    orders = np.ones(len(batch.bond_indices) // 2, np.uint8)
    charges = np.zeros(len(batch.numbers), np.int8)
    for molecule_index in range(len(batch.atom_offsets) - 1):
        atoms, kinds = _create_slots(batch, compute_canonical_order(batch, molecule_index), charges)
        partners = _match_slots(batch, molecule_index, atoms, kinds)
        for slot in range(len(atoms)):
            atom = atoms[slot]
            partner = partners[slot]
            if partner < 0:
                charges[atom] += 1 if kinds[slot] == _HYPERVALENT else 0 if kinds[slot] == _ONIUM else -1
                continue
            charges[atom] += kinds[slot] == _ONIUM
            for edge in range(batch.neighbour_offsets[atom], batch.neighbour_offsets[atom + 1]):
                bond = batch.bond_indices[edge]
                if partner > slot and batch.neighbours[edge] == atoms[partner] and orders[bond] < 3:
                    orders[bond] += 1
    return LewisStructure(orders, charges)


@subroutine
def count_metal_neighbours(batch: Batch, atom: int) -> int:
    """Return the number of metals that are bonded to `atom`."""
    count = 0
    for edge in range(batch.neighbour_offsets[atom], batch.neighbour_offsets[atom + 1]):
        count += IS_METAL[batch.numbers[batch.neighbours[edge]]]
    return count


@subroutine
def is_side_on(batch: Batch, atom: int) -> bool:
    """Return whether `atom` and a non-metal neighbour are bonded to the same metal, as in a haptic ring."""
    for metal_edge in range(batch.neighbour_offsets[atom], batch.neighbour_offsets[atom + 1]):
        metal = batch.neighbours[metal_edge]
        if not IS_METAL[batch.numbers[metal]]:
            continue
        for edge in range(batch.neighbour_offsets[atom], batch.neighbour_offsets[atom + 1]):
            other = batch.neighbours[edge]
            if batch.numbers[other] > 1 and not IS_METAL[batch.numbers[other]]:
                for other_edge in range(batch.neighbour_offsets[other], batch.neighbour_offsets[other + 1]):
                    if batch.neighbours[other_edge] == metal:
                        return True
    return False


@subroutine
def _create_slots(batch: Batch, order: np.ndarray, charges: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `atoms` and `kinds` for the atom indices in `order`.

    Charges that do not depend on the matching are written to `charges`, int8 of shape (n_atoms,).
    """
    atoms = np.empty(_MAX_SLOTS_PER_ATOM * len(order), np.int64)
    kinds = np.empty(_MAX_SLOTS_PER_ATOM * len(order), np.int64)
    slot_count = 0
    for atom in order:
        number = batch.numbers[atom]
        group = 17 if number == 1 else GROUP[number]
        metal_count = count_metal_neighbours(batch, atom)
        degree = batch.neighbour_offsets[atom + 1] - batch.neighbour_offsets[atom] - metal_count
        free_valences = (3 if group == 13 else 18 - group) - degree
        kind = _PLAIN
        if number == 0 or IS_METAL[number] or (free_valences < 0 and (number == 1 or group in (14, 18))):
            free_valences = 0
        elif free_valences < 0:
            if group == 13:
                charges[atom] = -1 if degree == 4 else 0
            elif number < 10:
                charges[atom] = 1
            elif degree > 4:
                charges[atom] = free_valences % 2 * -1
            free_valences = -free_valences if number > 10 and degree <= 4 else 0
            kind = _HYPERVALENT
        elif metal_count and free_valences:
            if group == 14 and not is_side_on(batch, atom):
                free_valences -= 1
                charges[atom] = -1
            else:
                kind = _CHALCOGEN if group >= 16 else _DONOR
        for _ in range(free_valences):
            atoms[slot_count] = atom
            kinds[slot_count] = kind
            slot_count += 1
        if number in (7, 8) and not metal_count and 0 < degree < 19 - group:
            atoms[slot_count] = atom
            kinds[slot_count] = _ONIUM
            slot_count += 1
    return atoms[:slot_count], kinds[:slot_count]


@subroutine
def _match_slots(batch: Batch, molecule_index: int, atoms: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Return `partners` for one molecule. In each round, slots on carbon are matched first."""
    start = batch.atom_offsets[molecule_index]
    first_slot = np.full(batch.atom_offsets[molecule_index + 1] - start, len(atoms))
    for slot in range(len(atoms) - 1, -1, -1):
        first_slot[atoms[slot] - start] = slot
    # Build sorted adjacency lists of the slots.
    offsets = np.zeros(len(atoms) + 1, np.int64)
    adjacent = [0 for _ in range(0)]  # an empty list whose type numba can infer
    for slot in range(len(atoms)):
        for edge in range(batch.neighbour_offsets[atoms[slot]], batch.neighbour_offsets[atoms[slot] + 1]):
            other = first_slot[batch.neighbours[edge] - start]
            while other < len(atoms) and atoms[other] == batch.neighbours[edge]:
                position = len(adjacent)
                while position > offsets[slot] and adjacent[position - 1] > other:
                    position -= 1
                adjacent.insert(position, other)
                other += 1
        offsets[slot + 1] = len(adjacent)
    neighbours = np.array(adjacent, np.int64)
    partners = np.full(len(atoms), -1)
    for kind, mask in _MATCHING_ROUNDS:
        allowed = (mask >> kinds) & 1 == 1
        if kind == _DONOR:
            _match_pyrrole_donors(batch, atoms, kinds, offsets, neighbours, partners, allowed)
        for is_carbon in (True, False):
            for slot in range(len(atoms)):
                is_selected = kinds[slot] == kind and (batch.numbers[atoms[slot]] == 6) == is_carbon
                if is_selected and partners[slot] < 0 and (kind != _DONOR or allowed[slot]):
                    augment_matching(slot, offsets, neighbours, partners, allowed)
    return partners


@subroutine
def _match_pyrrole_donors(
    batch: Batch,
    atoms: np.ndarray,
    kinds: np.ndarray,
    offsets: np.ndarray,
    neighbours: np.ndarray,
    partners: np.ndarray,
    allowed: np.ndarray,
) -> None:
    """Match at most half of the pyrrole N donors, so that a porphyrin is a dianion and not neutral.

    All pyrrole donors are then cleared in `allowed`, bool of shape (n_slots,).
    """
    is_pyrrole = np.zeros(len(atoms), np.bool_)
    for slot in range(len(atoms)):
        if kinds[slot] == _DONOR and batch.numbers[atoms[slot]] == 7:
            is_pyrrole[slot] = _is_in_pyrrole(batch, atoms, slot, offsets, neighbours)
    for slot in range(len(atoms)):
        if is_pyrrole[slot] and partners[slot] < 0:
            pyrrole_count = matched_count = 0
            for other in range(len(atoms)):
                pyrrole_count += is_pyrrole[other]
                matched_count += is_pyrrole[other] and partners[other] >= 0
            if 2 * (matched_count + 2) <= pyrrole_count:
                augment_matching(slot, offsets, neighbours, partners, is_pyrrole)
        allowed[slot] &= not is_pyrrole[slot]


@subroutine
def _is_in_pyrrole(
    batch: Batch, atoms: np.ndarray, slot: int, offsets: np.ndarray, neighbours: np.ndarray
) -> bool:
    """Return whether the atom of `slot` forms a five-membered ring with four unsaturated carbons."""
    for alpha_1 in neighbours[offsets[slot] : offsets[slot + 1]]:
        for alpha_2 in neighbours[offsets[slot] : offsets[slot + 1]]:
            for beta_1 in neighbours[offsets[alpha_1] : offsets[alpha_1 + 1]]:
                for beta_2 in neighbours[offsets[alpha_2] : offsets[alpha_2 + 1]]:
                    are_carbons = atoms[alpha_1] < atoms[alpha_2]
                    for member in (alpha_1, alpha_2, beta_1, beta_2):
                        are_carbons &= batch.numbers[atoms[member]] == 6
                    for edge in range(offsets[beta_1], offsets[beta_1 + 1]):
                        if are_carbons and neighbours[edge] == beta_2:
                            return True
    return False
