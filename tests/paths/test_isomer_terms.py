"""Isomer terms agree between stereo marks and coordinates, and are absent for an unknown isomer."""

import numpy as np
import pytest

from pathboost import Molecule, PathBoostRegressor, PathFeaturizer
from pathboost.molecules.io.convert import as_molecule
from tests.shuffling import shuffle_atoms

CIS = "Cl[Pt@SP1](Cl)(Br)Br"
TRANS = "Cl[Pt@SP2](Cl)(Br)Br"


def compute_isomer_terms(molecule, use_coordinates=False):
    featurizer = PathFeaturizer(use_coordinates=use_coordinates)
    values = featurizer.fit_transform([molecule]).toarray()[0]
    names = featurizer.get_feature_names_out()
    prefix = "isomer with "
    return {
        name.removeprefix(prefix): value
        for name, value in zip(names, values, strict=True)
        if name.startswith(prefix)
    }


def build_square(numbers):
    square = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [-1, 0, 0], [0, -1, 0]], float)
    bonds = np.array([(0, atom) for atom in range(1, 5)], np.int32)
    return Molecule(np.array([78, *numbers], np.uint8), bonds, 2.3 * square)


@pytest.mark.parametrize(
    ("smiles", "numbers", "expected"),
    [
        (
            CIS,
            [17, 17, 35, 35],
            {"Br trans to Cl": 2, "Br cis to Cl": 2, "Br cis to Br": 1, "Cl cis to Cl": 1},
        ),
        (TRANS, [17, 35, 17, 35], {"Br cis to Cl": 4, "Br trans to Br": 1, "Cl trans to Cl": 1}),
    ],
)
def test_marks_and_coordinates_give_the_same_terms(smiles, numbers, expected):
    assert compute_isomer_terms(smiles) == expected
    assert compute_isomer_terms(shuffle_atoms(build_square(numbers), 0), use_coordinates=True) == expected
    assert compute_isomer_terms(build_square(numbers), use_coordinates=False) == {}


@pytest.mark.parametrize(
    "smiles", ["Cl[Pt](Cl)(Br)Br", "Cl[Pt@SP1](Cl)(Cl)Br", "Cl[Pt@SP1]1(Cl)<-[NH2]CC[NH2]->1", "CCO"]
)
def test_an_unknown_or_unique_isomer_has_no_terms(smiles):
    assert compute_isomer_terms(smiles) == {}


def test_a_model_separates_isomers_and_predicts_an_unknown_one_between_them():
    templates = [
        f"{halide}[Pt{{}}]({halide})({donor}){donor}"
        for halide in ("F", "Cl", "Br", "I")
        for donor in ("[NH3]", "[P](C)(C)C", "[OH2]")
    ]
    molecules = [as_molecule(template.format(mark)) for template in templates for mark in ("@SP1", "@SP2")]
    model = PathBoostRegressor().fit(molecules * 2, [1, 3] * 2 * len(templates))
    cis, trans, unknown = model.predict([templates[3].format(mark) for mark in ("@SP1", "@SP2", "")])
    assert (cis, trans) == pytest.approx((1, 3), abs=0.2)
    assert cis + 0.3 < unknown < trans - 0.3
