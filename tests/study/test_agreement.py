"""The estimators, the command line and the dashboard must give the same answers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from pathboost import load_model, read_dataset
from pathboost.dashboard.workspace import RunRecord, Workspace
from pathboost.molecules.io.convert import as_molecules
from pathboost.study.explainer import Explainer
from pathboost.study.metrics import compute_baseline_errors, get_evaluation_rows, get_probabilities, scores
from pathboost.study.plan import Plan
from pathboost.study.run import Run, train
from pathboost.study.saved import judge, read_metadata, save_model
from pathboost.study.search import MoleculeSearch

FAST_PARAMETERS = {"recipe": "classic", "n_iter": 5}


@pytest.fixture(scope="module")
def data(example):
    data = example.subset(slice(0, None, 5))
    gap = data.table["gap"]
    return replace(
        data, table=data.table.assign(weight=gap**2, band=np.digitize(gap, gap.quantile([0.3, 0.7])))
    )


@pytest.fixture(scope="module")
def run(data):
    return train(data, Plan("gap", "eV", parameters=FAST_PARAMETERS), "first try")


@pytest.mark.parametrize("parameters", [{}, {"anchors": ["N", "O"]}])
@pytest.mark.filterwarnings("ignore:.*have no anchor")
def test_the_weighted_baseline_is_the_same_before_and_after_training(data, parameters):
    plan = Plan("gap", weight_column="weight", parameters=FAST_PARAMETERS | parameters)
    expected = scores(train(data, plan))["Metal-only MAE"]
    assert compute_baseline_errors(data, plan)["mae"] == pytest.approx(expected)


@pytest.mark.parametrize("class_weight", [None, "balanced", {"0": 3, "1": 1, "2": 1}])
def test_the_class_baseline_is_the_same_before_and_after_training(data, class_weight):
    parameters = FAST_PARAMETERS | {"class_weight": class_weight}
    plan = Plan("band", classes=True, split="none", weight_column="weight", parameters=parameters)
    run = train(data, plan)
    rows = get_evaluation_rows(run)
    errors = compute_baseline_errors(data, plan)
    assert errors["error_rate"] == pytest.approx(1 - scores(run)["Metal-only accuracy"])
    assert errors["log_loss"] == pytest.approx(
        log_loss(rows["observed"], get_probabilities(rows, "baseline "))
    )


def test_the_explainer_and_the_model_default_to_the_last_of_three_classes(data):
    run = train(data, Plan("band", classes=True, parameters=FAST_PARAMETERS))
    explainer = Explainer(run)
    molecule = data.molecules[0]
    assert explainer.contribution_label == "log-odds of band = 2"
    assert explainer.explain(molecule).prediction == run.model.explain(molecule).prediction
    assert explainer.explain(molecule).prediction == run.model.explain(molecule, "2").prediction


def test_a_model_file_keeps_its_name_scores_and_training_rows(data, run, tmp_path):
    save_model(run, tmp_path / "first.pathboost", {"charge": "z", "id": "name"})
    loaded = Run.from_model(load_model(tmp_path / "first.pathboost"), "first try")
    save_model(loaded, tmp_path / "second.pathboost")
    for path in tmp_path.iterdir():
        model = load_model(path)
        metadata = read_metadata(model)
        assert (metadata.name, metadata.is_test_score) == ("first try", True)
        assert metadata.read_options == data.reading | {"charge": "z"}
        assert metadata.scores == pytest.approx(scores(run), nan_ok=True)
        assert np.isnan(metadata.scores["Coverage"])
        assert (judge(model, "again", data).is_test == run.is_test).all()


def test_a_dashboard_model_keeps_its_training_rows_and_its_scores_when_uploaded_again(data, run, tmp_path):
    workspace = Workspace(tmp_path / "workspace")
    record = RunRecord(name=run.name, plan=run.plan)
    workspace.save_run(record, run)
    path = workspace.get_model_path(record)
    assert (judge(load_model(path), "again", data).is_test == run.is_test).all()
    assert workspace.import_model("uploaded", path.read_bytes()).scores["MAE"] == scores(run)["MAE"]


@pytest.mark.parametrize(
    ("query", "expected"), [("", [0, 1, 2]), ("WATER pt", [0]), ("water", [0, 2]), ("(", []), ("7.5", [])]
)
def test_the_search_matches_every_word_in_names_formulas_and_text_columns(query, expected):
    table = pd.DataFrame({"solvent": ["Water", None, "water"], "gap": 7.5})
    search = MoleculeSearch(as_molecules(["Cl[Pt]Cl", "I[Pt]I", "Cl[Pd]Cl"]), table)
    assert search.find_rows(query).tolist() == expected


def test_the_search_gives_the_same_rows_with_and_without_the_table(tmp_path):
    (tmp_path / "data.csv").write_text("smiles,solvent,gap\nCCO,water,7.5\nCCN,,\nCCC,Water,1\n")
    data = read_dataset(tmp_path / "data.csv")
    for search in (MoleculeSearch(data.molecules), MoleculeSearch(data.molecules, data.table)):
        assert search.find_rows("water").tolist() == [0, 2]
        assert search.find_rows("7.5").tolist() == []


def test_a_plan_record_has_the_stored_keys():
    record = {
        "target": "gap",
        "unit": "eV",
        "classes": True,
        "split": "column",
        "test_share": 0.3,
        "split_column": "fold",
        "test_values": ["1"],
        "weight_column": "weight",
        "seed": 4,
        "parameters": {"recipe": "classic"},
        "group_by": "column",
        "group_column": "DOI",
    }
    assert Plan.from_record(record).to_record() == record
    assert Plan.from_record({"target": "gap"}) == Plan("gap")
