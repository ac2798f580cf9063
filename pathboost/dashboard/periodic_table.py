"""A periodic table widget that shows which metals are present and lets the user select one."""

from collections.abc import Mapping

import streamlit as st

from pathboost.dashboard.widgets import escape_markdown
from pathboost.locations import ASSETS
from pathboost.molecules.elements import GROUP, NUMBER_OF, PERIOD, SYMBOLS
from pathboost.plots.theme import get_metal_colour

_SCRIPT = (ASSETS / "periodic_table.js").read_text(encoding="utf-8")
_STYLE = (ASSETS / "periodic_table.css").read_text(encoding="utf-8")
# The atomic numbers of the lanthanides and actinides, by the extra table row that holds them.
_F_BLOCK_ROWS = {8: range(58, 72), 9: range(90, 104)}


def choose_metal(counts: Mapping[str, int], key: str = "metal") -> str | None:
    """Show the metals in `counts` with their molecule counts, and return the selected symbol, or None for all.

    A second click clears the selection, which is stored in the query parameter `key`. If `counts` has anchor
    labels that are not element symbols, plain buttons replace the periodic table.
    """
    counts = {symbol: int(count) for symbol, count in counts.items() if symbol}
    selected = st.query_params.get(key) if st.query_params.get(key) in counts else None
    widget_key = f"picker-{key}"

    def toggle_selection(symbol: str | None) -> None:
        if symbol is None or symbol == st.query_params.get(key):
            st.query_params.pop(key, None)
        else:
            st.query_params[key] = symbol

    if counts.keys() - NUMBER_OF.keys():
        st.session_state[widget_key] = selected
        st.pills(
            "Anchor",
            list(counts),
            key=widget_key,
            format_func=escape_markdown,
            on_change=lambda: toggle_selection(st.session_state[widget_key]),
        )
    elif counts:
        st.components.v2.component("periodic_table", js=_SCRIPT, css=_STYLE)(
            key=widget_key,
            data={"cells": _build_cells(counts), "picked": selected},
            on_clicked_change=lambda: toggle_selection(st.session_state[widget_key]["clicked"]),
        )
    return selected


def _get_position(atomic_number: int) -> tuple[int, int]:
    """Return the 1-based (row, column) of an element in the full periodic table."""
    for row, block in _F_BLOCK_ROWS.items():
        if atomic_number in block:
            return row, atomic_number - block.start + 3
    return int(PERIOD[atomic_number]), int(GROUP[atomic_number])


def _build_cells(counts: Mapping[str, int]) -> list[dict[str, str | int | None]]:
    """Return the cells of the smallest part of the table that contains the d block and every metal in `counts`."""
    positions = [_get_position(NUMBER_OF[symbol]) for symbol in (*counts, "Sc", "Zr", "Hg")]
    rows = sorted({row for row, _ in positions})
    columns = [column for _, column in positions]
    cells = []
    for atomic_number, symbol in enumerate(SYMBOLS[1:], start=1):
        row, column = _get_position(atomic_number)
        if row in rows and min(columns) <= column <= max(columns):
            cell = {"symbol": symbol, "count": counts.get(symbol), "colour": get_metal_colour(symbol)}
            cells.append(cell | {"row": rows.index(row) + 1, "column": column - min(columns) + 1})
    return cells
