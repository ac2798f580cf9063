"""The Runs tab: renaming, opening, downloading and deleting runs, and uploading a model file."""

from collections.abc import Callable
from pathlib import Path

import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.data.importing import import_files
from pathboost.dashboard.jobs import Job
from pathboost.dashboard.score_formatting import format_score
from pathboost.dashboard.train.wording import describe_plan
from pathboost.dashboard.widgets import confirm_delete, escape_markdown, show_download_button, show_error
from pathboost.dashboard.workspace import RunRecord
from pathboost.exceptions import InputError
from pathboost.molecules.io.export import to_csv
from pathboost.plots.report import render_report


def show_runs() -> None:
    """Show one row of controls per finished run."""
    current_record = state.get_run_record()
    dataset_names = {record.id: record.name for record in state.list_datasets()}
    for record in state.list_runs():
        with st.container(border=True, horizontal=True, vertical_alignment="center", key=f"run-{record.id}"):
            st.text_input(
                "Name of the run",
                label_visibility="collapsed",
                width=260,
                **state.bind_record_field(record, "name", record.name, state.rename_record),
            )
            if record.is_stopped:
                st.badge("Stopped", icon=":material/stop_circle:", color="orange")
            st.caption(escape_markdown(_describe_run(record, dataset_names)))
            is_current = current_record is not None and record.id == current_record.id
            st.button(
                "Current" if is_current else "Open",
                key=f"open-{record.id}",
                disabled=is_current,
                on_click=state.select_record,
                args=[record],
                width=90,
            )
            with st.popover("Download", key=f"files-{record.id}"):
                show_downloads(record)
            if confirm_delete(f"Delete the run {escape_markdown(record.name)} and its model?", record.id):
                state.get_workspace().delete_record(record)
                st.rerun()


def _describe_run(record: RunRecord, dataset_names: dict[str, str]) -> str:
    """Return a run's first score, source and settings on one line. `dataset_names` is keyed by id."""
    plan = record.plan
    parts = [f"{name} {format_score(name, value, plan.unit)}" for name, value in record.scores.items()][:1]
    if record.dataset_id is None:
        parts += [plan.axis_title, "from a model file"]
    else:
        parts += [
            f"{plan.target} of {dataset_names.get(record.dataset_id, 'a deleted data set')}",
            describe_plan(plan),
        ]
    return " · ".join(parts)


def show_downloads(record: RunRecord) -> None:
    """Show download buttons for a run's model and report and, if it has data, its predictions and data."""
    workspace = state.get_workspace()
    # (label, file stem, extension, content function). The functions run on a thread that has no session, so they
    # read from `workspace` and not through `state`.
    downloads: list[tuple[str, str, str, Callable[[], bytes | str]]] = [
        ("Model", record.name, "pathboost", lambda: workspace.export_model(record)),
        ("Report", record.name, "html", lambda: render_report(workspace.load_run(record))),
    ]
    if record.dataset_id is not None:
        downloads.append(
            ("Predictions", record.name, "csv", lambda: to_csv(workspace.load_run(record).predictions))
        )
        # The Python code in the report reads "data.npz".
        downloads.append(("Data", "data", "npz", workspace.get_data_path(record).read_bytes))
    for label, stem, extension, create_content in downloads:
        show_download_button(
            f"{label} (.{extension})",
            create_content,
            stem,
            extension,
            key=f"{label}-{record.id}",
            width="stretch",
        )


def show_model_uploader() -> None:
    """Show an uploader that imports a run's downloads: a model as the current run, or data as a data set."""
    # The count is part of the uploader's key, so each import empties the uploader.
    import_count = st.session_state.get("model-import-count", 0)
    label = "Open a saved model (.pathboost) to explain it and predict with it, or a run's data (.npz)"
    if file := st.file_uploader(label, key=f"model-{import_count}"):
        workspace = state.get_workspace()
        try:
            if Path(file.name).suffix.lower() == ".npz":
                state.select_record(import_files(workspace, [(file.name, file.getvalue())], {}, Job()))
            else:
                state.select_record(workspace.import_model(Path(file.name).stem, file.getvalue()))
        except InputError as error:
            show_error(str(error))
            return
        st.session_state["model-import-count"] = import_count + 1
        st.rerun()
