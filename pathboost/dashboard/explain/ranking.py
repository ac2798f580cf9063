"""The filters and the four views of the Path importance page. A click sets the query parameter "path"."""

from collections.abc import Callable
from typing import Any, NamedTuple

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from pathboost.dashboard import query_params
from pathboost.dashboard.explain.elements import name_download, show_clickable_chart, show_effect_table
from pathboost.dashboard.widgets import is_dark_theme
from pathboost.plots.charts.importance import plot_importance_by_metal, plot_path_tree, plot_ranking
from pathboost.plots.charts.paths import plot_path_ranking
from pathboost.study.explainer import Explainer
from pathboost.study.levels import Level
from pathboost.study.scale import format_count
from pathboost.study.search import filter_terms

_IN_URL: dict[str, Any] = {"bind": "query-params"}
_IMPORTANCE_HELP = {
    "absolute": "Absolute: how much of the variation in the predictions is credited to it.",
    "relative": "Relative: the part of that which no other could have supplied.",
    "contribution": "Contribution: the standard deviation of what it adds to a molecule.",
}
_CHART_TITLES = {
    "path-importance": "{kind} {noun} importance",
    "importance-by-metal": "{kind} {noun} importance by metal",
    "path-tree": "{noun} tree",
}
_PATH_TABLE_TITLES = {
    "effect_low": "effect, low",
    "effect_high": "effect, high",
    "is_significant": "significant",
}


class Selection(NamedTuple):
    """The paths or terms that pass the filters, in descending importance, and the settings that ranked them."""

    rows: pd.DataFrame
    level: Level
    metal: str | None
    kind: str  # of importance
    bare_metals: bool
    top: int  # the number of rows to plot


def choose_rows(explainer: Explainer, metal: str | None) -> Selection:
    """Show the filter widgets, and return the paths or terms of `metal` (None for all metals) that pass them."""
    row_1, row_2 = (st.container(horizontal=True) for _ in range(2))
    with row_1:
        level = _choose_level(explainer)
    is_path_level = level is Level.PATHS
    all_rows = explainer.get_path_ranking(None) if is_path_level else explainer.get_ranking(None, True)
    kind = row_1.segmented_control(
        "Rank by",
        explainer.importance_kinds,
        default=explainer.importance_kinds[0],
        required=True,
        format_func=str.capitalize,
        key="rank",
        help="\n\n".join(_IMPORTANCE_HELP.get(kind, "") for kind in explainer.importance_kinds),
        **_IN_URL,
    )
    top = row_1.number_input("Show the top", min_value=1, value=20, step=5, key="top", width=130, **_IN_URL)
    search = row_2.text_input("Search", key="term", placeholder="N-C-C", icon=":material/search:", **_IN_URL)
    all_elements = sorted(set().union(*all_rows["elements"]))
    elements = row_2.multiselect("With elements", all_elements, key="elements", placeholder="Any", **_IN_URL)
    all_lengths = sorted(set(all_rows["length"].tolist()) - {0})
    lengths = row_2.multiselect("Length / atoms", all_lengths, key="lengths", placeholder="Any", **_IN_URL)
    kinds, paths_only, bare_metals = ([], False, False) if is_path_level else _choose_term_filters(explainer)
    ranking = (
        explainer.get_path_ranking(metal) if is_path_level else explainer.get_ranking(metal, bare_metals)
    )
    ranking = ranking.sort_values(kind, ascending=False, kind="stable")
    rows = filter_terms(ranking, search, elements, kinds, lengths, paths_only)
    return Selection(rows, level, metal, kind, bare_metals, top)


def resolve_selected_path(explainer: Explainer, selection: Selection) -> str:
    """Return the query parameter "path" if it names a path or term of the model, or else a default.

    The default is the first significant path that is shown, else the first row, else "".
    """
    path = st.query_params.get("path", "")
    is_path_level = selection.level is Level.PATHS
    if (
        path in explainer.get_path_ranking(selection.metal).index
        if is_path_level
        else explainer.has_term(path)
    ):
        return path
    if path and not (is_path_level and path in explainer.get_path_ranking(None).index):
        st.info(f"This model uses no {selection.level.noun} of that name, so here is its most important one.")
    shown = selection.rows.head(selection.top)
    significant = shown.index[shown["is_significant"]] if is_path_level else []
    return next(iter([*significant, *shown.index]), "")


def show_ranking(explainer: Explainer, selection: Selection, selected_path: str | None) -> None:
    """Show one tab per view of the ranking. Only the open tab is computed."""
    views = {
        "Ranking": _show_bars,
        "Metal × path": _show_heat_map,
        "Path tree": _show_tree,
        "Table": _show_table,
    }
    if len(explainer.metal_counts) < 2:
        del views["Metal × path"]
    tabs = st.tabs(list(views), key="tab", on_change="rerun", **_IN_URL)
    for tab, show_view in zip(tabs, views.values(), strict=True):
        if tab.open:
            with tab:
                if selection.rows.empty:
                    st.info(f"No {selection.level.noun} of this model passes these filters.")
                else:
                    show_view(explainer, selection, selected_path)


def _choose_level(explainer: Explainer) -> Level:
    """Show the Paths/Terms control. The default is Terms only if the URL names a term or a filter of terms."""
    if not explainer.has_paths:
        return Level.TERMS
    if "level" not in st.query_params:
        path = st.query_params.get("path", "")
        names_term = path not in explainer.get_path_ranking(None).index and explainer.has_term(path)
        if names_term or "kinds" in st.query_params:
            query_params.set_values(level=Level.TERMS)
    help_text = (
        "A path is a chain of elements, credited with its share of every term that lies on it. "
        "Terms are the many, nearly interchangeable pieces of which the model is built."
    )
    options = [Level.PATHS.value, Level.TERMS.value]
    return Level(
        query_params.show_segmented_control(
            "Level", "level", options, ("path", "page"), label_visibility="visible", help=help_text
        )
    )


def _choose_term_filters(explainer: Explainer) -> tuple[list[str], bool, bool]:
    """Show the filters that only terms have. Return the kinds, and the states of Paths only and Bare metals."""
    has_metals = bool(explainer.metal_counts)
    kind_help = (
        "A metal path names its metal (Fe–C), and a shared path holds for any metal (M–C). "
        "Choosing metal path shows both."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        kinds = st.multiselect(
            "Kind of term",
            sorted(set(explainer.get_ranking(None, True)["kind"])),
            key="kinds",
            placeholder="Any",
            help=kind_help if has_metals else None,
            **_IN_URL,
        )
        paths_only = st.toggle(
            "Paths only", key="paths", help="Hide the terms that are not chains of atoms.", **_IN_URL
        )
        bare_metals = not has_metals or st.toggle(
            "Bare metals",
            True,
            key="bare",
            help="A bare metal only shifts the average of its complexes, and can dwarf every path.",
            **_IN_URL,
        )
    return kinds, paths_only, bare_metals


def _show_bars(explainer: Explainer, selection: Selection, selected_path: str | None) -> None:
    shown = selection.rows.head(selection.top)
    if selection.level is Level.PATHS:
        figure = plot_path_ranking(shown, selection.kind, explainer.scale, selected_path, is_dark_theme())
        legend = "Orange raises and blue lowers; grey is not significant. Whiskers are 95% intervals."
    else:
        kinds = [
            kind for kind in explainer.importance_kinds if kind in ("absolute", "relative", selection.kind)
        ]
        figure = plot_ranking(shown[kinds], selected_path)
        legend = "The bars are scaled to those shown."
    _show_chart(explainer, selection, figure, "path-importance", lambda point: shown.index[point["y"]])
    st.caption(
        f"{len(shown):,} of {format_count(len(selection.rows), selection.level.noun)}; the most important of all "
        f"scores 100. {legend} Click a bar to see what it does."
    )


def _show_heat_map(explainer: Explainer, selection: Selection, selected_path: str | None) -> None:
    paths = selection.rows.index[: selection.top]
    scores = explainer.get_importance_by_metal(selection.kind, selection.bare_metals, selection.level)
    figure = plot_importance_by_metal(scores.reindex(paths, fill_value=0))
    _show_chart(explainer, selection, figure, "importance-by-metal", lambda point: paths[point["y"]])
    st.caption(
        f"The most important {selection.level.noun} of each metal scores 100, and the colours are scaled to "
        "those shown. Click a cell to open it."
    )


def _show_tree(explainer: Explainer, selection: Selection, selected_path: str | None) -> None:
    if selection.level is Level.PATHS:
        subtree = explainer.get_path_importance("subtree", selection.metal)
    else:
        subtree = explainer.get_importance("subtree", selection.metal, selection.bare_metals)
    figure = plot_path_tree(subtree, selection.rows.index)
    if len(figure.data[0].ids) < 2:
        st.info("None of these terms is a path, so there is no tree.")
        return
    _show_chart(
        explainer,
        selection,
        figure,
        "path-tree",
        lambda point: point["id"].removeprefix("/") if point["id"] != "all" else selected_path,
    )
    st.caption(
        "Each box extends the path on its left by one atom. Its height is the absolute importance of that "
        "path and all its extensions. Click to zoom in."
    )


def _show_table(explainer: Explainer, selection: Selection, selected_path: str | None) -> None:
    shown = selection.rows.drop(columns=["elements", "parent"]).reset_index()
    effect_columns = []
    if selection.level is Level.PATHS:
        shown = shown.rename(columns=_PATH_TABLE_TITLES)
        effect_columns = ["effect", "effect, low", "effect, high"]
    else:
        shown["same as"] = shown.pop("same_as").map("; ".join)

    def on_select(rows: list[int]) -> None:
        for row in rows:
            query_params.set_values(path=shown["path"].iloc[row], page=None)

    score_column = st.column_config.ProgressColumn(format="%.1f", max_value=100)
    columns = dict.fromkeys(explainer.importance_kinds, score_column)
    show_effect_table(
        shown,
        name_download(explainer, f"{selection.level.noun} importance", selection.metal),
        explainer.scale,
        effect_columns,
        **query_params.bind_row_selection("importance-table", shown["path"] == selected_path, on_select),
        selection_mode="single-row",
        column_config=columns | {"stability": st.column_config.NumberColumn(format="percent")},
        height=440,
    )


def _show_chart(
    explainer: Explainer,
    selection: Selection,
    figure: go.Figure,
    view: str,
    get_path: Callable[[dict[str, Any]], str | None],
) -> None:
    """Show `figure`, a key of `_CHART_TITLES`. A click sets the query parameter "path" to `get_path(point)`."""

    def on_click(point: dict[str, Any]) -> None:
        if point:
            query_params.set_values(path=get_path(point), page=None)

    title = _CHART_TITLES[view].format(kind=selection.kind, noun=selection.level.noun)
    metal = None if view == "importance-by-metal" else selection.metal
    show_clickable_chart(figure, name_download(explainer, title, metal), f"chart-{view}", on_click)
