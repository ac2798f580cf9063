"""The main Streamlit script: it restores the selection, draws the sidebar and runs the requested page."""

import os
from itertools import groupby
from pathlib import Path

import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.identity import MODEL_VARIABLE
from pathboost.dashboard.jobs import describe_error
from pathboost.dashboard.navigation import PAGES, get_page_script
from pathboost.dashboard.train.launch import select_trained_run
from pathboost.dashboard.widgets import escape_markdown, show_error, show_record_selector
from pathboost.exceptions import InputError
from pathboost.locations import ASSETS


def _import_startup_model(select: bool) -> None:
    """Import the model of `pathboost app MODEL`, once per session. With `select`, make it the current run."""
    path = os.environ.get(MODEL_VARIABLE)
    if path and not st.session_state.get("startup-model-imported"):
        st.session_state["startup-model-imported"] = True
        record = state.get_workspace().import_model(Path(path).stem, Path(path).read_bytes())
        if select:
            state.select_record(record)


@st.fragment(run_every=1.5)
def _show_training_progress() -> None:
    """Show a progress bar, and rerun the whole page when the training job ends."""
    job = state.get_job(state.TRAINING_JOB)
    if job is None or not job.is_active:
        st.rerun()
    st.progress(job.fraction, "Training…")


def _show_sidebar(is_train_page: bool) -> None:
    with st.container(key="navigation", gap=None):
        for group, pages in groupby(PAGES, lambda page: PAGES[page].group):
            st.caption(group)
            for page in pages:
                state.show_page_link(page)
    if record := state.get_run_record():
        show_record_selector("Run", state.list_runs(), record, on_select=state.select_record)
        if record.is_stopped:
            st.badge("Stopped", icon=":material/stop_circle:", color="orange")
    if not is_train_page and state.is_job_active(state.TRAINING_JOB):
        _show_training_progress()
    for message in state.get_workspace().list_read_errors():
        st.warning(escape_markdown(message))


def main() -> None:
    # The pages get no icons: Streamlit would use one as the favicon, and fetch it from Google.
    pages = [st.Page(get_page_script(name), title=entry.title) for name, entry in PAGES.items()]
    page = st.navigation(pages, position="hidden")
    st.set_page_config(
        f"{page.title} · PathBoost", str(ASSETS / "icon.svg"), layout="wide", initial_sidebar_state=240
    )
    st.logo(str(ASSETS / "logo.svg"), icon_image=str(ASSETS / "icon.svg"), size="large")
    st.html(ASSETS / "style.css")
    with st.container(key="scripts"):
        export_script = (ASSETS / "export.js").read_text(encoding="utf-8")
        st.html(f"<script>{export_script}</script>", unsafe_allow_javascript=True)
    try:
        url_has_run = "run" in st.query_params
        state.enter_page(page.url_path)
        state.restore_selection()
        _import_startup_model(select=not url_has_run)
        select_trained_run()
        with st.sidebar:
            _show_sidebar(is_train_page=page.url_path == "train")
        page.run()
    except (InputError, OSError, ImportError) as error:
        show_error(describe_error(error))


# A worker process that a page spawns imports this script again, and must not run it.
if __name__ == "__main__":
    main()
