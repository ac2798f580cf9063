"""The comparison of molecules selected in a chart with all the others."""

import pandas as pd
import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.score_formatting import build_score_column_config, format_score
from pathboost.dashboard.widgets import escape_markdown, show_chart, show_table
from pathboost.explain.contributions import Contributions
from pathboost.plots.charts.regression import plot_contrast
from pathboost.study.contrast import compute_contrast
from pathboost.study.explainer import Explainer
from pathboost.study.metrics import scores
from pathboost.study.run import Run

_MAX_BARS = 12


def show_selection_contrast(run: Run, rows: pd.DataFrame, selected_rows: list[int], key: str) -> None:
    """Show how `selected_rows` differ from the other `rows` in score and in each path's mean contribution.

    `rows` is a subset of `run.predictions`, which `key` identifies. `selected_rows` are labels of its index.
    """
    is_selected = rows.index.isin(selected_rows)
    if is_selected.all():
        st.info("The lasso holds every molecule. Leave some out, to compare them with.")
        return
    with st.container(border=True):
        st.subheader(f"What sets these {is_selected.sum():,} apart", anchor=False)
        score_name, selected_score = next(iter(scores(run, rows[is_selected]).items()))
        selected_text = escape_markdown(format_score(score_name, selected_score, run.unit))
        other_text = escape_markdown(
            format_score(score_name, scores(run, rows[~is_selected])[score_name], run.unit)
        )
        st.caption(
            f"{score_name} {selected_text}, against {other_text} for the rest. Click a bar to open its path, or "
            "double-click the plot above to clear the lasso."
        )
        target_class = run.model.default_class_
        if len(labels := run.model.class_labels_) > 2:
            target_class = st.selectbox("Log-odds of", labels, index=labels.index(target_class), width=220)
        contributions = _compute_contributions(key, target_class, run, rows)
        scale = Explainer(run, target_class).scale
        terms = compute_contrast(contributions, is_selected)
        chart_column, table_column = st.columns(2, gap="large")
        with chart_column:
            figure = plot_contrast(terms.head(_MAX_BARS), scale.raw_title)
            event = show_chart(
                figure,
                f"{run.target} selection",
                key="chart-selection",
                on_select="rerun",
                selection_mode="points",
            )
            for point in event.selection.points:
                state.open_path(terms["path"].iloc[point["point_index"]])
        with table_column:
            table = terms.rename(columns=str.capitalize)
            show_table(table, "selection", column_config=build_score_column_config(table))
        difference = contributions.baseline[is_selected].mean() - contributions.baseline[~is_selected].mean()
        amount = escape_markdown(scale.format_amount(difference))
        st.caption(f"Before any path, the baselines of their metals differ by {amount}.")


@st.cache_resource(max_entries=8, ttl="2h", show_spinner="Adding up the contributions")
def _compute_contributions(
    cache_key: str, target_class: str | None, _run: Run, _rows: pd.DataFrame
) -> Contributions:
    assert _run.data is not None
    molecules = [_run.data.molecules[row] for row in _rows.index]
    return _run.model.contributions(molecules, target_class=target_class, level="path")
