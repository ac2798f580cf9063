"""A starting geometry for a complex: rigid ligands set on the corners of an ideal polyhedron."""

from functools import cache
from typing import NamedTuple

import ligands as ligand_library
import numpy as np
from complexes import SITE_VECTORS, Complex
from rdkit import Chem
from rdkit.Chem import AllChem
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

RADIUS = {"H": 0.35, "C": 0.68, "N": 0.76, "O": 0.74, "F": 0.65, "P": 0.98, "S": 1.02, "Cl": 1.02}
RADIUS |= {"As": 1.1, "Br": 1.15, "I": 1.33}
FIRST_ROW = ("Cr", "Mn", "Fe", "Co", "Ni", "Cu")


class Structure(NamedTuple):
    """Atom 0 is the metal. `bound` lists, for each corner of the polyhedron, the atoms that sit on it."""

    elements: list[str]
    coordinates: np.ndarray
    bonds: list[tuple[int, int]]
    bound: dict[int, list[int]]


def build_structure(complex_: Complex) -> Structure:
    metal_radius = 1.2 if complex_.metal in FIRST_ROW else 1.33
    elements = [complex_.metal]
    bonds = []
    bound = {}
    poses = []
    for ligand, site_indices in zip(complex_.ligands, complex_.ligand_sites, strict=True):
        part = _build_fragment(ligand, metal_radius)
        shift = len(elements) - 1
        elements += part.elements[1:]
        bonds += [(first and first + shift, second + shift) for first, second in part.bonds]
        bound |= {site_indices[site]: [atom + shift for atom in atoms] for site, atoms in part.bound.items()}
        poses.append(_enumerate_poses(part, SITE_VECTORS[complex_.geometry][list(site_indices)]))
    coordinates = np.vstack([np.zeros(3), *_select_least_crowded(poses)])
    return Structure(elements, coordinates, bonds, bound)


def compute_distortion(complex_: Complex, structure: Structure) -> float:
    """The largest departure, in degrees, of an angle at the metal from that of the ideal polyhedron."""
    ideal = SITE_VECTORS[complex_.geometry][list(structure.bound)]
    return float(np.abs(_compute_angles(_compute_site_directions(structure)) - _compute_angles(ideal)).max())


def _compute_site_directions(structure: Structure) -> np.ndarray:
    points = structure.coordinates - structure.coordinates[0]
    vectors = np.array([points[atoms].mean(axis=0) for atoms in structure.bound.values()])
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _compute_angles(directions: np.ndarray) -> np.ndarray:
    return np.degrees(np.arccos(np.clip(1 - cdist(directions, directions, "cosine"), -1, 1)))


@cache
def _build_fragment(ligand: str, metal_radius: float) -> Structure:
    """One ligand on a metal at the origin."""
    mol = Chem.Mol(ligand_library.build_graph(ligand))
    if ligand in ligand_library.RINGS:
        return _build_ring_fragment(mol, height=metal_radius + 0.5)
    metal = mol.GetAtomWithIdx(0)
    metal.SetHybridization(Chem.HybridizationType.SP3)
    donors = [atom.GetIdx() for atom in metal.GetNeighbors()]
    AllChem.EmbedMolecule(mol, randomSeed=1)
    field = AllChem.UFFGetMoleculeForceField(mol)
    for donor in donors:
        length = metal_radius + RADIUS[mol.GetAtomWithIdx(donor).GetSymbol()]
        field.UFFAddDistanceConstraint(0, donor, False, length, length, 1e4)
    if len(donors) == 2:
        field.UFFAddAngleConstraint(donors[0], 0, donors[1], False, 70, 88, 1)
    field.Minimize(maxIts=2000)
    points = mol.GetConformer().GetPositions()
    bound = {site: [donor] for site, donor in enumerate(donors)}
    return Structure(
        [atom.GetSymbol() for atom in mol.GetAtoms()], points - points[0], _list_bonds(mol), bound
    )


def _build_ring_fragment(mol: Chem.Mol, height: float) -> Structure:
    size = mol.GetNumHeavyAtoms()
    angles = 2 * np.pi * np.arange(size) / size
    circle = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(size)])
    radius = 0.71 / np.sin(np.pi / size)
    ring = np.vstack([radius * circle, (radius + 1.08) * circle]) + np.array([0, 0, height])
    carbons = list(range(1, size + 1))
    bonds = [(0, carbon) for carbon in carbons] + [
        (first + 1, second + 1) for first, second in _list_bonds(mol)
    ]
    return Structure(["*", *"C" * size, *"H" * size], np.vstack([np.zeros(3), ring]), bonds, {0: carbons})


def _list_bonds(mol: Chem.Mol) -> list[tuple[int, int]]:
    pairs = [(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in mol.GetBonds()]
    return [(min(pair), max(pair)) for pair in pairs]


def _enumerate_poses(part: Structure, site_vectors: np.ndarray) -> list[np.ndarray]:
    """The ways to set a ligand on its corners: one for a chelate, else turns about the bond to the metal."""
    points = Rotation.align_vectors(site_vectors, _compute_site_directions(part))[0].apply(
        part.coordinates[1:]
    )
    if len(site_vectors) > 1:
        return [points]
    # The odd offset keeps the start off mirror planes, where an optimiser can stop at a saddle point.
    return [
        Rotation.from_rotvec(site_vectors[0] * angle).apply(points) for angle in np.radians(range(7, 360, 20))
    ]


def _select_least_crowded(poses: list[list[np.ndarray]]) -> list[np.ndarray]:
    chosen = [options[0] for options in poses]
    for _ in range(3):
        for index, options in enumerate(poses):
            others = np.vstack(chosen[:index] + chosen[index + 1 :])
            chosen[index] = options[np.argmin([(cdist(pose, others) ** -6.0).sum() for pose in options])]
    return chosen
