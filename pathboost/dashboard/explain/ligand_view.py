"""The parts of the Ligands page. A click on the ranking sets the query parameter "ligand" to a SMILES."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from pathboost.dashboard import query_params, state
from pathboost.dashboard.explain.drawings import Card, show_drawings
from pathboost.dashboard.explain.elements import (
    choose_page,
    name_download,
    show_clickable_chart,
    show_effect_table,
)
from pathboost.dashboard.explain.gallery import show_gallery
from pathboost.dashboard.widgets import escape_markdown, is_dark_theme, show_chart
from pathboost.plots.charts.ligands import ROW_DRAWING_SIZE, plot_ligand_interactions, plot_ligand_ranking
from pathboost.plots.colouring import highlight_ligand
from pathboost.plots.depiction.ligand_sketch import draw_ligand
from pathboost.study.explainer import Explainer
from pathboost.study.findings import describe_ligand
from pathboost.study.ligand_ranking import LIGANDS_PER_PAGE, LigandOrder, search_ligands, sort_ligands
from pathboost.study.scale import EffectScale, format_count

_IN_URL: dict[str, Any] = {"bind": "query-params"}
_TABLE_TITLES = {
    "name": "ligand",
    "effect": "effect",
    "effect_low": "effect, low",
    "effect_high": "effect, high",
    "is_significant": "significant",
    "support": "complexes",
    "pairs": "matched pairs",
    "difference": "measured difference",
    "ligand": "SMILES",
}


def choose_ligands(effects: pd.DataFrame) -> pd.DataFrame:
    """Show the search, filter and order widgets, and return the rows of `effects` that they select."""
    with st.container(horizontal=True):
        query = st.text_input(
            "Search", key="find", placeholder="Name, formula or SMILES", icon=":material/search:", **_IN_URL
        )
        sites = st.multiselect(
            "Coordination sites",
            sorted(set(effects["sites"].tolist())),
            key="sites",
            placeholder="Any",
            **_IN_URL,
        )
    order = st.segmented_control(
        "Order",
        [order.value for order in LigandOrder],
        default=LigandOrder.CLEAREST.value,
        required=True,
        key="order",
        help="Only significant effects are ranked. Clearest takes, of both signs, the intervals furthest from zero.",
        **_IN_URL,
    )
    matches = search_ligands(effects[effects["sites"].isin(sites)] if sites else effects, query)
    return sort_ligands(matches, LigandOrder(order))


def show_ligand_ranking(
    explainer: Explainer, effects: pd.DataFrame, metal: str | None, selected_key: int | None
) -> None:
    """Show `effects` as a chart with drawings or as a table. Only the open tab is computed."""
    if effects.empty:
        st.info("No ligand passes these filters.")
        return
    chart_tab, table_tab = st.tabs(["Ranking", "Table"], key="tab", on_change="rerun", **_IN_URL)
    with chart_tab if chart_tab.open else table_tab:
        (_show_chart if chart_tab.open else _show_table)(explainer, effects, metal, selected_key)


def show_ligand(explainer: Explainer, key: int, metal: str | None) -> None:
    """Show the drawing and effect of the ligand `key`, and its matched pairs."""
    ligands = explainer.ligands
    name = ligands.get_effects(metal).at[key, "name"]
    st.subheader(escape_markdown(name), anchor=False)
    show_drawings(
        [Card(draw_ligand(ligands.get_ligand(key), name, (360, 220), is_dark_theme()), name)], "ligand"
    )
    st.markdown(escape_markdown(describe_ligand(explainer, key, metal)))
    if explainer.run.data is None:
        return
    pairs = ligands.get_pairs(key, metal)
    if pairs.empty:
        st.caption(
            "No two complexes in the data differ in this ligand alone, so no measurement checks this figure."
        )
        return
    st.markdown("**Measured: complexes that differ in this ligand alone**")
    is_classifier = explainer.run.is_classifier
    scale = EffectScale(f"probability of {explainer.outcome_label}") if is_classifier else explainer.scale
    table = pairs[["other_name", "pairs", "measured", "predicted"]].rename(
        columns={"other_name": "in place of"}
    )
    event = show_effect_table(
        table,
        name_download(explainer, f"matched pairs of {name}", metal),
        scale,
        ["measured", "predicted"],
        key="matched-pairs",
        on_select="rerun",
        selection_mode="single-row",
        height=min(38 + 35 * len(table), 285),
    )
    st.caption(
        f"Mean differences per copy ({escape_markdown(scale.axis_title)}). Tick a row to compare one such pair."
    )
    for index in event.selection.rows:
        if index < len(pairs):
            state.switch_page(
                "molecules", molecule=str(pairs["other_row"].iloc[index]), other=str(pairs["row"].iloc[index])
            )


def show_ligand_interactions(explainer: Explainer, metal: str | None) -> None:
    """Show a heat map of the ligands that interact strongly, if there are any."""
    interactions = explainer.ligands.get_interactions(metal)
    if len(interactions):
        st.subheader("Ligands that interact", anchor=False)
        st.caption("What the model adds when both are in one complex. An empty cell has too few complexes.")
        figure = plot_ligand_interactions(interactions, explainer.scale)
        name = name_download(explainer, "ligand interactions", metal)
        with st.container(width=760):
            show_chart(figure, name, key="interactions", config={"displayModeBar": False})


def show_complexes_with_ligand(explainer: Explainer, key: int, metal: str | None) -> None:
    """Show a gallery of the complexes that have the ligand `key`, with its contribution to each."""
    ligands = explainer.ligands
    name, smiles = ligands.get_effects(metal).loc[key, ["name", "ligand"]]

    build_colourings = partial(highlight_ligand, explainer, smiles=smiles)
    notes = pd.Series("", ligands.index.find_rows(key, metal))
    show_gallery(explainer, f"Complexes with {name}", lambda count: notes, build_colourings)


def _show_chart(
    explainer: Explainer, effects: pd.DataFrame, metal: str | None, selected_key: int | None
) -> None:
    ligands = explainer.ligands
    chart_container = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        caption_container = st.container()
        page = choose_page("rows", LIGANDS_PER_PAGE, lambda count: len(effects))
    shown = effects.iloc[page]
    drawings = [
        draw_ligand(ligands.get_ligand(key), name, ROW_DRAWING_SIZE, is_dark_theme())
        for key, name in shown["name"].items()
    ]
    figure = plot_ligand_ranking(
        shown, drawings, explainer.scale, ligands.has_comparable_measurements, selected_key, is_dark_theme()
    )

    def on_click(point: dict[str, Any]) -> None:
        if point:
            query_params.set_values(ligand=shown["ligand"].iloc[round(point["y"])], page=None)

    with chart_container:
        show_clickable_chart(
            figure, name_download(explainer, "ligand effects", metal), "chart-ligands", on_click
        )
    caption_container.caption(
        f"{page.start + 1:,} to {page.start + len(shown):,} of {format_count(len(effects), 'ligand')}. "
        "A bar is the model's effect against a typical ligand in the same sites, with its 95% interval, "
        "and is grey unless significant."
        + " A diamond is measured against the ligands that replace it in the data."
        * (len(figure.data) > 1)
    )


def _show_table(
    explainer: Explainer, effects: pd.DataFrame, metal: str | None, selected_key: int | None
) -> None:
    columns = [
        column
        for column in _TABLE_TITLES
        if column != "difference" or explainer.ligands.has_comparable_measurements
    ]

    def on_select(rows: list[int]) -> None:
        for row in rows:
            query_params.set_values(ligand=effects["ligand"].iloc[row], page=None)

    show_effect_table(
        effects[columns].rename(columns=_TABLE_TITLES),
        name_download(explainer, "ligand effects", metal),
        explainer.scale,
        [_TABLE_TITLES[column] for column in columns if column.startswith(("effect", "difference"))],
        **query_params.bind_row_selection("ligand-table", effects.index == selected_key, on_select),
        selection_mode="single-row",
        height=560,
    )
