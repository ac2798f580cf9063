"""Descriptors for clustering: from a molecule's table row, its structure or its path counts."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from pathboost.exceptions import InputError
from pathboost.molecules.dataset import Dataset
from pathboost.molecules.elements import GROUP, NUMBER_OF, PERIOD
from pathboost.molecules.molecule import Molecule
from pathboost.paths.counting import count_paths
from pathboost.paths.graphs import Graphs, Inputs
from pathboost.space.whole_molecule import compute_whole_molecule_descriptors

_DONOR_GROUPS = {symbol: [symbol] for symbol in "HCNO"} | {
    "P or As": ["P", "As"],
    "S or Se": ["S", "Se"],
    "halogen": ["F", "Cl", "Br", "I"],
}


def select_table_descriptors(data: Dataset, exclude: Collection[str | None] = ()) -> pd.DataFrame:
    """Return the table's numeric columns, without the id column and those in `exclude`, such as the target."""
    numeric = data.table.select_dtypes(["number", "bool"]).astype(float)
    return numeric.drop(columns=[data.roles.id, *exclude], errors="ignore")


def computed_descriptors(molecules: Sequence[Molecule]) -> pd.DataFrame:
    """Compute descriptors of size, composition and, if there are metals, the coordination sphere.

    Parameters
    ----------
    molecules : sequence of Molecule
        Coordinates are not needed. If any is a graph that is not a molecule, the descriptors are counts of
        nodes, edges and node labels instead.

    Returns
    -------
    DataFrame
        One row per molecule and one float column per descriptor. The metal's group and period are NaN for a
        molecule without a metal.

    Examples
    --------
    >>> from pathboost import load_example
    >>> descriptors = computed_descriptors(load_example().molecules[:3])
    >>> len(descriptors), descriptors.columns[:2].tolist()
    (3, ['heavy atoms', 'molecular weight'])
    """
    graphs = Graphs(molecules, Inputs())
    if not all(molecule.is_chemical for molecule in molecules):
        return _compute_graph_descriptors(graphs)
    columns = compute_whole_molecule_descriptors(graphs)
    if not np.isnan(graphs.charges).all():
        columns["total charge"] = graphs.charges
    if graphs.is_metal.any():
        columns |= _compute_sphere_descriptors(graphs)
    return pd.DataFrame(columns, dtype=float)


def compute_path_descriptors(
    molecules: Sequence[Molecule], max_length: int = 4, max_paths: int = 200
) -> pd.DataFrame:
    """Return the counts of the `max_paths` paths from a metal that occur in the most molecules."""
    counts, names = count_paths(molecules, max_length)
    if not names:
        raise InputError("These molecules have no metal, so no paths leave one. Choose other descriptors.")
    selected = np.argsort(-(counts > 0).sum(axis=0), kind="stable")[:max_paths]
    return pd.DataFrame(counts[:, selected].toarray(), columns=np.array(names)[selected], dtype=float)


# The descriptors that need only the structures, by the name that selects them in the CLI and the dashboard.
STRUCTURE_DESCRIPTORS = {"computed": computed_descriptors, "paths": compute_path_descriptors}


def _compute_sphere_descriptors(graphs: Graphs) -> dict[str, np.ndarray]:
    """Return the group, period and donor counts of each principal metal. Without one: NaN, NaN and 0."""
    batch = graphs.batch
    has_metal = graphs.centres >= 0
    is_donor = np.zeros(len(batch.numbers), bool)
    is_centre = graphs.centres[graphs.molecule_indices] == np.arange(len(batch.numbers))
    is_donor[batch.neighbours[np.repeat(is_centre, graphs.degrees)]] = True
    metal = batch.numbers[graphs.centres]
    columns = {
        "metal group": np.where(has_metal, GROUP[metal], np.nan),
        "metal period": np.where(has_metal, PERIOD[metal], np.nan),
        "coordination number": graphs.sum_per_molecule(is_donor),
    }
    for name, symbols in _DONOR_GROUPS.items():
        matches = np.isin(batch.numbers, [NUMBER_OF[symbol] for symbol in symbols])
        columns[f"{name} donors"] = graphs.sum_per_molecule(is_donor & matches)
    return columns


def _compute_graph_descriptors(graphs: Graphs) -> pd.DataFrame:
    """Return counts of nodes, edges and the 20 most frequent node labels, for graphs that are not molecules."""
    columns = {
        "nodes": graphs.sum_per_molecule(np.ones_like(graphs.degrees)),
        "edges": graphs.sum_per_molecule(graphs.degrees) / 2,
        "end nodes": graphs.sum_per_molecule(graphs.degrees == 1),
        "branch nodes": graphs.sum_per_molecule(graphs.degrees > 2),
    }
    labels = graphs.elements
    for code in np.argsort(-np.bincount(labels.codes), kind="stable")[:20]:
        columns[f"nodes labelled {labels.labels[code].name}"] = graphs.sum_per_molecule(labels.codes == code)
    return pd.DataFrame(columns, dtype=float)
