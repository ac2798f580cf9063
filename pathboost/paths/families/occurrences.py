"""Constructors of `OccurrenceList`, and the neighbourhood searches that several families share."""

from collections.abc import Mapping

import numpy as np

from pathboost.jit import kernel
from pathboost.molecules.batch import Batch
from pathboost.paths.graphs import Graphs
from pathboost.paths.search import Label, OccurrenceList


def list_atom_groups(
    graphs: Graphs,
    labels: list[Label],
    sequences: np.ndarray,
    atoms: np.ndarray,
    values: np.ndarray | None = None,
) -> OccurrenceList:
    """List one occurrence per row of `atoms`, which is sorted by molecule. Rows with a NaN value are dropped."""
    if values is not None:
        is_known = np.isfinite(values)
        sequences = sequences[is_known]
        atoms = atoms[is_known]
        values = values[is_known]
    return OccurrenceList(len(graphs), labels, graphs.molecule_indices[atoms[:, 0]], sequences, atoms, values)


def list_quantities(
    graphs: Graphs, columns: Mapping[str, np.ndarray], atoms: np.ndarray | None = None
) -> OccurrenceList:
    """List one term per item of `columns`, which holds a value for each molecule, or NaN where unknown.

    `atoms`, of shape (molecules, columns, any), are the atoms that each value covers.
    """
    values = np.array(list(columns.values()), float).reshape(len(columns), len(graphs)).T
    rows, codes = np.nonzero(np.isfinite(values))
    covered = np.empty((len(rows), 0), np.int32) if atoms is None else atoms[rows, codes]
    labels = [Label(name) for name in columns]
    return OccurrenceList(len(graphs), labels, rows, codes[:, None], covered, values[rows, codes])


def list_categories(
    graphs: Graphs, names: list[list[str]], atoms: np.ndarray | None = None
) -> OccurrenceList:
    """List one occurrence in molecule i of each category in `names[i]`, which covers the atoms `atoms[i]`."""
    distinct, codes = np.unique(np.array([name for row in names for name in row], str), return_inverse=True)
    rows = np.repeat(np.arange(len(graphs)), [len(row) for row in names])
    covered = np.empty((len(rows), 0), np.int32) if atoms is None else atoms[rows]
    labels = [Label(name) for name in distinct.tolist()]
    return OccurrenceList(len(graphs), labels, rows, codes[:, None], covered)


def find_neighbourhoods(
    graphs: Graphs, centres: np.ndarray, codes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each centre's code followed by its neighbours' codes in ascending order, and those atoms.

    Both arrays are int32 (centres, 1 + largest degree), padded with -1. Neighbours with code -1 are omitted.
    """
    return _sort_neighbours(graphs.batch, centres, codes, graphs.degrees[centres].max(initial=0))


@kernel
def _sort_neighbours(
    batch: Batch,
    centres: np.ndarray,  # int64 (centres,)
    codes: np.ndarray,  # int32 (atoms,)
    max_degree: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Compute `find_neighbourhoods` by insertion sort."""
    sequences = np.full((len(centres), max_degree + 1), -1, np.int32)
    atoms = np.full((len(centres), max_degree + 1), -1, np.int32)
    for row, centre in enumerate(centres):
        sequences[row, 0] = codes[centre]
        atoms[row, 0] = centre
        size = 1
        for slot in range(batch.neighbour_offsets[centre], batch.neighbour_offsets[centre + 1]):
            atom = batch.neighbours[slot]
            if codes[atom] < 0:
                continue
            index = size
            while index > 1 and sequences[row, index - 1] > codes[atom]:
                sequences[row, index] = sequences[row, index - 1]
                atoms[row, index] = atoms[row, index - 1]
                index -= 1
            sequences[row, index] = codes[atom]
            atoms[row, index] = atom
            size += 1
    return sequences, atoms


def find_donor_pairs(graphs: Graphs, codes: np.ndarray) -> np.ndarray:
    """Return (donor, metal, donor) for every two donors of one metal, the lower code first; -1 omits a donor."""
    metals = np.flatnonzero(graphs.is_metal)
    donors = find_neighbourhoods(graphs, metals, codes)[1][:, 1:]
    first, second = np.triu_indices(donors.shape[1], 1)
    metal, pair = np.nonzero(donors[:, second] >= 0)
    return np.column_stack((donors[metal, first[pair]], metals[metal], donors[metal, second[pair]]))
