"""The structure terms of the SMILES columns that the user named as inputs, such as substrate and solvent.

Each family wraps a family of the main molecule, and puts the column's title before that family's labels.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import sparse

from pathboost.molecules.molecule import Molecule
from pathboost.molecules.tables.number_parsing import cell_to_text
from pathboost.paths.families import electronic, fragments, groups, walks, whole_molecule
from pathboost.paths.graphs import Graphs, Inputs
from pathboost.paths.search import Label, OccurrenceList, Search, collect_values
from pathboost.paths.smiles_cells import parse_smiles_cell
from pathboost.paths.terms import Family, Term, TermKind
from pathboost.paths.trie import create_trie, find_nodes

_KEY_PREFIX = "column "
_IDENTITY_KEY = "column identity"
_WRAPPED_KEYS = (
    "anchored",
    "ligand",
    "ligand typed",
    "ligand detailed",
    "ring",
    "fragment",
    "molecule",
    "huckel",
)
_MAIN_FAMILIES = {
    family.key: family
    for module in (walks, whole_molecule, electronic, groups, fragments)
    for family in module.FAMILIES
}
_WRAPPED_FAMILIES = {_KEY_PREFIX + key: _MAIN_FAMILIES[key] for key in _WRAPPED_KEYS}


def get_term_column(term: Term) -> str | None:
    """Return the title of the SMILES column that `term` describes, or None for a term of any other family."""
    is_column_term = term.family.key in _WRAPPED_FAMILIES or term.family.key == _IDENTITY_KEY
    return term.labels[0].name if is_column_term else None


def get_structure_term(term: Term) -> Term:
    """Return a SMILES column's path, ring, fragment or quantity without the column. Other terms are unchanged."""
    family = _WRAPPED_FAMILIES.get(term.family.key)
    return term if family is None else Term(family, term.labels[1:])


def get_column_molecule(molecule: Molecule, column: str) -> Molecule | None:
    """Return all components of the molecule's cell in `column` as one graph; None if it is blank or unreadable."""
    return parse_smiles_cell(cell_to_text(molecule.values.get(column)))


def find_column_occurrences(terms: Sequence[Term], molecule: Molecule) -> list[list[tuple[int, ...]]]:
    """Return the occurrences of each of `terms`, as atoms of `get_column_molecule` for that term's column."""
    searches: dict[tuple[str, str], Search] = {}
    occurrences: list[list[tuple[int, ...]]] = []
    for term in terms:
        column = get_term_column(term)
        cell = None if column is None else get_column_molecule(molecule, column)
        if column is None or cell is None:
            occurrences.append([])
        elif term.family.key == _IDENTITY_KEY:
            occurrences.append([tuple(range(cell.n_atoms))] if term.labels[1].name == cell.name else [])
        else:
            structure = get_structure_term(term)
            key = (column, term.family.key)
            if key not in searches:
                inputs = Inputs(max(len(other.labels) for other in terms), multiplicity=False)
                searches[key] = structure.family.search(Graphs([cell], inputs))
            occurrences.append(_find_term_atoms(searches[key], structure.labels))
    return occurrences


def _find_term_atoms(search: Search, labels: Sequence[Label]) -> list[tuple[int, ...]]:
    """Return the atoms of each occurrence of the term with `labels`."""
    if not set(labels) <= set(search.labels):
        return []
    trie = create_trie(4 * len(labels))
    sequence = np.array([[search.labels.index(label) for label in labels]], np.int32)
    node = find_nodes(trie, sequence, insert=True)[0]
    nodes, padded_atoms = search.find_occurrences(trie)
    return [tuple(atoms[atoms >= 0].tolist()) for atoms in padded_atoms[nodes == node] if (atoms >= 0).any()]


def _list_identities(graphs: Graphs) -> OccurrenceList:
    """List each molecule's name, which for a cell is its identifier from `parse_smiles_cell`."""
    names, codes = np.unique([molecule.name for molecule in graphs.molecules], return_inverse=True)
    labels = [Label(name) for name in names.tolist()]
    no_atoms = np.empty((len(graphs), 0), np.int32)
    return OccurrenceList(len(graphs), labels, np.arange(len(graphs)), codes[:, None], no_atoms)


def _list_column_terms(graphs: Graphs, family: Family) -> OccurrenceList:
    """List the terms of `family` in every SMILES column. Each distinct cell is searched once."""
    code_of: dict[Label, int] = {}
    parts = []
    for column, (cells, cell_indices) in graphs.column_molecules.items():
        search = family.search(cells)
        sequences, values = collect_values(search)
        codes = [code_of.setdefault(label, len(code_of)) for label in (*search.labels, Label(column))]
        sequences = np.array([*codes, -1], np.int32)[np.insert(sequences, 0, len(codes) - 1, axis=1)]
        rows = np.flatnonzero(cell_indices >= 0)
        entries = sparse.coo_array(values[cell_indices[rows]])
        parts.append((rows[entries.row], sequences[entries.col], entries.data))
    width = max((sequences.shape[1] for _, sequences, _ in parts), default=1)
    rows = np.concatenate([np.zeros(0, int), *(part[0] for part in parts)])
    sequences = np.concatenate(
        [
            np.zeros((0, width), np.int32),
            *(np.pad(part[1], ((0, 0), (0, width - part[1].shape[1])), constant_values=-1) for part in parts),
        ]
    )
    data = np.concatenate([np.zeros(0), *(part[2] for part in parts)])
    order = np.argsort(rows, kind="stable")
    no_atoms = np.empty((len(rows), 0), np.int32)
    return OccurrenceList(len(graphs), list(code_of), rows[order], sequences[order], no_atoms, data[order])


def _wrap_family(key: str, family: Family) -> Family:
    """Return the family that holds the terms of `family` for the SMILES columns."""

    def describe_term(names: Sequence[str]) -> str:
        name = family.format_name(names[1:])
        if family.kind is TermKind.LIGAND_PATH:
            return f"the chain {name} in the {names[0]}"
        return f"{Term(family, tuple(map(Label, names[1:]))).description}, in the {names[0]}"

    return replace(
        family,
        key=key,
        kind=TermKind.TABLE_COLUMN,
        search=partial(_list_column_terms, family=family),
        format_name=lambda names: f"{names[0]}: {family.format_name(names[1:])}",
        description=describe_term,
        has_scoped_effects=False,
        is_metal_specific=False,
    )


_IDENTITY = Family(
    key="identity", kind=TermKind.TABLE_COLUMN, search=_list_identities, description="the molecule {}"
)
FAMILIES = [
    *(_wrap_family(key, family) for key, family in _WRAPPED_FAMILIES.items()),
    _wrap_family(_IDENTITY_KEY, _IDENTITY),
]
