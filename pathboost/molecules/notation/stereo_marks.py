"""Conversion between trans pairs and the SMILES stereo marks @SP, @TB and @OH, as RDKit stores them.

RDKit numbers a mark relative to the order of the atom's bonds, with hydrogens and vacant sites last.
"""

from collections.abc import Sequence

import numpy as np
from rdkit import Chem

from pathboost.molecules.chemistry.isomers import COORDINATION_NUMBERS, is_cis_only
from pathboost.molecules.elements import SYMBOLS
from pathboost.molecules.molecule import Molecule

_PERMUTATION_PROPERTY = "_chiralPermutation"
_SITE_COUNTS = {
    Chem.ChiralType.CHI_SQUAREPLANAR: 4,
    Chem.ChiralType.CHI_TRIGONALBIPYRAMIDAL: 5,
    Chem.ChiralType.CHI_OCTAHEDRAL: 6,
}
# By site count, one word per mark number from 1: consecutive digits are the indices of two trans sites.
_TRANS_SITES = {
    4: "0213 0123 0312",
    5: "04 04 03 03 02 02 01 01 14 13 14 13 12 12 24 23 34 34 23 24",
    6: "051324 051324 041325 051423 041523 031425 031524 051234 041235 051234 041235 031245 031245 051423 "
    "041523 041325 031524 031425 021435 021534 021345 021345 021534 021435 012435 012534 012345 012345 "
    "012534 012435",
}


def read_stereo_marks(atoms: Sequence[Chem.Atom], molecule: Molecule, notes: list[str]) -> np.ndarray | None:
    """Return the trans pairs that the marks on `atoms` state, or None. `molecule` has the same atom order."""
    rows = []
    for metal in molecule.metal_atoms.tolist():
        site_count = _SITE_COUNTS.get(atoms[metal].GetChiralTag())
        if site_count is None or not atoms[metal].HasProp(_PERMUTATION_PROPERTY):
            continue
        donors = molecule.neighbours(metal).tolist()
        number = atoms[metal].GetUnsignedProp(_PERMUTATION_PROPERTY)
        arrangements = _list_arrangements(site_count, len(donors))
        if len(donors) > site_count or number > len(arrangements):
            notes.append(
                f"the stereo mark on {SYMBOLS[molecule.numbers[metal]]} does not fit its {len(donors)} bonds, "
                "so the isomer is unknown"
            )
        elif number and len(donors) in COORDINATION_NUMBERS:
            pairs = sorted(sorted((donors[a], donors[b])) for a, b in arrangements[number - 1])
            if any(is_cis_only(molecule, first, metal, second) for first, second in pairs):
                notes.append(
                    f"the stereo mark on {SYMBOLS[molecule.numbers[metal]]} puts the ends of a small chelate "
                    "ring trans, which is impossible, so the isomer is unknown"
                )
            else:
                rows += [(first, metal, second) for first, second in pairs]
    return np.array(rows, np.int32) if rows else None


def write_stereo_marks(mol: Chem.Mol, trans_pairs: np.ndarray) -> None:
    """Mark each metal of `trans_pairs` in `mol`, in place. Of two enantiomers, the lower mark is written."""
    for metal in np.unique(trans_pairs[:, 1]).tolist():
        atom = mol.GetAtomWithIdx(metal)
        donors = [bond.GetOtherAtomIdx(metal) for bond in atom.GetBonds()]
        expected = {
            tuple(sorted(map(donors.index, pair)))
            for pair in trans_pairs[trans_pairs[:, 1] == metal, ::2].tolist()
        }
        for tag, site_count in _SITE_COUNTS.items():
            arrangements = _list_arrangements(site_count, len(donors))
            if len(donors) <= site_count and expected in arrangements:
                atom.SetChiralTag(tag)
                atom.SetUnsignedProp(_PERMUTATION_PROPERTY, arrangements.index(expected) + 1)
                break


def _list_arrangements(site_count: int, donor_count: int) -> list[set[tuple[int, ...]]]:
    """Return, per mark of a polyhedron with `site_count` sites, the trans pairs among the first `donor_count`."""
    return [
        {(int(a), int(b)) for a, b in zip(word[::2], word[1::2], strict=True) if int(b) < donor_count}
        for word in _TRANS_SITES[site_count].split()
    ]
