"""Recognition of dative bonds that are written as a cationic donor with no balancing charge on the metal.

`Cl[Pt](Cl)([NH3+])[NH3+]` is cisplatin in this convention, although its formal charges sum to +2.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from rdkit import Chem

from pathboost.molecules.bonds.fragments import label_fragments, select_atoms
from pathboost.molecules.chemistry.charges import find_unusual_oxidation_states
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.notation.donors import get_substituents, sum_metal_bond_orders


def remove_onium_charges(
    atoms: Sequence[Chem.Atom], molecule: Molecule, atom_charges: np.ndarray, notes: list[str]
) -> None:
    """Subtract the charges that only mark dative bonds from `atom_charges`, one per atom of `molecule`."""
    metals = molecule.metal_atoms.tolist()
    onium_atoms = {
        onium.GetIdx()
        for metal in metals
        if atom_charges[metal] >= 0
        for donor in get_substituents(atoms[metal])
        if (onium := _find_onium_atom(donor)) is not None
    }
    if not onium_atoms:
        return
    if len(onium_atoms) == 1 and _is_literal_cation(molecule, next(iter(onium_atoms)), atom_charges):
        return
    atom_charges[list(onium_atoms)] -= 1
    notes.append(
        "positive donors such as [P+] or [NH3+], with no balancing charge on the metal, are read as neutral "
        "ligands with dative bonds; give the charge of an ion on its metal or in a column"
    )


def _find_onium_atom(donor: Chem.Atom) -> Chem.Atom | None:
    """Return the atom whose charge of +1 comes from a covalent bond between `donor` and a metal, or None.

    It is the donor itself or, as in M–C≡[O+] and in a carbene, a multiply bonded neighbour of a carbon donor.
    """
    if (donor.GetAtomicNum() != 6 and donor.GetFormalCharge() <= 0) or not sum_metal_bond_orders(donor):
        return None
    candidates = [donor]
    if donor.GetAtomicNum() == 6:
        bonds = (bond for bond in donor.GetBonds() if bond.GetBondTypeAsDouble() > 1)
        candidates = [bond.GetOtherAtom(donor) for bond in bonds]
    for atom in candidates:
        # In a nitro or a sulfoxide ligand, an adjacent anion balances the charge.
        neighbour_charge = sum(min(other.GetFormalCharge(), 0) for other in get_substituents(atom))
        if atom.GetFormalCharge() > -neighbour_charge and atom.GetAtomicNum() in (
            7,
            8,
            15,
            16,
            33,
            34,
            51,
            52,
        ):
            return atom
    return None


def _is_literal_cation(molecule: Molecule, onium_atom: int, atom_charges: np.ndarray) -> bool:
    """Return whether only the written charge gives a usual oxidation state, as in C[Hg][P+](C)(C)C."""
    fragments = label_fragments(molecule.n_atoms, molecule.bonds)
    kept = fragments == fragments[onium_atom]
    fragment = select_atoms(molecule, kept)
    charge = int(atom_charges[kept].sum())
    literal, conventional = find_unusual_oxidation_states(
        [replace(fragment, charge=charge), replace(fragment, charge=charge - 1)]
    )
    return bool(conventional) and not literal
