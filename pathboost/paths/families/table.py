"""The table columns that the user named as inputs, such as solvent and temperature."""

import numpy as np

from pathboost.molecules.molecule import Molecule
from pathboost.molecules.tables.number_parsing import cell_to_text, parse_number
from pathboost.paths.families.occurrences import list_categories, list_quantities
from pathboost.paths.graphs import Graphs
from pathboost.paths.search import OccurrenceList
from pathboost.paths.terms import Family, TermKind


def get_cell_text(molecule: Molecule, column: str) -> str:
    """Return the molecule's value in `column` as case-folded text, or "" if it has none."""
    return cell_to_text(molecule.values.get(column)).casefold()


def get_cell_number(molecule: Molecule, column: str) -> float | None:
    """Return the molecule's value in `column` as a number, or None if it is missing or not numeric."""
    return parse_number(cell_to_text(molecule.values.get(column)))


def _list_numeric_columns(graphs: Graphs) -> OccurrenceList:
    """List one term per numeric input column."""
    columns = {
        name: np.array([get_cell_number(molecule, name) for molecule in graphs.molecules], float)
        for name in graphs.inputs.numeric_columns
    }
    return list_quantities(graphs, columns)


def _list_category_columns(graphs: Graphs) -> OccurrenceList:
    """List one term per value of each categorical input column, such as "solvent = water", ignoring case.

    A cell of a SMILES column that is not SMILES, such as "neat", is a category too.
    """
    inputs = graphs.inputs
    spellings = {(column, text.casefold()): text for column, text in inputs.category_spellings}
    categories: list[list[str]] = [[] for _ in graphs.molecules]
    for column in (*inputs.category_columns, *inputs.smiles_columns):
        cells = graphs.column_molecules.get(column)
        for row in range(len(graphs)) if cells is None else np.flatnonzero(cells.indices < 0).tolist():
            if text := get_cell_text(graphs.molecules[row], column):
                categories[row].append(f"{column} = {spellings.get((column, text), text)}")
    return list_categories(graphs, categories)


FAMILIES = [
    Family(
        key="column",
        kind=TermKind.TABLE_COLUMN,
        search=_list_numeric_columns,
        format_name="{0[0]} (column)".format,
        description="the table's {}",
        measurement="value",
    ),
    Family(
        key="category",
        kind=TermKind.TABLE_COLUMN,
        search=_list_category_columns,
        description="{} in the table",
    ),
]
