"""The division of a molecule into groups: metals and ligands, or else ring systems and substituents."""

from collections import Counter
from enum import StrEnum
from typing import NamedTuple

import networkx as nx
import numpy as np

from pathboost.explain.ligand_index import LigandIndex
from pathboost.molecules.chemistry.rdkit_conversion import find_hydrogen_parents
from pathboost.molecules.ligands import format_formula
from pathboost.molecules.molecule import Molecule


class GroupKind(StrEnum):
    """The values of the `kind` column of `Explanation.groups`."""

    METAL_CENTRE = "metal centre"
    LIGAND = "ligand"
    FRAGMENT = "fragment"  # of a complex, but not bound to a metal
    RING_SYSTEM = "ring system"
    SUBSTITUENT = "substituent"
    COLUMN = "column"  # the molecule in a SMILES column of the table
    WHOLE_MOLECULE = "whole molecule"  # the terms that have no atoms


class Group(NamedTuple):
    """A set of atoms of one molecule."""

    name: str
    kind: GroupKind
    atoms: tuple[int, ...] = ()
    smiles: str = ""  # of a free ligand


def find_groups(index: LigandIndex) -> list[list[Group]]:
    """Partition the atoms of each molecule of `index`."""
    keys = index.fragments["key"].tolist()
    sites = index.fragments["sites"].tolist()
    partitions = []
    start = 0
    for molecule in index.molecules:
        fragments = index.atom_fragments[start : start + molecule.n_atoms]
        start += molecule.n_atoms
        metals = zip(molecule.metals, molecule.metal_atoms.tolist(), strict=True)
        groups = [Group(symbol, GroupKind.METAL_CENTRE, (atom,)) for symbol, atom in metals]
        for fragment in np.unique(fragments[fragments >= 0]).tolist() if groups else ():
            atoms = tuple(np.flatnonzero(fragments == fragment).tolist())
            key = keys[fragment]
            if sites[fragment]:
                groups.append(Group(index.get_name(key), GroupKind.LIGAND, atoms, index.get_smiles(key)))
            else:
                groups.append(Group(format_formula(molecule.numbers[list(atoms)]), GroupKind.FRAGMENT, atoms))
        partitions.append(groups or _split_at_rings(molecule))
    return partitions


def list_atomless_groups(smiles_columns: tuple[str, ...]) -> list[Group]:
    """Return a group for each of the `smiles_columns`, and a last one for all other terms that have no atoms."""
    columns = [Group(column, GroupKind.COLUMN) for column in smiles_columns]
    return [*columns, Group(GroupKind.WHOLE_MOLECULE.value, GroupKind.WHOLE_MOLECULE)]


def number_duplicates(names: list[str]) -> list[str]:
    """Make `names` unique: the second "Cl⁻" becomes "Cl⁻ #2"."""
    counts: Counter[str] = Counter()
    unique_names = []
    for name in names:
        counts[name] += 1
        unique_names.append(name if counts[name] == 1 else f"{name} #{counts[name]}")
    return unique_names


def _split_at_rings(molecule: Molecule) -> list[Group]:
    """Return the ring systems of `molecule`, and the connected sets of its other atoms."""
    graph = nx.empty_graph(molecule.n_atoms)
    graph.add_edges_from(molecule.bonds.tolist())
    bridges = list(nx.bridges(graph))
    graph.remove_edges_from(bridges)
    is_in_ring = np.array([degree > 0 for _, degree in graph.degree])[find_hydrogen_parents(molecule)]
    is_hydrogen = molecule.numbers == 1
    graph.add_edges_from(
        (first, second)
        for first, second in bridges
        if is_hydrogen[first] or is_hydrogen[second] or not (is_in_ring[first] or is_in_ring[second])
    )
    groups = []
    for atoms in map(sorted, nx.connected_components(graph)):
        name = format_formula(molecule.numbers[atoms]) if molecule.is_chemical else f"{len(atoms)}-node"
        if is_in_ring[atoms[0]]:
            groups.append(Group(f"{name} ring system", GroupKind.RING_SYSTEM, tuple(atoms)))
        else:
            name = name if molecule.is_chemical else f"{name} branch"
            groups.append(Group(name, GroupKind.SUBSTITUENT, tuple(atoms)))
    return groups
