"""The distinct C–H and N–H positions of a molecule, and substitution at them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from rdkit import Chem

from pathboost.design.parents import list_ligand_sets
from pathboost.molecules.batch import pack_molecules, refine_colours
from pathboost.molecules.bonds.fragments import select_atoms
from pathboost.molecules.chemistry.isomers import compute_isomer_hashes
from pathboost.molecules.chemistry.rdkit_conversion import find_hydrogen_parents, to_rdkit
from pathboost.molecules.elements import NUMBER_OF
from pathboost.molecules.molecule import Molecule

_CARBON = NUMBER_OF["C"]
_NITROGEN = NUMBER_OF["N"]
_REFINEMENT_ROUNDS = 16
# Two positions are equivalent if this substituent gives the same isomer at both.
_PROBE = Molecule(np.array([NUMBER_OF["At"]], np.uint8), np.empty((0, 2), np.int32), charge=0)


class Position(NamedTuple):
    """A set of equivalent atoms that bear a hydrogen."""

    edited_atoms: tuple[int, ...]  # one atom, or one per copy of its ligand
    equivalent_atoms: tuple[int, ...]
    ligand: str  # its name; empty outside a ligand of one metal
    is_aromatic_ch: bool  # and not bound to a metal, so that N can replace it


def find_positions(molecule: Molecule, all_copies: bool) -> list[Position]:
    """List the distinct C–H and N–H positions, except on N donors. `all_copies` joins the copies of a ligand."""
    numbers = molecule.numbers
    is_donor = np.zeros(molecule.n_atoms, bool)
    is_donor[molecule.bonds[np.isin(molecule.bonds[:, ::-1], molecule.metal_atoms)]] = True
    has_hydrogen = np.bincount(find_hydrogen_parents(molecule), minlength=molecule.n_atoms) > 1
    atoms = np.flatnonzero(has_hydrogen & ((numbers == _CARBON) | ((numbers == _NITROGEN) & ~is_donor)))
    if not len(atoms):
        return []
    ligand_names, copies = _match_ligand_atoms(molecule)
    edits = [copies.get(atom, (atom,)) if all_copies else (atom,) for atom in atoms.tolist()]
    hashes = compute_isomer_hashes([substitute_hydrogens(molecule, edit, _PROBE) for edit in edits])
    mol = to_rdkit(molecule)
    Chem.SanitizeMol(mol, Chem.SANITIZE_SYMMRINGS | Chem.SANITIZE_SETAROMATICITY, catchErrors=True)
    positions = []
    for index in np.sort(np.unique(hashes, return_index=True)[1]).tolist():
        atom = int(atoms[index])
        is_aromatic = mol.GetAtomWithIdx(atom).GetIsAromatic()
        positions.append(
            Position(
                edited_atoms=edits[index],
                equivalent_atoms=tuple(atoms[hashes == hashes[index]].tolist()),
                ligand=ligand_names.get(atom, ""),
                is_aromatic_ch=bool(is_aromatic and numbers[atom] == _CARBON and not is_donor[atom]),
            )
        )
    return positions


def substitute_hydrogens(molecule: Molecule, atoms: Sequence[int], group: Molecule | None) -> Molecule:
    """Replace one hydrogen of each of `atoms` by `group`, bonded by its first atom.

    With None for `group`, each atom loses its hydrogen and becomes a nitrogen.
    """
    parents = find_hydrogen_parents(molecule)
    hydrogens = [np.flatnonzero((parents == atom) & (molecule.numbers == 1))[0] for atom in atoms]
    numbers = molecule.numbers.copy()
    bonds = molecule.bonds
    charge = molecule.charge or 0
    for atom in atoms:
        if group is None:
            numbers[atom] = _NITROGEN
        else:
            bonds = np.vstack([bonds, [atom, len(numbers)], group.bonds + len(numbers)]).astype(np.int32)
            numbers = np.concatenate([numbers, group.numbers])
            charge += group.charge or 0
    is_kept = np.ones(len(numbers), bool)
    is_kept[hydrogens] = False
    return select_atoms(replace(molecule, numbers=numbers, bonds=bonds, charge=charge), is_kept)


def _match_ligand_atoms(molecule: Molecule) -> tuple[dict[int, str], dict[int, tuple[int, ...]]]:
    """Return, by atom, the name of its ligand, and an equivalent atom in each copy of that ligand."""
    names = {}
    copies = {}
    for ligand_set in list_ligand_sets(molecule):
        atoms_by_colour: dict[int, list[list[int]]] = {}
        for index, (_, atoms, ligand) in enumerate(ligand_set.sites):
            initial_colours = ligand.numbers.astype(np.uint64)
            colours = refine_colours(pack_molecules([ligand]), 0, initial_colours, _REFINEMENT_ROUNDS)
            for atom, colour in zip(atoms.tolist(), colours[1:].tolist(), strict=True):
                atoms_by_colour.setdefault(colour, [[] for _ in ligand_set.sites])[index].append(atom)
        for atoms_by_site in atoms_by_colour.values():
            first_atoms = tuple(site_atoms[0] for site_atoms in atoms_by_site)
            for atom in (atom for site_atoms in atoms_by_site for atom in site_atoms):
                names[atom] = ligand_set.ligand.name
                copies[atom] = first_atoms
    return names, copies
