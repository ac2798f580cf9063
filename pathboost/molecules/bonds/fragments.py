"""Connected components of a molecule, and removal of counter-ions and solvent."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from pathboost.jit import kernel
from pathboost.molecules.chemistry.charges import balance_counter_ions
from pathboost.molecules.diagnostics import format_list
from pathboost.molecules.elements import GROUP, IS_METAL, SYMBOLS
from pathboost.molecules.molecule import Molecule


@kernel
def label_fragments(n_atoms: int, bonds: np.ndarray) -> np.ndarray:
    """Label each atom with the lowest atom index in its connected component, by union-find.

    `bonds` is int32 of shape (n_bonds, 2). The result is int64 of shape (n_atoms,).
    """
    root = np.arange(n_atoms)
    for bond in range(len(bonds)):
        a = np.int64(bonds[bond, 0])
        b = np.int64(bonds[bond, 1])
        while root[a] != a:
            root[a] = root[root[a]]
            a = root[a]
        while root[b] != b:
            root[b] = root[root[b]]
            b = root[b]
        root[max(a, b)] = min(a, b)
    for atom in range(n_atoms):
        root[atom] = root[root[atom]]
    return root


def remove_counterions_and_solvent(
    molecule: Molecule, notes: list[str], atom_charges: np.ndarray | None = None
) -> Molecule:
    """Keep the fragments that contain a metal centre or, if there are none, all but bare group 1 and 2 ions.

    The removed formulas are appended to `notes`. If atoms are removed, the charge becomes the sum of the
    remaining `atom_charges`, or None without them. A complex written without charges balances its counter-ions.
    """
    fragments = label_fragments(molecule.n_atoms, molecule.bonds)
    if not np.count_nonzero(fragments):
        return molecule
    numbers = molecule.numbers
    degrees = np.bincount(molecule.bonds.ravel(), minlength=len(numbers))
    is_metal = IS_METAL[numbers]
    # An alkali metal with one bond, as in a sulfonate written O[Na], is part of a salt and not a centre.
    is_centre = is_metal & (degrees > (GROUP[numbers] == 1))
    if is_centre.any():
        kept = np.isin(fragments, fragments[is_centre])
    else:
        is_bare_metal = is_metal & (degrees == 0)
        kept = ~(is_bare_metal & (GROUP[numbers] <= 2))
        if unbonded_metals := sorted({SYMBOLS[z] for z in numbers[is_bare_metal & kept]}):
            notes.append(
                f"{', '.join(unbonded_metals)} has no bonds to any ligand, so only paths within the ligands apply; "
                "draw the bonds to the metal to use the rest"
            )
    if kept.all() or not kept.any():
        return molecule
    no_bonds = molecule.bonds[:0]
    removed = (Molecule(numbers[fragments == root], no_bonds) for root in np.unique(fragments[~kept]))
    notes.append(describe_removed_fragments(removed))
    charge = None if atom_charges is None else int(atom_charges[kept].sum())
    if atom_charges is not None and is_centre.any():
        has_charged_metal = bool(atom_charges[kept & is_metal].any())
        charge = balance_counter_ions(charge or 0, int(atom_charges[~kept].sum()), has_charged_metal, notes)
    return replace(select_atoms(molecule, kept), charge=charge, multiplicity=None)


def describe_removed_fragments(fragments: Iterable[Molecule]) -> str:
    """Return the note that lists the formulas of `fragments` as counter-ions or solvent."""
    formula_counts = Counter(fragment.formula for fragment in fragments)
    names = [formula if count == 1 else f"{count} × {formula}" for formula, count in formula_counts.items()]
    return f"set aside as counter-ion or solvent: {format_list(names, 10)}"


def select_atoms(molecule: Molecule, kept: np.ndarray) -> Molecule:
    """Return the subgraph of the atoms for which the boolean mask `kept` is true."""
    kept_bonds = kept[molecule.bonds].all(axis=1)
    new_indices = np.cumsum(kept, dtype=np.int32) - 1
    trans_pairs = molecule.trans_pairs
    if trans_pairs is not None:
        trans_pairs = new_indices[trans_pairs[kept[trans_pairs].all(axis=1)]]
    return replace(
        molecule,
        numbers=molecule.numbers[kept],
        bonds=new_indices[molecule.bonds[kept_bonds]],
        trans_pairs=trans_pairs if trans_pairs is not None and len(trans_pairs) else None,
        coordinates=None if molecule.coordinates is None else molecule.coordinates[kept],
        node_attributes={name: column[kept] for name, column in molecule.node_attributes.items()},
        edge_attributes={name: column[kept_bonds] for name, column in molecule.edge_attributes.items()},
    )
