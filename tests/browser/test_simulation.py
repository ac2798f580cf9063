import io
import re

import pandas as pd
from playwright.sync_api import expect

from tests.browser.script_runs import wait_for_script_run
from tests.browser.steps import download_file, fill_input, get_button, get_metric


def test_scenario_updates_live_persists_after_reload_and_stops(page, server):
    page.goto(server.build_url("simulation_lab"))
    page.get_by_role("radio", name="Scenario 3").click()
    expect(page.get_by_text("48 nested paths")).to_be_visible()
    fill_input(page, "Replications", "1000")
    get_button(page, "Run the simulation").click()
    means = page.get_by_text(re.compile(r"Means of \d+ replication"))
    expect(means).not_to_have_text(means.inner_text())
    page.reload()
    get_button(page, "Stop").click()
    expect(get_button(page, "Run the simulation")).to_be_enabled()
    wait_for_script_run(page)
    expect(page.get_by_role("heading", name="Scenario 3, on the example")).to_be_visible()
    expect(page.locator(".js-plotly-plot")).to_have_count(4)
    expect(means).not_to_contain_text("of 1000")
    expect(page.get_by_role("radio", name="Scenario 3")).to_be_checked()
    expect(page.get_by_label("Replications", exact=True)).to_have_value("1000")
    changed_notice = page.get_by_text("The settings have changed")
    expect(changed_notice).to_have_count(0)

    get_button(page, "Classic").click()
    expect(changed_notice).to_be_visible()
    get_button(page, "Run the simulation").click()
    expect(page.get_by_text("Choose at least one recipe")).to_be_visible()
    wait_for_script_run(page)
    expect(page.get_by_role("heading", name="Scenario 3, on the example")).to_be_visible()


def test_custom_paths_on_loaded_dataset_with_both_recipes(page, example_url):
    page.goto(example_url("simulation_lab"))
    page.get_by_role("radio", name="The loaded data set").click()
    page.get_by_role("radio", name="My own paths").click()
    page.get_by_role("combobox", name="Paths to plant").press_sequentially("Pt-Cl")
    page.get_by_role("option", name=re.compile(r"^Pt-Cl \(")).click()
    expect(page.get_by_text("Effect of Pt–Cl")).to_be_visible()
    page.keyboard.press("Escape")
    fill_input(page, "Effect of Ni–N–C", "-2")
    wait_for_script_run(page)
    get_button(page, "Enriched").click()
    fill_input(page, "Replications", "2")
    get_button(page, "Run the simulation").click()
    expect(page.get_by_text("Means of 2 replications")).to_have_count(2)
    expect(get_button(page, "Run the simulation")).to_be_enabled()
    expect(get_metric(page, "Recipe")).to_have_text(["Classic", "Enriched"])
    expect(page.get_by_role("heading", name="Your paths, on Example")).to_be_visible()
    paths = pd.read_csv(io.BytesIO(download_file(page, get_button(page, "CSV"))[1]))
    planted = paths[paths["path"] == "Ni–N–C"]
    assert planted[["coefficient", "selected"]].to_numpy().tolist() == [[-2, 1], [-2, 1]]
    page.reload()
    expect(page.get_by_role("heading", name="Your paths, on Example")).to_be_visible()
    expect(page.get_by_text("Effect of Pt–Cl")).to_be_visible()
    expect(page.get_by_text("The settings have changed")).to_have_count(0)
