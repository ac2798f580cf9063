"""Select boxes for a molecule, and for a second one to compare it with."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import streamlit as st

from pathboost.dashboard import query_params
from pathboost.dashboard.explain.scope import SELECTION_PARAMETERS
from pathboost.molecules.molecule import Molecule
from pathboost.study.search import MoleculeSearch

_MAX_OPTIONS = 15_000  # a longer select box takes seconds to render
_MAX_SEARCH_RESULTS = 200


def choose_rows(molecules: Sequence[Molecule], key: str, default_row: int) -> tuple[int, int | None]:
    """Show select boxes for the query parameters "molecule" and "other", and return both row indices.

    `key` identifies `molecules` in the caches. A long list is filtered on the server, through a search box.
    """
    format_label = _build_label_formatter(key, molecules)
    rows: Sequence[int] = range(len(molecules))
    row = query_params.get_index("molecule", len(rows))
    other_row = query_params.get_index("other", len(rows))
    row = default_row if row is None else row
    shared_options: dict[str, Any] = {"resets": SELECTION_PARAMETERS, "format_func": format_label}
    help_text = "Type part of a name or formula to search."
    if len(rows) > _MAX_OPTIONS:
        rows = sorted({*_search_rows(molecules, key), row, row if other_row is None else other_row})
        help_text = f"The first {_MAX_SEARCH_RESULTS} molecules that match the search."
        shared_options["filter_mode"] = None
    query_params.show_selectbox("Molecule", "molecule", rows, row, help=help_text, **shared_options)
    query_params.show_selectbox(
        "Compare with", "other", rows, other_row, index=None, placeholder="No other", **shared_options
    )
    return row, other_row


def choose_row(
    label: str,
    molecules: Sequence[Molecule],
    key: str,
    default_row: int | None,
    resets: Sequence[str],
    notes: Sequence[str] = (),
) -> int | None:
    """Show one select box for the parameter "molecule", and return its row index. `notes` end the labels."""
    rows: Sequence[int] = range(len(molecules))
    row = query_params.get_index("molecule", len(rows))
    row = default_row if row is None else row
    if len(rows) > _MAX_OPTIONS:
        rows = sorted({*_search_rows(molecules, key), row or 0})
    format_label = _build_label_formatter(key, molecules)
    query_params.show_selectbox(
        label,
        "molecule",
        rows,
        row,
        resets,
        format_func=lambda index: f"{format_label(index)} · {notes[index]}" if notes else format_label(index),
        placeholder="A row of the data",
    )
    return row


def _search_rows(molecules: Sequence[Molecule], key: str) -> list[int]:
    """Show a search box, and return the first `_MAX_SEARCH_RESULTS` rows that match it."""
    query = st.text_input("Search", key="find-molecule", placeholder="Name or formula")
    if not query.strip():
        return list(range(len(molecules))[:_MAX_SEARCH_RESULTS])
    rows = _build_search(key, molecules).find_rows(query)[:_MAX_SEARCH_RESULTS].tolist()
    if not rows:
        st.toast("No molecule matches the search.")
    return rows


@st.cache_resource(max_entries=16, ttl="2h", show_spinner=False)
def _build_search(key: str, _molecules: Sequence[Molecule]) -> MoleculeSearch:
    return MoleculeSearch(_molecules)


@st.cache_resource(max_entries=16, ttl="2h", show_spinner=False)
def _build_label_formatter(key: str, _molecules: Sequence[Molecule]) -> Callable[[int], str]:
    """Return a function from a row to a unique label, because a select box identifies its options by their text."""

    @cache
    def join_name_and_formula(row: int) -> str:
        return " · ".join(filter(None, (_molecules[row].name, _molecules[row].formula)))

    # A formula is slow to compute, so only those of molecules that share a name are compared.
    names = [molecule.name for molecule in _molecules]
    name_counts = Counter(names)
    counts = Counter(
        join_name_and_formula(row) for row, name in enumerate(names) if not name or name_counts[name] > 1
    )

    def format_label(row: int) -> str:
        label = join_name_and_formula(row)
        return f"{label} ({row + 1})" if counts[label] > 1 else label

    return format_label
