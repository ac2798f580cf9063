"""Enumeration: counts, symmetry, charge and isomer, default locks, and refusals."""

from itertools import product

import pytest

from pathboost import InputError, enumerate_complexes
from pathboost.design import candidate_space
from pathboost.design.enumeration import build_candidate_space
from pathboost.molecules.chemistry.isomers import compute_isomer_hashes
from pathboost.molecules.chemistry.rdkit_conversion import to_smiles
from pathboost.molecules.io.convert import as_molecule, as_molecules

CISPLATIN = "Cl[Pt@SP1](Cl)([NH3])[NH3]"
HALIDES = ["[F-]", "[Cl-]", "[Br-]"]
PPY = "[c-]1ccccc1-c1ccccn1"
IR_PPY2_ACAC = f"[Ir+3].{PPY}.{PPY}.CC(=O)C=C(C)[O-]"


def hash_isomers(items):
    return compute_isomer_hashes(as_molecules(items)).tolist()


def test_all_copies_change_together_and_keep_the_isomer():
    candidates = enumerate_complexes(CISPLATIN, {"[Cl-]": ["[Br-]", "[I-]"], "N": ["CP(C)C"]})
    expected = [f"{halide}[Pt@SP1]({halide})(<-P(C)(C)C)<-P(C)(C)C" for halide in ("Br", "I")]
    assert hash_isomers(candidates) == hash_isomers(expected)


@pytest.mark.parametrize(
    "template",
    ["{}[Pt@SP1]({})({})<-N", "{}[Pt]({})({})<-N", "{}[Pt@SP1]({})({})F", "{}[Ir@OH1]({})({})(F)(<-N)<-P"],
)
def test_mixed_copies_give_each_distinct_complex_once(template):
    expected = set(hash_isomers(template.format(*atoms) for atoms in product(["F", "Cl", "Br"], repeat=3)))
    space = build_candidate_space(template.format(*["Cl"] * 3), {"[Cl-]": HALIDES}, mix_copies=True)
    assert sorted(hash_isomers(space)) == sorted(expected)
    assert len(space) == len(expected)


def test_exchanged_lists_count_once():
    assert len(list(enumerate_complexes("Cl[Hg]Br", {"[Cl-]": HALIDES, "[Br-]": HALIDES}))) == 6


def test_the_charge_follows_the_ligands_so_that_the_oxidation_state_stays():
    (candidate,) = enumerate_complexes(IR_PPY2_ACAC, {"acac": ["c1ccc(-c2ccccn2)nc1"]})
    assert candidate.charge == 1
    assert "[Ir+3]" in to_smiles(candidate)


@pytest.mark.parametrize("key", [PPY, "c1ccc(-c2ccccn2)cc1", "ppy"])
def test_a_key_is_a_smiles_a_protonated_smiles_or_a_name(key):
    (candidate,) = enumerate_complexes(IR_PPY2_ACAC, {key: ["Fc1cc(F)c(-c2ccccn2)[c-]c1"]})
    assert candidate.formula == "C27H19F4IrN2O2"


def test_hydride_and_carbonyl_can_be_keys():
    lists = {"[H-]": ["Cl"], "[C-]#[O+]": ["CP(C)C"]}
    (candidate,) = enumerate_complexes("[H][Co](<-[C-]#[O+])(<-[C-]#[O+])<-N", lists)
    assert candidate.donors == ["Cl", "N", "P", "P"]


def test_map_numbers_choose_the_donor():
    candidates = enumerate_complexes("Cl[Au]<-N", {"[Cl-]": ["[S-:1]C#N", "[S-]C#[N:1]"]})
    assert [candidate.donors for candidate in candidates] == [["N", "S"], ["N", "N"]]


def test_default_lists_come_from_the_data_and_lock_what_all_of_it_shares():
    data = ["[H][Pt](Cl)(<-N)<-N", "[H][Pt](Br)(<-P)<-P", "[H][Pt](I)(<-N)<-N"]
    candidates = list(enumerate_complexes(data[0], data=data))
    assert len(candidates) == 4 * 2
    assert all("H" in candidate.donors for candidate in candidates)


@pytest.mark.parametrize(
    ("replacements", "message"),
    [
        ({"[Cl-]": ["c1ccc(-c2ccccn2)nc1"]}, "denticity"),
        ({"[Br-]": ["[I-]"]}, "not a ligand of the parent"),
        ({"[Cl-]": []}, "is empty"),
        ({"[Cl-]": ["[I-]"], "Cl⁻": ["[F-]"]}, "two lists"),
        ({}, "Every ligand is locked"),
        ({"[Cl-]": ["C1CC"]}, "C1CC"),
    ],
)
def test_invalid_lists_are_refused_before_iteration(replacements, message):
    with pytest.raises(InputError, match=message):
        enumerate_complexes(CISPLATIN, replacements)


def test_too_many_combinations_are_refused(monkeypatch):
    monkeypatch.setattr(candidate_space, "MAX_COMBINATIONS", 8)
    with pytest.raises(InputError, match="9 combinations, and the limit is 8"):
        enumerate_complexes(as_molecule(CISPLATIN), {"[Cl-]": HALIDES}, mix_copies=True)
