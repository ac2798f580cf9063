import re

from playwright.sync_api import expect

from pathboost.plots.theme import format_path
from pathboost.simulation.lesson import STEP_COUNT, prepare_lesson
from tests.browser.script_runs import wait_for_script_run
from tests.browser.steps import get_button


def test_steps_forwards_and_back_with_no_data_loaded(page, server):
    page.goto(server.build_url("how_it_works"))
    expect(page.get_by_text("Every step has five stages")).to_be_visible()
    expect(page.locator(".drawings figure")).to_have_count(10)
    for number in (1, 2, 3):
        get_button(page, "Next").click()
        expect(page.get_by_text(f"Step {number}:")).to_be_visible()
        wait_for_script_run(page)
    expect(page.get_by_text("Pt–C has the largest gain")).to_be_visible()
    expect(page.get_by_text("New columns for the next step: Pt–C–H, Pt–C–N.")).to_be_visible()
    expect(page.locator(".drawings .highlight")).to_have_count(3)
    expect(page.locator(".js-plotly-plot")).to_have_count(5)
    page.reload()
    expect(page.get_by_text("Step 3:")).to_be_visible()
    get_button(page, "Back").click()
    expect(page.get_by_text("Step 2: the bare metal, Pt.")).to_be_visible()


def test_narrow_page_shows_gain_formula_and_every_column_name(page, server):
    page.set_viewport_size({"width": 900, "height": 1000})
    page.goto(server.build_url("how_it_works", step=STEP_COUNT))
    expect(page.get_by_text("It is measured before shrinking")).to_be_visible()
    wait_for_script_run(page)
    expected = list(map(format_path, prepare_lesson(0.5).steps[-1].counts))
    labels = page.locator(".js-plotly-plot").first.locator(".xtick").filter(has_text=re.compile(r"\S"))
    expect(labels).to_have_text(expected)


def test_quiz_hides_answer_until_guess(page, server):
    page.goto(server.build_url("how_it_works", step=STEP_COUNT, guess="true"))
    expect(page.get_by_text("which path comes next?")).to_be_visible()
    wait_for_script_run(page)
    expect(page.locator(".js-plotly-plot")).to_have_count(1)
    expect(page.locator(".drawings .highlight")).to_have_count(0)
    page.get_by_role("radio", name="Pt–N", exact=True).click()
    expect(page.get_by_text("Not this time: Pt–N gains 0.00")).to_be_visible()
    page.get_by_role("radio", name=format_path(prepare_lesson(0.5).steps[-1].path), exact=True).click()
    expect(page.get_by_text("Right:")).to_be_visible()
    expect(page.locator(".js-plotly-plot")).to_have_count(5)
    expect(page.get_by_text("When should it stop?")).to_be_visible()
