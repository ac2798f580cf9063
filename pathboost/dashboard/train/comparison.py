"""The Compare tab: the scores, learning curves and most important paths of several runs."""

import pandas as pd
import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.score_formatting import build_score_column_config, describe_scored_rows, label_score
from pathboost.dashboard.train.wording import describe_run_settings
from pathboost.dashboard.widgets import escape_markdown, index_by_unique_name, show_chart, show_table
from pathboost.dashboard.workspace import RunRecord
from pathboost.plots.charts.common import plot_path_bars
from pathboost.plots.charts.learning import plot_compared_curves
from pathboost.plots.theme import CATEGORY_COLOURS
from pathboost.study.metrics import get_evaluation_rows
from pathboost.study.run import Run
from pathboost.study.verdict import VerdictKind, describe_verdict

_MAX_COMPARED_RUNS = 4
_VERDICT_LABELS = {
    VerdictKind.BETTER: "yes",
    VerdictKind.NOT_BETTER: "no",
    VerdictKind.NOT_VALIDATED: "not checked",
}


def show_comparison() -> None:
    """Let the user select runs, and show them side by side."""
    records_by_name = index_by_unique_name(state.list_runs())
    if len(records_by_name) < 2:
        st.info("Train a second run, with another recipe or other settings, to compare the two.")
        return
    with st.container(horizontal=True):
        options = list(records_by_name)
        names = st.multiselect(
            "Runs to compare", options, default=options[:2], max_selections=_MAX_COMPARED_RUNS
        )
        path_count = st.number_input("Paths to show", min_value=1, max_value=200, value=12, width=150)
    if not names:
        return
    records = [records_by_name[name] for name in names]
    runs = [state.open_run(record) for record in records]
    _show_score_table(records, runs)
    _show_learning_curves(runs)
    for column, run, colour in zip(st.columns(len(runs)), runs, CATEGORY_COLOURS, strict=False):
        with column:
            st.markdown(f"**{escape_markdown(run.name)}**")
            top_paths = _compute_importance(run.key, run).head(path_count)
            suffix = f" for class {run.model.default_class_}" if len(run.model.class_labels_) > 2 else ""
            figure = plot_path_bars(top_paths["path"], top_paths["importance"], f"Importance{suffix}", colour)
            show_chart(figure, f"importance-{run.name}", key=f"compared-{run.key}")


def _show_score_table(records: list[RunRecord], runs: list[Run]) -> None:
    """Show one row of scores per run, with a warning if the runs have different test sets."""
    table = pd.DataFrame(
        {
            "Run": run.name + (" (stopped)" if record.is_stopped or run.model.stopped_ else ""),
            "Target": run.axis_title,
            "Scored on": describe_scored_rows(run),
            "Terms": run.model.n_terms_,
            **record.scores,
            "Beats the baseline": _VERDICT_LABELS[describe_verdict(run).kind],
            "Settings": describe_run_settings(run),
        }
        for record, run in zip(records, runs, strict=True)
    )
    if all(run.baseline_label == runs[0].baseline_label for run in runs):
        table = table.rename(columns=lambda name: label_score(name, runs[0]))
    show_table(table, "comparison", column_config=build_score_column_config(table), placeholder="")
    test_sets = [get_evaluation_rows(run)[["name", "observed"]] for run in runs if run.data is not None]
    if not all(test_sets[0].equals(test_set) for test_set in test_sets):
        st.warning("These runs differ in their test molecules or target, so their scores do not compare.")


def _show_learning_curves(runs: list[Run]) -> None:
    """Plot the last stage of each run that has the first run's target, on test, else CV, else training rows."""
    first_run = runs[0]
    curves = {}
    for run in runs:
        if (run.axis_title, run.is_classifier) != (first_run.axis_title, first_run.is_classifier):
            continue
        history = run.model.history_
        stage = history["stage"].iloc[-1]
        stage_history = history[history["stage"] == stage]
        subset = next(name for name in ("test", "cv", "train") if (stage_history["rows"] == name).any())
        label = f"{stage}, {subset}" if len(stage_history) < len(history) else subset
        curves[f"{run.name} ({label})"] = stage_history[stage_history["rows"] == subset]
    show_chart(
        plot_compared_curves(curves, first_run.model.stop_metric_, first_run.unit),
        f"{first_run.target} compared learning curves",
        key="chart-compared-curves",
    )


@st.cache_data(max_entries=32, show_spinner=False)
def _compute_importance(run_key: str, _run: Run) -> pd.DataFrame:
    """Rank the paths, or the terms of an imported model that was saved without path statistics."""
    model = _run.model
    level = "path" if model.has_path_statistics_ or _run.data is not None else "term"
    table = model.importance(bare_metals=False, level=level, molecules=_run.training_molecules)
    return table[["path", "importance"]]
