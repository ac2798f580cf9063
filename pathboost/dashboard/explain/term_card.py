"""The details of one term: its effect, support and stability."""

import pandas as pd
import streamlit as st

from pathboost.dashboard.explain.drawings import Card, show_drawings
from pathboost.dashboard.explain.elements import name_download
from pathboost.dashboard.widgets import escape_markdown, is_dark_theme, show_chart
from pathboost.plots.charts.importance import plot_effect_curve
from pathboost.plots.depiction.term_sketch import draw_term
from pathboost.study.descriptions import describe_term
from pathboost.study.explainer import Explainer
from pathboost.study.scale import format_path

_FOLD_STABILITY_HELP = "The share of the cross-validation folds that credit it with at least half as much."
_STABILITY_HELP = {
    "enriched": "The estimated chance that a fit to as many other molecules gives it at least half this importance."
}


def show_term(explainer: Explainer, path: str, metal: str | None) -> None:
    """Show the drawing, description and effect curve of the term `path`, within `metal` if it is given."""
    term = explainer.model.term(path)
    ranking = explainer.get_ranking(metal=None, bare_metals=True)
    st.subheader(escape_markdown(format_path(path)), anchor=False)
    if svg := draw_term(term, is_dark_theme()):
        show_drawings([Card(svg, path)], "term-sketch")
    if path not in ranking.index:
        st.markdown("The model does not use this path itself, only paths that extend it.")
        return
    row = ranking.loc[path]
    effect = explainer.get_effect(path, metal)
    st.markdown(escape_markdown(describe_term(explainer, path, metal).replace(path, format_path(path))))
    with st.container(horizontal=True):
        st.metric(
            f"Support in {escape_markdown(metal)}" if metal else "Support",
            f"{explainer.count_support(path, metal):,}",
            help=f"The training molecules that have it. Over all metals: {row['support']:,}."
            if metal
            else "The training molecules that have it.",
        )
        st.metric(
            "Stability",
            "n/a" if pd.isna(row["stability"]) or explainer.verdict.is_failed else f"{row['stability']:.0%}",
            help=_STABILITY_HELP.get(explainer.model.recipe, _FOLD_STABILITY_HELP),
        )
    if not effect.empty:
        figure = plot_effect_curve(
            effect, term.quantity, term.is_count, explainer.scale, not explainer.verdict.is_failed
        )
        show_chart(
            figure,
            name_download(explainer, f"effect of {path}", metal),
            key="effect",
            config={"displayModeBar": False},
        )
    if row["same_as"]:
        names = escape_markdown(", ".join(map(format_path, row["same_as"][:6])))
        names += " …" if len(row["same_as"]) > 6 else ""
        st.caption(f"The training data cannot tell it from {names}. The credit could belong to any of them.")
