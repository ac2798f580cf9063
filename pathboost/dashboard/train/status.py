"""The status of training jobs: in progress, failed, trained but not saved, or interrupted."""

import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.job_button import show_job_button
from pathboost.dashboard.train.launch import get_job_name, start_training
from pathboost.dashboard.train.learning import show_live_curves
from pathboost.dashboard.widgets import escape_markdown, show_error, show_job_progress
from pathboost.dashboard.workspace import RunRecord


def show_training_status(job_name: str) -> bool:
    """Show the progress or failure of a job that `get_job_name` names, and return whether it is active."""
    job = state.get_job(job_name)
    if job is None:
        return False
    if job.is_active:
        show_job_progress(job, show_live_curves if job_name == state.TRAINING_JOB else None)
        return True
    if job.error_message:
        show_error(f"Training failed. {job.error_message}")
    elif job.result is not None and job.result.save_error:
        show_error(f"The model is trained, but not saved. {job.result.save_error}")
        st.button("Try saving again", type="primary", on_click=job.result.save, args=[state.get_workspace()])
    elif job.result is not None:
        if job_name != state.TRAINING_JOB:  # `select_trained_run` removes the main training job on the rerun.
            state.remove_job(job_name)
        st.rerun()  # The job finished after this script run began.
    return False


def show_interrupted_runs() -> None:
    """Show a warning for each unfinished run that no job is handling, with buttons to restart or dismiss it."""
    workspace = state.get_workspace()
    datasets_by_id = {record.id: record for record in state.list_datasets()}
    for record in workspace.list_records(RunRecord):
        job = state.get_job(get_job_name(record.reference_for_id))
        if record.is_finished or (job and (job.is_active or (job.result and job.result.save_error))):
            continue
        st.warning(
            f"**{escape_markdown(record.name)}** did not finish: the server stopped, or it was taken out of the "
            "queue. Your data and your other runs are intact.",
            icon=":material/power_off:",
        )
        with st.container(horizontal=True):
            dataset_record = datasets_by_id.get(record.dataset_id or "")
            restart = show_job_button(
                "Train it again", key=f"again-{record.id}", disabled=dataset_record is None
            )
            if restart and dataset_record is not None:
                start_training(dataset_record, record.plan)
            if restart or st.button("Dismiss", key=f"dismiss-{record.id}"):
                workspace.delete_record(record)
                st.rerun()
