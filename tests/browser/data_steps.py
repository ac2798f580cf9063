"""User actions on the Data page that several browser tests share."""

from playwright.sync_api import expect

from tests.browser.steps import get_button


def answer_metal_question(page, symbol):
    """Bind the ligands of the current data set to the metal `symbol`, and wait until they are."""
    expect(page.get_by_text("Which metal do these ligands bind?")).to_be_visible()
    page.get_by_role("combobox", name="Metal", exact=True).fill(symbol)
    page.get_by_role("option", name=symbol, exact=True).click()
    get_button(page, "Bind the ligands").click()
    expect(page.get_by_text(f"The ligands are bound to {symbol}")).to_be_visible()
