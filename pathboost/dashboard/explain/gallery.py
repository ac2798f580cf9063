"""A paginated gallery of the molecules that contain a path, term or ligand, with it highlighted."""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from pathboost.dashboard.explain.drawings import CARD_SIZE, Card, show_drawings, show_molecule_gallery
from pathboost.dashboard.explain.elements import choose_page
from pathboost.dashboard.widgets import escape_markdown, is_dark_theme
from pathboost.molecules.molecule import Molecule
from pathboost.plots.colouring import highlight_occurrences
from pathboost.plots.drawing import Colouring, compute_colour_limit, draw_legend, draw_molecule
from pathboost.study.explainer import Explainer
from pathboost.study.levels import Level
from pathboost.study.scale import format_number, format_path

_PAGE_SIZE = 8  # molecules


def show_molecules_with(explainer: Explainer, path: str, metal: str | None, level: Level) -> None:
    """Show the molecules that have the path or term `path`, with its occurrences as ribbons."""
    if explainer.data is None:
        st.caption(
            "This model came from a file, without its molecules. See its paths on your own under Predict."
        )
        return
    quantity = "count" if level is Level.PATHS else explainer.model.term(path).quantity

    def find_notes(count: int) -> pd.Series:
        values = explainer.find_molecules_with_term(path, metal, count, level)
        return values.map(lambda value: f"{quantity} {format_number(value, 4)}")

    def build_colourings(molecules: list[Molecule]) -> list[Colouring]:
        return highlight_occurrences(explainer, molecules, path, level)

    show_gallery(explainer, f"Molecules with {format_path(path)}", find_notes, build_colourings)


def show_gallery(
    explainer: Explainer,
    title: str,
    find_notes: Callable[[int], pd.Series],
    build_colourings: Callable[[list[Molecule]], list[Colouring]],
) -> None:
    """Show one page of molecules on one colour scale. The query parameter "page" selects it.

    `find_notes(n)` returns a caption by row of `explainer.data`, for all matching molecules or at least n of them.
    """
    assert explainer.data is not None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader(escape_markdown(title), anchor=False)
        page = choose_page("page", _PAGE_SIZE, lambda count: len(find_notes(count)))
    notes = find_notes(page.stop + 1).iloc[page]
    if notes.empty:
        st.info("None of these molecules has it.")
        return
    molecules = [explainer.data.molecules[row] for row in notes.index]
    coloured = list(zip(molecules, build_colourings(molecules), strict=True))
    limit = compute_colour_limit(coloured)
    dark = is_dark_theme()
    format_value = explainer.scale.format_change
    drawings = {
        row: (
            draw_molecule(
                molecule,
                limit=limit,
                size=CARD_SIZE,
                dark=dark,
                legend=None,
                format_value=format_value,
                **colouring,
            ),
            note,
        )
        for (row, note), (molecule, colouring) in zip(notes.items(), coloured, strict=True)
    }
    show_molecule_gallery(explainer, drawings, "holders")
    if any(
        value
        for _, colouring in coloured
        for _, value in colouring.get("paths") or colouring.get("groups") or ()
    ):
        legend = draw_legend(explainer.scale.axis_title, limit, dark, format_value=format_value)
        show_drawings([Card(legend, "colour scale")], "holders-legend")
