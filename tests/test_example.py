from collections import Counter

import networkx as nx
import numpy as np
import pytest

from pathboost.molecules.elements import GROUP
from pathboost.molecules.example import EXAMPLE_TARGET
from pathboost.paths.counting import count_paths

D_ELECTRONS = {"linear": 10, "tetrahedral": 10, "square planar": 8, "octahedral": 6, "half-sandwich": 6}
DONORS = {"linear": {2}, "tetrahedral": {4}, "square planar": {4}, "octahedral": {6}, "half-sandwich": {8, 9}}


@pytest.fixture(scope="module")
def ligands(example):
    return example.table["ligands"].str.split("; ")


def test_reads_cleanly_and_offers_the_gap(example):
    assert not example.problems
    assert example.rank_target_columns()[0] == EXAMPLE_TARGET
    assert example.table.notna().all(axis=None)
    assert example.table[EXAMPLE_TARGET].between(0.5, 10).all()
    assert example.table["complex"].is_unique


def test_is_large_and_varied(example, ligands):
    assert len(example) >= 1400
    assert example.table["metal"].nunique() == 17
    assert ligands.explode().nunique() >= 30


def test_every_complex_has_a_closed_shell_that_suits_its_geometry(example):
    for molecule in example.molecules:
        row = molecule.values
        (metal,) = molecule.metal_atoms
        assert molecule.metals == [row["metal"]]
        assert GROUP[molecule.numbers[metal]] - row["oxidation_state"] == D_ELECTRONS[row["geometry"]]
        assert (molecule.charge, molecule.multiplicity) == (row["charge"], 1)
        assert (int(molecule.numbers.sum()) - molecule.charge) % 2 == 0


def test_perceived_bonds_give_the_listed_ligands(example, ligands):
    for molecule, listed in zip(example.molecules, ligands, strict=True):
        assert len(molecule.donors) in DONORS[molecule.values["geometry"]], molecule
        graph = molecule.to_networkx()
        graph.remove_nodes_from(molecule.metal_atoms.tolist())
        assert nx.number_connected_components(graph) == len(listed), molecule


def test_has_the_nickel_complexes_that_the_simulations_need(example):
    counts, names = count_paths(example.molecules)
    support = Counter(np.array(names)[counts.nonzero()[1]].tolist())
    assert support["Ni"] >= 384
    assert support["Ni-N-C"] >= 263
    assert support["Ni-N-C-C-C-Br"] >= 40
