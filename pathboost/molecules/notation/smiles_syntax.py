"""Parsing of SMILES text to an unsanitized RDKit molecule, with messages that name the syntax error."""

import re

from rdkit import Chem, rdBase

from pathboost.exceptions import InputError
from pathboost.molecules.diagnostics import quote_value
from pathboost.molecules.io.limits import MAX_ATOMS

_PARSER_PARAMS = Chem.SmilesParserParams()
_PARSER_PARAMS.sanitize = _PARSER_PARAMS.removeHs = _PARSER_PARAMS.parseName = False
_BRACKET_ATOM = re.compile(r"\[[^\[\]]*\]")
_SMILES_CHARACTERS = re.compile(r"[!-~]+(\s+\|[ -~]*\|)?")
_REACTION_ARROW = re.compile(r"(?<!-)>")  # "->" is a dative bond
# Characters that typesetting substitutes in a SMILES. Invisible ones are deleted.
_ASCII_EQUIVALENTS = str.maketrans(
    {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)}  # full-width forms
    | dict.fromkeys("\u2010\u2011\u2012\u2013\u2014\u2015\u2212\u207b\u2500", "-")
    | dict.fromkeys("\u2550\ua78a\ue5fb", "=")
    | dict.fromkeys("\u2261\u2262\ue5fc", "#")
    | dict.fromkeys("\u00b7\u2022\u2219\u22c5", ".")
    | dict.fromkeys("\u00ad\u200b\u200c\u200d\u2060\ufeff", "")
    | {"\u207a": "+", "\u2192": "->", "\u2190": "<-"}
)


def normalize_typography(text: str) -> str:
    """Replace typographic dashes, bond symbols and full-width characters in `text` by their ASCII forms."""
    return text if text.isascii() else text.translate(_ASCII_EQUIVALENTS).strip()


def try_parse_smiles(text: str) -> Chem.Mol | None:
    """Return the unsanitized RDKit molecule, or None if `text` has a syntax error."""
    text = normalize_typography(text)
    # RDKit stops at a space or a non-ASCII character, and would return the prefix as the molecule.
    if not _SMILES_CHARACTERS.fullmatch(text):
        return None
    with rdBase.BlockLogs():
        try:
            return Chem.MolFromSmiles(text, _PARSER_PARAMS)
        except RuntimeError, ValueError:
            return None


def parse_smiles_text(text: str) -> Chem.Mol:
    """Return the unsanitized RDKit molecule without conformers, or raise InputError with the cause."""
    if len(text) > 10 * MAX_ATOMS:
        raise InputError(f"the SMILES is too long; the limit is {MAX_ATOMS:,} atoms per molecule")
    mol = try_parse_smiles(text)
    if mol is None and is_reaction_smiles(text):
        raise InputError(
            f"{quote_value(text)} is a reaction SMILES; give the catalyst, the reactant or the product "
            "in a column of its own"
        )
    if mol is None:
        cause = _describe_syntax_error(normalize_typography(text))
        raise InputError(f"invalid SMILES {quote_value(text)} ({cause})")
    mol.RemoveAllConformers()
    return mol


def is_reaction_smiles(text: str) -> bool:
    """Return whether `text` is syntactically a reaction SMILES: reactants>agents>products."""
    parts = _REACTION_ARROW.split(text.partition(" |")[0])
    if len(parts) != 3 or not any(parts) or len(text) > 10 * MAX_ATOMS:
        return False
    return all(try_parse_smiles(part) is not None for part in parts if part)


def _describe_syntax_error(text: str) -> str:
    """Return the likely syntax error in `text`. RDKit's log is shared by all threads, so it cannot be used."""
    if not _SMILES_CHARACTERS.fullmatch(text):
        return "it contains a space or a character that SMILES does not have"
    without_brackets = _BRACKET_ATOM.sub("*", text.split()[0])
    if "[" in without_brackets or "]" in without_brackets:
        return "unmatched square bracket"
    if without_brackets.count("(") != without_brackets.count(")"):
        return "unmatched parenthesis"
    if unknown := re.search(r"[A-Z]?[^\W\dBCNOPSFIbcnops]+", re.sub("Cl|Br", "*", without_brackets)):
        return f"{quote_value(unknown[0])} is not an atom; metals go in square brackets"
    ring_labels = re.findall(r"%\d\d|\d", without_brackets)
    if any(ring_labels.count(label) % 2 for label in set(ring_labels)):
        return "unclosed ring"
    return "unknown element, or a misplaced bond or branch"
