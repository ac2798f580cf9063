"""Detection of the columns that hold structures: the molecule, its ligands, and other species in the row."""

import re
from collections.abc import Mapping, Sequence
from enum import IntEnum, auto
from itertools import islice
from typing import Any

import pandas as pd

from pathboost.molecules.elements import GROUP, IS_METAL, SYMBOLS
from pathboost.molecules.formats.smiles import is_inchi, is_reaction_smiles, is_smiles
from pathboost.molecules.tables.column_detection import SMILES_TITLE, guess_counterion, normalize_title
from pathboost.molecules.tables.number_parsing import cell_to_text, parse_number

_SAMPLE_SIZE = 30
_BRACKET_ELEMENT = re.compile(r"\[\d*([A-Z][a-z]?)")
_LIGAND_TITLE = re.compile(r"\b(lig(and)?s?|l|ax(ial)?|eq(uatorial)?|ancillary|[cno] [no])\d*\b")
METAL_SYMBOLS = frozenset(symbol for symbol, is_metal in zip(SYMBOLS, IS_METAL, strict=False) if is_metal)
# Metals of groups 1 and 2 usually stand for a salt, such as a sodium sulfonate within a ligand.
CENTRE_SYMBOLS = frozenset(symbol for symbol in METAL_SYMBOLS if GROUP[SYMBOLS.index(symbol)] > 2)


class Species(IntEnum):
    """What a structure column holds, judged by its title. The lowest value is preferred as the molecule."""

    MAIN = auto()
    UNSPECIFIED = auto()
    SUBSTRATE = auto()
    PRODUCT = auto()
    MEDIUM = auto()  # a solvent, a base or an additive
    DERIVED = auto()  # computed from another column, such as a scaffold


_SPECIES_TITLES = {
    Species.DERIVED: re.compile(r"scaffold|murcko|\bcore\b|smarts"),
    Species.MEDIUM: re.compile(r"solvent|counter|additive|\bbase\b|oxidant|reagent"),
    Species.PRODUCT: re.compile(r"product"),
    Species.SUBSTRATE: re.compile(r"substrate|reactant|electrophile|nucleophile"),
    Species.MAIN: re.compile(r"^smiles$|complex"),
}


def classify_title(title: str) -> Species:
    """Return the species that the column `title` names."""
    words = _split_words(title)
    matches = (species for species, pattern in _SPECIES_TITLES.items() if pattern.search(words))
    return next(matches, Species.UNSPECIFIED)


def is_ligand_title(title: str) -> bool:
    """Return whether `title` names a ligand, as "L1" and "LigandSMILES" do."""
    return classify_title(title) is Species.UNSPECIFIED and bool(_LIGAND_TITLE.search(_split_words(title)))


def list_bracket_metals(smiles: str) -> list[str]:
    """Return the symbol of each metal atom in `smiles`, without parsing it."""
    return [symbol for symbol in _BRACKET_ELEMENT.findall(smiles) if symbol in METAL_SYMBOLS]


def find_structure_columns(columns: Mapping[str, list[Any]]) -> dict[str, list[str]]:
    """Return the titles of the columns that hold SMILES or InChI, each with a sample of its valid cells."""
    samples = {}
    non_numeric_titles = []
    for title, cells in columns.items():
        non_blank = (text for text in map(cell_to_text, cells[:1000]) if text and text != "-")
        texts = list(islice(non_blank, _SAMPLE_SIZE))
        valid_texts = [text for text in texts if _is_structure(text)]
        words = _split_words(title)
        if not texts or any(parse_number(text) is None for text in texts):
            non_numeric_titles.append(title)
        if SMILES_TITLE.search(words):
            is_accepted = bool(valid_texts or (texts and SMILES_TITLE.fullmatch(words)))
        else:  # class labels such as "N" and "P" are valid SMILES too
            is_accepted = len(valid_texts) > len(texts) / 2 and (
                is_ligand_title(title) or max(map(len, valid_texts)) > 2
            )
        if is_accepted and not re.fullmatch(r"metal|m", words):
            samples[title] = valid_texts
    samples.pop(guess_counterion(columns) or "", None)
    # Ignoring "L4" beside "L1" because its sampled cells are blank or invalid would build wrong complexes.
    ligand_stems = {re.sub(r"\d+", "", title) for title in samples if is_ligand_title(title)}
    samples = {
        title: [] for title in non_numeric_titles if re.sub(r"\d+", "", title) in ligand_stems
    } | samples
    return {title: samples[title] for title in columns if title in samples}


def choose_molecule_columns(samples: Mapping[str, list[str]], allow_any_species: bool) -> tuple[str, ...]:
    """Return the title of the whole-molecule column, or else those of the per-ligand columns.

    `samples` is the result of `find_structure_columns`. A substrate, product, solvent or scaffold column is
    chosen only if `allow_any_species` is true.
    """
    species = {title: classify_title(title) for title in samples}
    is_titled = {title: bool(SMILES_TITLE.search(_split_words(title))) for title in samples}
    parts = [
        title
        for title in samples
        if is_ligand_title(title) or (species[title] is Species.UNSPECIFIED and re.search(r"\d$", title))
    ]
    wholes = [title for title in samples if title not in parts and species[title] <= Species.UNSPECIFIED]
    if len(parts) > 1 and not any(is_titled[title] for title in wholes):
        return tuple(parts)

    def rank_title(title: str) -> tuple[object, ...]:
        texts = samples[title]
        metal_count = sum(not CENTRE_SYMBOLS.isdisjoint(list_bracket_metals(text)) for text in texts)
        is_plain_smiles = not any(is_inchi(text) or is_reaction_smiles(text) for text in texts[:1])
        has_metal = species[title] is Species.UNSPECIFIED and metal_count > len(texts) / 2
        is_ligand = title in parts and any(is_titled[other] for other in wholes)
        return (
            max(species[title], 2),
            not is_plain_smiles,
            not is_titled[title],
            species[title],
            not has_metal,
            is_ligand,
        )

    titles = [title for title in samples if allow_any_species or species[title] <= Species.UNSPECIFIED]
    return (min(titles, key=rank_title),) if titles else ()


def list_other_columns(columns: Mapping[str, list[Any]]) -> tuple[str, ...]:
    """Return the titles of the structure columns, other than those of short labels such as "ON" and "OFF"."""
    return tuple(
        title
        for title, texts in find_structure_columns(columns).items()
        if SMILES_TITLE.search(_split_words(title)) or any(len(text) > 5 for text in texts)
    )


def suggest_inputs(table: pd.DataFrame, molecule_titles: Sequence[str], titles: Sequence[str]) -> list[str]:
    """Return those of the structure columns `titles` that vary and describe the conditions of a row.

    A product is an outcome. A column of no recognized species is left out if the molecule determines it,
    because it is then another notation or a part of the molecule.
    """
    keys = [title for title in molecule_titles if title in table]
    molecule_count = len(table[keys].drop_duplicates()) if keys else len(table)

    def is_input(title: str) -> bool:
        species = classify_title(title)
        if title not in table or species in (Species.PRODUCT, Species.DERIVED):
            return False
        if (
            table[title].nunique(dropna=False) < 2
            or table[title].dropna().head(1).map(is_reaction_smiles).any()
        ):
            return False
        return species > Species.UNSPECIFIED or len(table[[*keys, title]].drop_duplicates()) > molecule_count

    return list(filter(is_input, titles))


def _is_structure(text: str) -> bool:
    if text[0] in "0123456789+-.":  # skips RDKit for numeric columns
        return False
    return is_smiles(text) or is_inchi(text) or is_reaction_smiles(text)


def _split_words(title: str) -> str:
    """Normalize `title`, separating the words of a name in camel case."""
    return normalize_title(re.sub(r"(?<=[a-z\d])(?=SMILES|Smiles|Ligand)", " ", title))
