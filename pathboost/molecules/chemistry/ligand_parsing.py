"""Parsing of free ligands from SMILES, cached by canonical SMILES."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from rdkit import Chem, rdBase

from pathboost.exceptions import InputError
from pathboost.molecules.chemistry.counter_ions import add_omitted_charges
from pathboost.molecules.chemistry.rdkit_conversion import attach_lewis_structure
from pathboost.molecules.diagnostics import quote_value
from pathboost.molecules.elements import GROUP, IS_METAL
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.notation.free_ligands import normalize_ligand, sanitize_ligand
from pathboost.molecules.notation.haptic import has_few_rings
from pathboost.molecules.notation.inchi import parse_line_notation
from pathboost.molecules.notation.normalization import from_rdkit
from pathboost.molecules.notation.smiles_syntax import parse_smiles_text

MAX_LIGAND_ATOMS = 500  # without hydrogens; choosing donors takes cubic time in this number
CACHE_SIZE = 4096  # distinct ligands

_INPUT_INDEX_PROPERTY = "input_index"
# A ligand that is written "Cl" is chloride, not hydrogen chloride.
_HALIDES = {symbol: f"[{symbol}-]" for symbol in ("F", "Cl", "Br", "I")}


@dataclass(frozen=True, eq=False)
class Ligand:
    """A free ligand, counter-ion or solvent molecule. Donor indices count the atoms of `smiles`."""

    smiles: str  # canonical, without stereochemistry
    mol: Chem.Mol  # parsed from `smiles`
    molecule: Molecule  # the atoms of `mol` in the same order, then the hydrogens

    @cached_property
    def drawable_molecule(self) -> Molecule:
        """`molecule`, to be drawn with the charges and bond orders of `smiles`."""
        return attach_lewis_structure(self.molecule, self.mol)

    @property
    def candidate_atoms(self) -> list[int]:
        """The indices of the atoms that could bind a metal: all but metals and saturated C, Si and N."""
        numbers = self.molecule.numbers
        degrees = np.bincount(self.molecule.bonds.ravel(), minlength=len(numbers))
        is_saturated = ((GROUP[numbers] == 14) | (numbers == 7)) & (degrees >= 4)
        return np.flatnonzero((~is_saturated & ~IS_METAL[numbers])[: self.mol.GetNumAtoms()]).tolist()


@lru_cache(maxsize=CACHE_SIZE)
def parse_ligands(text: str) -> tuple[Ligand, ...]:
    """Return one `Ligand` per fragment of `text`, a SMILES or an InChI."""
    fragments = split_fragments(parse_line_notation(text))
    return tuple(load_canonical_ligand(_HALIDES.get(smiles, smiles)) for smiles, _ in fragments)


def parse_ligand(smiles: str) -> Ligand:
    """Return the `Ligand` of `smiles`, which must have one fragment.

    Examples
    --------
    >>> parse_ligand("N1=CC=CC=C1").smiles
    'c1ccncc1'
    """
    ligands = parse_ligands(smiles)
    if len(ligands) != 1:
        raise InputError(f"{quote_value(smiles)} is not one ligand: it has {len(ligands)} fragments")
    return ligands[0]


@lru_cache(maxsize=CACHE_SIZE)
def load_canonical_ligand(smiles: str) -> Ligand:
    """Return the `Ligand` of a `smiles` from `split_fragments`."""
    mol = parse_smiles_text(smiles)
    try:
        molecule = from_rdkit(mol, [])
    except InputError as error:
        raise InputError(f"invalid ligand {quote_value(smiles)} ({error})") from error
    sanitize_ligand(mol)
    return Ligand(smiles, mol, molecule)


def split_fragments(mol: Chem.Mol) -> list[tuple[str, list[int]]]:
    """Return each fragment's canonical SMILES, and the index in `mol` of each atom of that SMILES."""
    if mol.GetNumAtoms() > 20 * MAX_LIGAND_ATOMS:
        raise InputError(f"the ligands have more than {20 * MAX_LIGAND_ATOMS:,} atoms")
    mol = Chem.Mol(mol)
    for index in range(mol.GetNumAtoms()):
        atom = mol.GetAtomWithIdx(index)
        atom.SetIntProp(_INPUT_INDEX_PROPERTY, index)
        atom.SetAtomMapNum(0)
        if not atom.GetAtomicNum():
            raise InputError("a ligand has a placeholder atom (*); write the free ligand without it")
    add_omitted_charges(mol)
    return [_canonicalize(part) for part in Chem.GetMolFrags(mol, asMols=True, sanitizeFrags=False)]


def canonicalize_donors(donors: Mapping[str, Sequence[int]]) -> dict[str, tuple[int, ...]]:
    """Convert `donors`, zero-based atom indices by ligand SMILES in any spelling, to canonical SMILES."""
    return dict(_canonicalize_entry(smiles, tuple(indices)) for smiles, indices in donors.items())


@lru_cache(maxsize=CACHE_SIZE)
def _canonicalize_entry(smiles: str, indices: tuple[int, ...]) -> tuple[str, tuple[int, ...]]:
    ligand = parse_ligand(smiles)
    input_indices = split_fragments(parse_smiles_text(smiles))[0][1]
    if smiles == ligand.smiles:
        input_indices.sort()  # canonicalization could exchange symmetry-equivalent atoms
    if invalid_indices := [index for index in indices if index not in input_indices]:
        raise InputError(
            f"the ligand {quote_value(smiles)} has no donor atom {invalid_indices[0]}; "
            f"its atoms are numbered from 0 to {max(input_indices)}"
        )
    return ligand.smiles, tuple(sorted({input_indices.index(index) for index in indices}))


def _canonicalize(fragment: Chem.Mol) -> tuple[str, list[int]]:
    """Return the canonical SMILES of `fragment`, and the input index of each atom of that SMILES."""
    if fragment.GetNumHeavyAtoms() > MAX_LIGAND_ATOMS or not has_few_rings(fragment):
        raise InputError(f"a ligand has more than {MAX_LIGAND_ATOMS} atoms, or too many rings")
    with rdBase.BlockLogs():
        try:
            fragment.UpdatePropertyCache(strict=False)
            fragment = Chem.RemoveHs(fragment, sanitize=False, updateExplicitCount=True)
            normalize_ligand(fragment)
            smiles = Chem.MolToSmiles(fragment, isomericSmiles=False)
        except (RuntimeError, ValueError) as error:
            raise InputError("a ligand has a bond or a charge that no molecule can have") from error
    order = fragment.GetPropsAsDict(includePrivate=True, includeComputed=True)["_smilesAtomOutputOrder"]
    return smiles, [fragment.GetAtomWithIdx(index).GetIntProp(_INPUT_INDEX_PROPERTY) for index in order]
