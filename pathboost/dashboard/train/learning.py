"""Learning curves during and after training, and diagnostics for early stopping and model size."""

import pandas as pd
import streamlit as st

from pathboost.boosting.base import CONNECTIVITY, GEOMETRY
from pathboost.boosting.losses import LogLoss, SquaredError
from pathboost.boosting.training import Progress
from pathboost.dashboard import state
from pathboost.dashboard.score_formatting import show_scores, show_verdict
from pathboost.dashboard.train.launch import TrainingSnapshot
from pathboost.dashboard.widgets import escape_markdown, show_chart
from pathboost.dashboard.workspace import RunRecord
from pathboost.plots.charts.common import plot_path_bars
from pathboost.plots.charts.learning import METRIC_NAMES, plot_elbow, plot_error_by_size, plot_learning_curves
from pathboost.study.metrics import compute_baseline_errors
from pathboost.study.run import Run
from pathboost.study.scale import format_count

_MAX_STAGE_COLUMNS = 2
_STAGE_TITLES = {CONNECTIVITY: "From connectivity alone", GEOMETRY: "With the 3D geometry"}


def show_live_curves(snapshot: TrainingSnapshot) -> None:
    """Show a running job's learning curve, for the metric that early stopping monitors, and its leading paths."""
    plan = snapshot.plan
    loss = LogLoss() if plan.classes else SquaredError()
    metric = loss.metric_names[plan.recipe.get_stop_metric(loss)]
    progress = snapshot.progress or Progress("", 0, pd.DataFrame(columns=["stage", "step", "rows", metric]))
    stages = list(progress.m_stop)
    curve_column, path_column = st.columns([3, 2], gap="large")
    with curve_column:
        chart_container = st.container(gap=None)
        with st.container(horizontal=True, vertical_alignment="center"):
            is_log_axis = _choose_step_axis()
            stage = _choose_stage(stages, "live-stage") if stages else ""
        figure = plot_learning_curves(
            progress.history[progress.history["stage"] == stage],
            metric,
            plan.unit,
            progress.m_stop.get(stage),
            snapshot.baseline_errors.get(metric) if not stage or stage in _STAGE_TITLES else None,
            baseline_label=snapshot.baseline_label,
            is_log_axis=is_log_axis,
        )
        with chart_container:
            st.markdown("**The error so far**")
            show_chart(figure, "live learning curve", key="chart-live")
    with path_column.container(gap=None):
        st.markdown("**The leading paths so far**")
        paths = snapshot.leading_paths
        if paths is None or paths.empty:
            st.caption("They appear as soon as a step uses a path.")
        else:
            figure = plot_path_bars(paths["path"], paths["importance"], "Importance")
            show_chart(figure, "leading paths", key="chart-leading-paths")


def show_run_summary(record: RunRecord, run: Run) -> None:
    """Show whether `run` was stopped, and its verdict."""
    if run.model.stopped_:
        st.info("Stopped early: this is the model as it stood then.", icon=":material/stop_circle:")
    elif record.is_stopped:
        st.info(
            "Stopped early: the model is complete, but its scoring is not.", icon=":material/stop_circle:"
        )
    show_verdict(run)


def show_training_result(record: RunRecord, run: Run) -> None:
    """Show a finished run's verdict, scores, learning curves and diagnostics."""
    model = run.model
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader(escape_markdown(run.name), anchor=False, width="content")
        st.caption(f"{format_count(model.n_iter_, 'step')} kept, {format_count(model.n_terms_, 'term')}")
        state.show_page_link("performance", "See how good it is")
        state.show_page_link("importance", "See which paths matter")
    show_run_summary(record, run)
    if record.scores:
        show_scores(run, record.scores, note="" if run.is_classifier else model.target_transform_summary_)
    curve_container = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        metric = st.segmented_control(
            "Error",
            [column for column in model.history_ if column in METRIC_NAMES],
            default=model.stop_metric_,
            required=True,
            format_func=METRIC_NAMES.__getitem__,
            label_visibility="collapsed",
        )
        is_log_axis = _choose_step_axis()
        st.caption(_describe_curves(run))
    assert metric is not None
    baseline_errors, error_by_patience, error_by_size = _compute_diagnostics(run.key, run)
    with curve_container:
        _show_stage_curves(run, metric, baseline_errors.get(metric), is_log_axis)
    if len(error_by_patience) or len(error_by_size):
        _show_diagnostics(run, error_by_patience, error_by_size)


def _describe_curves(run: Run) -> str:
    row_sets = set(run.model.history_["rows"])
    sentences = {
        "Cross-validation on the training molecules chooses where to stop (the dotted line).": "cv"
        in row_sets,
        "The test molecules are only watched.": "test" in row_sets,
        "The curves approximate the error from the transformed scale.": run.model.target_transform_ != "none",
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def _choose_step_axis() -> bool:
    """Show a toggle, and return whether the step axis is logarithmic."""
    return st.toggle("Logarithmic steps", value=True, key="log-steps", persist_state="session")


def _choose_stage(stages: list[str], key: str) -> str:
    """Return the only one of `stages`, or the one that the user selects."""
    if len(stages) == 1:
        return stages[0]
    return st.selectbox(
        "Sub-model",
        stages,
        format_func=lambda stage: _STAGE_TITLES.get(stage, stage),
        key=key,
        width=240,
        label_visibility="collapsed",
    )


def _show_stage_curves(run: Run, metric: str, baseline_error: float | None, is_log_axis: bool) -> None:
    """Show a chart per stage of the model's history, or a stage selector if there are many."""
    history = run.model.history_
    stages = list(history["stage"].unique())
    if len(stages) > _MAX_STAGE_COLUMNS:
        stages = [_choose_stage(stages, "learning-stage")]
        baseline_error = None  # The overall baseline is not comparable with the error of one metal or class.
    for column, stage in zip(st.columns(len(stages)), stages, strict=True):
        with column.container(gap=None):
            if len(stages) > 1:
                st.markdown(f"**{escape_markdown(_STAGE_TITLES.get(stage, stage))}**")
            figure = plot_learning_curves(
                history[history["stage"] == stage],
                metric,
                run.unit,
                run.model.m_stop_.get(stage),
                baseline_error,
                baseline_label=run.baseline_label,
                is_log_axis=is_log_axis,
            )
            show_chart(figure, f"{run.name} learning curve {metric} {stage}", key=f"chart-learning-{stage}")


def _show_diagnostics(run: Run, error_by_patience: pd.DataFrame, error_by_size: pd.DataFrame) -> None:
    """Plot the cross-validated error against patience and against model size, skipping an empty table."""
    columns = st.columns(bool(len(error_by_patience)) + bool(len(error_by_size)), gap="large")
    metric = run.model.stop_metric_
    if len(error_by_patience):
        with columns[0].container(gap=None):
            st.markdown("**Would less patience have done?**")
            st.caption(
                "The cross-validated error where each patience stops. Past the elbow, waiting gains little."
            )
            stage = _choose_stage(list(error_by_patience["stage"].unique()), "elbow-stage")
            figure = plot_elbow(error_by_patience[error_by_patience["stage"] == stage], metric, run.unit)
            show_chart(figure, f"{run.name} error by patience {stage}", key="chart-elbow")
    if len(error_by_size):
        with columns[-1].container(gap=None):
            st.markdown("**Would a smaller model do?**")
            st.caption("The cross-validated error at each size. To train a smaller one, set *Most terms*.")
            show_chart(
                plot_error_by_size(error_by_size, metric, run.unit),
                f"{run.name} error by size",
                key="chart-size",
            )


@st.cache_data(max_entries=32, show_spinner=False)
def _compute_diagnostics(run_key: str, _run: Run) -> tuple[dict[str, float], pd.DataFrame, pd.DataFrame]:
    """Return the metal-only baseline errors, the error by patience and the error by model size."""
    baseline_errors = {} if _run.data is None else compute_baseline_errors(_run.data, _run.plan, _run.is_test)
    return baseline_errors, _run.model.elbow(), _run.model.compact_curve()
