import re
from dataclasses import replace

from playwright.sync_api import expect

from pathboost.dashboard.workspace import DatasetRecord, RunRecord, Workspace
from tests.browser.script_runs import wait_for_script_run
from tests.browser.steps import (
    download_file,
    fill_input,
    get_button,
    get_metric,
    get_query_param,
    make_alcohol_csv,
    make_text_file,
    navigate_to,
    select_option,
    start_slow_training,
    upload_files,
    wait_for_job_result,
    wait_for_live_step,
    wait_for_training,
)


def test_training_survives_a_refresh_and_a_page_switch_and_stop_keeps_the_model(page, example_url):
    page.goto(example_url("train"))
    start_slow_training(page)
    last_step = wait_for_live_step(page)
    page.reload()
    last_step = wait_for_live_step(page, after_step=last_step)
    navigate_to(page, "Performance")
    expect(page.get_by_test_id("stSidebar").get_by_text("Training…")).to_be_visible()
    navigate_to(page, "Train")
    wait_for_live_step(page, after_step=last_step)
    expect(page.get_by_text("Metal-only baseline").first).to_be_visible()
    expect(page.locator(".st-key-chart-leading-paths .ytick").first).to_contain_text("–")
    page.wait_for_function(
        "document.querySelector('.st-key-chart-live .js-plotly-plot')?._fullLayout?.xaxis.type === 'log'"
    )
    get_button(page, "Stop").click()
    wait_for_job_result(page.get_by_text("Stopped early"))
    expect(get_metric(page, "MAE")).to_contain_text("eV")
    page.get_by_role("tab", name="Runs").click()
    expect(page.locator('[class*="st-key-run-"]').get_by_text("Stopped")).to_have_count(1)
    expect(page.get_by_test_id("stSidebar").get_by_text("Stopped")).to_be_visible()


def test_the_replay_plays_from_the_baseline_to_the_model(page, example_url):
    page.goto(example_url("train", tab="Replay"))
    chart = page.locator(".st-key-chart-replay")
    tree_boxes = chart.locator(".iciclelayer .slice")
    drawing = chart.locator(".imagelayer image")
    expect(tree_boxes.nth(5)).to_be_visible()
    final_drawing = drawing.get_attribute("href")
    rail = chart.locator(".slider-rail-touch-rect")
    rail.click(position={"x": 5, "y": 10})
    expect(chart.get_by_text("Step 0", exact=True)).to_be_visible()
    expect(tree_boxes).to_have_count(1)
    expect(drawing).not_to_have_attribute("href", final_drawing)
    rail.click(position={"x": 0.85 * rail.bounding_box()["width"], "y": 10})
    expect(tree_boxes.nth(5)).to_be_visible()
    chart.locator(".updatemenu-button", has_text="Play").click()
    expect(drawing).to_have_attribute("href", final_drawing)


def test_an_older_tab_trains_what_it_shows_and_overwrites_nothing(page, server, example_url):
    page.goto(example_url("train", tab="Runs"))
    expect(page.get_by_label("Name of the run")).to_have_value("Example run")
    workspace = Workspace(server.root / get_query_param(page, "w"))
    (dataset_record,) = workspace.list_records(DatasetRecord)
    (run_record,) = workspace.list_records(RunRecord)
    other_target = workspace.load_dataset(dataset_record).table.select_dtypes("float").columns.drop("gap")[0]
    newer = replace(dataset_record, target=other_target, unit="D", plan_defaults={"parameters": {"cv": 3}})
    workspace.write_record(newer)
    workspace.write_record(replace(run_record, name="Renamed elsewhere"))

    page.get_by_text("Settings", exact=True).click()
    fill_input(page, "Fixed steps", "5")
    expect(page.get_by_text("Another tab has changed the target")).to_be_visible()
    get_button(page, "Train").click()
    expect(page.get_by_label("Name of the run")).to_have_count(2)
    expect(page.get_by_text("Fixed steps: 5")).to_be_visible()
    trained, renamed = workspace.list_records(RunRecord)
    assert (trained.plan.axis_title, trained.plan.parameters) == ("gap / eV", {"n_iter": 5})
    assert renamed.name == "Renamed elsewhere"
    expected = replace(newer, plan_defaults={"parameters": {"cv": 3, "n_iter": 5}})
    assert workspace.list_records(DatasetRecord) == [expected]


def test_an_invalid_setting_keeps_the_results_and_small_trees_have_terms(page, example_url):
    page.set_viewport_size({"width": 1280, "height": 900})
    page.goto(example_url("train"))
    page.get_by_text("Settings", exact=True).click()
    select_option(page, "Hold out together", "By a column of the table")
    expect(page.get_by_text("Choose the column whose values")).to_be_visible()
    expect(get_button(page, "Train")).to_be_disabled()
    expect(get_metric(page, "MAE")).to_contain_text("eV")
    select_option(page, "Hold out together", "By scaffold")
    expect(page.get_by_text("same scaffold are held out together")).to_be_visible()
    assert page.locator('input[aria-label="Most terms"]').bounding_box()["width"] > 110  # fits "Automatic"
    page.get_by_role("radio", name="Trees").click()
    fill_input(page, "Most terms", "20")
    get_button(page, "Train").click()
    wait_for_job_result(page.get_by_role("heading", name="gap · Trees"))
    expect(page.get_by_text(re.compile(r"kept, (20|1\d|[2-9]) terms"))).to_be_visible()
    expect(page.get_by_text("with all that share its scaffold")).to_be_visible()


def test_runs_are_compared_renamed_reopened_and_deleted(page, example_url):
    page.goto(example_url("train"))
    page.get_by_role("radio", name="Classic").click()
    page.get_by_text("Settings", exact=True).click()
    select_option(page, "Test molecules", "At random within each metal")
    get_button(page, "Train").click()
    wait_for_job_result(page.get_by_text("Would less patience have done?"))

    page.get_by_role("tab", name="Compare").click()
    expect(page.get_by_text("their scores do not compare")).to_be_visible()
    expect(page.locator('[class*="st-key-compared-"] .js-plotly-plot')).to_have_count(2)

    page.get_by_role("tab", name="Runs").click()
    names = page.get_by_label("Name of the run")
    current = page.get_by_role("combobox", name="Run", exact=True)
    names.first.fill("Paper recipe")
    names.first.press("Enter")
    expect(current).to_have_value("Paper recipe")
    get_button(page, "Open").click()
    expect(current).to_have_value("Example run")
    get_button(page, "Delete").last.click()
    get_button(page, "Yes, delete it").click()
    expect(names).to_have_count(1)
    expect(current).to_have_value("Paper recipe")


def test_a_downloaded_model_opens_in_another_browser(page, new_page, server, example_url):
    page.goto(example_url("train", tab="Runs"))
    get_button(page, "Download").click()
    assert b"<html" in download_file(page, get_button(page, "Report (.html)"))[1]
    name, model = download_file(page, get_button(page, "Model (.pathboost)"))
    data_name, data = download_file(page, get_button(page, "Data (.npz)"))

    other = new_page()
    other.goto(server.build_url("train"))
    other.locator("input[type=file]").set_input_files(make_text_file("cut.pathboost", "PK"))
    expect(other.get_by_role("alert")).to_contain_text("cut.pathboost")
    other.locator("input[type=file]").set_input_files(
        {"name": name, "mimeType": "application/zip", "buffer": model}
    )
    expect(other.get_by_role("heading", name="Example run")).to_be_visible()
    expect(get_metric(other, "MAE")).to_contain_text("eV")
    other.get_by_role("tab", name="Runs").click()
    other.locator("input[type=file]").set_input_files(
        {"name": data_name, "mimeType": "application/zip", "buffer": data}
    )
    expect(get_button(other, "Train")).to_be_enabled()
    navigate_to(other, "Performance")
    expect(other.get_by_text("This model came from a file")).to_be_visible()


def test_target_leakage_shows_a_warning(page, server):
    page.goto(server.url)
    rows = [f"{'C' * n}O,{n / 3},{n * 1.4}" for n in range(1, 61)]
    upload_files(page, make_text_file("mine.csv", "\n".join(["smiles,y,in kJ", *rows])))
    get_button(page, "Continue to Train").click()
    page.get_by_text("Settings", exact=True).click()
    select_option(page, "Further inputs", "in kJ")
    page.keyboard.press("Escape")
    expect(page.get_by_role("alert").first).to_contain_text("gives the target away")


def test_a_class_target_is_recognised_and_evaluated_as_classification(page, server):
    page.goto(server.url)
    upload_files(page, make_text_file("mine.csv", make_alcohol_csv(60)))
    select_option(page, "Target", "size")
    expect(page.get_by_role("combobox", name="It holds")).to_have_value("Classes")
    get_button(page, "Continue to Train").click()
    get_button(page, "Train").click()
    wait_for_training(page)
    expect(page.locator(".ytitle").first).to_have_text("Log loss")
    navigate_to(page, "Performance")
    for title in ("Confusion matrix", "ROC curve", "Precision and recall", "Calibration"):
        expect(page.get_by_role("heading", name=title)).to_be_visible()
    expect(page.get_by_text("short (AUC")).to_be_visible()


def test_markup_in_user_text_is_escaped(page, server):
    markup = "<b>x</b> **y** $z$ :red[r] :smile: :material/home: a->b ![i](/i.png) www.a.test %{x}"
    page.goto(server.url)
    upload_files(
        page,
        make_text_file(
            "mine.csv", make_alcohol_csv(id_prefix=f"={markup}").replace("id,smiles,y", f"id,smiles,{markup}")
        ),
    )
    fill_input(page, "Unit", "<i>u</i>")
    expect(page.locator(".xtitle", has_text="u</i>").first).to_have_text(f"{markup} / <i>u</i>")
    expect(page.locator(".st-key-gallery").get_by_text(f"={markup}1", exact=True).last).to_be_visible()
    get_button(page, "Continue to Train").click()
    target = page.locator("p", has_text="Learn ").locator("strong").first
    assert (
        target.inner_text().replace("\u2060", "") == f"{markup} / <i>u</i>"
        and not target.locator("*").count()
    )
    get_button(page, "Train").click()
    wait_for_training(page)
    navigate_to(page, "Performance")
    expect(get_metric(page, "MAE")).to_contain_text("<i>u</i>")
    get_button(page, "Download").click()
    name, content = download_file(page, get_button(page, "Predictions (.csv)"))
    assert set(name) <= set("abcdefghijklmnopqrstuvwxyzE-.") and b"\n=" not in content and b"'=<b>" in content
    wait_for_script_run(page)
