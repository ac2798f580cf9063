"""The welcome screen and the data sources (example, tmQM, uploads), with the status of their import jobs."""

from enum import StrEnum
from functools import partial
from typing import Literal

import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.data.format_options import choose_format_options
from pathboost.dashboard.data.importing import import_example, import_files, import_tmqm
from pathboost.dashboard.data.templates import show_templates
from pathboost.dashboard.job_button import show_job_button
from pathboost.dashboard.jobs import Job
from pathboost.dashboard.train.launch import build_plan, start_training
from pathboost.dashboard.widgets import (
    escape_markdown,
    is_dark_theme,
    show_error,
    show_header,
    show_job_progress,
)
from pathboost.exceptions import PositionalJoinRequiredError
from pathboost.locations import ASSETS

_UPLOADER_LABEL = (
    "A table (CSV, Excel) with SMILES of complexes or of their ligands. Or structures (XYZ, SDF, MOL2, CIF, "
    "zipped or not) with a table of their ids. Or output of Gaussian, ORCA or xtb, with no table."
)
_FEATURE_DESCRIPTIONS = {
    "How well can it be predicted?": "Scores on molecules that the model never saw, for each metal, beside "
    "what the metal alone would tell you.",
    "Which paths drive it?": "The model is a plain sum of paths and other readable terms, so every figure "
    "is an exact part of it.",
    "Where do they lie?": "Any molecule, drawn with the atoms that raise or lower its prediction. Swap a "
    "ligand and see what moves.",
}


class ImportJob(StrEnum):
    """The names of the background jobs that return a `DatasetRecord`."""

    UPLOAD = "import-upload"
    EXAMPLE = "import-example"
    EXAMPLE_THEN_TRAIN = "import-example-then-train"
    TMQM = "import-tmqm"
    REREAD = "reread"


def select_imported_dataset() -> None:
    """If an import job has succeeded, make its data set the current one and rerun the page."""
    for job_name in ImportJob:
        job = state.get_job(job_name)
        if job is None or job.is_active or job.result is None:
            continue
        state.remove_job(job_name)
        state.select_record(job.result)
        # The count is part of the uploader's key. A new key empties the uploader, and frees its files' memory.
        st.session_state["import-count"] = st.session_state.get("import-count", 0) + 1
        if job_name is ImportJob.EXAMPLE_THEN_TRAIN:
            start_training(job.result, build_plan(job.result))
            state.switch_page("train")
        st.rerun()


def show_welcome() -> None:
    """Show the Data page of a workspace that has no data set."""
    show_header(
        "Learn a property from paths",
        "Bring molecules and a property. A minute later, you know what drives it.",
    )
    if run_record := state.get_run_record():
        with st.container(border=True, horizontal=True, vertical_alignment="center"):
            st.markdown(f"The model **{escape_markdown(run_record.name)}** is open.")
            state.show_page_link("predict", "Predict with it")
            state.show_page_link("importance", "See which paths matter")
    show_sources()
    image_column, text_column = st.columns([2, 3], vertical_alignment="center")
    image_path = str(ASSETS / f"path-{'dark' if is_dark_theme() else 'light'}.svg")
    image_column.image(image_path, "A path is a chain of bonded atoms. This is Pt–N–C–C.", width="stretch")
    for title, text in _FEATURE_DESCRIPTIONS.items():
        text_column.markdown(f"**{title}**  \n{text}")


def show_sources() -> None:
    """Show the buttons for the example and tmQM beside the file uploader."""
    builtin_column, upload_column = st.columns([2, 3], border=True)
    with builtin_column:
        _show_builtin_datasets()
    with upload_column:
        _show_uploader()


def show_import_status(job_name: ImportJob) -> Job | None:
    """Show the progress or error of an import job, and return the job. If it succeeded, rerun the page."""
    job = state.get_job(job_name)
    if job is None:
        return None
    if job.is_active:
        show_job_progress(job, stoppable=job_name is ImportJob.TMQM)
    elif job.result is not None:
        st.rerun()
    elif job.error_message and job.error_type is not PositionalJoinRequiredError:
        show_error(job.error_message)
    return job


def _show_builtin_datasets() -> None:
    st.subheader("Try the example", anchor=False)
    st.markdown("Transition-metal complexes with their HOMO–LUMO gaps, computed with GFN2-xTB.")
    workspace = state.get_workspace()
    with st.container(horizontal=True):
        if show_job_button(
            "Train on the example", ImportJob.EXAMPLE_THEN_TRAIN, type="primary", icon=":material/play_arrow:"
        ):
            state.start_job(ImportJob.EXAMPLE_THEN_TRAIN, partial(import_example, workspace))
        if show_job_button("Load the example", ImportJob.EXAMPLE):
            state.start_job(ImportJob.EXAMPLE, partial(import_example, workspace))
    show_import_status(ImportJob.EXAMPLE_THEN_TRAIN)
    show_import_status(ImportJob.EXAMPLE)
    st.caption("Or download tmQM (Balcells and Skjelstad): about 100,000 complexes with DFT properties.")
    if show_job_button(
        "Download tmQM",
        ImportJob.TMQM,
        icon=":material/cloud_download:",
        help="Fetched from GitHub once, then kept.",
    ):
        state.start_job(ImportJob.TMQM, partial(import_tmqm, workspace))
    show_import_status(ImportJob.TMQM)


def _show_uploader() -> None:
    """Show the file uploader and, after a failed import, the options for trying again."""
    st.subheader("Bring your own", anchor=False)
    files = st.file_uploader(
        _UPLOADER_LABEL,
        accept_multiple_files=True,
        key=f"upload-{st.session_state.get('import-count', 0)}",
        on_change=state.remove_job,
        args=[ImportJob.UPLOAD],
    )

    def start_import(**read_options: object) -> None:
        contents = [(file.name, file.getvalue()) for file in files]
        state.start_job(
            ImportJob.UPLOAD, partial(import_files, state.get_workspace(), contents, read_options)
        )

    with st.container(horizontal=True):
        button_type: Literal["primary", "secondary"] = "primary" if files else "secondary"
        st.button("Read the files", type=button_type, disabled=not files, on_click=start_import)
        show_templates()
    job = show_import_status(ImportJob.UPLOAD)
    if job is None or not job.error_message or not files:
        return
    if job.error_type is PositionalJoinRequiredError:
        st.warning(escape_markdown(job.error_message), icon=":material/help:")
        st.button("Yes, they are in the same order", on_click=lambda: start_import(join_by_position=True))
    with st.expander("Describe the table yourself"):
        columns_by_role = {
            "smiles": st.text_input("SMILES column", help="Its title in the table. Leave empty to guess."),
            "id": st.text_input("Id column", help="The column that holds the names of the structures."),
            "metal": st.text_input("Metal", help="For a table of ligands: a symbol such as Ir, or a column."),
        }
        read_options = {role: column for role, column in columns_by_role.items() if column}
        read_options |= choose_format_options({}, "upload")
        st.button("Read with these settings", on_click=lambda: start_import(**read_options))
