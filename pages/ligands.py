"""Ligands: which ligands raise or lower the target?"""

import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.explain import ligand_view
from pathboost.dashboard.explain.context import choose_explainer
from pathboost.dashboard.explain.elements import show_borrowed_data_note, show_findings
from pathboost.dashboard.explain.verdict import show_failure_warning
from pathboost.dashboard.periodic_table import choose_metal
from pathboost.dashboard.widgets import show_header
from pathboost.study.findings import list_ligand_findings

show_header("Ligands", "Which ligands raise or lower it?")
run = state.require_run()
show_failure_warning(run)
findings_container = st.container()
control_container = st.container()
filter_column, metal_column = control_container.columns([3, 2], gap="medium")
with filter_column:
    explainer = choose_explainer(run, uses_dataset=True)
if explainer.data is None:
    message = (
        "This model came from a file, which holds no molecules. Load some complexes to rank their ligands."
    )
    state.stop_with_prerequisite_link(message, "data")
with findings_container, st.spinner("Finding the ligands"):
    has_ligands = not explainer.ligands.get_effects(None).empty
if not has_ligands:
    message = (
        "These molecules have no ligands on a metal. Each one is explained by its rings and substituents."
    )
    state.stop_with_prerequisite_link(message, "molecules")

with metal_column:
    metal = choose_metal(explainer.ligands.count_by_metal()) if len(explainer.metal_counts) > 1 else None
with findings_container:
    show_findings(list_ligand_findings(explainer, metal), f"Findings for {metal}" if metal else "Findings")
    show_borrowed_data_note(explainer)
effects = explainer.ligands.get_effects(metal)
with filter_column:
    listed = ligand_view.choose_ligands(effects)

requested_keys = effects.index[effects["ligand"] == st.query_params.get("ligand")]
key = next(iter([*requested_keys, *listed.index[:1]]), None)
ranking_column, detail_column = st.columns([3, 2], gap="medium")
with ranking_column:
    ligand_view.show_ligand_ranking(explainer, listed, metal, key)
if key is not None:
    with detail_column, st.container(border=True, key="ligand-card"):
        ligand_view.show_ligand(explainer, key, metal)
    ligand_view.show_complexes_with_ligand(explainer, key, metal)
ligand_view.show_ligand_interactions(explainer, metal)
