"""Controls for a data set: selecting, renaming and deleting it, and setting its target."""

from dataclasses import replace

import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.data.importing import select_target
from pathboost.dashboard.data.sources import ImportJob, show_sources
from pathboost.dashboard.widgets import confirm_delete, escape_markdown, show_record_selector
from pathboost.dashboard.workspace import DatasetRecord
from pathboost.molecules.dataset import Dataset


def choose_target(record: DatasetRecord, data: Dataset) -> None:
    """Show the controls for the data set, target and unit. Each saves only its own value."""
    columns = list(dict.fromkeys([*data.rank_target_columns(), *data.table]))
    target = record.target if record.target in columns else None

    def set_target(stored: DatasetRecord, title: str | None) -> DatasetRecord:
        return select_target(stored, data, title) if title else stored

    def set_kind(stored: DatasetRecord, is_classification: bool) -> DatasetRecord:
        if target is None or stored.target != target:  # another tab has changed the target
            return stored
        updated = select_target(stored, data, target)
        unit = "" if is_classification else updated.units.get(target, data.get_unit(target))
        return replace(updated, is_classification=is_classification, unit=unit)

    def set_unit(stored: DatasetRecord, unit: str) -> DatasetRecord:
        if stored.target == target:
            return replace(stored, unit=unit.strip())
        return replace(stored, units=stored.units | {target or "": unit.strip()})

    with st.container(horizontal=True, vertical_alignment="bottom"):
        show_record_selector("Data set", state.list_datasets(), record, on_select=state.select_record)
        st.selectbox(
            "Target",
            columns,
            help="The column to predict.",
            **state.bind_record_field(record, "target", target, set_target),
        )
        st.selectbox(
            "It holds",
            [False, True],
            format_func={False: "Numbers", True: "Classes"}.__getitem__,
            width=130,
            help="Numbers are predicted with an interval, classes with probabilities.",
            **state.bind_record_field(record, "kind", record.is_classification, set_kind),
        )
        st.text_input(
            "Unit",
            placeholder="eV, kcal/mol…",
            disabled=record.is_classification,
            width=130,
            **state.bind_record_field(record, "unit", record.unit, set_unit),
        )
        if st.button(
            "Continue to Train",
            type="secondary" if data.needs_metal else "primary",
            icon=":material/arrow_forward:",
            disabled=not target or state.is_job_active(ImportJob.REREAD),
        ):
            state.switch_page("train")


def show_dataset_actions(record: DatasetRecord) -> None:
    """Show the controls that rename or delete this data set, or import another."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.text_input(
            "Name of this data set",
            width=320,
            **state.bind_record_field(record, "name", record.name, state.rename_record),
        )
        if confirm_delete(
            f"Delete the data set {escape_markdown(record.name)}? Its runs are kept.", record.id
        ):
            state.get_workspace().delete_record(record)
            st.rerun()
    show_sources()
