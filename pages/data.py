"""The Data page: import a data set, select its target and inspect what was read."""

import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.data.columns import ask_for_metal, choose_column_roles, has_uploads
from pathboost.dashboard.data.donors import show_donors
from pathboost.dashboard.data.gallery import show_gallery
from pathboost.dashboard.data.overview import show_overview, show_problems
from pathboost.dashboard.data.settings import choose_target, show_dataset_actions
from pathboost.dashboard.data.sources import (
    ImportJob,
    select_imported_dataset,
    show_import_status,
    show_welcome,
)
from pathboost.dashboard.data.summary import get_dataset_summary
from pathboost.dashboard.train.launch import build_plan
from pathboost.dashboard.widgets import show_header, show_table

select_imported_dataset()
record = state.get_dataset_record()
if record is None:
    show_welcome()
    st.stop()

show_header("Data", "Did my files load as I meant?")
# The key changes with the data set, which collapses the expander after an import.
with st.expander("Load other data, rename or delete", icon=":material/upload:", key=f"manage-{record.id}"):
    show_dataset_actions(record)
data = state.open_dataset(record)
if data.needs_metal and has_uploads(record):
    ask_for_metal(record, data)
with st.container():
    show_import_status(ImportJob.REREAD)
choose_target(record, data)
summary = get_dataset_summary(record)
rows = show_overview(summary, build_plan(record).axis_title)

has_bound_ligands = data.roles.metal or data.reading.get("metal")
names = ["Structures", *(["Donors"] if has_bound_ligands else []), "Table", "Problems", "Columns"]
tabs = dict(zip(names, st.tabs(names, key="tab", bind="query-params", on_change="rerun"), strict=True))
if tabs["Structures"].open:
    with tabs["Structures"]:
        show_gallery(summary, rows, record)
if has_bound_ligands and tabs["Donors"].open:
    with tabs["Donors"]:
        show_donors(record, data)
if tabs["Table"].open:
    with tabs["Table"]:
        show_table(summary.data.format_table().iloc[rows], "table")
if tabs["Problems"].open:
    with tabs["Problems"]:
        show_problems(summary)
with tabs["Columns"]:
    choose_column_roles(record, data)
