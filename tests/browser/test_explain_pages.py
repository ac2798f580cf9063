"""The Path importance, Ligands, Molecules and Predict pages, on the example data set."""

import io
import re

import pandas as pd
from playwright.sync_api import expect

from pathboost.plots.depiction.svg import FOREGROUND
from tests.browser.script_runs import wait_for_script_run
from tests.browser.steps import (
    download_file,
    fill_input,
    get_button,
    get_metric,
    make_text_file,
)

CISPLATIN = "[NH3]->[Pt](<-[NH3])(Cl)Cl cisplatin"


def click_mark(page, chart_key, selector):
    """Hover over `selector` and click it. Plotly ignores a click until it has shown the tooltip."""
    mark = page.locator(f".st-key-{chart_key} {selector}")
    expect(mark).to_be_attached()
    mark.hover(force=True)
    expect(page.locator(f".st-key-{chart_key} .hovertext").first).to_be_visible()
    mark.click(force=True)


def expect_in_url(page, text):
    expect(page).to_have_url(re.compile(f"[?&]{text}"))


def test_clicking_bar_opens_path_and_card_opens_molecule(page, example_url):
    page.goto(example_url("importance"))
    expect(page.locator(".st-key-findings li").first).to_contain_text("95% interval")
    page.get_by_role("button", name="Pt", exact=True).click()
    expect(page.get_by_text("Findings for Pt")).to_be_visible()
    wait_for_script_run(page)
    label = page.locator(".st-key-chart-path-importance .ytick").nth(1).text_content()
    click_mark(page, "chart-path-importance", ".barlayer .point path >> nth=1")
    expect(page.get_by_role("heading", name=f"Molecules with {label}", exact=True)).to_be_visible()
    page.reload()
    expect(page.get_by_role("heading", name=label, exact=True)).to_be_visible()
    card = page.locator(".st-key-holders .picture").first
    expect(card.locator(".highlight").first).to_be_attached()
    name = card.locator("b").inner_text()
    card.click()
    expect(page.get_by_role("combobox", name="Molecule", exact=True)).to_have_value(
        re.compile(re.escape(name))
    )


def test_one_back_restores_the_filters(page, example_url):
    page.goto(example_url("importance", metal="Ni"))
    fill_input(page, "Search", "N-C")
    expect_in_url(page, "term=N-C")
    wait_for_script_run(page)
    page.locator(".st-key-holders .picture").first.click()
    expect(page.get_by_role("heading", name="Molecules", level=1)).to_be_visible()
    wait_for_script_run(page)
    page.go_back()
    expect(page.get_by_text("Findings for Ni")).to_be_visible()
    expect(page.locator('input[aria-label="Search"]')).to_have_value("N-C")


def test_a_path_opens_its_terms_whose_exported_labels_are_whole(page, example_url):
    page.goto(example_url("importance", metal="Ni"))
    wait_for_script_run(page)
    page.locator(".st-key-path-terms button:has-text('%')").first.click()
    expect(get_metric(page, "Stability")).to_be_visible()
    wait_for_script_run(page)
    name, svg = download_file(page, page.get_by_role("tabpanel").get_by_role("button", name="SVG"))
    assert name == "absolute-term-importance-Ni.svg"
    page.goto("about:blank")
    page.set_content(f"<body style='margin: 0'>{svg.decode()}</body>")
    starts = page.locator(".ytick text").evaluate_all(
        "ticks => ticks.map(tick => tick.getBoundingClientRect().left)"
    )
    assert len(starts) == 20 and min(starts) >= 0


def test_a_ligand_is_found_by_name_and_opens_its_complexes(page, example_url):
    page.goto(example_url("ligands"))
    expect(page.locator(".st-key-findings")).to_contain_text("per copy")
    wait_for_script_run(page)
    name = page.locator(".st-key-chart-ligands .ytick tspan tspan").nth(1).text_content()
    click_mark(page, "chart-ligands", ".barlayer .point path >> nth=1")
    expect(page.get_by_role("heading", name=f"Complexes with {name}", exact=True)).to_be_visible()
    page.goto(example_url("ligands", find="ph3"))
    expect(page.locator(".st-key-ligand-card").get_by_role("heading")).to_contain_text("₃")
    page.locator(".st-key-holders .picture").first.click()
    expect(page.locator(".st-key-waterfall")).to_contain_text(re.compile("Ph₃|PH₃"))


def test_a_change_of_theme_redraws_without_a_click(page, example_url):
    page.goto(example_url("molecules"))
    expect(page.locator(f'.st-key-structure path[stroke="{FOREGROUND[False]}"]').first).to_be_attached()
    wait_for_script_run(page)
    page.emulate_media(color_scheme="dark")
    expect(page.locator(f'.st-key-structure path[stroke="{FOREGROUND[True]}"]').first).to_be_attached()


def test_heat_map_and_tree_select_paths_and_empty_filter_shows_message(page, example_url):
    page.goto(example_url("importance", tab="Metal × path"))
    wait_for_script_run(page)
    click_mark(page, "chart-importance-by-metal", ".scatterlayer .point >> nth=40")
    expect_in_url(page, "path=")
    page.goto(example_url("importance", tab="Path tree"))
    wait_for_script_run(page)
    click_mark(page, "chart-path-tree", ".slice >> nth=1")
    expect_in_url(page, "path=")
    fill_input(page, "Search", "no such path")
    expect(page.get_by_text("No path of this model passes")).to_be_visible()


def test_atoms_and_bars_are_linked_to_the_drawing(page, example_url):
    page.goto(example_url("molecules", molecule=5))
    wait_for_script_run(page)
    expect(page.locator(".st-key-structure .value-label").first).to_be_visible()
    for bar, parameter in ((1, "group"), (0, "via"), (0, "show")):
        click_mark(page, "waterfall", f".barlayer .point path >> nth={bar}")
        expect_in_url(page, f"{parameter}=")
        wait_for_script_run(page)
    get_button(page, "Whole complex").click()
    page.get_by_text("Colour by atom").click()
    expect(page.get_by_text("for its terms")).to_be_visible()
    wait_for_script_run(page)
    page.locator(".st-key-structure [data-atom]").nth(1).click()
    expect(page.get_by_text("Terms through")).to_be_visible()
    page.reload()
    expect(page.get_by_text("Terms through")).to_be_visible()
    expect(page.locator(".st-key-structure .highlight").first).to_be_attached()
    name, svg = download_file(page, page.locator(".st-key-structure").get_by_role("button", name="SVG"))
    assert name.endswith(".svg") and b"gap / eV" in svg


def test_the_graph_and_3d_views_work_offline(page, example_url):
    page.goto(example_url("molecules", view="Graph"))
    expect(page.frame_locator("iframe").locator("#mynetwork canvas")).to_be_visible()
    page.get_by_role("radio", name="3D").click()
    frame = page.frame_locator("iframe")
    expect(frame.locator("#view canvas").or_(frame.get_by_text("needs WebGL"))).to_be_visible()


def test_two_molecules_share_a_scale_and_their_difference_is_listed(page, example_url):
    page.goto(example_url("molecules", molecule=1, other=900))
    changes = pd.read_csv(io.BytesIO(download_file(page, get_button(page, "CSV"))[1]))
    first, second = page.locator(".st-key-pair text", has_text="raises").all_text_contents()
    captions = page.locator(".st-key-pair figcaption b").all_inner_texts()
    before, after = (float(re.search(r": (\S+) eV", caption)[1]) for caption in captions)
    assert all("observed" in caption for caption in captions)
    assert first == second and abs(changes["change"].sum() - (after - before)) < 0.01


def test_typed_smiles_are_predicted_and_invalid_line_is_reported(page, example_url):
    page.goto(example_url("predict"))
    expect(page.get_by_text("Give a molecule above")).to_be_visible()
    page.locator("textarea").fill(f"{CISPLATIN}\nC1CC broken\nCl[U](Cl)(Cl)Cl =uranium")
    get_button(page, "Predict").click()
    expect(page.get_by_text("1 has no prediction")).to_be_visible()
    expect(get_metric(page, "Predicted gap")).to_contain_text("eV")
    table = pd.read_csv(
        io.BytesIO(download_file(page, page.locator(".st-key-csv-predictions button:visible"))[1])
    )
    assert table["error"].notna().tolist() == [False, True, False]
    table = table[table["error"].isna()].reset_index()
    assert table["smiles"].str.contains("Pt").tolist() == [True, False]
    assert table["name"].tolist() == ["cisplatin", "'=uranium"]
    assert (table["lower"] < table["prediction"]).all() and "U" in table["flags"][1]


def test_a_drawn_or_uploaded_structure_is_predicted(page, example_url):
    page.goto(example_url("predict", input="Draw"))
    page.locator(".editor[data-ready]").click(position={"x": 300, "y": 200})
    expect(page.get_by_role("heading", name="drawn")).to_be_visible()
    page.get_by_role("radio", name="Upload").click()
    page.locator("input[type=file]").set_input_files(make_text_file("new.smi", CISPLATIN))
    expect(page.get_by_role("heading", name="cisplatin")).to_be_visible()
