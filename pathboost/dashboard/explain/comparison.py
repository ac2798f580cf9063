"""A comparison of two molecules: their drawings, and the ligands, paths or terms in which they differ."""

from collections.abc import Sequence

import streamlit as st

from pathboost.dashboard.explain.elements import show_effect_table
from pathboost.dashboard.explain.molecule_view import (
    VALUE_COLUMN,
    choose_atom_colouring,
    show_flags,
    show_input_molecules,
    show_metal_centre,
)
from pathboost.dashboard.explain.scope import read_scope, show_scope_controls, show_waterfall
from pathboost.dashboard.explain.structure import ColouredMolecule, View, choose_view, show_structures
from pathboost.dashboard.widgets import escape_markdown
from pathboost.molecules.molecule import Molecule
from pathboost.plots.charts.waterfall import plot_difference_waterfall
from pathboost.plots.colouring import MAX_RIBBON_ROWS, colour_rows
from pathboost.plots.drawing import Colouring
from pathboost.study.descriptions import describe_observation, describe_prediction
from pathboost.study.explainer import Explainer
from pathboost.study.levels import BASELINE, Level
from pathboost.study.scale import format_path

_MAX_WATERFALL_ROWS = 12


def show_pair(explainer: Explainer, molecules: tuple[Molecule, Molecule], rows: Sequence[int] = ()) -> None:
    """Compare two molecules. If they are `rows` of the run's data, also show their observed values."""
    names = molecules[0].name, molecules[1].name
    titles = [f"{molecule.name}: {describe_prediction(explainer, molecule)}" for molecule in molecules]
    for index, row in enumerate(rows):
        titles[index] += f", observed {describe_observation(explainer.run, row)}"
    show_pair_structures(explainer, molecules, titles)
    show_difference(explainer, molecules, names)


def show_pair_structures(
    explainer: Explainer, molecules: tuple[Molecule, Molecule], titles: Sequence[str]
) -> None:
    """Draw both molecules on one colour scale, with their metal centres and applicability flags."""
    scope = read_scope(explainer, molecules)
    tables = [explainer.get_table(molecule, scope) for molecule in molecules]
    with st.container(horizontal=True, vertical_alignment="center"):
        view = choose_view(molecules)
        colours_atoms = choose_atom_colouring()
    labels = [label for table in tables for label, occurrences in table["occurrences"].items() if occurrences]
    note = ""
    if scope.level is not Level.GROUPS and not colours_atoms:
        changed = explainer.get_difference(*molecules, scope).index
        changed = changed[changed.isin(labels)]
        labels = list(changed[changed.isin(st.query_params.get_all("show"))]) or list(
            changed[:MAX_RIBBON_ROWS]
        )
        note = f"Showing {escape_markdown('; '.join(map(format_path, labels)))}. " if labels else ""
    coloured_molecules = [
        ColouredMolecule(
            molecule,
            Colouring(atom_values=explainer.explain(molecule).atoms)
            if colours_atoms
            else colour_rows(table[table.index.isin(labels)], scope.level),
            title,
        )
        for molecule, table, title in zip(molecules, tables, titles, strict=True)
    ]
    show_structures(coloured_molecules, explainer.scale, view, key="pair")
    is_formula = view is View.DRAWING and molecules[0].is_chemical
    st.caption(note + "The drawings show bonds, not geometry." * is_formula)
    for index, (column, molecule) in enumerate(zip(st.columns(2), molecules, strict=True)):
        with column:
            show_metal_centre(molecule)
            show_flags(explainer.explain(molecule))
            show_input_molecules(explainer, molecule, key=f"pair-inputs-{index}")


def show_difference(
    explainer: Explainer, molecules: tuple[Molecule, Molecule], names: tuple[str, str]
) -> None:
    """Show the ligands, paths or terms whose contributions differ, as a waterfall and a table."""
    scope = read_scope(explainer, molecules)
    changes = explainer.get_difference(*molecules, scope)
    st.subheader("What makes the difference", anchor=False)
    show_scope_controls(explainer, molecules, scope)
    if changes.empty:
        st.info(f"Nothing: no {scope.level.noun} here contributes differently to these two.")
        return
    left, right = st.columns([3, 2], gap="medium")
    with left:
        start = explainer.explain(molecules[0]).prediction
        selected = st.query_params.get_all("show")
        figure = plot_difference_waterfall(
            changes, scope, start, names, explainer.scale, _MAX_WATERFALL_ROWS, selected
        )
        show_waterfall(figure, " to ".join(names), "difference", scope, changes.index[:_MAX_WATERFALL_ROWS])
    with right:
        show_effect_table(
            changes.rename(columns={"name": scope.level.noun}),
            f"{scope.level.value.lower()} that differ",
            explainer.scale,
            ["change"],
            column_config={"before": VALUE_COLUMN, "after": VALUE_COLUMN},
        )
        if BASELINE in changes.index or (changes["before"] == changes["after"]).any():
            st.caption(
                "A part that both have can still contribute differently, because its effect depends on the rest "
                "of the molecule." + " Each metal also has its own baseline." * bool(explainer.metal_counts)
            )
