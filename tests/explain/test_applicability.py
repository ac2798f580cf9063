"""Flags for molecules outside the training data, and the rows of `predict_table` that have errors or warnings."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest

from pathboost import Molecule, PathBoostClassifier, PathBoostRegressor
from pathboost.molecules.io.convert import as_molecule
from tests.estimators.chain_molecules import add_noise, make_chains

HALIDES = ["F", "Cl", "Br", "I"]
AMINES = ["[NH3]", "[NH2]C", "[NH2]CC", "[NH2]CCC", "[NH2]C(C)C", "[NH2]CCO", "[NH2]CCCC", "[NH](C)C"]


def make_platinum_complex(halide, amine, mark=""):
    return as_molecule(f"{halide}[Pt{mark}]({halide})(<-{amine})<-{amine}")


@pytest.fixture(scope="module")
def platinum_model():
    """Singlet Pt(II) complexes, whose cis and trans isomers differ."""
    rows = list(product(HALIDES, AMINES, ["@SP1", "@SP2"]))
    y = np.array([HALIDES.index(halide) + 3.0 * (mark == "@SP2") for halide, _, mark in rows])
    return PathBoostRegressor().fit([make_platinum_complex(*row) for row in rows], add_noise(y, 0.1))


@pytest.fixture(scope="module")
def chain_model():
    molecules, effects = make_chains(200)
    temperatures = np.random.default_rng(0).uniform(280, 320, 200)
    molecules = [
        replace(each, values={"T": value}) for each, value in zip(molecules, temperatures, strict=True)
    ]
    return PathBoostRegressor(columns=["T"]).fit(molecules, add_noise(effects + temperatures / 10, 0.2))


def make_test_chains(count, temperature=300, **options):
    return [replace(each, values={"T": temperature}) for each in make_chains(count, seed=1, **options)[0]]


@pytest.mark.parametrize(
    ("molecule", "reasons"),
    [
        (
            "Cl[Pt](Cl)(Cl)(Cl)(Cl)(Cl)(Cl)Cl",
            ["coordination number 8 for Pt", "implausible oxidation state Pt(VIII)"],
        ),
        ("Cl[Pt]", ["coordination number 1 for Pt", "implausible oxidation state Pt(I)"]),
        ("Cl[Pt](Cl)(Cl)(Cl)(<-N)<-N", ["unseen oxidation state 4 for Pt"]),
        ("CCO", ["no near neighbour"]),
        (replace(make_platinum_complex("Cl", "[NH3]", "@SP1"), multiplicity=3), ["unseen multiplicity 3"]),
        (make_platinum_complex("Cl", "[NH3]"), ["isomer unknown"]),
    ],
)
def test_an_unfamiliar_complex_is_flagged_and_has_a_wider_interval(platinum_model, molecule, reasons):
    table = platinum_model.predict_table([molecule, make_platinum_complex("Cl", "[NH3]", "@SP1")])
    assert all(reason in table["flags"][0] for reason in reasons)
    assert table["flags"][1] == ""
    assert table["flags"][0] == "; ".join(platinum_model.explain(molecule).flags)
    widths = table["upper"] - table["lower"]
    assert widths[0] > 2 * widths[1]


def test_a_complex_without_isomers_is_not_flagged_as_an_unknown_isomer(platinum_model):
    assert "isomer" not in "".join(platinum_model.applicability(["Cl[Pt-](Cl)(Cl)<-N"])[0])


def test_larger_molecules_are_flagged_and_ordinary_ones_are_not(chain_model):
    assert np.mean(list(map(bool, chain_model.applicability(make_test_chains(200))))) < 0.1
    assert all(
        "size larger" in "".join(flags)
        for flags in chain_model.applicability(make_test_chains(20, lengths=(15, 20)))
    )


def test_a_column_and_a_prediction_outside_the_training_range_are_flagged(chain_model):
    assert "T 400 is outside the training range" in chain_model.applicability(make_test_chains(1, 400))[0][0]
    ketone = replace(as_molecule(f"C{'C(=O)' * 9}C"), values={"T": 319})
    assert "prediction above the training range" in chain_model.applicability([ketone])[0]


def test_a_quantity_outside_the_training_range_is_flagged():
    molecules = make_chains(100)[0]
    chlorine_fractions = [np.mean(each.numbers == 17) for each in molecules]
    model = PathBoostRegressor(target_transform="none").fit(molecules, chlorine_fractions)
    flags = model.applicability([f"C{'C(Cl)(Cl)' * 5}C"])[0]
    assert any("Cl count 10 is outside the training range" in flag for flag in flags), flags


def test_a_geometry_from_another_method_is_predicted_from_connectivity(example):
    data = example.subset(slice(None, None, 12))
    model = PathBoostRegressor(n_iter=20).fit(data, data.table["gap"])
    molecule = max(data, key=lambda each: each.n_atoms)
    table = model.predict_table([molecule, replace(molecule, coordinates=1.03 * molecule.coordinates)])
    assert table["model"].tolist() == ["geometry", "connectivity"]
    assert table["flags"].str.contains("another method").tolist() == [False, True]


def test_a_missing_or_unreadable_smiles_input_is_flagged():
    molecules, effects = make_chains(30)
    solvents = ["CCO", "ClCCl", "CC#N"] * 10
    molecules = [
        replace(each, values={"solvent": text}) for each, text in zip(molecules, solvents, strict=True)
    ]
    model = PathBoostRegressor(columns=["solvent"], n_iter=5).fit(molecules, effects)
    flags = model.applicability(
        [replace(molecules[0], values={"solvent": text}) for text in ("CCO", "", "C((")]
    )
    assert flags[0] == ()
    assert "no solvent" in flags[1]
    assert "unreadable SMILES for solvent" in flags[2]


@pytest.mark.parametrize("estimator", [PathBoostRegressor, PathBoostClassifier])
def test_an_oversized_molecule_gets_an_error_row_and_notes_travel(estimator):
    molecules, effects = make_chains(30)
    model = estimator(n_iter=40).fit(molecules, effects > 2)
    clique = Molecule(
        np.full(200, 6, np.uint8), np.array(list(combinations(range(200), 2)), np.int32), name="clique"
    )
    table = model.predict_table([molecules[0], clique, replace(molecules[1], notes=("added hydrogens",))])
    assert table["prediction"][[0, 2]].tolist() == model.predict(molecules[:2]).tolist()
    assert table["prediction"].isna().tolist() == [False, True, False]
    assert table["error"].str.contains("clique has more than").tolist() == [False, True, False]
    assert table["warnings"].tolist() == ["", "", "added hydrogens"]
    assert model.predict_table([clique]).columns.tolist() == table.columns.drop("warnings").tolist()
