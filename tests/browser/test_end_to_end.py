"""The main workflow, from files to a highlighted molecule."""

from playwright.sync_api import expect

from tests.browser.script_runs import wait_for_script_run
from tests.browser.steps import (
    fill_input,
    get_button,
    get_metric,
    navigate_to,
    select_option,
    start_slow_training,
    upload_files,
    wait_for_job_result,
    wait_for_live_step,
    wait_for_training,
)


def check_live_curve_updates(page):
    """Start a throttled fit, since a default one can end between two polls. Then stop it."""
    start_slow_training(page)
    wait_for_live_step(page, after_step=wait_for_live_step(page))
    get_button(page, "Stop").click()
    wait_for_job_result(page.get_by_text("Stopped early"))


def check_platinum_explanations(page):
    navigate_to(page, "Path importance")
    page.get_by_role("button", name="Pt", exact=True).click()
    expect(page.get_by_role("button", name="Pt", exact=True)).to_have_attribute("aria-pressed", "true")
    expect(page.get_by_text("Findings for Pt")).to_be_visible()
    wait_for_script_run(page)
    card = page.locator(".st-key-holders .picture").first
    expect(card.locator("svg")).to_contain_text("Pt")
    card.click()
    expect(page.get_by_role("heading", name="Molecules", level=1)).to_be_visible()
    wait_for_script_run(page)
    expect(page.locator(".picture svg").first).to_contain_text("Pt")
    page.get_by_role("radio", name="Paths", exact=True).click()
    expect(page.locator(".st-key-structure .highlight").first).to_be_attached()


def test_from_uploaded_files(page, server, shared_data):
    page.goto(server.url)
    upload_files(page, shared_data / "tmphoto/structures.zip", shared_data / "tmphoto/properties.csv")
    expect(get_metric(page, "Molecules")).to_have_text("4,268")
    select_option(page, "Target", "gap")
    fill_input(page, "Unit", "Ha")
    expect(page.get_by_text("gap / Ha")).to_be_visible()
    get_button(page, "Continue to Train").click()
    get_button(page, "Train").click()
    wait_for_job_result(page.get_by_role("heading", name="gap · Enriched"))
    wait_for_training(page)
    error, baseline = (
        float(get_metric(page, name).inner_text().split()[0]) for name in ("MAE", "Metal-only MAE")
    )
    assert error < 0.7 * baseline
    check_platinum_explanations(page)


def test_from_the_example_in_one_click(page, server):
    page.goto(server.url)
    get_button(page, "Train on the example").click()
    wait_for_training(page)
    expect(get_metric(page, "MAE")).to_contain_text("eV")
    check_live_curve_updates(page)
    check_platinum_explanations(page)
