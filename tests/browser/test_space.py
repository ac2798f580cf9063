import io
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from pathboost.dashboard.identity import generate_id
from pathboost.dashboard.workspace import DatasetRecord, Workspace
from tests.browser.script_runs import wait_for_script_run
from tests.browser.steps import (
    download_file,
    fill_input,
    get_button,
    get_metric,
    get_query_param,
    select_option,
)


@pytest.fixture
def space_page(page, example_url):
    page.goto(example_url("chemical_space"))
    expect(get_metric(page, "Clusters")).to_be_visible()
    wait_for_script_run(page)
    return page


def test_page_links_to_data_page_without_dataset(page, server):
    page.goto(server.build_url("chemical_space"))
    expect(page.get_by_role("link", name="Go to Data")).to_be_visible()


def test_clicking_point_selects_molecule(space_page, example):
    chart = space_page.locator('[class*="st-key-map-"]')
    space_page.get_by_role("radio", name="Error").click()
    expect(chart.get_by_text("predicted − observed / eV")).to_be_visible()
    wait_for_script_run(space_page)
    point = chart.locator(".scatterlayer .point").nth(40).bounding_box()
    x = point["x"] + point["width"] / 2
    y = point["y"] + point["height"] / 2
    space_page.mouse.move(x, y)  # in one step, so that no other point shows its tooltip
    name, code = chart.locator(".hovertext tspan").first.text_content().split(", cluster ")
    space_page.mouse.click(x, y)
    expect(space_page.locator(".st-key-picked")).to_contain_text(name)
    expect(space_page.get_by_text(f"In cluster {code}")).to_be_visible()
    get_button(space_page, "Explain its prediction").click()
    expect(space_page.get_by_role("heading", name="Molecules", level=1)).to_be_visible()
    assert example.molecules[int(get_query_param(space_page, "molecule"))].name == name


def test_settings_apply_to_table_and_diverse_subset(space_page, example):
    space_page.get_by_text("Descriptors, rows and settings").click()
    expect(space_page.get_by_label("Component limit", exact=True)).to_have_value("3")
    fill_input(space_page, "Code count", "2")
    expect(get_metric(space_page, "Clusters")).to_have_text("8")
    select_option(space_page, "Metals", "Au")
    space_page.keyboard.press("Escape")
    expect(get_metric(space_page, "Molecules")).to_have_text(str((example.table["metal"] == "Au").sum()))
    expect(get_button(space_page, "Train with these weights")).to_be_disabled()
    space_page.reload()
    expect(get_metric(space_page, "Molecules")).to_have_text(str((example.table["metal"] == "Au").sum()))
    expect(space_page.get_by_label("Code count", exact=True)).to_have_value("2")
    get_button(space_page, "Computed").click()
    expect(space_page.get_by_text("those of the last valid settings")).to_be_visible()
    wait_for_script_run(space_page)

    space_page.get_by_role("tab", name="Table").click()
    fill_input(space_page, "Component prefix", "axis")
    fill_input(space_page, "Code column", "gap")
    expect(space_page.get_by_text("the table gets 'gap (2)'")).to_be_visible()
    wait_for_script_run(space_page)
    table = pd.read_csv(io.BytesIO(download_file(space_page, get_button(space_page, "CSV"))[1]))
    assert list(table)[-5:] == ["axis1", "axis2", "axis3", "gap (2)", "cluster_weight"]
    assert (table["gap (2)"].notna() == (table["metal"] == "Au")).all()

    space_page.get_by_role("tab", name="A diverse few").click()
    subset = pd.read_csv(
        io.BytesIO(download_file(space_page, get_button(space_page, "Download the subset"))[1])
    )
    assert len(subset) == 12 and subset["smiles"].str.contains("Au").all()
    assert set(subset["gap (2)"]) == set(table["gap (2)"].dropna())


def test_table_descriptors_omit_revealing_and_added_columns(page, server, example):
    homo = np.random.default_rng(0).normal(-6, 1, len(example))
    table = example.table.assign(homo=homo, lumo=homo + example.table["gap"])
    workspace = Workspace(server.root / generate_id())
    workspace.save_dataset(DatasetRecord(name="Orbitals", target="gap"), replace(example, table=table))
    url = server.build_url("chemical_space", w=workspace.id)
    page.goto(url)
    get_button(page, "Train with these weights").click()
    expect(page.get_by_role("heading", name="Train", level=1)).to_be_visible()
    page.goto(url)
    page.get_by_text("Descriptors, rows and settings").click()
    get_button(page, "Table columns").click()
    expect(page.get_by_text(re.compile("as gap follows from them: homo.* lumo"))).to_be_visible()
    expect(page.get_by_text("an earlier clustering made them: bias-removing weight")).to_be_visible()
    wait_for_script_run(page)
    warning = page.get_by_text("These clusters depend on homo")
    expect(warning).to_have_count(0)
    select_option(page, "Fields: table columns", "homo")
    expect(warning).to_be_visible()


@pytest.mark.parametrize(
    ("label", "column"),
    [("Train with these weights", "bias-removing weight"), ("Train with a cluster split", "cluster split")],
)
def test_train_button_opens_configured_train_page(space_page, label, column):
    get_button(space_page, label).click()
    expect(space_page.get_by_role("heading", name="Train", level=1)).to_be_visible()
    expect(space_page.get_by_test_id("stCaptionContainer").filter(has_text=column).first).to_be_visible()
