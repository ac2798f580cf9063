"""Parsing of InChI strings."""

from rdkit import Chem, rdBase

from pathboost.exceptions import InputError
from pathboost.molecules.diagnostics import quote_value
from pathboost.molecules.io.limits import MAX_ATOMS
from pathboost.molecules.notation.smiles_syntax import normalize_typography, parse_smiles_text

_PREFIX = "InChI="


def is_inchi(text: str) -> bool:
    """Return whether `text` starts with the prefix of an InChI, in any case. Its layers are not checked."""
    return text.lstrip()[: len(_PREFIX)].casefold() == _PREFIX.casefold()


def parse_line_notation(text: str) -> Chem.Mol:
    """Return the unsanitized RDKit molecule of `text`, an InChI or a SMILES."""
    return _parse_inchi(text) if is_inchi(text) else parse_smiles_text(text)


def _parse_inchi(text: str) -> Chem.Mol:
    """Return the unsanitized RDKit molecule of the InChI `text`, with every hydrogen count fixed."""
    body = normalize_typography(text.strip())[len(_PREFIX) :]
    mol = None
    if len(body) <= 10 * MAX_ATOMS and body.isascii() and len(body.split()) == 1:
        with rdBase.BlockLogs():
            mol = Chem.MolFromInchi(_PREFIX + body, sanitize=False, removeHs=False)
    if mol is None or not mol.GetNumAtoms():
        raise InputError(f"invalid InChI {quote_value(text)}")
    for atom in mol.GetAtoms():
        atom.SetNoImplicit(True)
    return mol
