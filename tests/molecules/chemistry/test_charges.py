from dataclasses import replace

import pytest

from pathboost.molecules.chemistry.charges import (
    CHARGE_CONFLICT_PREFIX,
    find_unusual_oxidation_states,
    parse_oxidation_state,
    resolve_charge,
)
from pathboost.molecules.chemistry.counter_ions import parse_counter_ion_charge
from pathboost.molecules.formats.smiles import from_smiles
from pathboost.molecules.io.convert import as_molecule, as_molecules

HEXAAMMINE = "[NH3][Co]([NH3])([NH3])([NH3])([NH3])[NH3]"


@pytest.mark.parametrize(
    ("expected", "texts"),
    [
        (
            -1,
            ["PF6", "PF₆⁻", "[PF6]-", "FP(F)(F)(F)(F)F", "F[P-](F)(F)(F)(F)F", "Cl", "[Cl-]", "OTf", "BF4-"],
        ),
        (-2, ["(PF6)2", "2 PF6", "2Cl-", "Cl2", "[Cl-].[Cl-]", "Cl, PF6", "SO4", "SO4^2-", "SO₄²⁻"]),
        (-2, ["[F[P-](F)(F)(F)(F)F.F[P-](F)(F)(F)(F)F]", "2 x Br"]),
        (1, ["K", "[K+]", "NBu4", "CCCC[N+](CCCC)(CCCC)CCCC", "CN(C)(C)C"]),
        (2, ["2[Na+]", "Na2", "Ca2+", "[Ca+2]"]),
        (None, ["see text", "[Cl", "Xy"]),
    ],
)
def test_counter_ion_spellings(expected, texts):
    assert {text: parse_counter_ion_charge(text) for text in texts} == dict.fromkeys(texts, expected)


def test_oxidation_state_spellings():
    texts = ["3", "+3", "3+", "3.0", "III", "iii", "(III)", "Ir(III)", "Ir3+", "Ir III", "IrIII", "V(III)"]
    assert {text: parse_oxidation_state(text) for text in texts} == dict.fromkeys(texts, 3)
    texts = ["−1", "0", "V", "IIII", "2.5", "high", ""]
    assert list(map(parse_oxidation_state, texts)) == [-1, 0, 5, None, None, None, None]


@pytest.mark.parametrize(
    ("sources", "expected", "conflict_count"),
    [
        ({}, 0, 0),
        ({"counter_ions": " "}, 0, 0),
        ({"counter_ions": "Cl3"}, 3, 0),
        ({"oxidation_state": 2}, 2, 0),
        ({"oxidation_state": 3, "counter_ions": "Cl"}, 3, 1),
        ({"stated": 2, "counter_ions": ""}, 2, 0),
        ({"stated": 0, "oxidation_state": 3, "counter_ions": "Cl3"}, 0, 2),
    ],
)
def test_charge_sources_have_a_fixed_priority(sources, expected, conflict_count):
    notes = []
    assert resolve_charge(as_molecule(HEXAAMMINE), notes, **sources) == expected
    assert [note.startswith(CHARGE_CONFLICT_PREFIX) for note in notes] == [True] * conflict_count


def test_unrecognised_counter_ion_is_named_and_leaves_the_charge_unknown():
    notes = []
    assert resolve_charge(replace(as_molecule(HEXAAMMINE), charge=None), notes, counter_ions="Xy") is None
    assert "'Xy'" in notes[0]


@pytest.mark.parametrize(
    ("smiles", "expected", "has_conflict"),
    [
        (HEXAAMMINE + ".[Cl-].[Cl-].[Cl-]", 3, False),
        (HEXAAMMINE + ".FP(F)(F)(F)(F)F" * 2, 2, False),
        (HEXAAMMINE + ".O", 0, False),
        (HEXAAMMINE.replace("Co", "Co+3") + ".[Cl-]", 3, True),
        ("Cl[Pt](Cl)(Cl)Cl.[K].[K]", -2, False),
    ],
)
def test_counter_ions_in_a_smiles(smiles, expected, has_conflict):
    notes = []
    assert from_smiles([smiles], notes).charge == expected
    assert any(note.startswith(CHARGE_CONFLICT_PREFIX) for note in notes) == has_conflict


@pytest.mark.parametrize(
    ("smiles", "expected", "is_convention"),
    [
        ("[Pt@SP1]([NH3+])([NH3+])(Cl)Cl", 0, True),
        ("Cl[Ir](C#[O+])([P+](C)(C)C)[P+](C)(C)C", 0, True),
        ("Cl[Au]C1=[N+](C)C=CN1C", 0, True),
        ("[Pt]([NH3+])([NH3+])([NH3+])[NH3+].[Cl-].[Cl-]", 2, True),
        ("Cl[Au-][P+](C)(C)C", 0, False),
        ("C[P+](C)(C)[Au-][P+](C)(C)C", 1, False),
        ("C[Hg][P+](C)(C)C", 1, False),
        ("Cl[Au]C[P+](C)(C)C", 1, False),
        ("C[Hg][N+](=O)[O-]", 0, False),
    ],
)
def test_onium_donors_without_a_balancing_charge_are_neutral(smiles, expected, is_convention):
    notes = []
    assert from_smiles([smiles], notes).charge == expected
    assert any("[NH3+]" in note for note in notes) == is_convention


def test_unusual_oxidation_states():
    expected = {
        HEXAAMMINE: "Co(0)",
        "Cl[Pt](Cl)(Cl)Cl": "Pt(IV)",
        "Cl[Zn-3]Cl": "Zn(−I)",
        "Cl[Pt-2](Cl)(Cl)(Cl)(Cl)Cl": "",
        "O#C[Ni](C#O)(C#O)C#O": "",
        "O=[Os](=O)(=O)=O": "",
        "Cl[Pt][Pt]Cl": "",
        "CCO": "",
    }
    assert find_unusual_oxidation_states(as_molecules(list(expected))) == list(expected.values())
    assert find_unusual_oxidation_states([replace(as_molecule(HEXAAMMINE), charge=None)]) == [""]


def test_few_computed_complexes_have_an_unusual_oxidation_state(example):
    assert sum(map(bool, find_unusual_oxidation_states(example.molecules))) < 0.05 * len(example)
