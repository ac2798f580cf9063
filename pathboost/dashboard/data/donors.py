"""The ligands of a data set that was bound to a metal, with their donor atoms and an editor for them."""

import math

import numpy as np
import pandas as pd
import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.data.columns import has_uploads, start_reread
from pathboost.dashboard.data.sources import ImportJob
from pathboost.dashboard.explain.drawings import CARD_SIZE, Card, show_drawings
from pathboost.dashboard.widgets import is_dark_theme
from pathboost.dashboard.workspace import DatasetRecord
from pathboost.molecules.chemistry.ligand_parsing import parse_ligand
from pathboost.molecules.dataset import Dataset
from pathboost.molecules.io.binding import tabulate_ligands
from pathboost.plots.drawing import draw_molecule
from pathboost.study.scale import format_count

_PAGE_SIZE = 12
_EDITOR_SIZE = (480, 340)
_MIN_CONFIDENCE = 0.8  # below it, a ligand's donors are called doubtful


def show_donors(record: DatasetRecord, data: Dataset) -> None:
    """Show each distinct ligand with its donors marked, doubtful ones first. A click opens its editor."""
    overrides = record.read_options.get("donors", {})
    ligands = _tabulate_ligands(state.get_dataset_key(record), data, overrides)
    if ligands.empty:
        st.info("Every row was a whole complex already, so no donors had to be chosen.")
        return
    # Corrected ligands have confidence 1. They come first, so that the user sees the result.
    ligands = ligands.sort_index(key=lambda index: ~index.isin(list(overrides)), kind="stable")
    doubtful_count = int((ligands["confidence"] < _MIN_CONFIDENCE).sum())
    st.markdown(
        f"The donors of **{format_count(len(ligands), 'distinct ligand')}** were chosen from their structure, "
        f"with doubt for **{doubtful_count:,}**. Doubtful and corrected ones come first. Click one to correct it."
    )
    gallery = st.container()
    page = st.pagination(math.ceil(len(ligands) / _PAGE_SIZE), key=f"ligand-page-{record.id}-{len(ligands)}")
    shown = ligands.iloc[(page - 1) * _PAGE_SIZE : page * _PAGE_SIZE]
    with gallery:
        cards = [_build_card(ligand, smiles in overrides) for smiles, ligand in shown.iterrows()]
        clicked_index = show_drawings(cards, "ligand-gallery", click_target="cards")
    if clicked_index is not None and clicked_index < len(shown):
        ligand = shown.iloc[clicked_index]
        _edit_donors(record, ligand, set(ligand["donors"]))


@st.dialog("Donor atoms", width="large")
def _edit_donors(record: DatasetRecord, ligand: pd.Series, donors: set[int]) -> None:
    """Show one row of `tabulate_ligands`. A click on an atom toggles it in `donors`, which a button applies."""
    smiles = ligand["smiles"]
    candidates = {*parse_ligand(smiles).candidate_atoms, *ligand["donors"]}

    def toggle_donor(atom: int | None) -> None:
        if atom is None:
            return
        if atom in candidates:
            donors.symmetric_difference_update({atom})
        else:
            st.toast("That atom has no free electron pair or π bond with which to bind.")

    drawing_column, text_column = st.columns(2, vertical_alignment="center")
    with drawing_column:
        card = Card(_draw_ligand(smiles, tuple(sorted(donors)), _EDITOR_SIZE, is_dark_theme()), "ligand")
        show_drawings([card], "donor-editor", "atoms", on_click=toggle_donor)
    with text_column:
        st.subheader(_describe_donors(smiles, sorted(donors)), anchor=False)
        st.code(smiles, language=None, wrap_lines=True)
        st.caption("Click an atom to make it a donor, or again to undo that. With none, it is a counter-ion.")
        is_disabled = not has_uploads(record) or state.is_job_active(ImportJob.REREAD)
        with st.container(horizontal=True):
            if st.button(
                f"Apply to {format_count(ligand['row_count'], 'row')}", type="primary", disabled=is_disabled
            ):
                start_reread(record, {"donors": {smiles: sorted(donors)}})
                st.rerun()
            is_overridden = smiles in record.read_options.get("donors", {})
            if is_overridden and st.button("Undo my correction", disabled=is_disabled):
                start_reread(record, {"donors": {smiles: None}})
                st.rerun()


def _build_card(ligand: pd.Series, is_overridden: bool) -> Card:
    status = "doubtful" if ligand["confidence"] < _MIN_CONFIDENCE else "likely"
    return Card(
        svg=_draw_ligand(ligand["smiles"], ligand["donors"], CARD_SIZE, is_dark_theme()),
        file_stem="ligand",
        title=_describe_donors(ligand["smiles"], ligand["donors"]),
        caption=f"{'set by you' if is_overridden else status} · {format_count(ligand['row_count'], 'row')}",
    )


def _describe_donors(smiles: str, donors: list[int]) -> str:
    elements = parse_ligand(smiles).molecule.elements
    return (
        f"Binds through {', '.join(sorted(elements[atom] for atom in donors))}" if donors else "Does not bind"
    )


@st.cache_data(max_entries=300, show_spinner=False)
def _draw_ligand(smiles: str, donors: tuple[int, ...], size: tuple[int, int], dark: bool) -> str:
    molecule = parse_ligand(smiles).drawable_molecule
    is_donor = np.isin(np.arange(molecule.n_atoms), donors)
    return draw_molecule(
        molecule,
        atom_values=is_donor.astype(float),
        limit=1.6,
        size=size,
        dark=dark,
        legend=None,
        format_value=lambda value: "donor" if value else "not a donor",
    )


@st.cache_data(max_entries=12, show_spinner="Listing the ligands")
def _tabulate_ligands(dataset_key: str, _data: Dataset, _overrides: dict[str, list[int]]) -> pd.DataFrame:
    return tabulate_ligands(_data, _overrides).set_index("smiles", drop=False)
