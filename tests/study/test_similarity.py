from collections import Counter

import pytest

from pathboost.study.similarity import SimilarityIndex


def count_environments(molecule):
    names = molecule.elements
    counts = Counter(molecule.elements)
    for _ in range(2):
        names = [
            (names[atom], *sorted(names[i] for i in molecule.neighbours(atom))) for atom in range(len(names))
        ]
        counts.update(names)
    return counts


def test_similarity_is_tanimoto_on_counted_environments(example):
    molecules = example.molecules[::40]
    query = count_environments(molecules[3])
    others = map(count_environments, molecules)
    expected = [(query & other).total() / (query | other).total() for other in others]
    assert SimilarityIndex(molecules).compute_similarity(molecules[3]).tolist() == pytest.approx(expected)
    assert expected[3] == 1
