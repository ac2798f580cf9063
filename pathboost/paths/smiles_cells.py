"""The molecule in a table cell of SMILES, such as a substrate, a solvent mixture or a salt."""

import re
from dataclasses import replace
from functools import lru_cache

import numpy as np
from rdkit import Chem, rdBase

from pathboost.exceptions import InputError
from pathboost.molecules.batch import compute_graph_hashes
from pathboost.molecules.formats.smiles import from_smiles
from pathboost.molecules.molecule import Molecule

_COMPONENT_SEPARATOR = re.compile(r"\s\+\s|[.,;\s]")
_STEREO_MARK = re.compile(r"[@/\\]")


@lru_cache(maxsize=2**14)
def parse_smiles_cell(text: str) -> Molecule | None:
    """Return every component in `text` as one graph, or None if `text` is blank or not SMILES.

    Counter-ions are kept, since K2CO3 and Cs2CO3 are different reagents. The result's name identifies the molecule
    in any spelling without disclosing its structure: the formula, any stereodescriptors and a hash of the graph.
    """
    components = [component for component in _COMPONENT_SEPARATOR.split(text) if component]
    # The second attempt reads a CXSMILES extension, or a ring bond across a dot.
    for texts in (components, [text]) if text else ():
        try:
            parts = [from_smiles([component], []) for component in texts]
        except InputError:
            continue
        if parts:
            molecule = _combine_molecules(parts)
            descriptors = ",".join(sorted(label for part in texts for label in _find_stereodescriptors(part)))
            graph_hash = int(compute_graph_hashes([molecule])[0]) % 16**6
            prefix = f"({descriptors})-" if descriptors else ""
            return replace(molecule, name=f"{prefix}{molecule.formula} #{graph_hash:06x}")
    return None


def _combine_molecules(parts: list[Molecule]) -> Molecule:
    offsets = np.cumsum([0, *(part.n_atoms for part in parts)]).tolist()
    return Molecule(
        numbers=np.concatenate([part.numbers for part in parts]),
        bonds=np.concatenate([part.bonds + offset for part, offset in zip(parts, offsets, strict=False)]),
        charge=sum(part.charge or 0 for part in parts),
    )


def _find_stereodescriptors(smiles: str) -> list[str]:
    """Return the CIP label (R, S, E or Z) of each stereocentre and double bond that `smiles` specifies."""
    if not _STEREO_MARK.search(smiles):
        return []
    with rdBase.BlockLogs():
        mol = Chem.MolFromSmiles(smiles)
    if mol is None:
        return []
    atom_labels = [atom.GetProp("_CIPCode") for atom in mol.GetAtoms() if atom.HasProp("_CIPCode")]
    bond_names = {Chem.BondStereo.STEREOE: "E", Chem.BondStereo.STEREOZ: "Z"}
    return atom_labels + [
        bond_names[bond.GetStereo()] for bond in mol.GetBonds() if bond.GetStereo() in bond_names
    ]
