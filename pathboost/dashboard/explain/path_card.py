"""The details of one element path, and the effects that lie on no path."""

import streamlit as st

from pathboost.dashboard import query_params
from pathboost.dashboard.explain.drawings import Card, show_drawings
from pathboost.dashboard.explain.elements import name_download
from pathboost.dashboard.widgets import escape_markdown, is_dark_theme, show_chart
from pathboost.plots.charts.paths import plot_effect_shares, plot_path_effect
from pathboost.plots.depiction.term_sketch import draw_path
from pathboost.study.explainer import Explainer
from pathboost.study.findings import describe_path, list_pathless_terms, name_atomless_part
from pathboost.study.levels import Level
from pathboost.study.scale import format_path, format_share

_MAX_LISTED_TERMS = 5


def show_path(explainer: Explainer, path: str, metal: str | None) -> None:
    """Show the drawing and effect of `path`, a row of `get_path_ranking(metal)`, and the terms behind it."""
    row = explainer.get_path_ranking(metal).loc[path]
    st.subheader(escape_markdown(format_path(path)), anchor=False)
    show_drawings([Card(draw_path(path, row["elements"], is_dark_theme()), path)], "term-sketch")
    st.markdown(escape_markdown(describe_path(explainer, path, metal)))
    effect = explainer.get_path_effect(path, metal)
    if len(effect) > 1:
        figure = plot_path_effect(effect, explainer.scale, row["is_significant"])
        name = name_download(explainer, f"effect of {path}", metal)
        show_chart(figure, name, key="effect", config={"displayModeBar": False})
    terms = explainer.get_path_terms(path, metal).head(_MAX_LISTED_TERMS)
    if len(terms):
        with st.container(gap=None, key="path-terms"):
            st.markdown("**The terms behind it**", help="Each term's share of what is credited to this path.")
            for term, share in terms[["path", "share"]].to_numpy():
                _show_term_link(term, f"{format_share(share)} · {format_path(term)}", "path")


def show_pathless_effects(explainer: Explainer, metal: str | None) -> None:
    """Show the share of the paths, the metal and the whole molecule, with the largest terms of the last two."""
    with st.container(border=True, key="pathless"):
        help_text = (
            "Shares of the variation between the predictions. What lies on no path is not in the ranking."
        )
        st.markdown("**Apart from the paths**", help=help_text)
        figure = plot_effect_shares(explainer.get_effect_shares(metal), name_atomless_part(explainer))
        show_chart(
            figure, name_download(explainer, "shares", metal), key="shares", config={"displayModeBar": False}
        )
        with st.container(gap=None):
            for title, terms in list_pathless_terms(explainer, metal).items():
                title_column, term_column = st.columns([1, 4], vertical_alignment="center")
                title_column.markdown(title)
                with term_column, st.container(horizontal=True, gap="xsmall"):
                    for term in terms:
                        _show_term_link(term, format_path(term), "pathless")


def _show_term_link(term: str, label: str, key_prefix: str) -> None:
    parameters = {"level": Level.TERMS, "path": term, "page": None}
    st.button(
        escape_markdown(label),
        key=f"{key_prefix}-term-{term}",
        type="tertiary",
        icon=":material/chevron_right:",
        on_click=query_params.set_values,
        kwargs=parameters,
    )
