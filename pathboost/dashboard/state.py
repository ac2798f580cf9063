"""The session's selection (workspace, data set and run), links that preserve it, and the workspace's jobs.

The selection is a dict from the query parameters "w", "data" and "run" to ids. It is stored twice: in the URL, which
survives a reload, and in `st.session_state["view"]`, which survives a page switch.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
import streamlit as st

from pathboost.dashboard.identity import WORKSPACE_COOKIE, generate_id, get_workspace_root, is_valid_id
from pathboost.dashboard.jobs import JOB_QUEUE, Job
from pathboost.dashboard.navigation import PAGES, get_page_script
from pathboost.dashboard.widgets import make_unique_name
from pathboost.dashboard.workspace import DatasetRecord, Record, RunRecord, Workspace
from pathboost.molecules.dataset import Dataset
from pathboost.study.run import Run

TRAINING_JOB = "train"
_QUERY_PARAM_BY_RECORD_TYPE = {DatasetRecord: "data", RunRecord: "run"}


def restore_selection() -> None:
    """Synchronize the selection in the URL and the session. The shell calls this before every page.

    Each id comes from the URL, else from the session. Failing both, the workspace comes from the cookie or is new,
    and the data set and the run are the newest ones.
    """
    selection = st.session_state.get("view", {})
    cookie = st.context.cookies.get(WORKSPACE_COOKIE)
    workspace_id = next(
        filter(is_valid_id, [st.query_params.get("w"), selection.get("w"), cookie, generate_id()])
    )
    if workspace_changed := selection.get("w") != workspace_id:
        selection = st.session_state["view"] = {}
    _set_selected_id("w", workspace_id)
    for parameter, label, records in (("data", "data set", list_datasets()), ("run", "run", list_runs())):
        existing_ids = [record.id for record in records]
        requested_id = st.query_params.get(parameter)
        if workspace_changed and requested_id not in (None, *existing_ids):
            st.toast(f"The {label} in this link has been deleted.", icon=":material/link_off:")
        candidates = [requested_id, selection.get(parameter), *existing_ids]
        _set_selected_id(parameter, next(filter(existing_ids.__contains__, candidates), None))


def enter_page(page: str) -> None:
    """Empty `get_page_state()` if the session's last script run was of another `page`."""
    if st.session_state.get("page") != page:
        st.session_state.update({"page": page, "page-state": {}})


def get_page_state() -> dict[str, Any]:
    """Return a dict that lives as long as this browser tab stays on the current page."""
    return st.session_state["page-state"]


def get_workspace() -> Workspace:
    return Workspace(get_workspace_root() / st.session_state["view"]["w"])


def list_datasets() -> list[DatasetRecord]:
    """Return the records of the workspace's data sets, newest first."""
    return get_workspace().list_records(DatasetRecord)


def list_runs() -> list[RunRecord]:
    """Return the records of the workspace's finished runs, newest first."""
    return [record for record in get_workspace().list_records(RunRecord) if record.is_finished]


def select_record(record: Record) -> None:
    """Make `record` the current data set or the current run."""
    _set_selected_id(_QUERY_PARAM_BY_RECORD_TYPE[type(record)], record.id)


def bind_record_field[RecordT: Record](
    record: RecordT, name: str, value: object, update: Callable[[RecordT, Any], RecordT]
) -> dict[str, Any]:
    """Return the keywords for a widget that shows the stored `value`, and saves a change through `update`.

    Only the user's change triggers a write, so a tab with an older value cannot overwrite a newer one.
    """
    key = f"{name}-{record.id}"
    if key not in st.session_state or st.session_state[key] != value:
        st.session_state[key] = value

    def save_change() -> None:
        get_workspace().update_record(record, lambda stored: update(stored, st.session_state[key]))

    return {"key": key, "on_change": save_change}


def rename_record[RecordT: Record](record: RecordT, name: str) -> RecordT:
    """Return `record` with this `name`, unless it is blank."""
    return replace(record, name=name.strip() or record.name)


def get_dataset_record() -> DatasetRecord | None:
    """Return the record of the current data set, or None if the workspace has no data set."""
    return next((record for record in list_datasets() if _is_selected(record)), None)


def get_run_record() -> RunRecord | None:
    """Return the record of the current run, or None if the workspace has no finished run."""
    return next((record for record in list_runs() if _is_selected(record)), None)


def get_dataset_key(record: DatasetRecord | None = None) -> str:
    """Return a cache key for a data set, by default the current one. It changes whenever the data file does."""
    record = record or get_dataset_record()
    path = get_workspace().get_data_path(record) if record else None
    return f"{path}@{path.stat().st_mtime_ns}" if path else ""


def open_dataset(record: DatasetRecord) -> Dataset:
    """Return the data set of `record`, from the cache or from disk."""
    return _load_dataset(get_dataset_key(record), get_workspace(), record)


def open_run(record: RunRecord) -> Run:
    """Return the run of `record`, from the cache or from disk."""
    run = _load_run(str(get_workspace().get_directory(record)), get_workspace(), record)
    run.name = record.name  # It may have been renamed since it was cached.
    return run


def get_current_run() -> Run | None:
    record = get_run_record()
    return open_run(record) if record else None


def require_dataset() -> Dataset:
    """Return the current data set. If there is none, link to the Data page and stop the script."""
    record = get_dataset_record()
    if record is None:
        stop_with_prerequisite_link(
            "There is no data yet. Upload your molecules, or load the example.", "data"
        )
    return open_dataset(record)


def require_run() -> Run:
    """Return the current run. If there is none, link to the Data or Train page and stop the script."""
    if run := get_current_run():
        return run
    if is_job_active(TRAINING_JOB):
        stop_with_prerequisite_link("There is no model yet: the first one is being trained.", "train")
    if list_datasets():
        message = "There is no model yet. Your data is loaded, so it takes one click to train one."
        stop_with_prerequisite_link(message, "train")
    message = "There is no model yet. Upload your molecules or load the example, then train one."
    stop_with_prerequisite_link(message, "data")


def stop_with_prerequisite_link(message: str, page: str) -> NoReturn:
    """Call `show_prerequisite_link`, then stop the script."""
    show_prerequisite_link(message, page)
    st.stop()


def show_prerequisite_link(message: str, page: str) -> None:
    """Show `message`, which names a missing prerequisite, and a link to the `page` that provides it."""
    with st.container(border=True, key="empty-state", horizontal_alignment="center"):
        st.markdown(message, text_alignment="center")
        show_page_link(page, f"Go to {PAGES[page].title}")


def show_page_link(page: str, label: str | None = None, **query_params: str) -> None:
    """Show a link to `page`, a key of `PAGES`, whose URL has the selection and `query_params`."""
    entry = PAGES[page]
    query_params = st.session_state["view"] | query_params
    st.page_link(
        get_page_script(page), label=label or entry.title, icon=entry.icon, query_params=query_params
    )


def switch_page(page: str, **query_params: str | list[str]) -> NoReturn:
    """Switch to `page`, a key of `PAGES`, with the selection and `query_params` in the URL."""
    st.switch_page(get_page_script(page), query_params=st.session_state["view"] | query_params)


def open_molecule(row: int) -> NoReturn:
    """Switch to the Molecules page, showing this `row` of the current run's data."""
    switch_page("molecules", molecule=str(row))


def open_path(name: str) -> NoReturn:
    """Switch to the Path importance page, showing the term with this `name`."""
    switch_page("importance", path=name)


def open_train_with_split(is_test: np.ndarray, name: str, weights: np.ndarray | None = None) -> NoReturn:
    """Add a split column `name`, and any `weights`, to the current data set, and open Train with them selected.

    `is_test` and `weights` have one value per row of `require_dataset()`. A column that an earlier call added is
    overwritten. If one of the user's own columns has the name, the new column gets a numeric suffix.
    """
    data = require_dataset()
    record = get_dataset_record()
    assert record is not None
    table = data.table.copy()
    record.plan_defaults |= {"split": "column", "test_values": ["test"], "weight_column": None}
    new_columns = [("split_column", name, np.where(is_test, "test", "train"))]
    if weights is not None:
        new_columns.append(("weight_column", "bias-removing weight", weights))
    for plan_key, base_name, values in new_columns:
        column = make_unique_name(base_name, set(table.columns) - set(record.added_columns))
        table[column] = values
        record.plan_defaults[plan_key] = column
        record.added_columns = sorted({*record.added_columns, column})
    get_workspace().save_dataset(record, replace(data, table=table))
    switch_page("train")


def start_job(name: str, function: Callable[[Job], object]) -> Job:
    """Run `function(job)` on a background thread, unless this workspace has an active job with this `name`.

    `function` must not call Streamlit.
    """
    return JOB_QUEUE.submit_job((get_workspace().id, name), function)


def get_job(name: str) -> Job | None:
    """Return this workspace's latest job with this `name`, active or finished."""
    return JOB_QUEUE.get_job((get_workspace().id, name))


def is_job_active(name: str) -> bool:
    return (job := get_job(name)) is not None and job.is_active


def remove_job(name: str) -> None:
    """Stop this workspace's job with this `name`, and release its result."""
    JOB_QUEUE.remove_job((get_workspace().id, name))


def _set_selected_id(parameter: str, selected_id: str | None) -> None:
    """Store `selected_id` under `parameter` in the session and the URL. None removes the parameter."""
    selection = st.session_state["view"]
    if selected_id is None:
        selection.pop(parameter, None)
        st.query_params.pop(parameter, None)
        return
    selection[parameter] = selected_id
    if st.query_params.get(parameter) != selected_id:
        st.query_params[parameter] = selected_id


def _is_selected(record: Record) -> bool:
    return record.id == st.session_state["view"].get(_QUERY_PARAM_BY_RECORD_TYPE[type(record)])


# Streamlit does not hash parameters that start with an underscore, so `cache_key` alone identifies an entry.
@st.cache_resource(max_entries=12, ttl="2h", show_spinner="Opening the data set")
def _load_dataset(cache_key: str, _workspace: Workspace, _record: DatasetRecord) -> Dataset:
    return _workspace.load_dataset(_record)


@st.cache_resource(max_entries=16, ttl="2h", show_spinner="Opening the run")
def _load_run(cache_key: str, _workspace: Workspace, _record: RunRecord) -> Run:
    return _workspace.load_run(_record)
