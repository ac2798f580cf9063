"""Splitting a complex into ligands, and replacing its metal or one of its ligands.

A ligand is a `Molecule` whose atom 0 is a placeholder for the metal, and whose charge is that of the free ligand.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, shortest_path

from pathboost.molecules.batch import get_molecule_indices, pack_molecules, refine_colours
from pathboost.molecules.chemistry.charges import assume_charge
from pathboost.molecules.chemistry.isomers import compute_isomer_hashes, find_trans_pairs, is_cis_only
from pathboost.molecules.chemistry.lewis import compute_lewis_structure
from pathboost.molecules.elements import IS_METAL, NUMBER_OF
from pathboost.molecules.molecule import Molecule

PLACEHOLDER_METAL = NUMBER_OF["Fe"]


class LigandSite(NamedTuple):
    """One ligand of a complex: the index of its `metal`, the indices of its `atoms`, and the `ligand` itself."""

    metal: int
    atoms: np.ndarray
    ligand: Molecule


def strip_to_connectivity(molecule: Molecule) -> Molecule:
    """Return a copy without coordinates and attributes, which an edit would invalidate. It keeps the isomer."""
    return replace(
        molecule,
        coordinates=None,
        trans_pairs=find_trans_pairs(molecule),
        node_attributes={},
        edge_attributes={},
    )


def find_ligand_sites(molecules: Sequence[Molecule]) -> list[LigandSite]:
    """Return every ligand that is bonded to exactly one metal atom. Each has the name of its molecule."""
    batch = pack_molecules(molecules)
    n_atoms = len(batch.numbers)
    is_metal = IS_METAL[batch.numbers]
    molecule_indices = get_molecule_indices(batch)
    first = np.repeat(np.arange(n_atoms), np.diff(batch.neighbour_offsets))
    second = batch.neighbours
    is_within_ligand = ~is_metal[first] & ~is_metal[second]
    edges = (first[is_within_ligand], second[is_within_ligand])
    graph = csr_array((np.ones(is_within_ligand.sum(), bool), edges), shape=(n_atoms, n_atoms))
    component_count, components = connected_components(graph, directed=False)
    charges = np.bincount(components, compute_lewis_structure(batch).charges).astype(int)

    # List each bond once, grouped by the component of its first atom, which is never a metal.
    kept = (is_within_ligand & (first < second)) | (~is_metal[first] & is_metal[second])
    bonds = np.column_stack([first[kept], second[kept]])
    bonds = bonds[np.argsort(components[bonds[:, 0]], kind="stable")]
    atoms = np.argsort(components, kind="stable")
    bond_offsets = np.searchsorted(components[bonds[:, 0]], np.arange(component_count + 1))
    atom_offsets = np.searchsorted(components[atoms], np.arange(component_count + 1))
    # Number the atoms of each ligand from 1, since index 0 is the placeholder metal.
    local_indices = np.zeros(n_atoms, np.int32)
    local_indices[atoms] = np.arange(n_atoms) - atom_offsets[components[atoms]] + 1
    local_indices[is_metal] = 0

    to_metal = bonds[is_metal[bonds[:, 1]]]
    component_metal_pairs = np.unique(np.column_stack([components[to_metal[:, 0]], to_metal[:, 1]]), axis=0)
    has_one_metal = np.bincount(component_metal_pairs[:, 0])[component_metal_pairs[:, 0]] == 1
    sites = []
    for component, metal in component_metal_pairs[has_one_metal].tolist():
        members = atoms[atom_offsets[component] : atom_offsets[component + 1]]
        start = batch.atom_offsets[molecule_indices[metal]]
        ligand = Molecule(
            np.concatenate([[PLACEHOLDER_METAL], batch.numbers[members]]).astype(np.uint8),
            local_indices[bonds[bond_offsets[component] : bond_offsets[component + 1]]],
            charge=int(charges[component]),
            name=molecules[molecule_indices[metal]].name,
        )
        sites.append(LigandSite(int(metal - start), members - start, ligand))
    return sites


def replace_metal(molecule: Molecule, atom: int, symbol: str) -> Molecule:
    """Return a copy in which the metal at index `atom` is the element `symbol`, with the same charge and isomer.

    An odd change in the number of electrons lowers the multiplicity by one, or makes a singlet a doublet.
    """
    numbers = molecule.numbers.copy()
    numbers[atom] = NUMBER_OF[symbol]
    multiplicity = molecule.multiplicity
    if multiplicity and (NUMBER_OF[symbol] - int(molecule.numbers[atom])) % 2:
        multiplicity = multiplicity - 1 or 2
    return replace(strip_to_connectivity(assume_charge(molecule)), numbers=numbers, multiplicity=multiplicity)


def replace_ligand(molecule: Molecule, site: LigandSite, ligand: Molecule) -> Molecule:
    """Return a copy in which `ligand` replaces the ligand at `site`.

    The metal keeps its oxidation state and spin, so the charge changes by the difference between the ligands;
    an unknown charge counts as 0. The new donors take the positions of the old ones, which keeps the isomer.
    """
    kept = np.ones(molecule.n_atoms, bool)
    kept[site.atoms] = False
    kept_atom_indices = np.cumsum(kept) - 1
    ligand_atom_indices = np.append(kept_atom_indices[site.metal], kept.sum() + np.arange(ligand.n_atoms - 1))
    bonds = [
        kept_atom_indices[molecule.bonds[kept[molecule.bonds].all(axis=1)]],
        ligand_atom_indices[ligand.bonds],
    ]
    charge_change = (ligand.charge or 0) - (site.ligand.charge or 0)
    edited = replace(
        strip_to_connectivity(molecule),
        trans_pairs=None,
        numbers=np.concatenate([molecule.numbers[kept], ligand.numbers[1:]]),
        bonds=np.concatenate(bonds).astype(np.int32),
        charge=(molecule.charge or 0) + charge_change,
    )
    return _transfer_trans_pairs(molecule, site, ligand, edited, kept_atom_indices)


def _transfer_trans_pairs(
    molecule: Molecule, site: LigandSite, ligand: Molecule, edited: Molecule, new_indices: np.ndarray
) -> Molecule:
    """Return `edited` with the trans pairs of `molecule`, in which `ligand` replaces the ligand at `site`.

    `new_indices` maps the kept atoms of `molecule` to `edited`, whose last atoms are those of `ligand`. If the
    new donors do not fit the old positions, or fit in ways that give different isomers, the isomer is unknown.
    """
    pairs = find_trans_pairs(molecule)
    if pairs is None:
        return edited
    old_donors = site.ligand.neighbours(0)
    new_donors = ligand.neighbours(0)
    is_edited_metal = pairs[:, 1] == site.metal
    if is_edited_metal.any() and len(old_donors) == len(new_donors):
        isomers = []
        for donors in match_donors(site.ligand, old_donors, ligand, new_donors):
            indices = new_indices.copy()
            indices[site.atoms[old_donors - 1]] = donors + edited.n_atoms - ligand.n_atoms
            new_pairs = indices[pairs].astype(np.int32)
            if len(donors) == 1 or not any(is_cis_only(edited, *pair) for pair in new_pairs.tolist()):
                isomers.append(replace(edited, trans_pairs=new_pairs))
        if len(isomers) == 1 or (isomers and len(set(compute_isomer_hashes(isomers).tolist())) == 1):
            return isomers[0]
    other_pairs = new_indices[pairs[~is_edited_metal]].astype(np.int32)
    return replace(edited, trans_pairs=other_pairs if len(other_pairs) else None)


def match_donors(
    old_ligand: Molecule, old_donors: np.ndarray, new_ligand: Molecule, new_donors: np.ndarray
) -> np.ndarray:
    """Return the permutations of `new_donors` that best match `old_donors`, as (permutations, donors).

    The distances between the donors decide first, then their elements, then their whole environments.
    """
    if len(new_donors) == 1:
        return new_donors[None]
    orders = np.array(list(permutations(range(len(new_donors)))))
    old_distances, old_colours = describe_donors(old_ligand, old_donors)
    new_distances, new_colours = describe_donors(new_ligand, new_donors)
    distance_costs = ((new_distances[orders[:, :, None], orders[:, None]] - old_distances) ** 2).sum(
        axis=(1, 2)
    )
    element_costs = (new_ligand.numbers[new_donors[orders]] != old_ligand.numbers[old_donors]).sum(axis=1)
    environment_costs = (new_colours[orders] != old_colours).sum(axis=1)
    costs = 100 * distance_costs + 10 * element_costs + environment_costs
    return new_donors[orders[costs == costs.min()]]


def describe_donors(ligand: Molecule, donors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distances in bonds between `donors` within `ligand`, and a hash of each one's environment."""
    bonds = ligand.bonds[ligand.bonds.all(axis=1)]
    graph = csr_array((np.ones(len(bonds)), tuple(bonds.T)), shape=(ligand.n_atoms,) * 2)
    distances = shortest_path(graph, directed=False, indices=donors)[:, donors]
    colours = refine_colours(pack_molecules([ligand]), 0, ligand.numbers.astype(np.uint64), 10)
    return distances, colours[donors]
