"""Terms of the table columns that the user names: SMILES and categories."""

import json
from dataclasses import replace

import numpy as np
import pytest

from pathboost import PathBoostRegressor, PathFeaturizer
from pathboost.molecules.io.convert import as_molecule
from pathboost.paths.families.smiles_columns import (
    find_column_occurrences,
    get_column_molecule,
    get_term_column,
)
from pathboost.paths.graphs import Inputs

SOLUTE = as_molecule("CP(C)(C)[Au]Cl")


def make_rows(cells, column="solvent"):
    return [replace(SOLUTE, values={column: cell}) for cell in cells]


def compute_terms(cells, column="solvent"):
    featurizer = PathFeaturizer(columns=[column])
    values = featurizer.fit_transform(make_rows(cells, column)).toarray()
    return dict(zip(featurizer.get_feature_names_out(), values.T.tolist(), strict=True))


def test_a_smiles_column_gives_terms_labelled_by_the_column():
    terms = compute_terms(["C1CCCCC1", "c1ccccc1", "CO.CCO", "CO; O", None, "Neat", "Neat"])
    assert terms["solvent: C(ar)-C(ar)"] == [0, 6, 0, 0, 0, 0, 0]
    assert terms["solvent: C-O"] == [0, 0, 2, 1, 0, 0, 0]
    assert terms["solvent: N and O count"][:4] == [0, 0, 2, 2]
    assert terms["solvent = Neat"] == [0, 0, 0, 0, 0, 1, 1]


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("Cc1ccccc1", "C1=CC=CC=C1C", True),
        ("CCO.O", "O, OCC", True),
        ("C[C@H](N)CO", "OC[C@@H](N)C", True),
        ("C[C@H](N)CO", "C[C@@H](N)CO", False),
        ("C/C=C/C", r"C/C=C\C", False),
        ("C1CCCCC1", "c1ccccc1", False),
        ("[K+].CC(=O)[O-]", "[Cs+].CC(=O)[O-]", False),
    ],
)
def test_terms_depend_on_the_molecule_and_not_on_its_spelling(first, second, is_same):
    assert all(a == b for a, b in compute_terms([first, second]).values()) == is_same


def test_categories_keep_their_spelling_and_match_in_any_case():
    featurizer = PathFeaturizer(columns=["additive"]).fit(
        make_rows(["Cu", "Cu", "cu", "Co", "I"], "additive")
    )
    column = featurizer.get_feature_names_out().tolist().index("additive = Cu")
    values = featurizer.transform(make_rows(["CU", "cu", "Co"], "additive")).toarray()
    assert values[:, column].tolist() == [1, 1, 0]
    assert Inputs.from_record(json.loads(json.dumps(featurizer.inputs_.to_record()))) == featurizer.inputs_


def test_occurrences_are_atoms_of_the_column_molecule():
    rows = make_rows(["Brc1ccccn1.[K+]"], "substrate")
    featurizer = PathFeaturizer(columns=["substrate"]).fit(rows)
    terms = featurizer.vocabulary_.terms
    occurrences = find_column_occurrences(terms, rows[0])
    for term, atoms, value in zip(terms, occurrences, featurizer.transform(rows).toarray()[0], strict=True):
        if get_term_column(term) is None:
            assert atoms == []
        elif term.is_count:
            assert len(atoms) == value
    (path,) = occurrences[featurizer.vocabulary_.names.index("substrate: Br-C-N")]
    assert [get_column_molecule(rows[0], "substrate").elements[atom] for atom in path] == ["Br", "C", "N"]


def test_a_model_distinguishes_cyclohexane_from_benzene():
    solubilities = {"C1CCCCC1": -2.1, "c1ccccc1": 0.9, "O": -4.1, "CO": -0.6}
    model = PathBoostRegressor(columns=["solvent"], n_iter=300)
    model.fit(make_rows(list(solubilities) * 10), list(solubilities.values()) * 10)
    predictions = model.predict(make_rows(["C1CCCCC1", "C1=CC=CC=C1", "[OH2]", "OC"]))
    assert predictions == pytest.approx(list(solubilities.values()), abs=0.3)
    assert np.isfinite(model.predict(make_rows([None, "not SMILES"]))).all()
