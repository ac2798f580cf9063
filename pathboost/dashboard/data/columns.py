"""Controls that read a data set's uploads again with another metal, other column roles or another format."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.data.format_options import choose_format_options
from pathboost.dashboard.data.importing import reread_files
from pathboost.dashboard.data.sources import ImportJob
from pathboost.dashboard.job_button import show_job_button
from pathboost.dashboard.widgets import choose_optional_column, escape_markdown, show_table
from pathboost.dashboard.workspace import DatasetRecord
from pathboost.molecules.archive import is_dataset_file
from pathboost.molecules.dataset import Dataset
from pathboost.molecules.diagnostics import format_list
from pathboost.molecules.tables.structure_columns import METAL_SYMBOLS

# Keyword of `read_dataset` -> (label, help text), for the roles that take a single column.
_COLUMN_ROLES = {
    "id": ("Id", "Names each molecule, and joins its row to its structure file."),
    "charge": (
        "Charge",
        "The charge of the whole complex. It wins over the oxidation state and counter-ion.",
    ),
    "oxidation_state": ("Oxidation state", "That of the metal. With the ligands, it gives the charge."),
    "counterion": ("Counter-ion", "As SMILES or a formula such as PF6. It gives the charge."),
    "multiplicity": ("Multiplicity", "The spin multiplicity, 2S + 1."),
}
_METAL_HELP = "Choose a symbol, or type one with its oxidation state, such as Cu(II)."


def has_uploads(record: DatasetRecord) -> bool:
    """Return whether the workspace has the files from which the data set of `record` was read."""
    uploads = state.get_workspace().get_upload_directory(record).rglob("*")
    return any(path.is_file() and not is_dataset_file(path) for path in uploads)


def start_reread(record: DatasetRecord, changed_options: dict[str, Any]) -> None:
    """Start a job that reads the uploads of `record` again, with these keywords of `read_dataset` changed."""
    state.start_job(ImportJob.REREAD, partial(reread_files, state.get_workspace(), record, changed_options))


def ask_for_metal(record: DatasetRecord, data: Dataset) -> None:
    """Ask which metal the ligand columns of `data` belong to."""
    with st.container(border=True):
        st.subheader("Which metal do these ligands bind?", anchor=False)
        st.markdown(
            f"The table has ligands in {escape_markdown(format_list(list(data.roles.smiles)))}, but no metal. "
            "Name it, and each row becomes a complex, with paths that start at the metal."
        )
        with st.container(horizontal=True, vertical_alignment="bottom"):
            metal = st.selectbox(
                "Metal",
                sorted(METAL_SYMBOLS),
                index=None,
                key=f"ask-metal-{record.id}",
                placeholder="Ir, Pt, Cu(II)…",
                accept_new_options=True,
                width=220,
                help=_METAL_HELP,
            )
            st.button(
                "Bind the ligands",
                type="primary",
                disabled=not metal,
                on_click=start_reread,
                args=(record, {"metal": metal}),
            )
            st.button(
                "Keep them unbound", type="tertiary", on_click=start_reread, args=(record, {"metal": ""})
            )


def choose_column_roles(record: DatasetRecord, data: Dataset) -> None:
    """Show the column detected for each role. If the user submits a change, read the uploads again."""
    is_disabled = not has_uploads(record)
    columns = [title for title in data.table if title not in record.added_columns]
    key = state.get_dataset_key()
    with st.form("columns", border=False):
        st.caption("How the table was understood." + ("" if is_disabled else " Correct it if need be."))
        smiles_cell, metal_cell = st.columns([3, 1])
        smiles = smiles_cell.multiselect(
            "SMILES",
            columns,
            default=[column for column in data.roles.smiles if column in columns],
            key=f"smiles-{key}",
            placeholder="None",
            disabled=is_disabled,
            help="One column for the whole molecule, or one column per ligand.",
        )
        # Only changed roles are passed on: a detected column may come from the structure files, and not be in any
        # table. An empty string tells `read_dataset` to use no column.
        changes: dict[str, object] = {} if smiles == list(data.roles.smiles) else {"smiles": smiles or ""}
        detected_metal = data.roles.metal or data.reading.get("metal", "")
        with metal_cell:
            metal = choose_optional_column(
                "Metal to bind",
                list(dict.fromkeys(filter(None, [detected_metal, *columns, *sorted(METAL_SYMBOLS)]))),
                detected_metal,
                key=f"metal-{key}",
                disabled=is_disabled,
                accept_new_options=True,
                help=f"For a table of ligands: the column with each row's metal, or one metal. {_METAL_HELP}",
            )
        if metal != detected_metal:
            changes["metal"] = metal
        with st.grid(len(_COLUMN_ROLES), min_column_width=150):
            for role, (label, help_text) in _COLUMN_ROLES.items():
                detected = getattr(data.roles, role) or ""
                selected = choose_optional_column(
                    label, columns, detected, key=f"{role}-{key}", disabled=is_disabled, help=help_text
                )
                if selected != detected:
                    changes[role] = selected
        if not is_disabled:
            changes |= choose_format_options(record.read_options, key)
        if show_job_button(
            "Read again with these settings", f"reread-{record.id}", submits_form=True, disabled=is_disabled
        ):
            start_reread(record, changes)
            st.rerun()
    show_table(pd.DataFrame(data.describe_columns().items(), columns=["column", "read as"]), "columns")
