"""Checks that refit a run on request. Each is a background job whose result is stored in the run's record."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd
import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.job_button import show_job_button
from pathboost.dashboard.jobs import Job
from pathboost.dashboard.widgets import escape_markdown, show_chart, show_error, show_job_progress
from pathboost.dashboard.workspace import RunRecord
from pathboost.plots.charts import learning
from pathboost.plots.theme import append_unit
from pathboost.study import diagnostics
from pathboost.study.run import Run


class _Check(NamedTuple):
    question: str
    explanation: str
    button_label: str
    compute: Callable[[Run, diagnostics.ProgressCallback], dict[str, Any]]  # returns JSON values
    show: Callable[[Run, dict[str, Any]], None]


def show_checks(record: RunRecord, run: Run) -> None:
    """Show each check's stored result, its progress, or a button that starts it."""
    if run.model.validation_ is None:
        st.caption("Checks by refitting need a cross-validated run: train again, with *Fixed steps* empty.")
        return
    with st.grid(len(_CHECKS), min_column_width=300):
        for name, check in _CHECKS.items():
            with st.container(border=True, height="stretch", key=f"check-{name}"):
                st.markdown(f"**{check.question}**")
                _show_check(record, run, name)


def _show_check(record: RunRecord, run: Run, name: str) -> None:
    check = _CHECKS[name]
    job_name = f"{name}-{record.id}"
    workspace = state.get_workspace()
    job = state.get_job(job_name)
    if job is not None and job.is_active:
        show_job_progress(job)
        return
    # `record` was read before the job's state, so it lacks the result of a job that has just finished.
    if result := record.checks.get(name) or (job and job.result):
        check.show(run, result)
        return

    def compute_and_save(job: Job) -> dict[str, Any] | None:
        result = check.compute(run, job.report_progress)
        if job.stop_requested:
            return None
        workspace.update_record(record, lambda stored: replace(stored, checks=stored.checks | {name: result}))
        return result

    st.caption(check.explanation)
    if job is not None and job.error_message:
        show_error(job.error_message)
    if show_job_button(check.button_label, key=f"start-{job_name}"):
        state.start_job(job_name, compute_and_save)
        st.rerun()


def _get_error_title(run: Run) -> str:
    return "Log loss" if run.is_classifier else append_unit("MAE", run.unit)


def _show_groupings(run: Run, result: dict[str, Any]) -> None:
    st.caption("The cross-validated error, with its standard error, for each kind of held-out molecule.")
    figure = learning.plot_error_by_grouping(pd.DataFrame(result), _get_error_title(run))
    show_chart(figure, f"{run.name} error on new chemistry", key="chart-groupings")


def _show_shuffled_errors(run: Run, result: dict[str, Any]) -> None:
    check = diagnostics.ShuffleCheck(result["error"], result["shuffled_errors"])
    st.markdown(escape_markdown(check.summary))
    figure = learning.plot_shuffled_errors(check.error, check.shuffled_errors, _get_error_title(run))
    show_chart(figure, f"{run.name} shuffled target", key="chart-shuffled")


def _show_learning_curve(run: Run, result: dict[str, Any]) -> None:
    curve = pd.DataFrame(result)
    st.markdown(escape_markdown(diagnostics.describe_learning_curve(curve)))
    figure = learning.plot_error_by_molecule_count(curve, _get_error_title(run), run.baseline_label)
    show_chart(figure, f"{run.name} error by molecule count", key="chart-molecule-count")


def _compute_groupings(run: Run, callback: diagnostics.ProgressCallback) -> dict[str, Any]:
    return {
        str(name): column.tolist() for name, column in diagnostics.compare_groupings(run, callback).items()
    }


def _compute_shuffled_errors(run: Run, callback: diagnostics.ProgressCallback) -> dict[str, Any]:
    check = diagnostics.run_shuffled_target_check(run, callback=callback)
    return {"error": float(check.error), "shuffled_errors": list(map(float, check.shuffled_errors))}


def _compute_learning_curve(run: Run, callback: diagnostics.ProgressCallback) -> dict[str, Any]:
    curve = diagnostics.compute_learning_curve(run, callback)
    return {str(name): column.tolist() for name, column in curve.items()}


# The keys are those of `RunRecord.checks`, and are part of the stored format.
_CHECKS = {
    "groupings": _Check(
        "What if a whole paper, ligand or scaffold is new?",
        "Cross-validates again with each of them held out, and with random folds.",
        "Compare them",
        _compute_groupings,
        _show_groupings,
    ),
    "shuffled": _Check(
        "Could it be chance?",
        "Trains 19 times on shuffled targets. A real model beats them all.",
        "Shuffle the target",
        _compute_shuffled_errors,
        _show_shuffled_errors,
    ),
    "learning_curve": _Check(
        "Would more data help?",
        "Trains on an eighth, a quarter, half and all of the molecules.",
        "Draw the learning curve",
        _compute_learning_curve,
        _show_learning_curve,
    ),
}
