"""Conversion of an RDKit molecule, with bond orders and implicit hydrogens, to a `Molecule`."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from rdkit import Chem, rdBase

from pathboost.exceptions import InputError
from pathboost.molecules.bonds.contacts import COVALENT_RADII
from pathboost.molecules.bonds.fragments import remove_counterions_and_solvent
from pathboost.molecules.bonds.hydrogens import omits_hydrogens
from pathboost.molecules.bonds.perception import perceive_bonds
from pathboost.molecules.chemistry.counter_ions import add_omitted_charges
from pathboost.molecules.elements import GROUP, IS_METAL, SYMBOLS
from pathboost.molecules.io.limits import check_bond_density, check_size
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.notation.donors import count_free_valences, count_implicit_hydrogens
from pathboost.molecules.notation.haptic import expand_haptic_bonds, has_few_rings
from pathboost.molecules.notation.onium_donors import remove_onium_charges
from pathboost.molecules.notation.protonation import find_neutral_donors
from pathboost.molecules.notation.stereo_marks import read_stereo_marks

_BOND_TYPES = {
    0: Chem.BondType.DATIVE,
    1: Chem.BondType.SINGLE,
    1.5: Chem.BondType.AROMATIC,
    2: Chem.BondType.DOUBLE,
    3: Chem.BondType.TRIPLE,
}
_HYDROGEN_BOND = Chem.BondType.HYDROGEN


def from_rdkit(mol: Chem.Mol, notes: list[str]) -> Molecule:
    """Convert an RDKit molecule, sanitized or not. Atoms keep their order, and added hydrogens follow them."""
    check_bond_density(mol.GetNumAtoms(), mol.GetNumBonds())
    with rdBase.BlockLogs():
        try:
            return _normalize_mol(Chem.RWMol(mol), notes)
        except (RuntimeError, Chem.MolSanitizeException) as error:
            raise InputError("a bond or an atom has a type or a charge that no molecule can have") from error


def _normalize_mol(mol: Chem.RWMol, notes: list[str]) -> Molecule:
    """Expand haptic bonds, add hydrogens, validate, and remove counter-ions. Modifies `mol`."""
    atoms, numbers = _get_atoms_and_numbers(mol)
    has_metal = IS_METAL[numbers].any()
    may_be_salt = has_metal and len(Chem.GetMolFrags(mol)) > 1
    if may_be_salt and GROUP[numbers[IS_METAL[numbers]]].max() > 2:
        add_omitted_charges(mol)
    may_have_centroid_markers = may_be_salt and mol.GetNumConformers()
    if may_have_centroid_markers or not numbers.all():
        expand_haptic_bonds(mol)
        atoms, numbers = _get_atoms_and_numbers(mol)
    hydrogen_notes: list[str] = []
    hydrogens, donors = _assign_hydrogens(mol, atoms, numbers, hydrogen_notes)
    bonds = _get_bond_array(mol)
    coordinates = None
    is_complete_geometry = False
    if mol.GetNumConformers() and mol.GetConformer().Is3D():
        positions = mol.GetConformer().GetPositions()
        has_explicit_hydrogens = _has_explicit_hydrogens(numbers, bonds, hydrogens)
        if not has_explicit_hydrogens and is_geometry(numbers, bonds, positions, bool(hydrogens.any())):
            has_explicit_hydrogens = not omits_hydrogens(numbers, bonds, positions)
        lacks_hydrogens = bool(hydrogens.any()) and not has_explicit_hydrogens
        if is_geometry(numbers, bonds, positions, lacks_hydrogens):
            coordinates = positions
            is_complete_geometry = has_explicit_hydrogens
            bonds = _add_missing_metal_bonds(numbers, bonds, positions)
    if is_complete_geometry:
        hydrogens[:] = 0  # the listed atoms are more reliable than the bond orders that a converter inferred
    else:
        _check_query_bonds(mol, numbers)
        _check_valences(mol, numbers, donors)
        notes += dict.fromkeys(hydrogen_notes)
    charges = np.array([atom.GetFormalCharge() for atom in atoms])
    molecule = add_hydrogens(Molecule(numbers, bonds, coordinates, int(charges.sum())), hydrogens)
    atom_charges = np.concatenate([charges, np.zeros(molecule.n_atoms - len(charges), int)])
    if has_metal:
        trans_pairs = read_stereo_marks(atoms, molecule, notes) if coordinates is None else None
        has_cation = (charges[~IS_METAL[numbers]] > 0).any()
        if has_cation:
            remove_onium_charges(atoms, molecule, atom_charges, notes)
        if has_cation or trans_pairs is not None:
            molecule = replace(molecule, charge=int(atom_charges.sum()), trans_pairs=trans_pairs)
    return remove_counterions_and_solvent(molecule, notes, atom_charges)


def build_rdkit_mol(numbers: np.ndarray, orders: Mapping[tuple[int, ...], float]) -> Chem.RWMol:
    """Build an RDKit molecule from atomic numbers and bond `orders`, where 1.5 is aromatic and 0 is dative."""
    mol = Chem.RWMol()
    for number in numbers.tolist():
        mol.AddAtom(Chem.Atom(number))
    for (a, b), order in orders.items():
        if a != b and mol.GetBondBetweenAtoms(a, b) is None:
            mol.AddBond(*((b, a) if IS_METAL[numbers[a]] else (a, b)), _BOND_TYPES[order])
    return mol


def count_missing_hydrogens(mol: Chem.RWMol, notes: list[str]) -> np.ndarray:
    """Return each atom's implicit hydrogen count, as implied by its bonds and charge."""
    with rdBase.BlockLogs():
        return _assign_hydrogens(mol, *_get_atoms_and_numbers(mol), notes)[0]


def add_hydrogens(molecule: Molecule, counts: np.ndarray) -> Molecule:
    """Append `counts[i]` hydrogen atoms to atom i. Their coordinates and attributes are NaN or empty."""
    hydrogen_count = int(counts.sum())
    if not hydrogen_count:
        return molecule
    atom_count = molecule.n_atoms + hydrogen_count
    check_size(atom_count)
    new_bonds = np.empty((hydrogen_count, 2), np.int32)
    new_bonds[:, 0] = np.repeat(np.arange(molecule.n_atoms), counts)
    new_bonds[:, 1] = np.arange(molecule.n_atoms, atom_count)

    def pad_column(column: np.ndarray) -> np.ndarray:
        fill_value = "" if column.dtype.kind == "U" else np.nan
        return np.concatenate([column, np.full((hydrogen_count, *column.shape[1:]), fill_value)])

    return replace(
        molecule,
        numbers=np.concatenate([molecule.numbers, np.ones(hydrogen_count, np.uint8)]),
        bonds=np.concatenate([molecule.bonds, new_bonds]),
        coordinates=None if molecule.coordinates is None else pad_column(molecule.coordinates),
        node_attributes={name: pad_column(column) for name, column in molecule.node_attributes.items()},
        edge_attributes={name: pad_column(column) for name, column in molecule.edge_attributes.items()},
    )


def _get_atoms_and_numbers(mol: Chem.Mol) -> tuple[list[Chem.Atom], np.ndarray]:
    atoms = list(map(mol.GetAtomWithIdx, range(mol.GetNumAtoms())))
    return atoms, np.array([atom.GetAtomicNum() for atom in atoms], np.uint8)


def _get_bond_array(mol: Chem.Mol) -> np.ndarray:
    """Return the bonds other than hydrogen bonds, as int32 of shape (n_bonds, 2)."""
    bonds = map(mol.GetBondWithIdx, range(mol.GetNumBonds()))
    pairs = [
        (bond.GetBeginAtomIdx(), bond.GetEndAtomIdx())
        for bond in bonds
        if bond.GetBondType() != _HYDROGEN_BOND
    ]
    return np.array(pairs, np.int32).reshape(-1, 2)


def _assign_hydrogens(
    mol: Chem.RWMol, atoms: list[Chem.Atom], numbers: np.ndarray, notes: list[str]
) -> tuple[np.ndarray, set[int]]:
    """Set the hydrogen counts of donors in `mol`. Return all atoms' counts, and the indices of the donors."""
    metals = np.flatnonzero(IS_METAL[numbers]).tolist()
    donors = {other.GetIdx() for metal in metals for other in atoms[metal].GetNeighbors()}.difference(metals)
    if metals:
        Chem.FastFindRings(mol)
    neutral = {index for metal in metals for index in find_neutral_donors(atoms[metal], notes)}
    for index in donors:
        atom = atoms[index]
        if not atom.GetNoImplicit():
            hydrogen_count = (
                count_free_valences(atom) if index in neutral else count_implicit_hydrogens(atom, notes)
            )
            added = max(0, hydrogen_count - atom.GetNumRadicalElectrons())
            atom.SetNumExplicitHs(atom.GetNumExplicitHs() + added)
            atom.SetNoImplicit(True)
    for index in metals:
        # Among metals, only the group 14 atoms of R3SnH and R3PbH have implicit hydrogens.
        if GROUP[numbers[index]] != 14 or atoms[index].GetDegree() != 3:
            atoms[index].SetNoImplicit(True)
    mol.UpdatePropertyCache(strict=False)
    return np.array([atom.GetTotalNumHs() for atom in atoms]), donors


def _check_query_bonds(mol: Chem.Mol, numbers: np.ndarray) -> None:
    """Raise InputError for a bond without an order, except to a metal, where V2000 uses it for a π bond."""
    if not mol.HasQuery():
        return
    for bond in mol.GetBonds():
        ends = [bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()]
        if bond.GetBondType() == Chem.BondType.UNSPECIFIED and not IS_METAL[numbers[ends]].any():
            raise InputError(
                f"the bond from atom {ends[0] + 1} to {ends[1] + 1} has no order, as in a search query"
            )


def _check_valences(mol: Chem.Mol, numbers: np.ndarray, donors: set[int]) -> None:
    """Raise InputError for an invalid valence or aromatic ring, except near metals and in boranes."""
    checks = Chem.SANITIZE_CLEANUP | Chem.SANITIZE_PROPERTIES
    if has_few_rings(mol):
        checks |= Chem.SANITIZE_KEKULIZE
    for problem in Chem.DetectChemistryProblems(mol, checks):
        is_kekulization_error = problem.GetType() == "KekulizeException"
        indices = list(problem.GetAtomIndices()) if is_kekulization_error else [problem.GetAtomIdx()]
        neighbours = {
            other.GetIdx() for index in indices for other in mol.GetAtomWithIdx(index).GetNeighbors()
        }
        number = numbers[indices[0]]
        if donors.intersection(indices) or IS_METAL[numbers[indices]].any():
            continue
        is_near_boron = 5 in numbers[[*indices, *neighbours]]
        if is_near_boron or (donors & neighbours and (is_kekulization_error or number in (7, 8))):
            continue
        atom_label = f"atom {indices[0] + 1} ({SYMBOLS[number]})"
        if problem.GetType() == "AtomValenceException":
            raise InputError(f"{atom_label} has more bonds than its valence allows; a charge may be missing")
        raise InputError(
            f"{atom_label} is marked aromatic, but its ring cannot be; an N–H or a charge may be missing"
        )


def is_geometry(
    numbers: np.ndarray, bonds: np.ndarray, coordinates: np.ndarray, lacks_hydrogens: bool
) -> bool:
    """Return whether `coordinates` have plausible bond lengths in ångström. Many programs label 2D as 3D."""
    if not np.abs(coordinates).max() < 1e6 or not np.ptp(coordinates, axis=0).any():
        return False
    lengths = np.linalg.norm(coordinates[bonds[:, 0]] - coordinates[bonds[:, 1]], axis=1)
    excess = lengths - COVALENT_RADII[numbers[bonds]].sum(axis=1)
    plausible = np.abs(excess) < np.where(IS_METAL[numbers[bonds]].any(axis=1), 0.6, 0.37)
    if np.ptp(coordinates[:, 2]) < 1e-3:
        to_hydrogen = (numbers[bonds] == 1).any(axis=1)
        return not lacks_hydrogens and bool(plausible.all() and (excess[to_hydrogen] < 0.15).all())
    return bool(plausible.sum() >= 0.6 * len(bonds))


def _has_explicit_hydrogens(numbers: np.ndarray, bonds: np.ndarray, implicit_counts: np.ndarray) -> bool:
    """Return whether a geometry lists all its hydrogens, rather than none or only those on heteroatoms."""
    ch_bond_count = (np.sort(numbers[bonds], axis=1) == (1, 6)).all(axis=1).sum()
    return bool(ch_bond_count and ch_bond_count >= implicit_counts.sum() / 2)


def _add_missing_metal_bonds(numbers: np.ndarray, bonds: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
    """Return `bonds` plus the perceived bonds of each metal that has none, as many converters write it."""
    is_unbonded_metal = IS_METAL[numbers] & (GROUP[numbers] > 2)
    is_unbonded_metal[bonds] = False
    if not is_unbonded_metal.any():
        return bonds
    perceived = perceive_bonds(numbers, coordinates)
    return np.concatenate([bonds, perceived[is_unbonded_metal[perceived].any(axis=1)]])
