from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from pathboost.molecules.io.convert import as_molecule
from pathboost.molecules.molecule import Molecule
from pathboost.plots.depiction.layout import compute_layout
from pathboost.plots.depiction.relaxation import count_crossings
from pathboost.plots.depiction.springs import build_springs

FERROCENE = "[cH-]12->[Fe+2]3456789(<-[cH]1[cH]->3[cH]->4[cH]->52)<-[cH-]1[cH]->6[cH]->7[cH]->8[cH]->91"


def test_complex_layouts_have_no_overlaps_and_few_crossings(example):
    layouts = [compute_layout(molecule) for molecule in example.molecules[::30]]
    assert (
        min(
            pdist(positions[: len(positions) - len(skeleton.haptic_groups)]).min()
            for skeleton, positions in layouts
        )
        > 0.5
    )
    assert (
        np.mean(
            [
                count_crossings(positions, build_springs(skeleton, 1.6)[0]) == 0
                for skeleton, positions in layouts
            ]
        )
        > 0.95
    )


def test_crossing_count_matches_linear_solve():
    springs, _ = build_springs(compute_layout(as_molecule("CCC(C)c1ccccc1CCO")).skeleton, 1.6)
    positions = np.random.default_rng(0).random((len(springs.rest_length), 2))
    expected = 0
    for (a, b), (c, d) in combinations(springs.bonds.tolist(), 2):
        if len({a, b, c, d}) == 4:
            fractions = np.linalg.solve(
                np.column_stack([positions[b] - positions[a], positions[c] - positions[d]]),
                positions[c] - positions[a],
            )
            expected += bool(((fractions > 0) & (fractions < 1)).all())
    assert count_crossings(positions, springs) == expected > 0


def test_sandwich_metal_lies_between_ring_centres():
    skeleton, positions = compute_layout(as_molecule(FERROCENE))
    (metal,) = np.flatnonzero(skeleton.is_metal)
    first, second = (positions[centre] - positions[metal] for centre in skeleton.haptic_groups)
    assert first @ second / np.linalg.norm(first) / np.linalg.norm(second) < -0.9


def test_square_planar_layout_preserves_isomer():
    bonds = np.array([(0, donor) for donor in range(1, 5)], np.int32)
    square = np.array([(0, 0, 0), (2, 0, 0), (0, 2, 0), (-2, 0, 0), (0, -2, 0)], float)
    for order in ([0, 1, 2, 3, 4], [0, 1, 3, 2, 4], [0, 2, 1, 3, 4]):
        positions = compute_layout(
            Molecule(np.array([78, 17, 17, 35, 35], np.uint8), bonds, square[order])
        ).positions
        assert pdist(positions[1:]) / pdist(positions).max() == pytest.approx(
            pdist(square[order][1:]) / 4, abs=0.05
        )


@pytest.mark.parametrize(
    "smiles",
    [
        "Cl[Pt@SP1](Cl)([NH3])[NH3]",
        "Cl[Pt@SP2](Cl)([NH3])[NH3]",
        "Cl[Pd@SP1](Cl)(P(c1ccccc1)(c1ccccc1)c1ccccc1)P(c1ccccc1)(c1ccccc1)c1ccccc1",
        "F[Pt@OH1](F)(F)(Cl)(Cl)Cl",
        "F[Pt@OH1](F)(Cl)(Cl)(Cl)F",
        "Cl[Co@OH1]12([NH2]CC[NH2]2)([NH2]CC[NH2]1)Cl",
    ],
)
def test_only_trans_donors_are_drawn_opposite(smiles):
    molecule = as_molecule(smiles)
    skeleton, positions = compute_layout(molecule)
    metal = molecule.metal_atoms[0]
    vectors = (positions[skeleton.atom_to_point] - positions[skeleton.atom_to_point[metal]]) @ [1, 1j]
    opposite_pairs = [
        [first, second]
        for first, second in combinations(sorted(molecule.neighbours(metal).tolist()), 2)
        if abs(np.angle(vectors[first] / vectors[second], deg=True)) > 145
    ]
    assert opposite_pairs == molecule.trans_pairs[:, ::2].tolist()
