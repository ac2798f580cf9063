"""Path importance: which paths matter, overall and for my metal, in which direction, and how surely?"""

import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.explain.context import choose_explainer
from pathboost.dashboard.explain.elements import show_borrowed_data_note, show_findings
from pathboost.dashboard.explain.gallery import show_molecules_with
from pathboost.dashboard.explain.path_card import show_path, show_pathless_effects
from pathboost.dashboard.explain.ranking import choose_rows, resolve_selected_path, show_ranking
from pathboost.dashboard.explain.term_card import show_term
from pathboost.dashboard.explain.verdict import show_failure_warning
from pathboost.dashboard.periodic_table import choose_metal
from pathboost.dashboard.widgets import show_header
from pathboost.study.findings import NO_PATH_STATISTICS, list_path_findings
from pathboost.study.levels import Level

show_header("Path importance", "Which paths matter, in which direction, and how surely?")
run = state.require_run()
show_failure_warning(run)
findings_container = st.container()
filter_column, metal_column = st.columns([3, 2], gap="medium")
with filter_column:
    explainer = choose_explainer(run, uses_dataset=True)
with metal_column:
    metal = choose_metal(explainer.metal_counts) if len(explainer.metal_counts) > 1 else None
with findings_container:
    if explainer.has_paths:
        show_findings(list_path_findings(explainer, metal), f"Findings for {metal}" if metal else "Findings")
    else:
        st.info(f"{NO_PATH_STATISTICS} Load some under Data. Until then, here are its terms.")
    show_borrowed_data_note(explainer)
with filter_column:
    selection = choose_rows(explainer, metal)

path = resolve_selected_path(explainer, selection)
is_path_level = selection.level is Level.PATHS
ranking_column, detail_column = st.columns([3, 2], gap="medium")
with ranking_column:
    show_ranking(explainer, selection, path)
    if is_path_level:
        show_pathless_effects(explainer, metal)
if path:
    with detail_column, st.container(border=True, key="path-card"):
        (show_path if is_path_level else show_term)(explainer, path, metal)
    if is_path_level or path in explainer.get_ranking(None, True).index:
        show_molecules_with(explainer, path, metal, selection.level)
