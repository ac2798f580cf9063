"""The skeletal formula of a molecule: the atoms, bonds and charges that are drawn."""

from typing import NamedTuple

import networkx as nx
import numpy as np
from rdkit import Chem

from pathboost.molecules.chemistry.isomers import find_trans_pairs
from pathboost.molecules.chemistry.rdkit_conversion import find_hydrogen_parents, to_skeleton
from pathboost.molecules.elements import IS_METAL
from pathboost.molecules.molecule import Molecule

# The metal–donor bond type by the ionic charge of a terminal donor: -2 is oxo or imido, -3 is nitrido.
_BOND_TYPE_BY_CHARGE = {-2: Chem.BondType.DOUBLE, -3: Chem.BondType.TRIPLE}


class Skeleton(NamedTuple):
    """A skeletal formula. Its points are the drawn atoms, followed by the centre of each haptic group."""

    mol: Chem.Mol  # one atom per point; a haptic group is bonded to its metal through its centre only
    atom_to_point: np.ndarray  # int (atoms,): an implicit hydrogen maps to the point of its neighbour
    haptic_groups: dict[int, list[int]]  # centre point -> the points of its group
    is_metal: np.ndarray  # bool (points,)
    trans_pairs: np.ndarray  # int64 (pairs, 3): the points (donor, metal, donor) to draw in a straight line


def build_skeleton(molecule: Molecule) -> Skeleton:
    """Make hydrogens implicit, draw metal bonds as covalent and uncharged, and merge haptic bonds."""
    drawn_atoms, atom_to_point = np.unique(find_hydrogen_parents(molecule), return_inverse=True)
    mol = Chem.RWMol(to_skeleton(molecule))
    is_metal = IS_METAL[molecule.numbers[drawn_atoms]]
    graph = nx.Graph(bond for bond in atom_to_point[molecule.bonds].tolist() if bond[0] != bond[1])
    metals = [metal for metal in np.flatnonzero(is_metal).tolist() if metal in graph]
    donors_by_metal = {metal: [atom for atom in graph[metal] if not is_metal[atom]] for metal in metals}
    graph.remove_nodes_from(metals)

    haptic_groups = {}
    for metal, donors in donors_by_metal.items():
        mol.GetAtomWithIdx(metal).SetFormalCharge(0)
        for donor in donors:
            atom = mol.GetAtomWithIdx(donor)
            is_terminal = sum(is_metal[neighbour.GetIdx()] for neighbour in atom.GetNeighbors()) == 1
            charge = atom.GetFormalCharge() if is_terminal else 0
            bond_type = _BOND_TYPE_BY_CHARGE.get(charge, Chem.BondType.SINGLE)
            mol.GetBondBetweenAtoms(metal, donor).SetBondType(bond_type)
            _clear_donor_charge(atom)
        for group in map(sorted, nx.connected_components(graph.subgraph(donors))):
            if _is_haptic(mol, group):
                haptic_groups[_add_haptic_centre(mol, metal, group)] = group
    mol.UpdatePropertyCache(strict=False)
    is_metal = np.append(is_metal, np.zeros(len(haptic_groups), bool))
    trans_pairs = _map_trans_pairs(molecule, atom_to_point, haptic_groups)
    return Skeleton(mol.GetMol(), atom_to_point, haptic_groups, is_metal, trans_pairs)


def _map_trans_pairs(
    molecule: Molecule, atom_to_point: np.ndarray, haptic_groups: dict[int, list[int]]
) -> np.ndarray:
    """Return the trans pairs of `molecule` as points, with the centre of a haptic group in place of its atoms."""
    pairs = find_trans_pairs(molecule)
    points = np.empty((0, 3), np.int64) if pairs is None else atom_to_point[pairs].astype(np.int64)
    for centre, group in haptic_groups.items():
        is_member = np.isin(points, group)
        points[is_member] = centre
        if is_member.sum() > 1:  # one point cannot be opposite two donors
            points = points[~is_member.any(axis=1)]
    return points


def _clear_donor_charge(donor: Chem.Atom) -> None:
    """Remove the charge of `donor` and its counter-charge, so that M–Cl, M–C≡O and carbenes look neutral."""
    for bond in donor.GetBonds():
        neighbour = bond.GetOtherAtom(donor)
        if bond.GetBondTypeAsDouble() > 1 and donor.GetFormalCharge() < 0 < neighbour.GetFormalCharge():
            neighbour.SetFormalCharge(0)
            if bond.GetBondType() == Chem.BondType.DOUBLE:
                bond.SetBondType(Chem.BondType.SINGLE)
    donor.SetFormalCharge(0)


def _is_haptic(mol: Chem.Mol, group: list[int]) -> bool:
    """Return whether the contiguous donors in `group` are a multiple bond, or three or more atoms."""
    if len(group) == 2:
        return mol.GetBondBetweenAtoms(*group).GetBondType() != Chem.BondType.SINGLE
    return len(group) > 2


def _add_haptic_centre(mol: Chem.RWMol, metal: int, group: list[int]) -> int:
    """Replace the bonds from `metal` to `group` by one bond to a new dummy atom, and return its index."""
    centre = Chem.Atom(6)
    centre.SetNoImplicit(True)
    centre_index = mol.AddAtom(centre)
    for atom in group:
        mol.RemoveBond(metal, atom)
    mol.AddBond(metal, centre_index, Chem.BondType.SINGLE)
    return centre_index
