"""Detection of duplicate molecules and reused ids in a data set."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np

from pathboost.molecules.batch import compute_graph_hashes
from pathboost.molecules.chemistry.isomers import compute_isomer_hashes
from pathboost.molecules.dataset import Dataset
from pathboost.molecules.diagnostics import Problem, ProblemKind, format_list, format_location, quote_value
from pathboost.molecules.io.records import iter_batches
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.tables.number_parsing import cell_to_text

_GEOMETRY_TOLERANCE = 0.15  # ångström
_MAX_GEOMETRIES_PER_GRAPH = 20  # bounds the comparisons, which would be quadratic for a trajectory


def find_duplicates(data: Dataset) -> list[Problem]:
    """Return a warning for each row that repeats an earlier molecule, or reuses another molecule's id.

    Rows that differ in another species, such as the substrate or the solvent, are no duplicates.
    """
    hashes = np.concatenate([compute_graph_hashes(chunk) for chunk in iter_batches(data, 5000)]).tolist()
    isomer_hashes = _compute_repeated_isomer_hashes(data, hashes)
    input_titles = data.suggest_input_columns()
    distinct_molecules: dict[tuple[object, ...], list[Molecule]] = defaultdict(list)
    first_row_by_name: dict[str, int] = {}
    problems = []
    for row, (graph_hash, molecule) in enumerate(zip(hashes, data, strict=True)):
        inputs = [cell_to_text(molecule.values[title]) for title in input_titles]
        key = (isomer_hashes.get(row, graph_hash), molecule.charge, molecule.multiplicity, *inputs)
        candidates = distinct_molecules[key]
        original = next((other for other in candidates if _has_same_geometry(molecule, other)), None)
        if original is not None:
            problems.append(_make_duplicate_warning(data, row, original))
        elif len(candidates) < _MAX_GEOMETRIES_PER_GRAPH:
            candidates.append(molecule)
        first_row = first_row_by_name.setdefault(molecule.name, row)
        if hashes[first_row] != graph_hash:
            origin = data.origins[first_row]
            cause = f"a different molecule has the same id ({format_location(origin.file, origin.row)})"
            problems.append(data.make_problem(row, "warning", cause))
    return problems


def _compute_repeated_isomer_hashes(data: Dataset, graph_hashes: list[int]) -> dict[int, int]:
    """Return the isomer hash of each row whose graph hash is not unique, by row index."""
    counts = Counter(graph_hashes)
    repeated_rows = [row for row, graph_hash in enumerate(graph_hashes) if counts[graph_hash] > 1]
    hashes: dict[int, int] = {}
    for rows in iter_batches(repeated_rows, 5000):
        hashes.update(
            zip(rows, compute_isomer_hashes([data.molecules[row] for row in rows]).tolist(), strict=True)
        )
    return hashes


def _has_same_geometry(first: Molecule, second: Molecule) -> bool:
    """Compare two molecules with equal graphs, to tell cis from trans. True if either lacks coordinates."""
    if first.coordinates is None or second.coordinates is None:
        return True
    difference = _compute_shape_descriptor(first) - _compute_shape_descriptor(second)
    return bool(np.abs(difference).max(initial=0) < _GEOMETRY_TOLERANCE)


def _compute_shape_descriptor(molecule: Molecule) -> np.ndarray:
    """Return atom-to-element-centroid distances, shape (atoms, elements), independent of the atom order."""
    assert molecule.coordinates is not None
    # Hydrogens rotate freely and may lack coordinates, so only hydrides, which distinguish isomers, count.
    is_included = molecule.numbers > 1
    for metal in molecule.metal_atoms:
        is_included[molecule.neighbours(metal)] = True
    numbers = molecule.numbers[is_included]
    coordinates = np.nan_to_num(molecule.coordinates[is_included])
    element_masks = np.unique(numbers)[:, None] == numbers
    centroids = element_masks @ coordinates / element_masks.sum(axis=1)[:, None]
    distances = np.linalg.norm(coordinates[:, None] - centroids, axis=2)
    return np.sort(distances + 1e6 * numbers[:, None].astype(float), axis=0)  # by element, then by distance


def _make_duplicate_warning(data: Dataset, row: int, original: Molecule) -> Problem:
    """Create the warning that molecule `row` repeats `original`, listing any conflicting table values."""
    molecule = data.molecules[row]
    conflicts = {}
    for title, value in molecule.values.items():
        texts = cell_to_text(value), cell_to_text(original.values[title])
        if all(texts) and texts[0] != texts[1] and title not in (*data.roles.smiles, data.roles.id):
            conflicts[title] = f"{title} {texts[0]} against {texts[1]}"
    detail = f", with conflicting values ({format_list(list(conflicts.values()))})" if conflicts else ""
    lacks_geometry = molecule.is_chemical and (molecule.coordinates is None or original.coordinates is None)
    relation = "a duplicate or stereoisomer" if lacks_geometry else "a duplicate"
    cause = f"{relation} of {quote_value(original.name)}{detail}; both are kept"
    kind = ProblemKind.CONFLICTING_DUPLICATE if conflicts else ProblemKind.DUPLICATE
    return replace(data.make_problem(row, "warning", cause, kind), columns=tuple(conflicts))
