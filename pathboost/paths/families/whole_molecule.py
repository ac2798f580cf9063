"""Quantities of the whole molecule or graph."""

from dataclasses import replace

import numpy as np
import pandas as pd
from rdkit import Chem

from pathboost.molecules.elements import SYMBOLS
from pathboost.paths.families.occurrences import list_quantities
from pathboost.paths.graphs import Graphs
from pathboost.paths.search import OccurrenceList
from pathboost.paths.terms import Descriptor, Family, TermKind

_ATOMIC_MASSES = np.array([0.0, *map(Chem.GetPeriodicTable().GetAtomicWeight, range(1, 119))])
_COUNTED_ELEMENTS = ("H", "B", "C", "N", "O", "F", "Si", "P", "S", "Cl", "Se", "Br", "I")


def _list_descriptors(graphs: Graphs) -> OccurrenceList:
    """List charge, multiplicity and size and, if the graphs are molecules, their composition."""
    numbers = graphs.batch.numbers
    sum_atoms = graphs.sum_per_molecule
    is_heavy = numbers != 1
    heavy_counts = np.maximum(sum_atoms(is_heavy), 1)
    size_name = "heavy-atom count" if numbers.any() else "node count"
    columns = {
        Descriptor.CHARGE.label: graphs.charges,
        Descriptor.MULTIPLICITY.label: graphs.multiplicities,
        size_name: heavy_counts,
        "ring count": np.bincount(graphs.molecule_indices[graphs.rings[:, 0]], minlength=len(graphs)),
        "mean number of neighbours": sum_atoms(graphs.degrees * is_heavy) / heavy_counts,
    }
    summands = {}
    if numbers.any():
        is_polar = (numbers == 7) | (numbers == 8)
        summands = {
            "electron count": numbers,
            "carbon and halogen count": np.isin(numbers, (6, 17, 35, 53)),
            "N and O count": is_polar,
            "H-bond donor count": is_polar & (graphs.atoms.hydrogens > 0),
            "conjugated-atom count": graphs.atoms.is_conjugated,
            "aromatic-atom count": graphs.is_aromatic,
        }
        columns |= {name: sum_atoms(per_atom) for name, per_atom in summands.items()}
        columns |= {
            "share of N and O": columns["N and O count"] / heavy_counts,
            "share of aromatic atoms": columns["aromatic-atom count"] / heavy_counts,
            "share of sp3 carbon": sum_atoms((numbers == 6) & (graphs.atoms.degree == 4)) / heavy_counts,
        }

    def get_atom_weights() -> np.ndarray:
        ring_counts = np.bincount(graphs.rings[graphs.rings >= 0], minlength=len(numbers))
        weights = summands | {size_name: is_heavy, "ring count": ring_counts}
        return np.array([weights.get(name, np.zeros(len(numbers))) for name in columns], float)

    occurrences = list_quantities(graphs, columns)
    return replace(occurrences, get_atom_weights=get_atom_weights, atom_offsets=graphs.batch.atom_offsets)


def _list_composition(graphs: Graphs) -> OccurrenceList:
    """List the quantities that grow in proportion to a molecule's size: its mass and its numbers of atoms."""
    numbers = graphs.batch.numbers
    columns = {
        "molecular mass": graphs.sum_per_molecule(_ATOMIC_MASSES[numbers]).round(3),
        "atom count": np.diff(graphs.batch.atom_offsets),
    }
    for symbol in _COUNTED_ELEMENTS:
        atom_rows = graphs.molecule_indices[numbers == SYMBOLS.index(symbol)]
        columns[f"{symbol} count"] = np.bincount(atom_rows, minlength=len(graphs))
    is_chemical = columns["molecular mass"] > 0
    occurrences = list_quantities(
        graphs, {name: np.where(is_chemical, row, np.nan) for name, row in columns.items()}
    )

    def get_atom_weights() -> np.ndarray:
        is_element = [numbers == SYMBOLS.index(symbol) for symbol in _COUNTED_ELEMENTS]
        return np.array([_ATOMIC_MASSES[numbers], np.ones(len(numbers)), *is_element])

    return replace(occurrences, get_atom_weights=get_atom_weights, atom_offsets=graphs.batch.atom_offsets)


def _list_attribute_statistics(graphs: Graphs) -> OccurrenceList:
    """List statistics of each numeric node and edge attribute, only for graphs that are not molecules."""
    columns: dict[str, np.ndarray] = {}
    if graphs.batch.numbers.any():
        return list_quantities(graphs, columns)
    edge_rows = np.repeat(np.arange(len(graphs)), [len(molecule.bonds) for molecule in graphs.molecules])
    for part, names, rows, on_edges in (
        ("node", graphs.inputs.node_attributes, graphs.molecule_indices, False),
        ("edge", graphs.inputs.edge_attributes, edge_rows, True),
    ):
        frame = pd.DataFrame({name: graphs.get_attribute(name, on_edges) for name in names})
        for statistic in ("mean", "std", "min", "max") if names else ():
            table = frame.groupby(rows).agg(statistic).reindex(range(len(graphs)))
            columns |= {f"{statistic} of {part} {name}": table[name].to_numpy() for name in names}
    return list_quantities(graphs, columns)


FAMILIES = [
    Family(
        key="molecule",
        kind=TermKind.WHOLE_MOLECULE,
        search=_list_descriptors,
        description="the molecule's {}",
        measurement="value",
    ),
    Family(
        key="composition",
        kind=TermKind.WHOLE_MOLECULE,
        search=_list_composition,
        description="the molecule's {}",
        measurement="value",
        has_scoped_effects=False,
    ),
    Family(
        key="attributes",
        kind=TermKind.GRAPH_ATTRIBUTE,
        search=_list_attribute_statistics,
        description="the {} over the graph",
        measurement="value",
    ),
]
