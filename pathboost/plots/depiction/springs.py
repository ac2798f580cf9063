"""The spring model of a skeletal formula: regular rings, evenly spaced bonds and soft metal bonds."""

from itertools import combinations

import numpy as np
from rdkit import Chem
from scipy.sparse.csgraph import connected_components, shortest_path

from pathboost.plots.depiction.relaxation import Springs
from pathboost.plots.depiction.skeleton import Skeleton

type RingAngles = dict[tuple[int, int, int], float]  # (lower neighbour, atom, higher neighbour) -> radians

_MAX_POLYGON_SIZE = 8  # larger rings are not drawn as regular polygons


def build_springs(skeleton: Skeleton, monodentate_length: float) -> tuple[Springs, np.ndarray]:
    """Return the springs, and the shortest-path distances (points, points) along their rest lengths.

    `monodentate_length` is the rest length of the bond between a metal and a monodentate ligand.
    """
    mol = skeleton.mol
    is_metal = skeleton.is_metal
    point_count = len(is_metal)
    is_bond = Chem.GetAdjacencyMatrix(mol, force=True).astype(bool)
    is_metal_bond = is_bond & (is_metal | is_metal[:, None])
    metal_bonds = np.argwhere(np.triu(is_metal_bond))
    ligand_bonds = np.argwhere(np.triu(is_bond & ~is_metal_bond))
    ligand_ids = _label_ligands(skeleton, is_bond & ~is_metal_bond)
    denticity = np.bincount(ligand_ids, is_metal_bond.sum(axis=1))[ligand_ids]
    rest_length, compression_stiffness, extension_stiffness = tables = np.zeros((3, point_count, point_count))

    def add_spring(first: int, second: int, length: float, compression: float, extension: float) -> None:
        """Set the rest length and the two stiffnesses of a pair, unless it already has a spring."""
        if not rest_length[first, second]:
            tables[:, first, second] = tables[:, second, first] = (length, compression, extension)

    for first, second in ligand_bonds.tolist():
        add_spring(first, second, 1, compression=1.5, extension=1)
    for first, second in metal_bonds.tolist():
        is_monodentate = min(denticity[first], denticity[second]) == 1
        length = monodentate_length if is_monodentate else 1.5
        length += 0.7 * (len(skeleton.haptic_groups.get(second, ())) > 2)
        add_spring(first, second, length, compression=0.5, extension=0.05 if is_monodentate else 0.07)
    for first, _, second in skeleton.trans_pairs.tolist():
        add_spring(first, second, 3.2, compression=0.3, extension=0)

    # Rings are regular polygons. A chelate ring gets only the polygon's angles, not its diagonals.
    ring_angles: RingAngles = {}
    for ring in _find_small_rings(mol, metal_bonds):
        size = len(ring)
        for index, atom in enumerate(ring):
            first, second = sorted((ring[index - 1], ring[(index + 1) % size]))
            ring_angles.setdefault((first, atom, second), np.pi * (size - 2) / size)
        if not is_metal[ring].any():
            for (i, first), (j, second) in combinations(enumerate(ring), 2):
                diagonal = np.sin(np.pi * (j - i) / size) / np.sin(np.pi / size)
                add_spring(first, second, diagonal, compression=0.7, extension=0.7)
    for centre, group in skeleton.haptic_groups.items():
        for atom in group:
            add_spring(centre, atom, 0.5 / np.sin(np.pi / len(group)), compression=0.5, extension=0.5)

    # A bond angle is a spring between the two neighbours, with its length from the law of cosines.
    for atom in range(point_count):
        neighbours = np.flatnonzero(is_bond[atom]).tolist()
        angles = _compute_bond_angles(skeleton, atom, neighbours, ring_angles)
        for (first, second), (angle, is_exact) in angles.items():
            a = rest_length[atom, first]
            b = rest_length[atom, second]
            length = np.sqrt(a * a + b * b - 2 * a * b * np.cos(angle))
            # Metal bonds stretch, so with one of them the length is only a lower bound.
            has_metal_bond = is_metal_bond[atom, first] or is_metal_bond[atom, second]
            stiffness = 0.06 if is_metal[atom] else 0.15 if has_metal_bond else 0.4
            add_spring(first, second, length, stiffness, stiffness if is_exact and not has_metal_bond else 0)

    # All other pairs repel each other weakly, up to their shortest-path distance.
    distances = shortest_path(rest_length, directed=False)
    distances[np.isinf(distances)] = distances[np.isfinite(distances)].max() + 2
    is_unconstrained = rest_length == 0
    np.fill_diagonal(is_unconstrained, False)
    rest_length[is_unconstrained] = distances[is_unconstrained]
    compression_stiffness[is_unconstrained] = 0.012 / distances[is_unconstrained] ** 2
    may_touch_bond = np.zeros((len(metal_bonds), point_count), bool)
    for bond, (first, second) in enumerate(metal_bonds.tolist()):
        may_touch_bond[bond, [first, second, *skeleton.haptic_groups.get(second, ())]] = True
    min_angles = _compute_min_metal_angles(skeleton, is_bond, ligand_ids)
    springs = Springs(
        rest_length=rest_length,
        compression_stiffness=compression_stiffness,
        extension_stiffness=extension_stiffness,
        min_distance=is_unconstrained * np.where(ligand_ids == ligand_ids[:, None], 1.0, 1.25),
        bonds=np.ascontiguousarray(np.concatenate([metal_bonds, ligand_bonds]), dtype=np.int64),
        metal_bond_count=len(metal_bonds),
        may_touch_bond=may_touch_bond,
        metal_angles=np.array(list(min_angles), np.int64).reshape(-1, 3),
        min_angles=np.array(list(min_angles.values()), np.float64),
    )
    return springs, distances


def _compute_min_metal_angles(
    skeleton: Skeleton, is_bond: np.ndarray, ligand_ids: np.ndarray
) -> dict[tuple[int, int, int], float]:
    """Return lower bounds in radians for the angles (donor, metal, donor) that show an isomer.

    Trans donors are collinear. Cis donors of different ligands are kept apart, since otherwise two bulky cis
    ligands would move to opposite sides and look trans.
    """
    min_angles = {}
    for metal in np.unique(skeleton.trans_pairs[:, 1]).tolist():
        donors = np.flatnonzero(is_bond[metal]).tolist()
        for first, second in combinations(donors, 2):
            if ligand_ids[first] != ligand_ids[second]:
                min_angles[first, metal, second] = np.radians(85 if len(donors) == 4 else 50)
    for first, metal, second in skeleton.trans_pairs.tolist():
        min_angles[min(first, second), metal, max(first, second)] = np.pi
    return min_angles


def _label_ligands(skeleton: Skeleton, is_ligand_bond: np.ndarray) -> np.ndarray:
    """Return the ligand index of each point. The centre of a haptic group belongs to the group's ligand."""
    adjacency = is_ligand_bond.copy()
    for centre, group in skeleton.haptic_groups.items():
        adjacency[centre, group] = True
    return connected_components(adjacency, directed=False)[1]


def _find_small_rings(mol: Chem.Mol, metal_bonds: np.ndarray) -> list[list[int]]:
    """Return the rings of the ligands, smallest first, followed by the rings of the whole complex."""
    ligands = Chem.RWMol(mol)
    for first, second in metal_bonds.tolist():
        ligands.RemoveBond(first, second)
    ring_sets = (sorted(map(list, Chem.GetSymmSSSR(graph)), key=len) for graph in (ligands, mol))
    return [ring for rings in ring_sets for ring in rings if len(ring) <= _MAX_POLYGON_SIZE]


def _compute_bond_angles(
    skeleton: Skeleton, atom: int, neighbours: list[int], ring_angles: RingAngles
) -> dict[tuple[int, int], tuple[float, bool]]:
    """Map each pair of `neighbours` to its angle at `atom` and whether that is exact or a lower bound."""
    pairs = list(combinations(neighbours, 2))
    if skeleton.is_metal[atom]:
        return dict.fromkeys(pairs, (2 * np.pi / max(len(neighbours), 2), False))
    in_ring = {(a, b): ring_angles[a, atom, b] for a, b in pairs if (a, atom, b) in ring_angles}
    if len(neighbours) == 2:
        total_order = sum(bond.GetBondTypeAsDouble() for bond in skeleton.mol.GetAtomWithIdx(atom).GetBonds())
        default_angle = np.pi if total_order >= 4 else 2 * np.pi / 3
    else:
        remaining_angle = 2 * np.pi - sum(in_ring.values())
        default_angle = max(np.pi / 3, remaining_angle / max(1, len(neighbours) - len(in_ring)))
    return {
        pair: (in_ring.get(pair, default_angle), pair in in_ring or len(neighbours) <= 3) for pair in pairs
    }
