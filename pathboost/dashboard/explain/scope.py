"""The level and the part of a molecule that is explained, in the query parameters "level", "group" and "via"."""

from collections.abc import Sequence

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from pathboost.dashboard import query_params
from pathboost.dashboard.explain.elements import show_clickable_chart
from pathboost.dashboard.widgets import escape_markdown
from pathboost.molecules.molecule import Molecule
from pathboost.study.explainer import Explainer
from pathboost.study.levels import BASELINE, Level, Scope
from pathboost.study.scale import format_path

SELECTION_PARAMETERS = ("atom", "show", "group", "via")  # query parameters that refer to one molecule


def read_scope(explainer: Explainer, molecules: Sequence[Molecule]) -> Scope:
    """Return the scope in the URL, without a group or path that none of `molecules` has."""
    merges_copies = len(molecules) > 1

    def read_label(parameter: str, scope: Scope) -> str | None:
        label = st.query_params.get(parameter)
        is_known = label and any(
            label in explainer.get_table(molecule, scope).index for molecule in molecules
        )
        return label if is_known else None

    group = read_label("group", Scope(Level.GROUPS, merges_copies=merges_copies))
    path = read_label("via", Scope(Level.PATHS, group, merges_copies=merges_copies))
    level = Level(query_params.get_option("level", list(Level)))
    if group is not None:
        paths = [
            explainer.get_table(molecule, Scope(Level.PATHS, group, None, merges_copies))
            for molecule in molecules
        ]
        level = Level.PATHS if any(table["occurrences"].map(len).any() for table in paths) else Level.TERMS
    return Scope(level if path is None else Level.TERMS, group, path, merges_copies)


def show_scope_controls(explainer: Explainer, molecules: Sequence[Molecule], scope: Scope) -> None:
    """Show the level control or, if `scope` is a part of the molecule, the buttons that lead back from it."""
    has_ligands = any(molecule.metals for molecule in molecules)
    if scope.is_whole_molecule:
        titles = {Level.GROUPS: "Ligands"} if has_ligands else {}
        options = [level.value for level in Level]
        query_params.show_segmented_control(
            "Level",
            "level",
            options,
            SELECTION_PARAMETERS,
            format_func=lambda level: titles.get(level, level),
        )
        return
    steps: list[tuple[str, Sequence[str]]] = [
        ("Whole complex" if has_ligands else "Whole molecule", SELECTION_PARAMETERS)
    ]
    if scope.group is not None:
        groups = pd.concat(
            [
                explainer.get_table(molecule, Scope(merges_copies=scope.merges_copies))
                for molecule in molecules
            ]
        )
        steps.append((groups.loc[[scope.group], "name"].iloc[0], ("via", "show")))
    if scope.path is not None:
        steps.append((format_path(scope.path), ()))
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key="breadcrumbs"):
        for index, (label, cleared) in enumerate(steps[:-1]):
            icon = None if index else ":material/arrow_back:"
            st.button(
                escape_markdown(label),
                key=f"breadcrumb-{index}",
                icon=icon,
                on_click=query_params.set_values,
                kwargs=dict.fromkeys(cleared),
            )
            st.markdown("›", width="content")
        st.markdown(f"**{escape_markdown(steps[-1][0])}**", width="content")


def open_row(scope: Scope, label: str | None) -> None:
    """Open the row `label` of `scope`: a group into its paths, a path into its terms, a term on the drawing."""
    parameter = {Level.GROUPS: "group", Level.PATHS: "via", Level.TERMS: "show"}[scope.level]
    query_params.set_values(**{"atom": None, "show": None, parameter: None if label == BASELINE else label})


def show_waterfall(figure: go.Figure, name: str, key: str, scope: Scope, labels: Sequence[str]) -> None:
    """Show a waterfall whose first bars are the rows `labels`. A click on one calls `open_row`."""
    label_by_position = dict(enumerate(labels, start=1))
    name = " ".join(filter(None, (name, scope.level.value.lower(), scope.group, scope.path)))
    show_clickable_chart(
        figure, name, key, lambda point: open_row(scope, label_by_position.get(point.get("y", 0)))
    )
    actions = {
        Level.GROUPS: "to open its paths",
        Level.PATHS: "to open its terms",
        Level.TERMS: "to see its atoms",
    }
    st.caption(f"Click a bar {actions[scope.level]}.")
