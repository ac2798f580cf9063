"""A target that depends almost entirely on the spin state, as a spin splitting does."""

from dataclasses import replace

import numpy as np
import pytest

from pathboost import PathBoostRegressor
from pathboost.boosting.enriched import learner
from pathboost.molecules.io.convert import as_molecule


@pytest.fixture(scope="module")
def train_data(example):
    random = np.random.default_rng(0)
    molecules = [
        replace(each, multiplicity=int(random.choice([1, 5])), coordinates=None)
        for each in example.molecules[::4]
    ]
    y = np.array([20.0 * (each.multiplicity == 1) + each.donors.count("N") for each in molecules])
    return molecules, y + random.normal(0, 0.1, len(y))


@pytest.fixture(scope="module")
def model(train_data):
    return PathBoostRegressor().fit(*train_data)


def test_the_dominant_input_ranks_first_and_is_not_hidden_in_the_baseline(model, train_data):
    for kind in ("absolute", "relative", "contribution"):
        assert model.importance(kind)["path"][0] == "multiplicity"
    low, high = (model.explain(replace(train_data[0][0], multiplicity=state)) for state in (1, 5))
    assert low.baseline == high.baseline
    effects = [each.terms.query("path == 'multiplicity'")["contribution"].sum() for each in (low, high)]
    assert effects[0] - effects[1] == pytest.approx(20, abs=2)


def test_showing_class_means_as_terms_changes_no_prediction(model, train_data, monkeypatch):
    monkeypatch.setattr(learner, "find_partitions", lambda *_: [])
    hidden = PathBoostRegressor().fit(*train_data)
    assert hidden.predict(train_data[0]) == pytest.approx(model.predict(train_data[0]))


def test_an_unknown_spin_state_gets_an_interval_over_all_that_are_possible(model):
    iron, zinc = map(as_molecule, ["O->[Fe+2](<-O)(<-O)(<-O)(<-O)<-O", "Cl[Zn](Cl)(<-N)<-N"])
    low, high = model.predict([replace(iron, multiplicity=state) for state in (1, 5)])
    (lower, upper), closed_shell = model.predict_interval([iron, zinc])
    assert lower < high < low < upper
    assert np.ptp(closed_shell) < (low - high) / 2


def test_a_metal_without_bonds_is_flagged(model):
    complex_ = as_molecule("Cl[Pt](Cl)(<-N)<-N")
    ligand_bonds = complex_.bonds[(complex_.bonds != complex_.metal_atoms[0]).all(axis=1)]
    unbonded, bonded = model.applicability([replace(complex_, bonds=ligand_bonds), complex_])
    assert any("no bonds" in flag for flag in unbonded) and not any("no bonds" in flag for flag in bonded)
