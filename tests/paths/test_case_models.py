"""Default models of the tables in tests/cases that need isomer terms or the terms of a SMILES column."""

from pathlib import Path

import pytest

from pathboost import PathBoostRegressor, load_model, read_dataset

CASES = Path(__file__).parents[1] / "cases"


def test_cis_and_trans_isomers_get_their_own_predictions():
    data = read_dataset(CASES / "cis_trans.csv")
    model = PathBoostRegressor().fit(data, data.table["y"])
    assert model.predict(data) == pytest.approx(data.table["y"].to_numpy(), abs=0.2)
    assert 1.3 < model.predict(["Cl[Pt](Cl)([NH3])[NH3]"])[0] < 2.7


def test_a_stored_model_distinguishes_solvents_that_differ_only_in_case(tmp_path):
    data = read_dataset(CASES / "solvent_case.csv")
    model = PathBoostRegressor(columns=["solvent_smiles"]).fit(data, data.table["logS"])
    model.save(tmp_path / "model.pathboost")
    predictions = load_model(tmp_path / "model.pathboost").predict(data)
    assert predictions == pytest.approx(data.table["logS"].to_numpy(), abs=0.3)
