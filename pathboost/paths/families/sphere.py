"""The shape and the ligand field of the principal metal's coordination sphere."""

from functools import partial

import numpy as np

from pathboost.paths.families.electronic import list_configurations
from pathboost.paths.families.geometry import MIN_TRANS_ANGLE
from pathboost.paths.families.occurrences import find_donor_pairs, find_neighbourhoods, list_quantities
from pathboost.paths.geometry_measures import BondGeometry, list_bonds_from, measure_angles, measure_bonds
from pathboost.paths.graphs import Graphs
from pathboost.paths.metal_centre import compute_d_electron_counts, get_centre_values
from pathboost.paths.search import OccurrenceList
from pathboost.paths.terms import Family, TermKind

# By coordination number and number of trans pairs, which is NaN without coordinates.
_SHAPES: dict[tuple[int, float], str] = {
    (2, 1): "linear",
    (3, 0): "trigonal",
    (3, 1): "T-shaped",
    (4, 0): "tetrahedral",
    (4, 1): "seesaw",
    (4, 2): "square planar",
    (5, 1): "trigonal bipyramidal",
    (5, 2): "square pyramidal",
    (6, 3): "octahedral",
}


def _measure_centre_angles(graphs: Graphs) -> tuple[np.ndarray, np.ndarray]:
    """Return the molecule index and the size in degrees of each angle at a principal metal."""
    pairs = find_donor_pairs(graphs, graphs.elements.codes)
    pairs = pairs[np.isin(pairs[:, 1], graphs.centres)]
    return graphs.molecule_indices[pairs[:, 1]], measure_angles(graphs, pairs)


def _measure_centre_bonds(graphs: Graphs) -> tuple[np.ndarray, BondGeometry]:
    """Return the molecule index and the geometry of each bond from a principal metal."""
    ends = list_bonds_from(graphs, graphs.is_metal)
    ends = ends[np.isin(ends[:, 0], graphs.centres)]
    return graphs.molecule_indices[ends[:, 0]], measure_bonds(graphs, ends)


def _select_largest(graphs: Graphs, rows: np.ndarray, values: np.ndarray, count: int = 1) -> np.ndarray:
    """Return the `count` largest `values` of each molecule in `rows`: (count, molecules), padded with NaN."""
    order = np.lexsort((-values, rows))
    rows = rows[order]
    ranks = np.arange(len(rows)) - np.searchsorted(rows, rows)
    is_selected = ranks < count
    largest = np.full((count, len(graphs)), np.nan)
    largest[ranks[is_selected], rows[is_selected]] = values[order[is_selected]]
    return largest


def _list_sphere_quantities(graphs: Graphs, columns: dict[str, np.ndarray]) -> OccurrenceList:
    """List `columns` as terms that cover the metal and its donors, rounded so that atom order has no effect."""
    _, atoms = find_neighbourhoods(graphs, np.maximum(graphs.centres, 0), graphs.elements.codes)
    covered = np.broadcast_to(atoms[:, None], (len(graphs), len(columns), atoms.shape[1]))
    return list_quantities(graphs, {name: values.round(5) for name, values in columns.items()}, covered)


def _list_shapes(graphs: Graphs) -> OccurrenceList:
    """List configurations by their shape in `_SHAPES`, such as "square planar d8"."""
    rows, angles = _measure_centre_angles(graphs)
    trans_counts = np.bincount(
        rows, np.where(np.isnan(angles), np.nan, angles >= MIN_TRANS_ANGLE), len(graphs)
    )
    keys = zip(get_centre_values(graphs, graphs.degrees).tolist(), trans_counts.tolist(), strict=True)
    return list_configurations(graphs, [_SHAPES.get(key, "") for key in keys])


def _list_extreme_angles(graphs: Graphs) -> OccurrenceList:
    """List the three largest angles at the metal, and the smallest."""
    rows, angles = _measure_centre_angles(graphs)
    first, second, third = _select_largest(graphs, rows, angles, count=3)
    smallest = -_select_largest(graphs, rows, -angles)[0]
    columns = {"largest": first, "second largest": second, "third largest": third, "smallest": smallest}
    return _list_sphere_quantities(graphs, columns)


def _list_geometry_indices(graphs: Graphs) -> OccurrenceList:
    """List τ4 of four-coordinate metals and τ5 of five-coordinate ones, from the two largest angles."""
    first, second = _select_largest(graphs, *_measure_centre_angles(graphs), count=2)
    degrees = get_centre_values(graphs, graphs.degrees)
    tau4 = np.where(degrees == 4, (360 - first - second) / 141, np.nan)
    tau5 = np.where(degrees == 5, (first - second) / 60, np.nan)
    return _list_sphere_quantities(graphs, {"τ4": tau4, "τ5": tau5})


def _list_elongation_statistics(graphs: Graphs) -> OccurrenceList:
    """List statistics of the metal's bond lengths minus the sums of the covalent radii."""
    rows, bonds = _measure_centre_bonds(graphs)
    elongations = bonds.lengths - bonds.reference_lengths
    degrees = get_centre_values(graphs, graphs.degrees)
    mean = np.bincount(rows, elongations, len(graphs)) / np.where(degrees, degrees, np.nan)
    largest = _select_largest(graphs, rows, elongations)[0]
    smallest = -_select_largest(graphs, rows, -elongations)[0]
    columns = {"mean": mean, "largest": largest, "smallest": smallest, "range of": largest - smallest}
    return _list_sphere_quantities(graphs, columns)


def _list_ligand_field(graphs: Graphs) -> OccurrenceList:
    """List d levels and gaps by the angular overlap model, for σ donors of strength proportional to length⁻⁵."""
    rows, bonds = _measure_centre_bonds(graphs)
    x, y, z = bonds.directions.T
    overlap = np.sqrt(3) * np.column_stack(
        (x * y, y * z, x * z, (x * x - y * y) / 2, (3 * z * z - 1) / np.sqrt(12))
    )
    weighted = overlap * ((bonds.reference_lengths / bonds.lengths) ** 5)[:, None]
    field = np.zeros((len(graphs), 5, 5))
    np.add.at(field, rows, weighted[:, :, None] * overlap[:, None, :])
    is_known = np.isfinite(field).all(axis=(1, 2)) & (get_centre_values(graphs, graphs.degrees) > 0)
    levels = np.full((len(graphs), 7), np.nan)  # columns 0 and 6 stay NaN, for d0 and for a full shell
    levels[is_known, 1:6] = np.linalg.eigvalsh(field[is_known])
    d_counts = compute_d_electron_counts(graphs)
    filled_counts = np.nan_to_num(np.ceil(d_counts / 2)).astype(int)  # low spin
    highest_filled = np.where(np.isnan(d_counts), np.nan, levels[np.arange(len(graphs)), filled_counts])
    lowest_empty = np.where(np.isnan(d_counts), np.nan, levels[np.arange(len(graphs)), filled_counts + 1])
    columns = {
        "ligand-field splitting": levels[:, 5] - levels[:, 1],
        "gap below the top d level": levels[:, 5] - levels[:, 4],
        "gap below the two top d levels": levels[:, 4] - levels[:, 3],
        "low-spin d-d gap": lowest_empty - highest_filled,
        "highest filled d level": highest_filled,
        "lowest empty d level": lowest_empty,
    }
    return _list_sphere_quantities(graphs, columns)


_make_family = partial(Family, kind=TermKind.COORDINATION_SPHERE, needs_coordinates=True)

FAMILIES = [
    _make_family(key="shape", search=_list_shapes, description="a metal that is {}"),
    _make_family(
        key="sphere angle",
        search=_list_extreme_angles,
        format_name="{0[0]} angle at the metal".format,
        description="the {}",
        measurement="angle / °",
    ),
    _make_family(
        key="geometry index",
        search=_list_geometry_indices,
        description="the geometry index {} (0 when the donors' base is square)",
        measurement="value",
    ),
    _make_family(
        key="sphere bond",
        search=_list_elongation_statistics,
        format_name="{0[0]} bond elongation".format,
        description="the {} at the metal, beyond covalent radii",
        measurement="length / Å",
    ),
    _make_family(
        key="ligand field",
        search=_list_ligand_field,
        description="the {} by the angular overlap model",
        measurement="energy / eσ",
    ),
]
