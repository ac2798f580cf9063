"""The kernel that counts atom environments, against a reference in plain Python."""

from collections import Counter

import numpy as np

from pathboost.explain.sketches import _count_environments
from pathboost.paths.graphs import Graphs, Inputs

MODULUS = 2**64


def hash_value(value):
    value = (value ^ value >> 31) * 0xBF58476D1CE4E5B9 % MODULUS
    return value ^ value >> 29


def count_environments(molecule, salt):
    neighbours = [molecule.neighbours(atom).tolist() for atom in range(molecule.n_atoms)]
    metals = set(molecule.metal_atoms.tolist())
    colours = [hash_value(number + salt + 1) for number in molecule.numbers.tolist()]
    squares = Counter()
    for _ in range(4):
        colours = [
            hash_value((31 * colour + sum(hash_value(colours[other]) for other in others)) % MODULUS)
            for colour, others in zip(colours, neighbours, strict=True)
        ]
        for atom in np.flatnonzero(molecule.numbers != 1).tolist():
            weight = 3 if atom in metals else 1.5 if metals.intersection(neighbours[atom]) else 1
            squares[colours[atom] % 4096] += weight**2
    return [round(4 * squares[bucket] ** 0.5) for bucket in range(4096)]


def test_environment_counts_match_the_reference(example):
    molecules = example.molecules[::80]
    counts = _count_environments(Graphs(molecules, Inputs()), salt=7)
    assert counts.toarray().tolist() == [count_environments(molecule, salt=7) for molecule in molecules]
