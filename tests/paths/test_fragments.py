"""Radius-2 fragments agree with a slow reference, and have readable names."""

from collections import Counter

import networkx as nx
import pytest

from pathboost.molecules.io.convert import as_molecule
from pathboost.paths.families.fragments import FRAGMENT, get_fragment_graph
from pathboost.paths.graphs import Graphs, Inputs
from pathboost.paths.vocabulary import Vocabulary


def discover_fragments(molecules):
    graphs = Graphs([as_molecule(molecule) for molecule in molecules], Inputs())
    return graphs, *Vocabulary.discover(graphs, [FRAGMENT])


def test_names_are_condensed_formulas():
    _, vocabulary, values = discover_fragments(["FC(F)(F)c1cc(OC)ccn1->[Au]Cl"])
    counts = dict(zip(vocabulary.names, values.toarray()[0], strict=True))
    assert counts["c bearing CF3, cH-c, n*[M][cH]"] == 1
    assert counts["c bearing O-CH3, cH-cH, cH-c"] == 1
    assert counts["F bearing CF2[c]"] == 3
    assert counts["Cl* bearing M"] == 1


@pytest.mark.parametrize("smiles", ["C", "[Pt]", "[H][H]"])
def test_a_molecule_without_skeleton_bonds_has_no_fragment(smiles):
    graphs, vocabulary, _ = discover_fragments([smiles])
    assert len(vocabulary) == 0
    assert discover_fragments(["CCO"])[1].find_occurrences(graphs) == {}


def test_occurrences_match_a_breadth_first_search(example):
    for molecule in [*example.molecules[::60], as_molecule("C1CC1C1CCC1[SiH3]")]:
        graphs, vocabulary, values = discover_fragments([molecule])
        skeleton = molecule.to_networkx().subgraph(graphs.is_skeleton.nonzero()[0].tolist()).to_directed()
        skeleton.remove_edges_from(list(skeleton.out_edges(molecule.metal_atoms.tolist())))
        elements = [
            "M" if graphs.is_metal[atom] else element for atom, element in enumerate(molecule.elements)
        ]
        for index, occurrences in vocabulary.find_occurrences(graphs).items():
            assert len(occurrences) == values[0, index]
            for centre, *others in occurrences:
                assert sorted([centre, *others]) == sorted(nx.ego_graph(skeleton, centre, radius=2))
                heads = list(skeleton[centre])
                leaves = [leaf for head in heads for leaf in skeleton[head] if leaf != centre]
                expected = Counter(elements[atom] for atom in [centre, *heads, *leaves])
                fragment = get_fragment_graph(vocabulary.terms[index])
                assert Counter(fragment.elements) == expected
                assert fragment.parents.count(0) == len(heads)


def test_values_do_not_depend_on_the_other_molecules_in_a_batch(example):
    molecules = example.molecules[::40]
    _, vocabulary, values = discover_fragments(molecules)
    for row, molecule in enumerate(molecules):
        alone = vocabulary.compute_values(Graphs([molecule], Inputs()))
        assert (alone != values[[row]]).nnz == 0
