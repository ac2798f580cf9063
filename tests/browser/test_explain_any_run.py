"""The explanation pages, and the report, for runs that are not a regression on complexes."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from pathboost.dashboard.identity import generate_id
from pathboost.dashboard.workspace import DatasetRecord, RunRecord, Workspace
from pathboost.molecules.dataset import Dataset
from pathboost.molecules.io.convert import as_molecule
from pathboost.plots.report import render_report
from pathboost.study.plan import Plan
from pathboost.study.run import Run, train
from tests.browser.script_runs import wait_for_script_run
from tests.browser.steps import get_button, get_metric, select_option

MARKUP = "<img src=/x href=y> **b** "


@pytest.fixture
def publish_run(server):
    """A function that saves a run to a new workspace and returns a URL builder for its pages."""

    def save_run(run):
        workspace = Workspace(server.root / generate_id())
        data = DatasetRecord(name="data")
        if run.data is not None:
            workspace.save_dataset(data, run.data)
        workspace.save_run(RunRecord(name="run", plan=run.plan, dataset_id=run.data and data.id), run)
        return lambda page, **parameters: server.build_url(page, w=workspace.id, **parameters)

    return save_run


@pytest.fixture(scope="module")
def graph_run():
    """Three classes of random trees, with markup in every name, label and class."""
    rng = np.random.default_rng(0)
    graphs = []
    for seed in range(90):
        tree = nx.random_labeled_tree(9, seed=seed)
        nx.set_node_attributes(tree, {node: MARKUP + rng.choice(list("abc")) for node in tree}, "label")
        graphs.append(replace(as_molecule(tree), name=f"{MARKUP}{seed}"))
    classes = [f"{MARKUP}{np.clip(graph.labels.count(MARKUP + 'a'), 2, 4)}" for graph in graphs]
    data = Dataset(graphs, pd.DataFrame({MARKUP: classes}))
    return train(data, Plan(MARKUP, classes=True, parameters={"n_iter": 40}), MARKUP)


def test_multiclass_graph_run_escapes_markup(page, publish_run, graph_run):
    build_url = publish_run(graph_run)
    page.goto(build_url("importance"))
    select_option(page, "Class to explain", f"{MARKUP}4")
    chart = page.locator('.st-key-chart-path-importance[data-stale="false"]')
    expect(chart).to_contain_text(f"= {MARKUP}4")
    wait_for_script_run(page)
    page.locator(".st-key-holders .picture").first.click()
    graph = page.frame_locator("iframe")
    graph.locator("#mynetwork canvas").hover()
    expect(page.get_by_text(f"Probability of {MARKUP}")).to_be_visible()
    wait_for_script_run(page)
    expect(page.locator('img[src$="/x"]').or_(page.locator("strong", has_text="b"))).to_have_count(0)


def test_model_without_data_explains_metal_free_molecules(page, publish_run):
    alcohols = Dataset([as_molecule("C" * n + "O") for n in range(1, 31)], pd.DataFrame({"y": range(30)}))
    build_url = publish_run(
        Run.from_model(train(alcohols, Plan("y", parameters={"n_iter": 20})).model, "file")
    )
    page.goto(build_url("importance"))
    expect(page.get_by_text("came from a file")).to_be_visible()
    page.goto(build_url("molecules"))
    page.get_by_role("link", name="Go to Predict").click()
    page.locator("textarea").fill("CCCCO butanol")
    get_button(page, "Predict").click()
    expect(get_metric(page, "Predicted property")).to_be_visible()
    expect(page.locator(".st-key-structure [data-atom]")).to_have_count(5)
    page.get_by_role("link", name="What if").click()
    expect(page.get_by_text("Predicted now")).to_be_visible()
    page.get_by_role("radio", name="What if").click()
    expect(page.get_by_text("there is none to swap here")).to_be_visible()


def test_the_report_draws_its_charts_with_no_network(new_page, graph_run, tmp_path):
    file = tmp_path / "report.html"
    page = new_page()
    file.write_text(render_report(graph_run), encoding="utf-8")
    page.goto(file.as_uri())
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.locator(".js-plotly-plot")).to_have_count(page.locator(".plotly-graph-div").count())
    expect(page.locator("img")).to_have_count(0)
