"""The substituent scan: a map of the molecule beside a heat map of positions and groups."""

from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from pathboost.dashboard import query_params
from pathboost.dashboard.explain.comparison import show_pair
from pathboost.dashboard.explain.drawings import Card, show_drawings
from pathboost.dashboard.explain.elements import show_clickable_chart, show_findings
from pathboost.dashboard.explain.scope import SELECTION_PARAMETERS
from pathboost.dashboard.widgets import escape_markdown, is_dark_theme, show_download_button
from pathboost.design.export import to_sdf
from pathboost.design.parents import list_ligand_sets
from pathboost.design.substituents import DEFAULT_GROUPS, Scan, run_scan
from pathboost.molecules.io.export import to_csv
from pathboost.molecules.molecule import Molecule
from pathboost.plots.charts.design import plot_scan
from pathboost.plots.drawing import draw_molecule
from pathboost.study.descriptions import describe_prediction
from pathboost.study.explainer import Explainer
from pathboost.study.scale import format_signed

_STRONGEST = "The strongest at each position"
_CLEARED = dict.fromkeys(("substitution", *SELECTION_PARAMETERS))


def show_scan(explainer: Explainer, molecule: Molecule) -> None:
    """Show the scan of `molecule` for the query parameters "substituent", "together" and "substitution"."""
    groups = list(dict.fromkeys(st.query_params.get_all("substituent"))) or list(DEFAULT_GROUPS)
    results = st.container()
    all_copies = _show_controls(molecule, groups)
    scan = _run_scan(
        explainer.run.key, str(explainer.target_class), id(molecule), groups, all_copies, explainer, molecule
    )[1]
    with results:
        if scan.table.empty:
            st.info("This molecule has no C–H or N–H position at which these groups fit.")
            return
        _show_results(explainer, scan)
    if (row := query_params.get_index("substitution", len(scan.table))) is not None:
        st.subheader(escape_markdown(scan.molecules[row].name), anchor=False)
        st.code(scan.table.at[row, "smiles"], language=None)
        show_pair(explainer, (scan.parent, scan.molecules[row]))


def _show_controls(molecule: Molecule, groups: list[str]) -> bool:
    """Show the list of groups, and return whether to change equivalent ligands together."""
    st.session_state["substituents"] = groups
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.multiselect(
            "Groups",
            list(dict.fromkeys([*DEFAULT_GROUPS, *groups])),
            key="substituents",
            accept_new_options=True,
            help="Type your own as a SMILES, which attaches by its first atom: OCC is ethoxy.",
            on_change=lambda: query_params.set_values(
                substituent=st.session_state["substituents"], **_CLEARED
            ),
        )
        has_copies = any(len(ligand_set.sites) > 1 for ligand_set in list_ligand_sets(molecule))
        return has_copies and st.toggle(
            "Change equivalent ligands together",
            key="together",
            bind="query-params",
            on_change=query_params.set_values,
            kwargs=_CLEARED,
        )


def _show_results(explainer: Explainer, scan: Scan) -> None:
    run = explainer.run
    table = scan.table
    quantity = f"probability of {explainer.outcome_label}" if run.is_classifier else run.axis_title
    title = f"change in {quantity}"
    show_findings(
        _list_findings(explainer, scan), f"Predicted now: {describe_prediction(explainer, scan.parent)}"
    )
    left, right = st.columns([5, 6], gap="medium")
    with left:
        options = [_STRONGEST, *table["group"].unique()]
        group = query_params.get_option("map", options)
        rows = _select_mapped_rows(table, group)
        atom_values = np.zeros(scan.parent.n_atoms)
        atom_labels = {}
        row_by_atom: dict[int, int] = {}
        for row, number, change in rows[["position", "change"]].itertuples():
            position = scan.positions[number - 1]
            atom_values[list(position.equivalent_atoms)] = change
            atom_labels[position.edited_atoms[0]] = str(number)
            row_by_atom |= dict.fromkeys(position.equivalent_atoms, row)
        svg = draw_molecule(
            scan.parent,
            atom_values=atom_values,
            atom_labels=atom_labels,
            limit=table["change"].abs().max(),
            dark=is_dark_theme(),
            legend=title,
        )
        show_drawings(
            [Card(svg, f"substituent map {scan.parent.name}")],
            "substituent-map",
            click_target="atoms",
            on_click=lambda atom: _select_row(row_by_atom.get(atom)),
        )
        query_params.show_selectbox("Group on the map", "map", options, group)
    with right:

        def on_click(point: dict[str, Any]) -> None:
            _select_row(point.get("customdata", [None])[0])

        show_clickable_chart(plot_scan(table, title), f"substituents {scan.parent.name}", "scan", on_click)
        flag_note = " A star marks a flagged prediction." * bool((table["flags"] != "").any())
        st.caption(escape_markdown(f"The {title}. Click a cell for its explanation, below.{flag_note}"))
        with st.container(horizontal=True):
            name = f"substituents {scan.parent.name}"
            show_download_button("CSV", lambda: to_csv(table), name, "csv")
            show_download_button("SDF", lambda: to_sdf(scan.molecules, table), name, "sdf")


def _select_mapped_rows(table: pd.DataFrame, group: str) -> pd.DataFrame:
    """Return one row of `table` per position: that of `group`, or the one with the largest change."""
    if group != _STRONGEST:
        return table[table["group"] == group]
    return table.loc[table["change"].abs().groupby(table["position"]).idxmax()]


def _list_findings(explainer: Explainer, scan: Scan) -> list[str]:
    """Name the largest rise and the largest fall, from the rows without flags if there are any."""
    table = scan.table
    table = table[table["flags"] == ""] if (table["flags"] == "").any() else table
    unit = "in probability" if explainer.run.is_classifier else explainer.run.unit
    findings = []
    for label, sign in (("Largest rise", 1), ("Largest fall", -1)):
        row = table.loc[(sign * table["change"]).idxmax()]
        if sign * row["change"] > 1e-12:
            site = f"position {row['position']}" + f" of {row['ligand']}" * bool(row["ligand"])
            findings.append(
                f"{label}: {row['group']} at {site}, {format_signed(row['change'])} {unit}".strip()
            )
    return findings or ["None of these groups changes the prediction."]


def _select_row(row: int | None) -> None:
    query_params.set_values(**_CLEARED | {"substitution": row})


@st.cache_resource(max_entries=16, ttl="1h", show_spinner="Predicting each substitution")
def _run_scan(
    run_key: str,
    class_name: str,
    molecule_id: int,
    groups: list[str],
    all_copies: bool,
    _explainer: Explainer,
    _molecule: Molecule,
) -> tuple[Molecule, Scan]:
    """Return `_molecule` too, so that its id is not reused while the entry exists."""
    model = _explainer.model
    return _molecule, run_scan(
        model, _molecule, groups, all_copies=all_copies, target_class=_explainer.target_class
    )
