"""Molecules coloured by their explanations on one scale, as 2D drawings, pyvis graphs or 3D models."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import partial
from typing import NamedTuple

import streamlit as st

from pathboost.dashboard import query_params
from pathboost.dashboard.explain.drawings import Card, show_drawings
from pathboost.dashboard.widgets import is_dark_theme
from pathboost.molecules.molecule import Molecule
from pathboost.plots.depiction.viewers import render_geometry_page, render_network_page
from pathboost.plots.drawing import (
    MAX_DRAWN_ATOMS,
    Colouring,
    compute_colour_limit,
    draw_legend,
    draw_molecule,
)
from pathboost.study.scale import EffectScale


class View(StrEnum):
    """A way to show a structure. The values are the labels and the values of the query parameter "view"."""

    DRAWING = "2D"
    NETWORK = "Graph"
    GEOMETRY = "3D"


_PAGE_RENDERERS = {View.NETWORK: render_network_page, View.GEOMETRY: render_geometry_page}


class ColouredMolecule(NamedTuple):
    """A molecule, the values that colour it and its title."""

    molecule: Molecule
    colouring: Colouring
    title: str = ""


def choose_view(molecules: Sequence[Molecule]) -> View:
    """Show a control with the views that `molecules` support. Non-chemical graphs default to pyvis."""
    is_chemical = all(molecule.is_chemical for molecule in molecules)
    views = [View.DRAWING, View.NETWORK] if is_chemical else [View.NETWORK, View.DRAWING]
    if all(molecule.coordinates is not None for molecule in molecules):
        views.append(View.GEOMETRY)
    if any(molecule.n_atoms > MAX_DRAWN_ATOMS for molecule in molecules):
        views = [View.DRAWING]
    return View(query_params.show_segmented_control("View", "view", [view.value for view in views]))


def show_structures(
    molecules: Sequence[ColouredMolecule],
    scale: EffectScale,
    view: View,
    atom: int | None = None,
    key: str = "structure",
    on_atom_click: Callable[[int], None] | None = None,
) -> None:
    """Show `molecules` side by side, with `atom` circled. A click on an atom in 2D calls `on_atom_click`."""
    dark = is_dark_theme()
    is_single = len(molecules) == 1
    limit = compute_colour_limit((item.molecule, item.colouring) for item in molecules)
    if view in _PAGE_RENDERERS:
        for column, (molecule, colouring, title) in zip(st.columns(len(molecules)), molecules, strict=True):
            page = _PAGE_RENDERERS[view](
                molecule, limit=limit, dark=dark, format_value=scale.format_change, **colouring
            )
            column.iframe(page, height=420)
            if title:
                column.text(title, width="stretch", text_alignment="center")
        legend = draw_legend(
            scale.axis_title, limit, dark, white_zero=view is View.GEOMETRY, format_value=scale.format_change
        )
        show_drawings([Card(legend, "colour scale")], f"{key}-legend")
        return
    size = (560, 460) if is_single else (480, 380)
    draw = partial(
        draw_molecule,
        limit=limit,
        size=size,
        dark=dark,
        legend=scale.axis_title,
        selected=atom,
        format_value=scale.format_change,
        label_paths=True,
    )
    cards = [
        Card(draw(molecule, **colouring), title or molecule.name, title)
        for molecule, colouring, title in molecules
    ]
    if on_atom_click is None:
        show_drawings(cards, key)
    else:
        show_drawings(cards, key, click_target="atoms", on_click=on_atom_click)
