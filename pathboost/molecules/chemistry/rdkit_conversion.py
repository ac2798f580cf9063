"""Conversion of a `Molecule` to RDKit and SMILES, with bond orders and charges derived from its connectivity."""

from dataclasses import replace

import numpy as np
from rdkit import Chem, rdBase

from pathboost.exceptions import InputError
from pathboost.molecules.batch import pack_molecules
from pathboost.molecules.chemistry.charges import assume_charge
from pathboost.molecules.chemistry.isomers import find_trans_pairs
from pathboost.molecules.chemistry.lewis import LewisStructure, compute_lewis_structure
from pathboost.molecules.elements import IS_METAL
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.notation.stereo_marks import write_stereo_marks

_BOND_TYPES = {1: Chem.BondType.SINGLE, 2: Chem.BondType.DOUBLE, 3: Chem.BondType.TRIPLE}
_CHARGE_ATTRIBUTE = "pathboost:formal_charge"
_ORDER_ATTRIBUTE = "pathboost:bond_order"


def attach_lewis_structure(molecule: Molecule, mol: Chem.Mol) -> Molecule:
    """Return a copy that `to_rdkit`, and so a drawing, shows with the bond orders and charges of `mol`.

    Connectivity does not locate the charge of a free ion. `molecule` must be the conversion of `mol`.
    """
    mol = Chem.Mol(mol)
    with rdBase.BlockLogs():
        Chem.KekulizeIfPossible(mol)
    charges = np.zeros(molecule.n_atoms)
    charges[: mol.GetNumAtoms()] = [atom.GetFormalCharge() for atom in mol.GetAtoms()]
    orders = np.ones(len(molecule.bonds))
    orders[: mol.GetNumBonds()] = np.clip([bond.GetBondTypeAsDouble() for bond in mol.GetBonds()], 1, 3)
    return replace(
        molecule, node_attributes={_CHARGE_ATTRIBUTE: charges}, edge_attributes={_ORDER_ATTRIBUTE: orders}
    )


def to_rdkit(molecule: Molecule) -> Chem.Mol:
    """Return a Kekulé structure with the same atom and bond order, and explicit hydrogen atoms.

    Ligands have their ionic charges and dative bonds to the metal. If `molecule.charge` is known, the first metal
    gets the difference between it and the sum of the ligand charges.
    """
    if not molecule.is_chemical:
        raise InputError(f"{molecule.name or 'This graph'} is not a molecule: its nodes have no elements.")
    if _CHARGE_ATTRIBUTE in molecule.node_attributes:
        orders = molecule.edge_attributes[_ORDER_ATTRIBUTE].astype(np.uint8)
        structure = LewisStructure(orders, molecule.node_attributes[_CHARGE_ATTRIBUTE])
    else:
        structure = compute_lewis_structure(pack_molecules([molecule]))
    charges = structure.charges.astype(np.int64)
    if molecule.charge is not None:
        charges[molecule.metal_atoms[:1]] += molecule.charge - charges.sum()
    is_metal = IS_METAL[molecule.numbers]

    mol = Chem.RWMol()
    for number, charge in zip(molecule.numbers.tolist(), charges.tolist(), strict=True):
        atom = Chem.Atom(number)
        atom.SetNoImplicit(True)
        atom.SetFormalCharge(charge)
        mol.AddAtom(atom)
    for (first, second), order in zip(molecule.bonds.tolist(), structure.orders.tolist(), strict=True):
        if is_metal[first] == is_metal[second]:
            mol.AddBond(first, second, _BOND_TYPES[order])
        else:
            donor, metal = (second, first) if is_metal[first] else (first, second)
            mol.AddBond(donor, metal, Chem.BondType.DATIVE)
    # Skip sanitization: boranes and other cages violate RDKit's valence rules but must still be drawn.
    mol.UpdatePropertyCache(strict=False)
    Chem.FastFindRings(mol)
    return mol.GetMol()


def to_smiles(molecule: Molecule) -> str:
    """Return a SMILES that parses to the same graph, charge and trans pairs.

    An unknown charge is written as 0. A stereo mark does not identify the enantiomer.
    """
    mol = to_rdkit(assume_charge(molecule))
    Chem.SanitizeMol(mol, Chem.SANITIZE_SYMMRINGS | Chem.SANITIZE_SETAROMATICITY, catchErrors=True)
    mol = _collapse_hydrogens(mol, molecule)
    if (trans_pairs := find_trans_pairs(molecule)) is not None:
        skeleton_indices = np.unique(find_hydrogen_parents(molecule), return_inverse=True)[1]
        write_stereo_marks(mol, skeleton_indices[trans_pairs])
    return Chem.MolToSmiles(mol)


def find_hydrogen_parents(molecule: Molecule) -> np.ndarray:
    """Return, for each atom, the index of the atom that represents it in a skeletal formula.

    A terminal hydrogen maps to its neighbour. Hydrides, bridging hydrogens, H2 and all other atoms map to
    themselves.
    """
    parents = np.arange(molecule.n_atoms)
    numbers = molecule.numbers
    degree = np.bincount(molecule.bonds.ravel(), minlength=molecule.n_atoms)
    for atom, other in (molecule.bonds.T, molecule.bonds.T[::-1]):
        is_implicit = (
            (numbers[atom] == 1) & (degree[atom] == 1) & (numbers[other] > 1) & ~IS_METAL[numbers[other]]
        )
        parents[atom[is_implicit]] = other[is_implicit]
    return parents


def to_skeleton(molecule: Molecule) -> Chem.Mol:
    """Return `to_rdkit(molecule)` without the hydrogen atoms that a skeletal formula omits."""
    return _collapse_hydrogens(to_rdkit(molecule), molecule)


def _collapse_hydrogens(mol: Chem.Mol, molecule: Molecule) -> Chem.Mol:
    """Return a copy of `mol` in which terminal hydrogen atoms are hydrogen counts on their parent atoms."""
    parents = find_hydrogen_parents(molecule)
    edited = Chem.RWMol(mol)
    edited.BeginBatchEdit()
    for atom, group_size in enumerate(np.bincount(parents, minlength=len(parents)).tolist()):
        if group_size:
            edited.GetAtomWithIdx(atom).SetNumExplicitHs(group_size - 1)
        else:
            edited.RemoveAtom(atom)
    edited.CommitBatchEdit()
    edited.UpdatePropertyCache(strict=False)
    Chem.GetSymmSSSR(edited)
    return edited.GetMol()
