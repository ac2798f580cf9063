"""Published experimental tables, from the unmodified file to an explained prediction."""

from playwright.sync_api import expect

from pathboost.dashboard.workspace import RunRecord, Workspace
from tests.browser.data_steps import answer_metal_question
from tests.browser.steps import (
    get_button,
    get_metric,
    get_query_param,
    navigate_to,
    upload_files,
    wait_for_training,
)


def train_and_explain(page, server, target):
    """Train with the default settings, open a molecule's explanation, and return the run's record."""
    expect(get_metric(page, "Left out")).to_have_text("0")
    expect(page.get_by_role("combobox", name="Target", exact=True)).to_have_value(target)
    get_button(page, "Continue to Train").click()
    get_button(page, "Train").click()
    wait_for_training(page)
    navigate_to(page, "Molecules")
    expect(page.get_by_text(f"Predicted {target}")).to_be_visible()
    expect(page.locator(".st-key-structure svg").first).to_be_visible()
    (record,) = Workspace(server.root / get_query_param(page, "w")).list_records(RunRecord)
    assert record.scores["MAE"] < 0.8 * record.scores["Metal-only MAE"]
    return record


def test_irlum(page, server, shared_data):
    page.goto(server.url)
    upload_files(page, shared_data / "irlum/IrLumDB.csv")
    answer_metal_question(page, "Ir")
    expect(page.get_by_text("An unusual oxidation state in")).to_be_visible()
    record = train_and_explain(page, server, "Max_wavelength(nm)")
    assert record.plan.unit == "nm"
    expect(page.locator(".st-key-structure svg").first).to_contain_text("Ir")


def test_pt_nmr(page, server, shared_data):
    page.goto(server.url)
    upload_files(page, shared_data / "pt_nmr/cm_122_dataset.csv", shared_data / "pt_nmr/structures.zip")
    expect(get_metric(page, "With 3D geometry")).to_have_text("122")
    train_and_explain(page, server, "Shift")
    expect(page.locator(".st-key-structure svg").first).to_contain_text("Pt")


def test_arylation(page, server, shared_data):
    page.goto(server.url)
    upload_files(page, shared_data / "arylation/aryl-scope-ligand.csv")
    expect(page.get_by_text("SMILES columns that are not used: 'product_smiles'")).to_be_visible()
    record = train_and_explain(page, server, "yield")
    run = Workspace(server.root / get_query_param(page, "w")).load_run(record)
    assert run.model.columns == ["electrophile_smiles", "nucleophile_smiles"]
    expect(page.locator(".st-key-input-molecules svg")).to_have_count(2)
