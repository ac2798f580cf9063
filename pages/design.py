"""Design: what should I change, and what should I make next?"""

import streamlit as st

from pathboost.dashboard import query_params, state
from pathboost.dashboard.design.parent import PARENT_DEPENDENT_PARAMETERS, choose_parent, show_input_values
from pathboost.dashboard.design.scan import show_scan
from pathboost.dashboard.design.search import show_search
from pathboost.dashboard.design.whatif import show_what_if
from pathboost.dashboard.explain.context import choose_explainer
from pathboost.dashboard.explain.elements import show_borrowed_data_note
from pathboost.dashboard.explain.verdict import show_failure_warning
from pathboost.dashboard.widgets import show_header

show_header("Design", "What should I change, and what should I make next?")
run = state.require_run()
show_failure_warning(run)
explainer = choose_explainer(run, uses_dataset=True)
show_borrowed_data_note(explainer)
molecule = choose_parent(explainer)
if molecule is None:
    st.info("This model came from a file, which holds no molecules. Type one above to start from.")
    st.stop()
if not molecule.is_chemical:
    st.info("Design changes atoms and ligands, and these graphs are not molecules.")
    st.stop()

task = query_params.show_segmented_control(
    "Task", "task", ["Substituents", "What if", "New complexes"], resets=PARENT_DEPENDENT_PARAMETERS
)
if task == "New complexes":
    show_search(explainer, molecule)
else:
    show_input_values(molecule, [run])
    if task == "What if":
        show_what_if(explainer, molecule)
    else:
        show_scan(explainer, molecule)
