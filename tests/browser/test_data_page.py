from pathlib import Path

from playwright.sync_api import expect

from pathboost.dashboard.workspace import DatasetRecord, Workspace
from tests.browser.data_steps import answer_metal_question
from tests.browser.script_runs import synchronize_page, wait_for_script_run
from tests.browser.steps import (
    download_file,
    fill_input,
    get_button,
    get_metric,
    get_query_param,
    make_alcohol_csv,
    make_text_file,
    select_option,
    upload_files,
)


def test_the_example_can_be_filtered_searched_and_reloaded(page, server, example):
    page.goto(server.url)
    expect(get_button(page, "Download tmQM")).to_be_visible()
    get_button(page, "Load the example").click()
    expect(get_metric(page, "Molecules")).to_have_text(f"{len(example):,}")

    platinum = [molecule for molecule in example if "Pt" in molecule.metals]
    page.get_by_role("button", name="Pt", exact=True).click()
    expect(page.get_by_text(f"{len(platinum)} of {len(example):,} molecules")).to_be_visible()
    fill_input(page, "Search", platinum[-1].name)
    expect(page.get_by_text(f"1 of {len(example):,} molecules", exact=False)).to_be_visible()
    expect(page.locator(".st-key-gallery svg")).to_have_count(1)

    page.reload()
    expect(page.get_by_role("button", name="Pt", exact=True)).to_have_attribute("aria-pressed", "true")
    expect(page.get_by_text(platinum[-1].name, exact=True)).to_be_visible()


def test_rejected_rows_are_shown_and_can_be_downloaded(page, server):
    page.goto(server.url)
    upload_files(
        page, make_text_file("mine.csv", make_alcohol_csv() + "\nbroken,C1CC,1.0,long\nblank,CCN,,long")
    )
    expect(get_metric(page, "Molecules")).to_have_text("40")
    expect(get_metric(page, "Left out")).to_have_text("2")
    page.get_by_role("tab", name="Problems").click()
    name, content = download_file(page, get_button(page, "CSV"))
    assert name == "problems.csv" and b"broken" in content and b"blank" in content


def test_a_guessed_column_can_be_changed(page, server):
    page.goto(server.url)
    upload_files(
        page,
        make_text_file(
            "mine.csv", "id,trivial,smiles,y\na1,ethanol,CCO,1.5\na2,propanol,CCCO,2.5\na3,butanol,CCCCO,3.1"
        ),
    )
    expect(page.get_by_text("a1", exact=True)).to_be_visible()
    page.get_by_role("tab", name="Columns").click()
    select_option(page, "Id", "trivial")
    get_button(page, "Read again with these settings").click()
    page.get_by_role("tab", name="Structures").click()
    expect(page.get_by_text("ethanol", exact=True)).to_be_visible()


def test_a_join_by_position_requires_confirmation(page, server):
    page.goto(server.url)
    upload_files(
        page,
        make_text_file("atoms.xyz", "1\n\nHe 0 0 0\n1\n\nNe 0 0 0\n"),
        make_text_file("y.csv", "y\n0.5\n1.5\n"),
    )
    expect(page.get_by_text("share no id")).to_be_visible()
    get_button(page, "Yes, they are in the same order").click()
    expect(page.get_by_text("Ne · 1.5")).to_be_visible()


def test_an_unusable_file_gets_a_message_that_names_it(page, server):
    page.goto(server.url)
    upload_files(page, make_text_file("numbers.csv", "x,y\n1,2\n3,4"))
    expect(page.get_by_role("alert")).to_contain_text("numbers.csv")
    expect(page.get_by_text("Describe the table yourself")).to_be_visible()


def test_the_metal_is_requested_and_donors_can_be_corrected(page, server):
    page.goto(server.url)
    upload_files(page, make_text_file("gold.csv", "L1,L2,y\nCP(C)C,N#C[S-],1.5\nCCP(CC)CC,N#C[S-],2.5\n"))
    expect(get_metric(page, "Metals")).to_have_text("0")
    answer_metal_question(page, "Au")
    page.get_by_role("tab", name="Donors").click()
    editor = page.locator(".st-key-donor-editor")
    page.locator(".st-key-ligand-gallery").get_by_text("2 rows").click()
    expect(page.get_by_role("code")).to_have_text("N#C[S-]")
    expect(page.get_by_role("heading", name="Binds through S")).to_be_visible()
    editor.locator('[data-atom="0"]').click()
    expect(page.get_by_role("heading", name="Binds through N, S")).to_be_visible()
    editor.locator('[data-atom="2"]').click()
    expect(page.get_by_role("heading", name="Binds through N", exact=True)).to_be_visible()
    get_button(page, "Apply to 2 rows").click()
    expect(page.get_by_text("set by you")).to_be_visible()
    workspace = Workspace(server.root / get_query_param(page, "w"))
    data = workspace.load_dataset(workspace.list_records(DatasetRecord)[0])
    assert [molecule.donors for molecule in data] == [["N", "P"], ["N", "P"]]


def test_the_encoding_is_named_and_can_be_overridden(page, server):
    page.goto(server.url)
    upload_files(page, Path(__file__).parents[1] / "cases" / "shift_jis.csv")
    expect(page.get_by_text("shift_jis.csv: the text is not UTF-8")).to_be_visible()
    expect(page.get_by_text("upload/")).to_have_count(0)
    page.get_by_role("tab", name="Columns").click()
    wait_for_script_run(page)
    page.get_by_role("combobox", name="Encoding", exact=True).click()
    page.keyboard.type("Japanese")
    page.get_by_role("option", name="Japanese").click()
    get_button(page, "Read again with these settings").click()
    expect(page.get_by_role("combobox", name="Target", exact=True)).to_have_value("電位")
    expect(page.get_by_text("not UTF-8")).to_have_count(0)


def test_an_older_tab_writes_only_its_own_change_and_units_are_kept(page, server):
    page.goto(server.url)
    upload_files(page, make_text_file("mine.csv", "smiles,gap,dipole\nCCO,1.5,2.5 D\nCCCO,2.5,3.5 D\n"))
    fill_input(page, "Unit", "eV")
    expect(page.get_by_text("1.5 eV")).to_be_visible()
    other_tab = page.context.new_page()
    synchronize_page(other_tab)
    other_tab.goto(page.url)
    select_option(other_tab, "Target", "dipole")
    expect(other_tab.get_by_text("2.5 D")).to_be_visible()

    page.get_by_role("tab", name="Table").click()
    expect(page.locator('input[aria-label="Unit"]')).to_have_value("D")
    wait_for_script_run(page)
    select_option(page, "Target", "gap")
    expect(page.locator('input[aria-label="Unit"]')).to_have_value("eV")


def test_a_template_can_be_downloaded_and_read(page, server):
    page.goto(server.url)
    get_button(page, "Table templates").click()
    name, content = download_file(page, get_button(page, "A column per ligand"))
    page.keyboard.press("Escape")
    upload_files(page, make_text_file(name, content.decode()))
    expect(get_metric(page, "Metals")).to_have_text("2")
