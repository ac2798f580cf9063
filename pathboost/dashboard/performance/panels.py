"""The charts and tables of the Performance page."""

import math
from enum import StrEnum
from functools import cached_property

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.performance.selection import show_selection_contrast
from pathboost.dashboard.score_formatting import build_score_column_config, format_observed, format_score
from pathboost.dashboard.widgets import escape_markdown, show_chart, show_table
from pathboost.plots.charts import classification, regression
from pathboost.plots.charts.common import MAX_SVG_POINTS
from pathboost.study.descriptions import describe_connectivity_error
from pathboost.study.metrics import (
    compute_scores_by_metal,
    get_evaluation_rows,
    rank_worst_predictions,
    scores,
)
from pathboost.study.run import Run
from pathboost.study.scale import format_count
from pathboost.study.verdict import compare_familiar_and_new

_MIN_LOG_AXIS_RATIO = 100  # of the largest to the smallest value of a log-transformed target


class SelectionTool(StrEnum):
    """How the user selects points in a chart. The values are the labels shown."""

    CLICK = "Click"
    LASSO = "Lasso"


class ScoredRows:
    """The scores, tables and figures for `rows`, a subset of `run.predictions`."""

    def __init__(self, run: Run, rows: pd.DataFrame) -> None:
        self.run = run
        self.rows = rows
        self.scores = scores(run, rows)
        # The note predicts the test rows again, which is slow and says nothing about training rows.
        self.connectivity_note = describe_connectivity_error(run) if "test" in set(rows["rows"]) else ""
        self.scores_by_metal = compute_scores_by_metal(run, rows)
        self.worst_predictions = rank_worst_predictions(run, rows)
        if "censoring" in rows:
            self.worst_predictions["observed"] = format_observed(rows)
        self.metal_figure = regression.plot_scores_by_metal(self.scores_by_metal, run.unit)
        # By title. Scatter figures have selectable points; aggregate figures have none.
        self.scatter_figures = self._plot_scatter_figures(thins=True)
        self.aggregate_figures = {}
        if run.is_classifier:
            self.aggregate_figures = {
                "Confusion matrix": classification.plot_confusion_matrix(rows),
                "ROC curve": classification.plot_roc_curves(rows),
                "Precision and recall": classification.plot_precision_recall_curves(rows),
                "Calibration": classification.plot_calibration(rows),
            }

    @cached_property
    def lasso_figures(self) -> dict[str, go.Figure]:
        """The scatter figures with every point, in lasso mode. A chart reports clicks or a lasso, not both."""
        figures = self._plot_scatter_figures(thins=False).items()
        return {title: figure.update_layout(dragmode="lasso") for title, figure in figures}

    def _plot_scatter_figures(self, thins: bool) -> dict[str, go.Figure]:
        run = self.run
        rows = self.rows
        if run.is_classifier:
            return {"Confidence": classification.plot_confidence(rows, thins=thins)}
        values = rows[["observed", "prediction"]].to_numpy()
        is_log = (
            run.model.target_transform_ == "log" and 0 < _MIN_LOG_AXIS_RATIO * values.min() < values.max()
        )
        return {
            "Observed against predicted": regression.plot_parity(
                rows, run.axis_title, is_log=is_log, thins=thins
            ),
            "Residuals": regression.plot_residuals(rows, run.axis_title, run.unit, thins=thins),
        }


@st.cache_resource(max_entries=24, ttl="2h", show_spinner=False)
def evaluate_run(run_key: str, subset: str, _run: Run) -> ScoredRows:
    """Return the cached scores of a `subset`: "train", or "test" for the rows that were held out in any way."""
    return ScoredRows(
        _run, _run.predictions[~_run.is_test] if subset == "train" else get_evaluation_rows(_run)
    )


def show_familiar_and_new(run: Run) -> None:
    """Show the main score on held-out molecules of familiar and of new chemistry, side by side."""
    table = _compare_familiar_and_new(run.key, run)
    if table.empty:
        return
    score_name = table.columns[2]
    with st.grid(2, min_column_width=240):
        for _, row in table.iterrows():
            with st.container(border=True, gap="xsmall"):
                value = format_score(score_name, row[score_name], run.unit)
                st.metric(f"{row['chemistry']}: {score_name}", escape_markdown(value))
                coverage = row.get("Coverage", math.nan)
                note = "" if math.isnan(coverage) else f", {coverage:.0%} inside their interval"
                st.caption(format_count(row["molecules"], "held-out molecule") + note)
    if len(table) == 1:
        st.caption("All held-out molecules are of this kind, so these scores say nothing about the other.")


@st.cache_data(max_entries=24, show_spinner="Looking for new chemistry")
def _compare_familiar_and_new(run_key: str, _run: Run) -> pd.DataFrame:
    return compare_familiar_and_new(_run)


def show_figures(run: Run, evaluation: ScoredRows, tool: SelectionTool, key: str) -> None:
    """Show the first two figures large, then the analysis of any selected points, then the other figures."""
    scatter_figures = evaluation.lasso_figures if tool == SelectionTool.LASSO else evaluation.scatter_figures
    figures = list((scatter_figures | evaluation.aggregate_figures).items())
    file_prefix = f"{run.target} {evaluation.rows['rows'].iloc[0]}"
    selected_rows: list[int] = []
    for column, (title, figure) in zip(st.columns(2, gap="large"), figures[:2], strict=True):
        with column.container(gap=None):
            st.subheader(title, anchor=False)
            if title in scatter_figures:
                selected_rows += _show_selectable_chart(
                    figure, f"{file_prefix} {title}", f"{title}-{key}-{tool}"
                )
            else:
                show_chart(figure, f"{file_prefix} {title}")
    if tool == SelectionTool.CLICK and len(evaluation.rows) > MAX_SVG_POINTS:
        st.caption("Points that others would cover are not drawn. Lasso draws them all.")
    if selected_rows:
        show_selection_contrast(run, evaluation.rows, selected_rows, key)
    for column, (title, figure) in zip(st.columns(3) if figures[2:] else [], figures[2:], strict=True):
        with column:
            st.subheader(title, anchor=False)
            show_chart(figure, f"{file_prefix} {title}")


def show_scores_by_metal(run: Run, evaluation: ScoredRows) -> None:
    """Show each metal's scores as a chart and a table, if there are several metals."""
    table = evaluation.scores_by_metal
    if len(table) < 2:
        return
    st.subheader("For each metal", anchor=False)
    chart_column, table_column = st.columns(2, gap="large")
    with chart_column:
        show_chart(evaluation.metal_figure, f"{run.target} errors per metal")
    with table_column:
        table = table.replace({"metal": {"": "no metal"}}).rename(
            columns={"metal": "Metal", "molecules": "n"}
        )
        show_table(table, "errors per metal", column_config=build_score_column_config(table), placeholder="")


def show_worst_predictions(evaluation: ScoredRows, key: str) -> None:
    """Show all predictions, worst first. A click on a row opens its molecule."""
    st.subheader("Worst predictions", anchor=False)
    st.caption("Every molecule, the worst first. Click a row to open it.")
    has_values = (evaluation.worst_predictions != "").any()
    table = evaluation.worst_predictions.loc[:, has_values].rename(columns=str.capitalize)
    event = show_table(
        table,
        "worst predictions",
        key=f"worst-{key}",
        column_config=build_score_column_config(table),
        on_select="rerun",
        selection_mode="single-cell",
    )
    for row_position, _ in event.selection.cells:
        state.open_molecule(int(table.index[row_position]))


def _show_selectable_chart(figure: go.Figure, name: str, key: str) -> list[int]:
    """Show `figure`, and return the data rows inside a lasso or box. A click on a point opens its molecule."""
    selection = show_chart(figure, name, key=key, on_select="rerun").selection
    rows = [int(point["customdata"][0]) for point in selection.points if "customdata" in point]
    if len(rows) == 1 and not (selection.lasso or selection.box):
        state.open_molecule(rows[0])
    return rows
