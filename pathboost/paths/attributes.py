"""Numeric node and edge attributes: those stored on a graph, or else derived from elements and coordinates."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from pathboost.molecules.bonds.contacts import COVALENT_RADII
from pathboost.molecules.elements import GROUP, PERIOD
from pathboost.paths.graphs import Graphs

BOND_LENGTH = "bond length"


def _sum_over_neighbours(graphs: Graphs, per_atom: np.ndarray) -> np.ndarray:
    """Return, for each atom, the sum of the integers `per_atom` over its neighbours."""
    cumulative = np.concatenate(([0], np.cumsum(per_atom[graphs.batch.neighbours], dtype=np.int64)))
    return np.diff(cumulative[graphs.batch.neighbour_offsets])


def _average_over_neighbours(graphs: Graphs, per_element: np.ndarray) -> np.ndarray:
    """Return, for each atom, the neighbours' mean of `per_element`, which is indexed by atomic number."""
    return _sum_over_neighbours(graphs, per_element[graphs.batch.numbers]) / np.maximum(graphs.degrees, 1)


def _compute_bond_lengths(graphs: Graphs) -> np.ndarray:
    """Return the length of each bond of the batch, NaN without coordinates."""
    batch = graphs.batch
    atoms = np.repeat(np.arange(len(graphs.degrees)), graphs.degrees)
    is_forward = atoms < batch.neighbours  # the adjacency list holds each bond in both directions
    vectors = graphs.coordinates[atoms[is_forward]] - graphs.coordinates[batch.neighbours[is_forward]]
    lengths = np.full(len(batch.bond_indices) // 2, np.nan)
    lengths[batch.bond_indices[is_forward]] = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
    return lengths


# A path's labels fix the element of its last atom, so the attributes that differ between molecules are those
# of that atom's neighbours.
DERIVED_ATTRIBUTES: dict[str, Callable[[Graphs], np.ndarray]] = {
    "atomic number": lambda graphs: graphs.batch.numbers,
    "covalent radius": lambda graphs: COVALENT_RADII[graphs.batch.numbers],
    "neighbours": lambda graphs: graphs.degrees,
    "hydrogens": lambda graphs: _sum_over_neighbours(graphs, graphs.batch.numbers == 1),
    "group of neighbours": lambda graphs: _average_over_neighbours(graphs, GROUP),
    "period of neighbours": lambda graphs: _average_over_neighbours(graphs, PERIOD),
    BOND_LENGTH: _compute_bond_lengths,
}


@dataclass(frozen=True)
class Attributes:
    """The names of the node and edge attributes that a model reads."""

    nodes: list[str]
    edges: list[str]
    derived: bool  # whether the names are keys of DERIVED_ATTRIBUTES, and not stored on the graphs

    @classmethod
    def from_graphs(cls, graphs: Graphs, with_lengths: bool) -> Self:
        """Select the stored attributes if any, else the derived ones (bond lengths only if `with_lengths`)."""
        inputs = graphs.inputs
        if inputs.node_attributes or inputs.edge_attributes:
            return cls(list(inputs.node_attributes), list(inputs.edge_attributes), derived=False)
        chemical = [name for name in DERIVED_ATTRIBUTES if name != BOND_LENGTH]
        nodes = chemical if graphs.batch.numbers.any() else ["neighbours"]
        return cls(nodes, [BOND_LENGTH] if with_lengths else [], derived=True)

    @property
    def titles(self) -> list[str]:
        """A unique title for each column of a path: its count, then the node and the edge attributes."""
        titles = ["count", *(f"{name} (node)" if name == "count" else name for name in self.nodes)]
        return titles + [f"{name} (edge)" if name in titles else name for name in self.edges]

    def read_values(self, graphs: Graphs) -> tuple[np.ndarray, np.ndarray]:
        """Return float64 (atoms, node attributes) and (bonds, edge attributes), NaN where missing."""
        nodes = np.empty((len(graphs.batch.numbers), len(self.nodes)))
        edges = np.empty((len(graphs.batch.bond_indices) // 2, len(self.edges)))
        for table, names, on_edges in ((nodes, self.nodes, False), (edges, self.edges, True)):
            for column, name in zip(table.T, names, strict=True):
                column[:] = (
                    DERIVED_ATTRIBUTES[name](graphs) if self.derived else graphs.get_attribute(name, on_edges)
                )
        return nodes, edges
