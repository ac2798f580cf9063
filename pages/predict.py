"""Predict: what about these new complexes?"""

import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.design.parent import show_design_link
from pathboost.dashboard.explain.comparison import show_pair
from pathboost.dashboard.explain.context import choose_explainer
from pathboost.dashboard.explain.inputs import choose_linked_molecule, choose_molecules
from pathboost.dashboard.explain.molecule_view import (
    show_explanation,
    show_prediction,
    show_similar_molecules,
)
from pathboost.dashboard.explain.results import show_predictions
from pathboost.dashboard.explain.verdict import show_failure_warning
from pathboost.dashboard.widgets import escape_markdown, show_header

show_header("Predict", "What about these new complexes?")
run = state.require_run()
with st.container():  # a fixed position, so that the uploader below keeps its files when the run changes
    show_failure_warning(run)
linked_molecule = choose_linked_molecule(run)
data = None if linked_molecule else choose_molecules(run)
if linked_molecule is None and data is None:
    st.info("Give a molecule above to see its prediction and the reasons for it.")
    st.stop()

explainer = choose_explainer(run)
selected = [linked_molecule] if linked_molecule else []
if data is not None:
    selected = show_predictions(explainer, data)
if not selected:
    st.stop()
if len(selected) == 2:
    show_pair(explainer, (selected[0], selected[1]))
    st.stop()

with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
    st.subheader(escape_markdown(selected[0].name), anchor=False, width="content")
    show_design_link(run, selected[0])
show_prediction(explainer, selected[0])
show_explanation(explainer, selected[0])
show_similar_molecules(explainer, selected[0])
