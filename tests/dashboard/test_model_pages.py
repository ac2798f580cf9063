"""The Data, Train and Performance pages with unusual data and settings."""

import json
from dataclasses import replace
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from pathboost import Dataset
from pathboost.dashboard.jobs import JOB_QUEUE
from pathboost.dashboard.state import TRAINING_JOB
from pathboost.dashboard.workspace import DatasetRecord, RunRecord
from pathboost.molecules.io.convert import as_molecules
from pathboost.molecules.reading import read_dataset, read_rows
from pathboost.study.plan import Plan
from pathboost.study.run import train

PLANS = {
    "no test set, no validation": Plan("gap", split="none", parameters={"n_iter": 5}),
    "a model per metal": Plan("gap", split="per-metal", parameters={"recipe": "classic", "separate": True}),
    "an unseen metal": Plan("gap", split="metals", test_values=["Pt"], parameters={"recipe": "classic"}),
    "three classes": Plan("band", classes=True, parameters={"recipe": "classic"}),
    "trees": Plan("gap", parameters={"recipe": "trees", "n_iter": 5}),
}


def add_run(workspace, data, plan):
    plan_defaults = {"split": plan.split, "split_column": plan.split_column, "test_values": plan.test_values}
    record = DatasetRecord(
        name="Data",
        target=plan.target,
        is_classification=plan.classes,
        plan_defaults=plan_defaults | {"parameters": plan.parameters},
    )
    workspace.save_dataset(record, data)
    run = train(data, plan)
    for name in ("One", "One"):
        workspace.save_run(RunRecord(name=name, plan=plan, dataset_id=record.id), run)


@pytest.mark.parametrize("plan", PLANS.values(), ids=PLANS)
def test_every_kind_of_run_can_be_shown(workspace, open_page, example, plan):
    data = example.subset(slice(120))
    add_run(
        workspace,
        replace(data, table=data.table.assign(band=np.digitize(data.table["gap"], [1.5, 2.5]))),
        plan,
    )
    for page in ("train", "performance"):
        app = open_page(page)
        assert not app.error and app.get("plotly_chart")
    assert len(open_page("train", tab="Compare").dataframe[0].value) == 2
    open_page("train", tab="Replay")
    job = JOB_QUEUE.get_job((workspace.id, f"replay-{workspace.list_records(RunRecord)[0].id}"))
    job.future.result()
    app = open_page("train", tab="Replay")
    assert not app.error and json.loads(app.get("plotly_chart")[0].proto.spec)["frames"]
    assert len(open_page("train", tab="Runs").get("download_button")) == 8


def test_graphs_that_are_not_molecules_offer_their_labels_as_anchors(workspace, open_page):
    graphs = [nx.path_graph(size) for size in range(2, 32)]
    for graph in graphs:
        nx.set_node_attributes(graph, {node: "ab"[node % 2] for node in graph}, "kind")
    add_run(workspace, Dataset(as_molecules(graphs), pd.DataFrame({"y": np.arange(30) / 4})), Plan("y"))
    assert not open_page("data").error and not open_page("performance").error
    (anchors,) = [widget for widget in open_page("train").multiselect if widget.label == "Anchors"]
    anchors.select("a").run()
    assert workspace.list_records(DatasetRecord)[0].plan_defaults["parameters"] == {"anchors": ["a"]}


@pytest.mark.parametrize(
    ("table", "target", "expected_message"),
    [({}, None, "Choose a target"), ({"y": ["a", "b"]}, "y", "no numbers")],
)
def test_an_unusable_target_is_explained(workspace, open_page, table, target, expected_message):
    data = Dataset(as_molecules(["CCO", "CCN"]), pd.DataFrame(table, index=range(2)))
    workspace.save_dataset(DatasetRecord(name="Data", target=target), data)
    assert expected_message in open_page("data").error[0].value
    assert any(expected_message in text.value for text in open_page("train").markdown)


def test_a_link_to_a_deleted_run_shows_a_toast(open_page):
    app = open_page("train")
    app.session_state["view"] = {}
    app.query_params["run"] = "0123abcd"
    assert "deleted" in app.run().toast[0].value


def test_any_number_of_folds_can_be_trained(workspace, open_page, example):
    record = DatasetRecord(name="Data", target="gap", plan_defaults={"split": "random"})
    workspace.save_dataset(record, example.subset(slice(60)))
    app = open_page("train")
    (folds,) = [widget for widget in app.number_input if widget.label == "Folds"]
    folds.set_value(11).run()
    next(button for button in app.button if button.label == "Train").click().run()
    if job := JOB_QUEUE.get_job((workspace.id, TRAINING_JOB)):
        job.future.result()
    (record,) = workspace.list_records(RunRecord)
    assert workspace.load_run(record).model.cv == 11


def test_an_imported_model_shows_its_test_scores(workspace, open_page, example):
    add_run(workspace, example.subset(slice(60)), Plan("gap", parameters={"n_iter": 5}))
    record = workspace.list_records(RunRecord)[0]
    workspace.import_model("download", workspace.export_model(record))
    for page in ("train", "performance"):
        app = open_page(page)
        assert [metric.label for metric in app.metric] == list(record.scores)
        assert any(caption.value.startswith("On the held") for caption in app.caption)
    comparison = open_page("train", tab="Compare").dataframe[0].value.iloc[0]
    assert comparison["MAE"] == record.scores["MAE"] and comparison["Scored on"] == "held-out molecules"
    assert comparison["Settings"] == "Enriched; from a model file; Fixed steps: 5"


def test_a_model_that_learned_nothing_says_so(workspace, open_page, example):
    data = example.subset(slice(60))
    noise = np.random.default_rng(0).normal(size=len(data))
    add_run(workspace, replace(data, table=data.table.assign(noise=noise)), Plan("noise"))
    for page in ("train", "performance", "predict"):
        assert any("does not beat the baseline" in warning.value for warning in open_page(page).warning)


def test_bounds_are_plotted_and_listed_as_bounds(workspace, open_page):
    rows = [{"smiles": "C" * size + "O", "y": ">20" if size > 20 else size + 0.5} for size in range(1, 31)]
    add_run(workspace, read_rows(rows), Plan("y", split="none", parameters={"n_iter": 20}))
    app = open_page("performance")
    traces = json.loads(app.get("plotly_chart")[0].proto.spec)["data"]
    assert [(trace["name"], len(trace["text"])) for trace in traces] == [
        ("Observed", 20),
        ("Observed (at least)", 10),
    ]
    worst = app.dataframe[-1].value
    satisfied = worst[(worst["Observed"] == "> 20") & (worst["Prediction"] > 20)]
    assert len(satisfied) and not satisfied["Error"].any()


def test_suggested_smiles_columns_are_inputs_until_they_are_removed(workspace, open_page):
    data = read_dataset(Path(__file__).parents[1] / "cases" / "ligand_and_substrate.csv")
    workspace.save_dataset(DatasetRecord(name="Data", target=data.rank_target_columns()[0]), data)
    app = open_page("train")
    (inputs,) = [widget for widget in app.multiselect if widget.label == "Further inputs"]
    assert inputs.value == data.suggest_input_columns() != []
    inputs.set_value([]).run()
    assert workspace.list_records(DatasetRecord)[0].plan_defaults["parameters"] == {"columns": []}
    assert not any("Further inputs" in caption.value for caption in app.caption)
