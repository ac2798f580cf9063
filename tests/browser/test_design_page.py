"""The Design page, and the design study of the tutorial."""

import io

import distributed
import pandas as pd
from playwright.sync_api import expect

from tests.browser.script_runs import wait_for_script_run
from tests.browser.steps import (
    download_file,
    fill_input,
    get_button,
    get_query_param,
    make_text_file,
    navigate_to,
    select_option,
    wait_for_job_result,
    wait_for_training,
)

CISPLATIN = "[NH3]->[Pt](<-[NH3])(Cl)Cl cisplatin"


def download_table(page, control):
    return pd.read_csv(io.BytesIO(download_file(page, control)[1]))


def search_option(page, label, text):
    page.get_by_role("combobox", name=label, exact=True).fill(text)
    page.get_by_role("option", name=text).first.click()


def test_a_former_what_if_link_keeps_its_swap_and_goal(page, example_url):
    page.goto(example_url("predict", smiles=CISPLATIN, ask="What if", part="Cl⁻", new="pyridine", goal=2.0))
    expect(page.get_by_role("heading", name="Design", level=1)).to_be_visible()
    expect(page.get_by_text("The charge goes from 0 to +1")).to_be_visible()
    expect(page.get_by_text("one of the 2 identical ligands")).to_be_visible()
    get_button(page, "Keep it and change more").click()
    expect(get_button(page, "Undo Cl⁻ → pyridine")).to_be_visible()
    wait_for_script_run(page)
    assert get_query_param(page, "kept") == "Cl⁻ → pyridine"
    swaps = download_table(page, page.locator("[class*=st-key-csv-swaps] button:visible"))
    assert len(swaps) > 50 and (swaps["prediction"] - 2).abs().round(9).is_monotonic_increasing
    assert swaps["smiles"].is_unique


def test_what_if_recovers_from_a_filter_that_leaves_no_swap(page, example_url):
    page.goto(example_url("design", parent="[SeH][Hg][TeH].[Xe]", task="What if"))
    expect(page.get_by_text("Tick one to see it")).to_be_visible()
    page.get_by_text("No flags", exact=True).click()
    expect(page.get_by_text("No swap is left")).to_be_visible()
    page.get_by_text("No flags", exact=True).click()
    expect(page.get_by_text("Tick one to see it")).to_be_visible()
    wait_for_script_run(page)


def test_a_search_can_be_stopped_and_an_uploaded_list_is_ranked_on_a_dask_cluster(
    new_page, start_server, trained_workspace, pause_jobs
):
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=2,  # with one thread in the cluster, joblib would run the tasks locally
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        silence_logs="CRITICAL",
    ) as cluster:
        server = start_server(DASK_SCHEDULER_ADDRESS=cluster.scheduler_address)
        workspace = server.copy_workspace(trained_workspace)
        page = new_page()
        page.goto(
            server.build_url(
                "design",
                w=workspace.id,
                parent=CISPLATIN.split()[0],
                length=12,
                task="New complexes",
                mix="true",
            )
        )
        pause_path = pause_jobs(server, page)
        rank_button = page.locator(".st-key-rank button:visible")
        findings = page.locator(".st-key-findings")
        rank_button.click()
        get_button(page, "Stop").click()
        wait_for_job_result(findings)
        expect(findings).to_contain_text("Stopped after 5,000 of")
        expect(page.locator(".st-key-short-list .picture")).to_have_count(8)
        assert cluster.scheduler.n_tasks == 0
        pause_path.unlink()

        page.get_by_text("Goals and ligands", exact=True).click()
        select_option(page, "NH₃ ×2", "Locked")
        select_option(page, "Cl⁻ ×2", "My own list")
        ligands = make_text_file("ligands.smi", "[Br-] bromide\n[I-] iodide\nC1CC broken\n")
        page.locator("input[type=file]").set_input_files(ligands)
        expect(page.get_by_text("2 ligands", exact=True)).to_be_visible()
        expect(page.get_by_role("alert")).to_contain_text("ligands.smi")
        page.get_by_text("Run on the Dask cluster").click()
        page.get_by_text("Include what is flagged").click()
        rank_button.click()
        wait_for_job_result(findings.filter(has_not_text="Stopped"))
        short_list = download_table(page, page.locator(".st-key-download-short-list-csv button:visible"))
        assert short_list["smiles"].str.contains("Br|I").all() and len(short_list) >= 3
        assert cluster.scheduler.n_tasks > 0


def test_the_design_study_of_the_tutorial(page, example_url):
    page.goto(example_url("data"))
    select_option(page, "Target", "dipole")
    expect(page.locator('input[aria-label="Unit"]')).not_to_have_value("eV")
    fill_input(page, "Unit", "D")
    expect(page.get_by_text("dipole / D")).to_be_visible()
    navigate_to(page, "Train")
    get_button(page, "Train").click()
    wait_for_job_result(page.get_by_role("heading", name="dipole · Enriched"))
    wait_for_training(page)
    select_option(page, "Run", "Example run")
    expect(page.get_by_role("heading", name="Example run")).to_be_visible()

    navigate_to(page, "Design")
    wait_for_script_run(page)
    search_option(page, "Start from", "PB0722")
    expect(page.get_by_role("img", name="PB0722")).to_be_visible()
    page.get_by_text("Change equivalent ligands together").click()
    page.wait_for_url("**together=true**")
    wait_for_script_run(page)
    scan = download_table(page, get_button(page, "CSV"))
    assert len(scan) == 3 * 9
    assert (scan["smiles"][scan["group"] == "F"].str.count("F") == 2).all()
    page.get_by_role("radio", name="What if").click()
    expect(page.get_by_text("Tick one to see it")).to_be_visible()

    page.get_by_role("radio", name="New complexes").click()
    fill_input(page, "Minimum", "3")
    search_option(page, "Add the goal of another model", "dipole")
    page.keyboard.press("Escape")
    page.locator("[class*=st-key-select-kind]").nth(1).get_by_role("combobox").click()
    page.get_by_role("option", name="At most").click()
    fill_input(page, "Maximum", "3")
    page.wait_for_url("**maximum**")
    wait_for_script_run(page)
    page.locator(".st-key-rank button:visible").click()
    findings = page.locator(".st-key-findings")
    wait_for_job_result(findings)
    expect(findings).to_contain_text("gap at least 3 eV, and dipole at most 3 D")
    page.reload()
    expect(findings).to_contain_text("taken as independent")
    expect(page.locator(".st-key-short-list .picture").first).to_contain_text("Nearest measured: PB")
    wait_for_script_run(page)

    point = page.locator(".st-key-pareto .trace.scatter").last.locator(".point").first
    point.hover(force=True)
    expect(page.locator(".st-key-pareto .hovertext").first).to_be_visible()
    point.click(force=True)
    expect(page.get_by_role("heading", name="What makes the difference")).to_be_visible()
    get_button(page, "Back to the list").click()
    page.get_by_text("Diverse", exact=True).click()
    page.wait_for_url("**diverse=true**")
    wait_for_script_run(page)
    short_list = download_table(page, page.locator(".st-key-download-short-list-csv button:visible"))
    assert len(short_list) == 8 and short_list["probability"].is_monotonic_decreasing
    assert short_list["smiles"].str.contains("Pt@SP").all()
    assert download_file(page, get_button(page, "SDF"))[1].count(b"$$$$") == 8
    page.get_by_text("Goals and ligands").click()
    expect(page.locator('input[aria-label="Maximum"]')).to_have_value("3")
