"""Converting `X` to molecules, and choosing the anchors, columns and attributes that a model reads from them."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from pathboost.exceptions import InputError
from pathboost.molecules.elements import IS_METAL
from pathboost.molecules.io.convert import as_molecules
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.tables.column_detection import normalize_title, require_column
from pathboost.molecules.tables.number_parsing import cell_to_text
from pathboost.paths.families.table import get_cell_number, get_cell_text
from pathboost.paths.graphs import Inputs
from pathboost.paths.smiles_cells import parse_smiles_cell

if TYPE_CHECKING:
    import networkx as nx
    from rdkit import Chem

type MoleculeInput = Molecule | str | Chem.Mol | nx.Graph
type MoleculeInputs = Iterable[MoleculeInput]

_SMILES_SAMPLE_SIZE = 100  # distinct cells that decide whether a column holds SMILES


def to_labelled_molecules(X: MoleculeInputs, label: str | None) -> list[Molecule]:
    """Convert `X` to molecules. If `label` names a node attribute, its values replace the elements."""
    molecules = as_molecules(X)
    for index, molecule in enumerate(molecules):
        if not len(molecule.numbers):
            raise InputError(f"The molecule at position {index} has no atoms.")
        if label is None or (label == "element" and label not in molecule.node_attributes):
            continue
        if label not in molecule.node_attributes:
            known = ", ".join(molecule.node_attributes) or "none"
            raise InputError(
                f"The graph at position {index} has no node attribute {label!r}. It has: {known}."
            )
        labels = tuple(map(cell_to_text, molecule.node_attributes[label].tolist()))
        if list(labels) != molecule.elements:
            molecules[index] = replace(molecule, labels=labels, numbers=np.zeros_like(molecule.numbers))
    return molecules


def resolve_inputs(
    molecules: Sequence[Molecule], parameters: Mapping[str, Any], needs_anchors: bool
) -> Inputs:
    """Decide what a model reads, from its `parameters` and from what the training `molecules` have."""
    available = list(dict.fromkeys(name for molecule in molecules for name in molecule.values))
    columns = [require_column(name, available) for name in _to_unique_list(parameters["columns"])]
    numeric_columns = tuple(name for name in columns if _is_numeric_column(molecules, name))
    text_counts = {name: _count_texts(molecules, name) for name in columns if name not in numeric_columns}
    smiles_columns = tuple(name for name, counts in text_counts.items() if _is_smiles_column(name, counts))
    return Inputs(
        max_path_length=parameters["max_path_length"],
        anchors=_resolve_anchors(molecules, parameters["anchors"], needs_anchors),
        numeric_columns=numeric_columns,
        category_columns=tuple(name for name in text_counts if name not in smiles_columns),
        smiles_columns=smiles_columns,
        category_spellings=tuple(
            (name, text)
            for name, counts in text_counts.items()
            for text in _choose_spellings(counts)
            if name not in smiles_columns or (counts[text] > 1 and parse_smiles_cell(text) is None)
        ),
        node_attributes=_find_numeric_attributes(molecule.node_attributes for molecule in molecules),
        edge_attributes=_find_numeric_attributes(molecule.edge_attributes for molecule in molecules),
        coordinates=bool(parameters["use_coordinates"]),
        charge=bool(parameters["use_charge"]) and any(molecule.charge is not None for molecule in molecules),
        multiplicity=bool(parameters["use_multiplicity"])
        and any(molecule.multiplicity for molecule in molecules),
    )


def _to_unique_list(values: Any) -> list[Any]:
    """Convert None, a scalar or an iterable to a list without duplicates."""
    if values is None:
        return []
    return [values] if np.isscalar(values) else list(dict.fromkeys(values))


def _is_numeric_column(molecules: Sequence[Molecule], column: str) -> bool:
    """Return whether most non-empty cells are numbers. The other cells then count as missing, and are flagged."""
    filled = [molecule for molecule in molecules if get_cell_text(molecule, column)]
    return 2 * sum(get_cell_number(molecule, column) is not None for molecule in filled) > len(filled)


def _count_texts(molecules: Sequence[Molecule], column: str) -> Counter[str]:
    """Count the non-empty cells of `column` by their text."""
    return Counter(filter(None, (cell_to_text(molecule.values.get(column)) for molecule in molecules)))


def _is_smiles_column(title: str, text_counts: Counter[str]) -> bool:
    """Return whether `title` says SMILES and any cell is one, or else most distinct cells are.

    Element symbols and labels such as "N" are valid SMILES too, so without such a title some cell must be longer.
    """
    texts = sorted(text_counts)
    sample = texts[:: len(texts) // _SMILES_SAMPLE_SIZE + 1]
    readable = [text for text in sample if parse_smiles_cell(text)]
    if "smiles" in normalize_title(title):
        return bool(readable)
    return 2 * len(readable) > len(sample) and max(map(len, readable)) > 2


def _choose_spellings(text_counts: Counter[str]) -> list[str]:
    """Return the most frequent spelling of each category, unless that is the case-folded one."""
    by_frequency = sorted(text_counts, key=lambda text: (text_counts[text], text))
    spellings = {text.casefold(): text for text in by_frequency}  # the last assignment wins
    return sorted(text for folded, text in spellings.items() if text != folded)


def _find_numeric_attributes(attributes_per_molecule: Iterable[Mapping[str, np.ndarray]]) -> tuple[str, ...]:
    """Return the sorted names of the attributes that are numeric in at least one molecule."""
    names: set[str] = set()
    for attributes in attributes_per_molecule:
        for name in attributes.keys() - names:
            if attributes[name].dtype.kind in "biuf":
                names.add(name)
    return tuple(sorted(names))


def _resolve_anchors(
    molecules: Sequence[Molecule], requested: Sequence[object] | None, needs_anchors: bool
) -> tuple[str, ...] | None:
    """Return the `requested` anchor labels, or None to use every metal.

    If none is requested, the recipe `needs_anchors` and no molecule has a metal, return every label but hydrogen.
    """
    anchors = tuple(map(cell_to_text, _to_unique_list(requested)))
    if not anchors and (not needs_anchors or any(IS_METAL[molecule.numbers].any() for molecule in molecules)):
        return None
    present = {label for molecule in molecules for label in molecule.elements}
    if not anchors:
        return tuple(sorted(present - {"H"} if molecules[0].is_chemical and len(present) > 1 else present))
    if present.isdisjoint(anchors):
        raise InputError(
            f"No training molecule has any of the anchors {', '.join(anchors)}. "
            f"The labels are {', '.join(sorted(present)[:30])}."
        )
    return anchors
