"""A searchable, paginated gallery of a data set's structures."""

import math

import numpy as np
import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.data.summary import DatasetSummary
from pathboost.dashboard.explain.drawings import CARD_SIZE, Card, show_drawings
from pathboost.dashboard.widgets import is_dark_theme
from pathboost.dashboard.workspace import DatasetRecord
from pathboost.plots.drawing import draw_thumbnail

_PAGE_SIZE = 15
_RELATION_BY_CENSORING = {-1: "< ", 0: "", 1: "> "}
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
# Option label -> direction of the sort by target: 1 ascending, -1 descending, 0 unsorted.
_SORT_DIRECTIONS = {"As read": 0, "Lowest first": 1, "Highest first": -1}


def show_gallery(summary: DatasetSummary, rows: np.ndarray, record: DatasetRecord) -> None:
    """Show one page of those `rows` of `summary.data` that match the search box. A click opens a molecule."""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        query = st.text_input(
            "Search", key="search", bind="query-params", placeholder="Name, formula or any text in the table"
        )
        order = st.selectbox(
            "Order by target", list(_SORT_DIRECTIONS), key="order", bind="query-params", width=170
        )
    if query:
        rows = np.intersect1d(rows, summary.search.find_rows(query))
    if (direction := _SORT_DIRECTIONS[order]) and summary.observed is not None:
        rows = rows[np.argsort(summary.observed[rows], kind="stable")[::direction]]
    if not len(rows):
        st.info("No molecule matches. Try part of a name or of a formula.")
        return

    gallery = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        page_count = math.ceil(len(rows) / _PAGE_SIZE)
        page = st.pagination(page_count, key=f"gallery-{summary.key}-{query}-{order}-{len(rows)}")
        st.caption(
            f"{len(rows):,} of {len(summary.data):,} molecules. Drawings show connectivity, not geometry."
        )
    page_rows = rows[(page - 1) * _PAGE_SIZE : page * _PAGE_SIZE].tolist()
    with gallery:
        cards = [_build_card(summary.key, row, record.unit, is_dark_theme(), summary) for row in page_rows]
        clicked_index = show_drawings(cards, "gallery", click_target="cards")
    if clicked_index is not None and clicked_index < len(page_rows):
        _open_in_current_run(summary, page_rows[clicked_index], record)


def _open_in_current_run(summary: DatasetSummary, row: int, record: DatasetRecord) -> None:
    """Open a molecule on the Molecules page. It is looked up by origin, as the run may have other rows."""
    run_record = state.get_run_record()
    if run_record is None or run_record.dataset_id != record.id:
        st.toast("Train a model on this data set, and a click here explains the molecule.")
        return
    run_data = state.require_run().data
    origin = summary.data.origins[row]
    if run_data is not None and origin in run_data.origins:
        state.open_molecule(run_data.origins.index(origin))
    st.toast("The current run left this molecule out.")


@st.cache_data(max_entries=600, show_spinner="Drawing the structures")
def _build_card(cache_key: str, row: int, unit: str, dark: bool, _summary: DatasetSummary) -> Card:
    """Return a molecule's drawing, captioned with its formula and target value."""
    molecule = _summary.data.molecules[row]
    details = [molecule.formula.translate(_SUBSCRIPTS) or f"{molecule.n_atoms} nodes"]
    if _summary.observed is not None:
        value = _summary.observed[row]
        relation = _RELATION_BY_CENSORING[_summary.censoring[row]]
        details.append(value if isinstance(value, str) else f"{relation}{value:.4g} {unit}")
    svg = draw_thumbnail(molecule, size=CARD_SIZE, dark=dark)
    return Card(svg, file_stem=molecule.name, title=molecule.name, caption=" · ".join(details))
