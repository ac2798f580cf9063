import re
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from pathboost.dashboard.identity import generate_id
from pathboost.dashboard.workspace import RunRecord, Workspace
from tests.browser.script_runs import delay_rerun_requests, wait_for_script_run
from tests.browser.steps import (
    download_file,
    get_button,
    get_metric,
    get_query_param,
    make_alcohol_csv,
    make_text_file,
    navigate_to,
    select_option,
    upload_files,
    wait_for_job_result,
    wait_for_training,
)


@pytest.fixture
def parity_plot(page, example_url):
    page.goto(example_url("performance"))
    plot = page.locator(".js-plotly-plot").first
    expect(plot.locator(".scatterlayer .point").first).to_be_visible()
    wait_for_script_run(page)
    return plot


def test_a_click_on_a_point_opens_its_molecule(page, parity_plot, example):
    point = parity_plot.locator(".scatterlayer .point").last.bounding_box()
    x = point["x"] + point["width"] / 2
    y = point["y"] + point["height"] / 2
    page.mouse.move(x, y)  # in one step, so that no other point shows its tooltip
    name = parity_plot.locator(".hovertext tspan").first.text_content()
    page.mouse.click(x, y)
    expect(page.get_by_role("heading", name="Molecules", level=1)).to_be_visible()
    assert example.molecules[int(get_query_param(page, "molecule"))].name == name


def test_a_lasso_shows_the_selection_contrast_and_a_bar_opens_its_path(page, parity_plot):
    page.get_by_role("radio", name="Lasso").click()
    expect(page.get_by_text("Drag round some points")).to_be_visible()
    page.wait_for_function("document.querySelector('.js-plotly-plot')?._fullLayout?.dragmode === 'lasso'")
    wait_for_script_run(page)
    box = parity_plot.locator(".nsewdrag").first.bounding_box()
    corners = [(0.02, 0.98), (0.02, 0.3), (0.35, 0.3), (0.35, 0.98), (0.05, 0.98)]
    for index, (x, y) in enumerate(corners):
        page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=4)
        if not index:
            page.mouse.down()
    page.mouse.up()
    expect(page.get_by_role("heading", name=re.compile(r"What sets these \d+ apart"))).to_be_visible()
    bar = page.locator(".st-key-chart-selection .barlayer .point").first
    bar.hover(force=True)
    expect(page.locator(".st-key-chart-selection .hovertext")).to_be_visible()
    bar.click(force=True)
    expect(page.get_by_role("heading", name="Path importance", level=1)).to_be_visible()
    assert get_query_param(page, "path")


def test_a_click_on_the_worst_prediction_opens_it_and_back_returns(page, parity_plot):
    table = page.get_by_test_id("stDataFrame").last
    table.scroll_into_view_if_needed()
    worst = table.get_by_test_id("glide-cell-0-0").text_content()
    table.hover(position={"x": 60, "y": 50})
    table.click(position={"x": 62, "y": 52}, delay=100)
    expect(page.get_by_role("combobox", name="Molecule", exact=True)).to_have_value(re.compile(worst))
    wait_for_script_run(page)
    page.go_back()
    expect(page.get_by_role("heading", name="Performance", level=1)).to_be_visible()


def test_charts_download_as_svg_and_png(page, parity_plot):
    name, svg = download_file(page, page.get_by_role("button", name="SVG").first)
    assert name == "gap-test-Observed-against-predicted.svg" and b"Observed gap / eV" in svg
    assert download_file(page, page.get_by_role("button", name="PNG").first)[1].startswith(b"\x89PNG")


def test_the_url_restores_the_rows_shown(page, parity_plot):
    page.get_by_role("radio", name="Training molecules").click()
    expect(page.get_by_text("these figures flatter it")).to_be_visible()
    error = get_metric(page, "MAE").inner_text()
    page.reload()
    expect(get_metric(page, "MAE")).to_have_text(error)


def test_a_small_set_is_scored_by_nested_cross_validation_and_checked_on_request(page, server):
    page.goto(server.url)
    upload_files(page, make_text_file("mine.csv", make_alcohol_csv()))
    get_button(page, "Continue to Train").click()
    expect(page.get_by_text("It trains on all 40 molecules")).to_be_visible()
    get_button(page, "Train").click()
    wait_for_training(page)
    error = get_metric(page, "MAE").inner_text()
    navigate_to(page, "Performance")
    expect(page.get_by_text("beats the baseline beyond chance").first).to_be_visible()
    expect(page.get_by_text("by nested cross-validation, with 95% intervals")).to_be_visible()
    expect(get_metric(page, "Mean-only MAE")).to_be_visible()
    expect(page.get_by_text("Metal-only")).to_have_count(0)
    get_button(page, "Shuffle the target").click()
    wait_for_job_result(page.get_by_text("With the target shuffled 19 times"))
    get_button(page, "Draw the learning curve").click()
    wait_for_job_result(page.locator(".st-key-chart-molecule-count .point").first)
    get_button(page, "Compare them").click()
    wait_for_job_result(page.locator(".st-key-chart-groupings").get_by_text("Random molecules"))
    get_button(page, "Train trees on the same split").click()
    wait_for_job_result(page.get_by_text(f"MAE is {error} for this model"))
    page.reload()
    wait_for_job_result(page.get_by_text("With the target shuffled 19 times"))


def test_a_job_of_one_run_is_not_shown_under_another(page, server, example_url, pause_jobs):
    page.goto(example_url("performance"))
    expect(get_metric(page, "Familiar ligands: MAE")).to_contain_text("eV")
    expect(page.get_by_text("All held-out molecules are of this kind")).to_be_visible()
    workspace = Workspace(server.root / get_query_param(page, "w"))
    (record,) = workspace.list_records(RunRecord)
    other = replace(record, id=generate_id(8), name="Other run")
    shutil.copytree(workspace.get_directory(record), workspace.get_directory(other))
    workspace.write_record(other)
    pause_jobs(server, page)
    get_button(page, "Shuffle the target").click()
    expect(get_button(page, "Stop")).to_be_visible()
    get_button(page, "Train trees on the same split").click()
    expect(get_button(page, "Train trees on the same split")).to_have_count(0)
    page.get_by_role("combobox", name="Run", exact=True).click()
    with delay_rerun_requests(page):
        page.get_by_role("option", name="Other run").click()
    expect(get_button(page, "Shuffle the target")).to_be_visible()
    expect(get_button(page, "Train trees on the same split")).to_be_visible()
    expect(get_button(page, "Stop")).to_have_count(0)
    select_option(page, "Run", "Example run")
    page.locator(".st-key-check-shuffled").get_by_role("button", name="Stop").click()
    expect(page.locator(".st-key-check-shuffled").get_by_text("Shuffle the target")).to_be_visible()
    expect(get_button(page, "Stop")).to_have_count(1)
    get_button(page, "Stop").click()
