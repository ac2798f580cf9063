"""SD files of designed molecules."""

from collections.abc import Sequence

import pandas as pd
from rdkit import Chem
from rdkit.Chem import rdDepictor

from pathboost.molecules.chemistry.rdkit_conversion import to_skeleton
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.tables.number_parsing import cell_to_text


def to_sdf(molecules: Sequence[Molecule], table: pd.DataFrame) -> bytes:
    """Encode `molecules` as V3000 records with 2D coordinates, each with its row of `table` as data fields.

    A 2D record cannot state a coordination isomer, so the `smiles` field is the complete description.
    """
    records = []
    for molecule, row in zip(molecules, table.to_dict("records"), strict=True):
        mol = to_skeleton(molecule)
        rdDepictor.Compute2DCoords(mol)
        mol.SetProp("_Name", _to_line(molecule.name)[:80])
        records.append(Chem.MolToMolBlock(mol, kekulize=False, forceV3000=True))
        for title, cell in row.items():
            if text := _to_line(cell_to_text(cell)):
                records.append(f">  <{_to_line(str(title)).replace('<', '(').replace('>', ')')}>\n{text}\n\n")
        records.append("$$$$\n")
    return "".join(records).encode("utf-8", "replace")


def _to_line(text: str) -> str:
    """Return `text` on one line that cannot be taken for the end of a record."""
    line = " ".join(text.split())
    return f" {line}" if line.startswith(("$$$$", "M  END")) else line
