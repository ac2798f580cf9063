"""The adjacency lists that bond perception fills, and the distances and angles that its rules compare.

Arguments named `a`, `b`, `atom` and `vertex` are atom indices. `xyz` is float64 of shape (n_atoms, 3), in
ångström.
"""

from typing import NamedTuple

import numpy as np
from rdkit import Chem

from pathboost.jit import subroutine

# Covalent radii in ångström, from Cordero et al., Dalton Trans. 2008, 2832.
COVALENT_RADII = np.array([0.0, *(Chem.GetPeriodicTable().GetRcovalent(z) for z in range(1, 119))])
MAX_NEIGHBOURS = 24


class BondGraph(NamedTuple):
    """Atoms and the bonds found so far. Atom `a` is bonded to `neighbours[a, :degree[a]]`."""

    numbers: np.ndarray  # uint8 (n,)
    xyz: np.ndarray  # float64 (n, 3)
    degree: np.ndarray  # int64 (n,)
    neighbours: np.ndarray  # int64 (n, MOST_NEIGHBOURS)


@subroutine
def get_neighbours(graph: BondGraph, atom: int) -> np.ndarray:
    """Return a view of the indices of the atoms that are bonded to `atom`."""
    return graph.neighbours[atom, : graph.degree[atom]]


@subroutine
def is_bonded(graph: BondGraph, a: int, b: int) -> bool:
    found = False
    for slot in range(graph.degree[a]):
        found |= graph.neighbours[a, slot] == b
    return found


@subroutine
def add_bond(graph: BondGraph, a: int, b: int) -> None:
    """Add the bond a–b, unless it exists or either atom already has `MAX_NEIGHBOURS` neighbours."""
    if max(graph.degree[a], graph.degree[b]) < MAX_NEIGHBOURS and not is_bonded(graph, a, b):
        graph.neighbours[a, graph.degree[a]] = b
        graph.neighbours[b, graph.degree[b]] = a
        graph.degree[a] += 1
        graph.degree[b] += 1


@subroutine
def list_bonds(graph: BondGraph) -> np.ndarray:
    """Return each bond once, as int32 of shape (n_bonds, 2) with the lower atom index first."""
    bonds = np.empty((graph.degree.sum() // 2, 2), np.int32)
    count = 0
    for a in range(len(graph.numbers)):
        for slot in range(graph.degree[a]):
            if a < graph.neighbours[a, slot]:
                bonds[count, 0] = a
                bonds[count, 1] = graph.neighbours[a, slot]
                count += 1
    return bonds


@subroutine
def compute_squared_distance(xyz: np.ndarray, a: int, b: int) -> float:
    return (xyz[a, 0] - xyz[b, 0]) ** 2 + (xyz[a, 1] - xyz[b, 1]) ** 2 + (xyz[a, 2] - xyz[b, 2]) ** 2


@subroutine
def compute_excess(graph: BondGraph, a: int, b: int) -> float:
    """Return the distance between `a` and `b` minus the sum of their covalent radii, in ångström."""
    return (
        np.sqrt(compute_squared_distance(graph.xyz, a, b))
        - COVALENT_RADII[graph.numbers[a]]
        - COVALENT_RADII[graph.numbers[b]]
    )


@subroutine
def compute_cosine(graph: BondGraph, a: int, vertex: int, b: int) -> float:
    """Return the cosine of the angle a–vertex–b, by the law of cosines."""
    squared_a = compute_squared_distance(graph.xyz, vertex, a)
    squared_b = compute_squared_distance(graph.xyz, vertex, b)
    return (squared_a + squared_b - compute_squared_distance(graph.xyz, a, b)) / (
        2 * np.sqrt(squared_a * squared_b)
    )


@subroutine
def compute_angle(graph: BondGraph, a: int, vertex: int, b: int) -> float:
    """Return the angle a–vertex–b in degrees."""
    return np.degrees(np.arccos(min(1.0, max(-1.0, compute_cosine(graph, a, vertex, b)))))
