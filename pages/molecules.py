"""Molecules: why this prediction for this complex?"""

import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.design.parent import show_design_link
from pathboost.dashboard.explain.comparison import show_pair
from pathboost.dashboard.explain.context import choose_explainer
from pathboost.dashboard.explain.molecule_picker import choose_rows
from pathboost.dashboard.explain.molecule_view import (
    show_explanation,
    show_prediction,
    show_similar_molecules,
)
from pathboost.dashboard.explain.verdict import show_failure_warning
from pathboost.dashboard.widgets import show_header

show_header("Molecules", "Why this prediction for this molecule?")
run = state.require_run()
show_failure_warning(run)
if run.data is not None:
    data = run.data
    key = run.key
elif state.get_dataset_record():
    data = state.require_dataset()
    key = state.get_dataset_key()
else:
    state.stop_with_prerequisite_link(
        "This model came from a file, which holds no molecules. Give it some of yours.", "predict"
    )

with st.container(horizontal=True, vertical_alignment="bottom"):
    default_row = int(run.is_test.argmax()) if run.data else 0
    row, other_row = choose_rows(data.molecules, key, default_row)
    molecule = data.molecules[row]
    explainer = choose_explainer(run, run.predictions["prediction"].iloc[row] if run.data else None)
    show_design_link(run, molecule)

if other_row is None:
    show_prediction(explainer, molecule, row if run.data else None)
    show_explanation(explainer, molecule)
    show_similar_molecules(explainer, molecule)
else:
    show_pair(explainer, (molecule, data.molecules[other_row]), (row, other_row) if run.data else ())
