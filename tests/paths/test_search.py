"""Compare the compiled searches with networkx."""

from collections import Counter
from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pathboost import InputError, Molecule, PathBoostRegressor
from pathboost.molecules.batch import compute_graph_hashes, pack_molecules
from pathboost.molecules.chemistry.matching import augment_matching
from pathboost.molecules.io.convert import as_molecule
from pathboost.paths.counting import count_paths
from pathboost.paths.families import FAMILIES
from pathboost.paths.graphs import Graphs, Inputs
from pathboost.paths.rings import MAX_RING_SIZE, find_rings
from pathboost.paths.vocabulary import Vocabulary
from tests.shuffling import shuffle_atoms


def make_molecule(numbers, bonds):
    return Molecule(np.array(numbers, np.uint8), np.array(bonds, np.int32).reshape(-1, 2))


@st.composite
def draw_molecule(draw):
    numbers = draw(st.lists(st.sampled_from([6, 6, 7, 8, 26, 78]), min_size=2, max_size=9))
    pairs = list(combinations(range(len(numbers)), 2))
    return make_molecule(numbers, draw(st.lists(st.sampled_from(pairs), unique=True, max_size=14)))


def iter_simple_paths(graph, starts, length):
    for start in starts:
        yield from map(tuple, nx.all_simple_paths(graph, start, list(graph), cutoff=length - 1))


def get_row_counts(values, names, row):
    return {name: count for name, count in zip(names, values.toarray()[row], strict=True) if count}


@given(st.lists(draw_molecule(), min_size=1, max_size=3), st.integers(1, 6))
def test_anchored_counts(batch, length):
    values, names = count_paths(batch, length)
    for row, mol in enumerate(batch):
        paths = iter_simple_paths(mol.to_networkx(), mol.metal_atoms.tolist(), length)
        assert get_row_counts(values, names, row) == Counter(
            "-".join(mol.elements[a] for a in path) for path in paths
        )


@given(draw_molecule(), draw_molecule())
def test_ligand_path_counts_and_occurrences(mol, other):
    ligands = mol.to_networkx().subgraph(set(range(mol.n_atoms)) - set(mol.metal_atoms))
    paths = {min(path, path[::-1]) for path in iter_simple_paths(ligands, ligands, 6)}
    sequences = [[mol.elements[atom] for atom in path] for path in paths]
    expected = Counter("-".join(min(each, each[::-1])) for each in sequences)
    vocabulary, values = Vocabulary.discover(Graphs([other, mol], Inputs()), [FAMILIES["ligand"]])
    assert get_row_counts(values, vocabulary.names, 1) == expected
    graphs = Graphs([mol], Inputs())
    assert get_row_counts(vocabulary.compute_values(graphs), vocabulary.names, 0) == expected
    found = [min(path, path[::-1]) for each in vocabulary.find_occurrences(graphs).values() for path in each]
    assert sorted(found) == sorted(paths)


@given(draw_molecule())
def test_rings(mol):
    rings = find_rings(pack_molecules([mol]), np.ones(mol.n_atoms, bool))
    expected = nx.chordless_cycles(mol.to_networkx(), MAX_RING_SIZE)
    assert sorted(sorted(ring[ring >= 0]) for ring in rings) == sorted(map(sorted, expected))


@given(draw_molecule())
def test_matching_is_maximum(mol):
    batch = pack_molecules([mol])
    partners = np.full(mol.n_atoms, -1)
    for atom in range(mol.n_atoms):
        if partners[atom] < 0:
            augment_matching(
                atom,
                batch.neighbour_offsets,
                batch.neighbours.astype(np.int64),
                partners,
                np.ones(mol.n_atoms, bool),
            )
    graph = mol.to_networkx()
    pairs = {tuple(sorted((atom, int(partner)))) for atom, partner in enumerate(partners) if partner >= 0}
    assert nx.is_matching(graph, pairs)
    assert len(pairs) == len(nx.max_weight_matching(graph, maxcardinality=True))


@given(draw_molecule(), draw_molecule())
def test_graph_hashes_ignore_atom_order(mol, other):
    keys = compute_graph_hashes([mol, shuffle_atoms(mol, 0), other])
    assert keys[0] == keys[1]
    assert keys[0] != keys[2] or mol.formula == other.formula


def test_a_chelate_ring_counts_in_both_directions():
    values, names = count_paths([as_molecule("Cl[Ni]1(Cl)<-NCCN->1")])
    assert get_row_counts(values, names, 0)["Ni-N-C-C-N"] == 2


def test_the_trie_grows_to_any_number_of_terms():
    rng = np.random.default_rng(0)
    mol = make_molecule(
        [78, *rng.permutation([5, 6, 7, 8, 9, 14, 15, 16, 17, 35])], list(combinations(range(11), 2))
    )
    values, names = count_paths([mol])
    assert len(set(names)) == values.sum() == 1 + 10 + 90 + 720 + 5040 + 30240


@pytest.mark.parametrize("recipe", ["classic", "enriched"])
def test_cages_are_counted_and_a_clique_exceeds_the_path_limit(recipe):
    cage = [(a + 1, b + 1) for a, b in nx.icosahedral_graph().edges]
    borane = make_molecule([27] + [5] * 12, cage + [(0, atom) for atom in range(1, 6)])
    sandwich = make_molecule(
        [24] + [6] * 12,
        [(0, a + 1) for a in range(12)] + [(a + 1, a // 6 * 6 + (a + 1) % 6 + 1) for a in range(12)],
    )
    model = PathBoostRegressor(recipe, n_iter=5).fit([borane, sandwich] * 3, [1, 2] * 3)
    assert np.diff(model.predict([borane, sandwich])) > 0
    clique = make_molecule([26] + [6] * 59, list(combinations(range(60), 2)))
    with pytest.raises(InputError, match="more than 5,000,000 paths"):
        PathBoostRegressor(recipe).fit([borane, clique], [1, 2])
