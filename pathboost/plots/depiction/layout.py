"""2D coordinates for drawing molecules and graphs. They show connectivity, not geometry."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from rdkit import Chem
from rdkit.Chem import rdCoordGen, rdDepictor
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path

from pathboost.molecules.molecule import Molecule
from pathboost.plots.depiction.relaxation import count_crossings, embed_distances, relax_positions
from pathboost.plots.depiction.skeleton import Skeleton, build_skeleton
from pathboost.plots.depiction.springs import build_springs

_MAX_SPRING_POINTS = 300  # the spring layout takes quadratic time in the number of points


class Layout(NamedTuple):
    """A skeletal formula and the 2D position of each of its points."""

    skeleton: Skeleton
    positions: np.ndarray  # float64 (points, 2), in bond lengths


@lru_cache(maxsize=512)
def compute_layout(molecule: Molecule) -> Layout:
    """Lay out the skeletal formula of `molecule`, with its long axis horizontal."""
    skeleton = build_skeleton(molecule)
    mol = Chem.Mol(skeleton.mol)
    bonds = skeleton.atom_to_point[molecule.bonds]
    if mol.GetNumAtoms() > _MAX_SPRING_POINTS:
        rdDepictor.Compute2DCoords(mol, bondLength=1)
        positions = mol.GetConformer().GetPositions()[:, :2]
    elif skeleton.is_metal[bonds].any() or molecule.formula == "H2":
        # CoordGen overlaps the rings around a metal, and returns NaN for H2.
        positions = _compute_spring_layout(skeleton)
    else:
        rdCoordGen.AddCoords(mol)
        positions = mol.GetConformer().GetPositions()[:, :2]
    return Layout(skeleton, _orient_positions(positions, bonds))


@lru_cache(maxsize=512)
def compute_graph_layout(graph: Molecule) -> np.ndarray:
    """Return node positions (nodes, 2), in edge lengths, for a graph that need not be a molecule."""
    if graph.n_atoms == 1:
        return np.zeros((1, 2))
    adjacency = coo_array((np.ones(len(graph.bonds)), graph.bonds.T), shape=(graph.n_atoms,) * 2)
    distances = shortest_path(adjacency.tocsr(), directed=False)
    distances[np.isinf(distances)] = distances[np.isfinite(distances)].max() + 1
    return _orient_positions(embed_distances(distances, seed=0), graph.bonds)


def _compute_spring_layout(skeleton: Skeleton) -> np.ndarray:
    """Relax several seeded random starts, and return the positions with the lowest energy and crossing cost.

    Odd seeds start with monodentate ligands far from the metal, so that an axial one ends outside a macrocycle.
    """
    springs, distances = build_springs(skeleton, monodentate_length=1.6)
    _, stretched_distances = build_springs(skeleton, monodentate_length=3.5)
    seeds = range(20 if len(distances) < 100 else 6)
    layouts = [embed_distances(stretched_distances if seed % 2 else distances, seed) for seed in seeds]
    costs = []
    for positions in layouts:
        energy = relax_positions(positions, springs)
        costs.append(energy + 0.5 * count_crossings(positions, springs))
    return layouts[np.argmin(costs)]


def _orient_positions(positions: np.ndarray, bonds: np.ndarray) -> np.ndarray:
    """Centre `positions`, make the principal axis horizontal, then align most `bonds` to a 30° grid."""
    points = positions @ np.array([1, 1j])
    points -= points.mean()
    points *= np.exp(-0.5j * np.angle(np.sum(points**2)))
    bond_vectors = points[bonds[:, 0]] - points[bonds[:, 1]]
    # The circular mean of the bond angles modulo 30°, weighted by squared bond length.
    grid_offset = np.angle(np.sum(np.abs(bond_vectors) ** 2 * np.exp(12j * np.angle(bond_vectors)))) / 12
    points *= np.exp(-1j * grid_offset)
    return np.column_stack([points.real, points.imag])
