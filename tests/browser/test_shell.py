"""Behaviour common to all pages: empty states, deep links and workspace isolation."""

import re

from playwright.sync_api import expect

from pathboost.dashboard.navigation import PAGES
from tests.browser.script_runs import wait_for_script_run
from tests.browser.steps import (
    get_button,
    get_metric,
    make_alcohol_csv,
    make_text_file,
    navigate_to,
    upload_files,
)


def test_no_page_is_blank_without_data(page, server):
    page.goto(server.url)
    for name in ("train", "performance", "importance", "molecules", "predict", "chemical_space"):
        navigate_to(page, PAGES[name].title)
        expect(page.get_by_role("link", name="Go to Data")).to_be_visible()
        wait_for_script_run(page)
    page.get_by_role("link", name="Go to Data").click()
    expect(get_button(page, "Train on the example")).to_be_visible()


def test_every_page_opens_with_a_run_in_the_dark_theme(page, example_url):
    page.emulate_media(color_scheme="dark")
    page.goto(example_url())
    for entry in PAGES.values():
        navigate_to(page, entry.title)
        wait_for_script_run(page)
        expect(page).to_have_url(re.compile(r"w=\w+&data=\w+&run=\w+"))


def test_a_deep_link_as_the_first_visit_opens_the_model_given_at_launch(
    new_page, start_server, trained_workspace
):
    server = start_server(str(next(trained_workspace.path.glob("runs/*/model.pathboost"))))
    page = new_page()
    page.goto(server.build_url("importance"))
    expect(page.get_by_role("heading", name="Path importance", level=1)).to_be_visible()
    expect(page.get_by_role("combobox", name="Run", exact=True)).to_have_value("Example run")
    expect(page.locator(".js-plotly-plot").first).to_be_visible()


def test_a_browser_sees_its_own_data_and_anothers_only_by_link(page, new_page, server):
    page.goto(server.url)
    upload_files(page, make_text_file("mine.csv", make_alcohol_csv(12)))
    expect(get_metric(page, "Molecules")).to_have_text("12")
    link = page.url
    page.goto(server.url)
    expect(get_metric(page, "Molecules")).to_have_text("12")

    other = new_page()
    other.goto(link)
    expect(get_metric(other, "Molecules")).to_have_text("12")
    other.goto(server.url)
    expect(get_button(other, "Train on the example")).to_be_visible()
    expect(get_metric(other, "Molecules")).to_have_count(0)
