"""Term values match known chemistry and do not depend on atom order."""

from dataclasses import replace

import numpy as np
import pytest

from pathboost import Molecule, PathFeaturizer
from pathboost.molecules.io.convert import as_molecule
from pathboost.paths.families import FAMILIES
from pathboost.paths.graphs import Graphs, Inputs
from pathboost.paths.vocabulary import Vocabulary
from tests.shuffling import shuffle_atoms

BIPYRIDINE = "Cl[Pt]1(Cl)<-n2ccccc2-c2ccccn->12"
PORPHYRIN = "C1=CC2=CC3=CC=C4C=C5C=CC6=[N]5->[Ni]5([N]43)<-[N]2=C1C=C1C=CC(=C6)[N]15"


def compute_terms(molecule):
    vocabulary, values = Vocabulary.discover(
        Graphs([as_molecule(molecule)], Inputs()), list(FAMILIES.values())
    )
    return dict(zip(vocabulary.names, values.toarray()[0], strict=True))


@pytest.mark.parametrize(
    ("smiles", "state", "electrons"),
    [
        (BIPYRIDINE, 2, 8),
        (PORPHYRIN, 2, 8),
        ("O#C[Ni](C#O)(C#O)C#O", 0, 10),
        ("Cn1ccn(C)[c]1->[Au]Cl", 1, 10),
        ("O=[Os](=O)(=O)=O", 8, 0),
        ("c1ccccc1[Pd](Br)(<-P(C)(C)C)<-P(C)(C)C", 2, 8),
        ("Cl[Ti]1(Cl)Oc2ccccc2O1", 4, 0),
        ("N#C[Au-]C#N", 1, 10),
        ("CS(C)(=O)->[Pt](Cl)(Cl)<-N#CC", 2, 8),
        ("O=[N+]([O-])O[Ag]<-n1ccc(N(C)C)cc1", 1, 10),
        ("Cl[IrH2](<-[C-]#[O+])(<-P(C)(C)C)<-P(C)(C)C", 3, 6),
    ],
)
def test_oxidation_states(smiles, state, electrons):
    for seed in range(4):
        terms = compute_terms(shuffle_atoms(as_molecule(smiles), seed))
        assert (terms["oxidation state"], terms["d-electron count"]) == (state, electrons)


@pytest.mark.parametrize(
    ("smiles", "gap"), [("C=C", 2), ("c1ccccc1", 2), ("C=CC=C", 5**0.5 - 1), ("c1ccc2ccccc2c1", 5**0.5 - 1)]
)
def test_huckel_gaps_match_textbook_values(smiles, gap):
    assert compute_terms(smiles)["π HOMO-LUMO gap"] == pytest.approx(gap, abs=1e-4)


def test_inductive_effects_shift_the_huckel_levels():
    name = "highest π HOMO (with substituents)"
    assert compute_terms("c1ccccc1C")[name] > compute_terms("c1ccccc1")[name] == pytest.approx(-1)
    name = "lowest π* LUMO (with substituents)"
    assert compute_terms("c1ccccc1C(F)(F)F")[name] < compute_terms("c1ccccc1")[name] == pytest.approx(1)


def test_each_ligand_has_the_levels_of_its_own_donor_set():
    terms = compute_terms("c1ccc2c(c1)-c1ccccn1->[Pt]2(<-n1ccccc1)Cl")
    gaps = [terms[f"π-π* gap of {donors}-bound ligands"] for donors in ("C,N", "N")]
    assert gaps[0] == terms["smallest π-π* gap (with substituents)"] < gaps[1]


def test_term_names_and_counts():
    terms = compute_terms(BIPYRIDINE)
    expected = {
        "Pt-N-C": 4,
        "M-N(ar)-C(ar)": 4,
        "chelate M-N(ar)-C(ar)-C(ar)-N(ar)": 1,
        "ring C(ar)-C(ar)-C(ar)-C(ar)-C(ar)-N(ar)": 2,
        "donor set Cl×2, N×2": 1,
        "donors Cl and N(ar)": 4,
        "[CH(ar)]-[N(ar)*]": 2,
        "4-coordinate d8": 1,
    }
    assert {name: terms[name] for name in expected} == expected


def test_geometry_distinguishes_cis_from_trans():
    square = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0]], float)
    bonds = np.array([(0, atom) for atom in range(1, 5)], np.int32)
    cis, trans = (
        compute_terms(
            Molecule(numbers, bonds, square * np.where(numbers == 17, 2.3, 2.5)[:, None], charge=-2)
        )
        for numbers in np.array([[78, 17, 17, 35, 35], [78, 17, 35, 17, 35]], np.uint8)
    )
    assert (cis["Br trans to Cl"], cis["Cl cis to Cl"], trans["Cl trans to Cl"]) == (2, 1, 1)
    assert "Cl trans to Cl" not in cis
    assert cis["square planar d8"] == 1
    assert (cis["Pt-Cl distance"], cis["Br-M-Cl angle"], cis["τ4"]) == pytest.approx((2.3, 90, 0))
    assert cis["low-spin d-d gap"] == cis["gap below the top d level"] > 0


def assert_order_changes_no_term(molecules):
    featurizer = PathFeaturizer(use_coordinates=True).fit(molecules)
    permuted = [shuffle_atoms(molecule, seed) for seed, molecule in enumerate(molecules)]
    difference = (
        abs(featurizer.transform(molecules) - featurizer.transform(permuted)).max(axis=0).toarray()[0]
    )
    assert featurizer.get_feature_names_out()[difference > 2e-3].tolist() == []


def test_atom_order_changes_no_term_of_the_example(example):
    assert_order_changes_no_term(example.molecules[::4])


def test_atom_order_changes_no_term_of_real_complexes(tmphoto):
    assert_order_changes_no_term(tmphoto.molecules)


def test_featurizer_imputes_a_missing_distance(example):
    featurizer = PathFeaturizer(use_coordinates=True).fit(example.molecules[::10])
    names = featurizer.get_feature_names_out().tolist()
    row = featurizer.transform([BIPYRIDINE]).toarray()[0]
    assert len(set(names)) == len(names)
    assert row[names.index("Pt-N")] == 2
    assert row[names.index("Ni-N")] == 0
    assert 1.8 < row[names.index("Pt-N distance")] < 2.4


def test_default_featurizer_ignores_coordinates_in_a_pipeline(example):
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline

    molecules = example.molecules[::5]
    y = example.table["gap"][::5]
    pipeline = make_pipeline(PathFeaturizer(), Ridge()).fit(molecules, y)
    without_coordinates = [replace(molecule, coordinates=None) for molecule in molecules]
    assert pipeline.score(molecules, y) > 0.7
    assert np.array_equal(pipeline.predict(without_coordinates), pipeline.predict(molecules))
