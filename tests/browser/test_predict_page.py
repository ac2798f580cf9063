"""The Predict page with a model whose training table had a column per ligand."""

import io
from itertools import product

import pandas as pd
import pytest
from playwright.sync_api import expect

from pathboost.dashboard.identity import generate_id
from pathboost.dashboard.workspace import DatasetRecord, RunRecord, Workspace
from pathboost.molecules.reading import read_rows
from pathboost.study.plan import Plan
from pathboost.study.run import train
from tests.browser.script_runs import wait_for_script_run
from tests.browser.steps import download_file, get_button, make_text_file, navigate_to, select_option

NEW_LIGAND = "CCCCP(C)C"


@pytest.fixture(scope="module")
def ligand_run():
    phosphines = ["CP(C)C", "CCP(C)C", "CCP(C)CC", "CCP(CC)CC", "CCCP(CC)CC", "CCCP(CC)CCC"]
    rows = [
        {
            "L1": phosphine,
            "L2": halide,
            "Solvent": solvent,
            "y": len(phosphine) + 1.5 * len(halide) + len(solvent),
        }
        for phosphine, halide, solvent in product(
            phosphines, ["[F-]", "[Cl-]", "[Br-]", "[I-]"], ["THF", "water"]
        )
    ]
    return train(read_rows(rows, metal="Au"), Plan("y", parameters={"columns": ["Solvent"]}))


@pytest.fixture
def predict_page(page, server, ligand_run):
    workspace = Workspace(server.root / generate_id())
    dataset_record = DatasetRecord(name="Gold", target="y")
    workspace.save_dataset(dataset_record, ligand_run.data)
    workspace.save_run(RunRecord(name="Gold", plan=ligand_run.plan, dataset_id=dataset_record.id), ligand_run)
    page.goto(server.build_url("predict", w=workspace.id))
    return page


def download_predictions(page):
    content = download_file(page, page.locator(".st-key-csv-predictions").get_by_role("button").last)[1]
    return pd.read_csv(io.BytesIO(content))


def test_picked_typed_and_uploaded_ligands_get_the_same_prediction(predict_page, ligand_run):
    page = predict_page
    molecules = read_rows([{"L1": NEW_LIGAND, "L2": "[Br-]", "Solvent": "water"}], metal="Au").molecules
    expected = pytest.approx(ligand_run.model.predict(molecules)[0])
    select_option(page, "Solvent", "water")
    select_option(page, "L2", "[Br-]")
    expect(page.get_by_role("heading", level=3).first).to_be_visible()
    wait_for_script_run(page)
    field = page.get_by_role("combobox", name="L1", exact=True)
    field.fill(NEW_LIGAND)
    field.press("Enter")
    expect(page.get_by_test_id("stDataFrame").first).to_contain_text("AuBrP")
    wait_for_script_run(page)
    assert download_predictions(page)["prediction"][0] == expected

    page.get_by_role("radio", name="Type SMILES").click()
    page.locator("textarea").fill(f"{NEW_LIGAND}.[Br-] typed")
    get_button(page, "Predict").click()
    expect(page.get_by_role("heading", name="typed")).to_be_visible()
    wait_for_script_run(page)
    assert download_predictions(page)["prediction"][0] == expected

    page.get_by_role("radio", name="Upload").click()
    expect(page.get_by_test_id("stDataFrame")).to_have_count(0)
    lines = ["id,L1,L2,Solvent", "broken,CP(C,[Br-],THF", f"same,{NEW_LIGAND},[Br-],water"]
    lines.append("salt,CP(C)C.[Na+],[Br-],DMSO")
    page.locator("input[type=file]").set_input_files(make_text_file("new.csv", "\n".join(lines)))
    expect(page.get_by_text("Of 3 rows, 1 has no prediction")).to_be_visible()
    expect(page.get_by_role("heading", name="same")).to_be_visible()
    wait_for_script_run(page)
    table = download_predictions(page).set_index("name")
    assert table["prediction"]["same"] == expected
    assert table["error"].notna().tolist() == [True, False, False]
    assert "DMSO" in table["flags"]["salt"] and "Na" in table["warnings"]["salt"]


def test_results_are_shown_only_while_their_file_is_listed(predict_page):
    page = predict_page
    page.get_by_role("radio", name="Upload").click()
    heading = page.get_by_role("heading", name="mine")
    file = make_text_file("new.csv", "id,L1,L2,Solvent\nmine,CP(C)C,[Br-],THF")

    def switch_input_and_return():
        page.get_by_role("radio", name="Type SMILES").click()
        expect(page.locator("textarea")).to_be_visible()
        page.get_by_role("radio", name="Upload").click()

    def switch_page_and_return():
        navigate_to(page, "Train")
        page.go_back()

    for remove_file in (
        switch_input_and_return,
        switch_page_and_return,
        lambda: page.get_by_test_id("stFileChipDeleteBtn").get_by_role("button").click(),
    ):
        page.locator("input[type=file]").set_input_files(file)
        expect(heading).to_be_visible()
        remove_file()
        expect(page.get_by_text("Give a molecule above")).to_be_visible()
        expect(page.get_by_test_id("stFileChipName")).to_have_count(0)
        expect(heading).to_have_count(0)
