"""The substituent scan: which positions and products it lists."""

import numpy as np
import pytest

from pathboost import InputError, PathBoostClassifier, scan_substituents
from pathboost.molecules.io.convert import as_molecule

PYRIDINE = "n1ccccc1"


@pytest.mark.parametrize(
    ("smiles", "position_count"),
    [
        (f"Cl[Pt](Cl)(<-{PYRIDINE})<-{PYRIDINE}", 3),
        (f"Cl[Pt@SP1](Br)(<-{PYRIDINE})<-{PYRIDINE}", 6),  # one pyridine is trans to Cl, and one to Br
        ("Cl[Pt](Cl)(<-N)<-N", 0),
        ("Cl[Au]<-n1c[nH]cc1", 4),
        ("CCO", 2),
    ],
)
def test_each_distinct_position_is_listed_once(gap_model, smiles, position_count):
    table = scan_substituents(gap_model, smiles, ["F"])
    assert table["position"].tolist() == list(range(1, position_count + 1))


def test_groups_attach_by_their_first_atom_and_aza_needs_an_aromatic_ch(gap_model):
    table = scan_substituents(gap_model, "C", ["OC", "CO", "CN", "CF3", "[N+](=O)[O-]", "aza-N"])
    assert table["smiles"].tolist() == ["COC", "CCO", "CC#N", "CC(F)(F)F", "C[N+](=O)[O-]"]
    assert scan_substituents(gap_model, "c1ccccc1", ["aza-N"])["smiles"].tolist() == ["c1ccncc1"]


def test_all_copies_changes_every_equivalent_ligand(gap_model):
    parent = f"Cl[Pt](Cl)(<-{PYRIDINE})<-{PYRIDINE}"
    table = scan_substituents(gap_model, parent, ["F"], all_copies=True)
    assert [as_molecule(smiles).formula for smiles in table["smiles"]] == ["C10H8Cl2F2N2Pt"] * 3
    np.testing.assert_allclose(table["prediction"] - table["change"], gap_model.predict([parent])[0])


def test_the_change_of_a_classifier_is_that_of_the_class_probability():
    model = PathBoostClassifier("classic", n_iter=5).fit(["CF", "CCl"], ["a", "b"])
    table = scan_substituents(model, "C", ["F", "Cl"], target_class="a")
    np.testing.assert_allclose(table["change"], table["p(a)"] - model.predict_proba(["C"])[0, 0])


@pytest.mark.parametrize("group", ["", "=O", "C.C", "[CH4]", "[CH2]", "1CC1", "[Fe]", "not a group"])
def test_invalid_groups_are_refused(gap_model, group):
    with pytest.raises(InputError, match="group"):
        scan_substituents(gap_model, "C", [group])
