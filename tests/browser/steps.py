"""Locators, user actions and waits that the browser tests share."""

from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

from tests.browser.serving import JOB_TIMEOUT_MS
from tests.browser.throttled_cli import THROTTLED_PATIENCE


def get_button(page, name):
    """Return the visible button labelled `name`, with or without an icon. Streamlit's own header is ignored."""
    buttons = page.get_by_role("button").and_(page.locator(':not([data-testid="stBaseButton-header"])'))
    return buttons.filter(has=page.get_by_text(name, exact=True), visible=True)


def navigate_to(page, title):
    page.get_by_test_id("stSidebar").get_by_role("link", name=title).click()
    expect(page.get_by_role("heading", name=title, level=1)).to_be_visible()


def select_option(page, label, option):
    page.get_by_role("combobox", name=label, exact=True).click()
    page.get_by_role("option", name=option, exact=True).click()


def fill_input(page, label, text):
    field = page.locator(f'input[aria-label="{label}"]')
    field.fill(text)
    field.press("Enter")


def get_metric(page, label):
    """Return the value element of the `st.metric` with this `label`."""
    metric = page.get_by_test_id("stMetric").filter(has=page.get_by_text(label, exact=True))
    return metric.get_by_test_id("stMetricValue")


def get_query_param(page, name):
    return parse_qs(urlsplit(page.url).query)[name][0]


def make_text_file(name, text):
    return {"name": name, "mimeType": "text/plain", "buffer": text.encode()}


def upload_files(page, *files):
    page.locator("input[type=file]").set_input_files(files)
    expect(page.get_by_test_id("stFileChipName")).to_have_count(len(files))
    expect(page.get_by_test_id("stFileChipIconSpinner")).to_have_count(0)
    get_button(page, "Read the files").click()


def download_file(page, control):
    """Click a download control, and return the file's name and content."""
    with page.expect_download() as event:
        control.click()
    return event.value.suggested_filename, event.value.path().read_bytes()


def make_alcohol_csv(row_count=40, id_prefix="m"):
    """Return CSV text for linear alcohols, whose `y` and `size` depend on the number of carbon atoms."""
    lines = [
        f"{id_prefix}{n},{'C' * n}O,{n / 2 + 0.1},{'long' if n > row_count / 2 else 'short'}"
        for n in range(1, row_count + 1)
    ]
    return "\n".join(["id,smiles,y,size", *lines])


def start_slow_training(page):
    """Start a fit that `throttled_cli` slows to minutes, and wait for its learning curve."""
    page.get_by_text("Settings", exact=True).click()
    select_option(page, "Scale of the target", "As it is")  # the trial of transforms would be throttled too
    fill_input(page, "Patience / steps", str(THROTTLED_PATIENCE))
    get_button(page, "Train").click()
    wait_for_live_step(page)


def wait_for_live_step(page, after_step=0):
    """Wait until the live learning curve has passed `after_step`, and return its last step."""
    script = """(afterStep) => {
        const plots = [...document.querySelectorAll('[class*="st-key-chart-live"] .js-plotly-plot')];
        const step = Math.max(...plots.map((plot) => plot._fullData?.[0]?.x?.at(-1) ?? 0));
        return step > afterStep && step;
    }"""
    return page.wait_for_function(script, arg=after_step, polling=100, timeout=JOB_TIMEOUT_MS).json_value()


def wait_for_training(page):
    """Wait for the Train page to show a finished run."""
    wait_for_job_result(page.get_by_role("link", name="See how good it is"))


def wait_for_job_result(locator):
    """Wait for an element that a background job produces, with a longer timeout than that of an action."""
    expect(locator).to_be_visible(timeout=JOB_TIMEOUT_MS)
