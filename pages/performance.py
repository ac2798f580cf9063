"""The Performance page: a run's scores overall and per metal, and its worst predictions."""

import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.performance import panels
from pathboost.dashboard.performance.additivity import show_additivity_cost
from pathboost.dashboard.performance.checks import show_checks
from pathboost.dashboard.performance.panels import SelectionTool
from pathboost.dashboard.score_formatting import show_scores
from pathboost.dashboard.train.learning import show_run_summary
from pathboost.dashboard.train.runs import show_downloads
from pathboost.dashboard.widgets import show_header
from pathboost.study.run import Evaluation

show_header("Performance", "How good is it, also on new papers or ligands, and where does it fail?")
run = state.require_run()
record = state.get_run_record()
assert record is not None
show_run_summary(record, run)
if run.data is None:
    if record.scores:
        show_scores(run, record.scores)
    message = "This model came from a file, which holds no molecules to judge it on."
    state.stop_with_prerequisite_link(message, "predict")

subsets = ["test", "train"] if run.evaluation.is_held_out else ["train"]
held_out_label = "Nested cross-validation" if run.evaluation is Evaluation.NESTED else "Test molecules"
with st.container(horizontal=True, vertical_alignment="center"):
    subset = st.segmented_control(
        "Molecules",
        subsets,
        default=subsets[0],
        required=True,
        format_func={"test": held_out_label, "train": "Training molecules"}.__getitem__,
        key="rows",
        bind="query-params",
        label_visibility="collapsed",
    )
    tool = st.segmented_control(
        "Tool", list(SelectionTool), default=SelectionTool.CLICK, required=True, label_visibility="collapsed"
    )
    if tool == SelectionTool.LASSO:
        st.caption("Drag round some points to see what sets them apart.")
    else:
        st.caption("Click a point to open its molecule.")
    with st.popover("Download", icon=":material/download:"):
        show_downloads(record)
assert subset is not None and tool is not None
evaluation = panels.evaluate_run(run.key, subset, run)
key = f"{run.key}-{subset}"
show_scores(run, evaluation.scores, is_training=subset == "train", note=evaluation.connectivity_note)
panels.show_figures(run, evaluation, tool, key)
if subset == "test":
    st.subheader("How far can it be trusted?", anchor=False)
    panels.show_familiar_and_new(run)
if subset == subsets[0]:
    show_checks(record, run)
panels.show_scores_by_metal(run, evaluation)
panels.show_worst_predictions(evaluation, key)
show_additivity_cost(record, run)
