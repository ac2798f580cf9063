"""Rules that decide which atoms are bonded to a metal.

Every length here is an "excess": an interatomic distance minus the sum of the two covalent radii, in ångström.
The thresholds were fitted to the coordination numbers of tmQM; benchmarks/bond_perception.py evaluates them on
held-out complexes.
"""

import numpy as np

from pathboost.jit import subroutine
from pathboost.molecules.bonds.contacts import (
    BondGraph,
    add_bond,
    compute_angle,
    compute_cosine,
    compute_excess,
    get_neighbours,
    is_bonded,
)
from pathboost.molecules.elements import GROUP, IS_METAL, PERIOD

# Atomic numbers.
_H, _B, _C, _N, _O, _F = 1, 5, 6, 7, 8, 9
_NI, _ZN, _PD, _AG, _PT, _AU, _HG = 28, 30, 46, 47, 78, 79, 80

MAX_DONOR_EXCESS = 0.95
_SHORT_BOND_EXCESS = 0.2  # no penalty applies to a bond up to this excess
_MAX_RING_ATOM_EXCESS = 0.8
_NO_BOND_CUTOFF = -9.0  # below every possible excess
_UNREACHABLE = 99  # the path length of an atom that the ring search does not visit


@subroutine
def add_donor_bonds(graph: BondGraph, metal: int) -> None:
    """Bond `metal` to its donor atoms, nearest first, since each cutoff depends on the donors already bonded."""
    excesses = np.full(len(graph.numbers), MAX_DONOR_EXCESS)  # this value excludes an atom
    for atom in range(len(excesses)):
        if not IS_METAL[graph.numbers[atom]]:
            excesses[atom] = compute_excess(graph, metal, atom)
    for _ in range(len(excesses)):
        atom = int(np.argmin(excesses))
        if excesses[atom] >= MAX_DONOR_EXCESS:
            break
        cutoff = compute_cutoff(graph, metal, atom)
        if excesses[atom] > _SHORT_BOND_EXCESS and cutoff > _SHORT_BOND_EXCESS:
            cutoff -= _compute_cutoff_penalty(graph, metal, atom)
        if excesses[atom] < cutoff and not is_screened(graph, metal, atom):
            add_bond(graph, metal, atom)
        excesses[atom] = MAX_DONOR_EXCESS
    _complete_haptic_rings(graph, metal)


@subroutine
def compute_cutoff(graph: BondGraph, metal: int, atom: int) -> float:
    """Return the largest excess at which `atom` bonds to `metal`, given its element and substituents."""
    number = graph.numbers[atom]
    substituent_count = boron_count = bound_neighbour_count = heaviest_neighbour = 0
    for other in get_neighbours(graph, atom):
        if not IS_METAL[graph.numbers[other]]:
            substituent_count += 1
            heaviest_neighbour = max(heaviest_neighbour, graph.numbers[other])
            boron_count += graph.numbers[other] == _B
            bound_neighbour_count += is_bonded(graph, other, metal)
    if number == _H:
        # Hydrides, H2, B–H and Si–H can bond to a metal; an agostic C–H or a nearby N–H cannot.
        is_on_heavy_group_14 = heaviest_neighbour > _F and GROUP[heaviest_neighbour] == 14
        can_bond = heaviest_neighbour <= _H or heaviest_neighbour == _B or is_on_heavy_group_14
        return 0.45 if can_bond else _NO_BOND_CUTOFF
    if substituent_count >= 4 and boron_count < 2:
        return _SHORT_BOND_EXCESS if GROUP[number] <= 14 else 0.0  # saturated, and not a vertex of a cage
    if number in (_B, _C):
        return 0.7 if bound_neighbour_count >= 2 else 0.45
    if bound_neighbour_count or (GROUP[number] == 17 and substituent_count):
        return 0.33  # side-on, or a halogen that is already bonded
    if number == _O:
        return 0.62
    return 0.7 if GROUP[number] == 17 or (number == _N and substituent_count == 3) else 0.8


@subroutine
def _compute_cutoff_penalty(graph: BondGraph, metal: int, atom: int) -> float:
    """Return the reduction of the cutoff for a crowded metal or a lone pair that points away from it."""
    number = graph.numbers[atom]
    penalty = 0.0
    for donor in get_neighbours(graph, metal):
        if is_bonded(graph, donor, atom):
            return 0.0  # `atom` extends a haptic ligand and occupies no new coordination site
        if compute_angle(graph, donor, metal, atom) < 67:
            penalty = max(penalty, 0.15)  # the second oxygen of a chelating carboxylate or nitrate
        for other in get_neighbours(graph, atom):
            if graph.degree[other] >= 4 and other != metal and is_bonded(graph, donor, other):
                penalty = 0.25  # the second oxygen of a chelating sulfonate or phosphate
    for other in get_neighbours(graph, atom):
        if number == _C and graph.numbers[other] == _C and compute_excess(graph, metal, other) < 0.35:
            return 0.0  # one end of an alkene
    if GROUP[number] == 15 and graph.degree[atom] >= 2:
        penalty += 0.4 * (1 + _compute_direction_cosine(graph, metal, atom, only_bound=False))
    return penalty + _compute_saturation_penalty(graph, metal)


@subroutine
def _compute_saturation_penalty(graph: BondGraph, metal: int) -> float:
    """Return the cutoff penalty of a saturated metal: square-planar d8, linear d10 or six-coordinate 3d."""
    number = graph.numbers[metal]
    donors = get_neighbours(graph, metal)
    if number == _NI and len(donors) == 4:
        # Short bonds indicate low-spin nickel; the high-spin ion accepts five or six donors.
        mean_excess = 0.0
        for donor in donors:
            mean_excess += compute_excess(graph, metal, donor) / 4
        return min(0.4, max(0.0, -3 * mean_excess))
    if number in (_PD, _PT, _AU) and len(donors) == 4:
        return 0.4
    if number in (_AG, _AU) and len(donors) == 2 and compute_angle(graph, donors[0], metal, donors[1]) > 160:
        return 0.35
    if number == _ZN and len(donors) >= 4:
        return 0.15
    if PERIOD[number] == 4 and 8 <= GROUP[number] <= 10 and len(donors) >= 6:
        return 0.2
    if number in (_NI, _HG):
        return -0.12  # the tabulated radii are those of square-planar Ni and linear Hg, which are small
    return 0.1 if PERIOD[number] > 4 and 7 <= GROUP[number] <= 11 else 0.0


@subroutine
def is_screened(graph: BondGraph, metal: int, atom: int) -> bool:
    """Return whether neighbours of `atom` lie between it and `metal`, as at the C of a chelating carboxylate."""
    excess = compute_excess(graph, metal, atom)
    closer_donor_count = 0
    for other in get_neighbours(graph, atom):
        number = graph.numbers[other]
        if IS_METAL[number]:
            continue
        is_bound = is_bonded(graph, other, metal)
        max_angle = 105 if number == _H else 85 if not is_bound else 92 if number in (_B, _C) else 82
        if compute_angle(graph, metal, other, atom) > max_angle:
            return True
        if is_bound and GROUP[number] >= 15:
            closer_donor_count += excess > compute_excess(graph, metal, other) + 0.05
    return closer_donor_count >= 2 and _compute_direction_cosine(graph, metal, atom, only_bound=True) > 0.7


@subroutine
def _compute_direction_cosine(graph: BondGraph, metal: int, atom: int, only_bound: bool) -> float:
    """Return the cosine between the mean bond vector of `atom` and the vector from `atom` to `metal`.

    It is -1 if the lone pair points at the metal. With `only_bound`, the mean covers only the neighbours that are
    bonded to `metal`.
    """
    projection = squared_norm = 0.0
    for first in get_neighbours(graph, atom):
        if not only_bound or is_bonded(graph, first, metal):
            projection += compute_cosine(graph, first, atom, metal)
            for second in get_neighbours(graph, atom):
                if not only_bound or is_bonded(graph, second, metal):
                    squared_norm += compute_cosine(graph, first, atom, second)
    return projection / np.sqrt(max(squared_norm, 1e-6))


@subroutine
def _complete_haptic_rings(graph: BondGraph, metal: int) -> None:
    """Bond `metal` to all atoms of each 5- to 8-membered ring in which it has two adjacent donors."""
    donors = get_neighbours(graph, metal).copy()
    for a in donors:
        for b in donors:
            if a < b and is_bonded(graph, a, b):
                from_a = _compute_path_lengths(graph, metal, a, b)
                from_b = _compute_path_lengths(graph, metal, b, a)
                if 4 <= from_a[b] <= 7:
                    for atom in range(len(from_a)):
                        if from_a[atom] + from_b[atom] == from_a[b]:
                            add_bond(graph, metal, atom)


@subroutine
def _compute_path_lengths(graph: BondGraph, metal: int, start: int, skipped: int) -> np.ndarray:
    """Return the number of bonds from `start` to each atom, as int64 of shape (n_atoms,).

    The breadth-first search visits only unsaturated atoms near `metal`, and omits the bond from `start` to
    `skipped`.
    """
    lengths = np.full(len(graph.numbers), _UNREACHABLE)
    lengths[start] = 0
    queue = [start]
    for atom in queue:
        for other in get_neighbours(graph, atom):
            is_skipped_bond = atom == start and other == skipped
            if lengths[other] < _UNREACHABLE or is_skipped_bond or IS_METAL[graph.numbers[other]]:
                continue
            is_unsaturated = graph.degree[other] - is_bonded(graph, other, metal) <= 3
            if is_unsaturated and compute_excess(graph, metal, other) < _MAX_RING_ATOM_EXCESS:
                lengths[other] = lengths[atom] + 1
                queue.append(other)
    return lengths


@subroutine
def add_metal_metal_bond(graph: BondGraph, a: int, b: int) -> None:
    """Bond the metals `a` and `b` if they are close. An oxo, amido or halide bridge lowers the cutoff."""
    cutoff = 0.25
    for bridge in get_neighbours(graph, a):
        number = graph.numbers[bridge]
        if not IS_METAL[number] and is_bonded(graph, bridge, b):
            if min(GROUP[graph.numbers[a]], GROUP[graph.numbers[b]]) <= 3:
                cutoff = _NO_BOND_CUTOFF
            elif number in (_N, _O) or GROUP[number] == 17:
                cutoff = min(cutoff, -0.45)
    if compute_excess(graph, a, b) < cutoff:
        add_bond(graph, a, b)
