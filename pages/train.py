"""The Train page: configure and start training, follow the learning curves, and manage and compare runs."""

import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.train.comparison import show_comparison
from pathboost.dashboard.train.learning import show_training_result
from pathboost.dashboard.train.planning import show_plan_form
from pathboost.dashboard.train.replay import show_replay
from pathboost.dashboard.train.runs import show_model_uploader, show_runs
from pathboost.dashboard.train.status import show_interrupted_runs, show_training_status
from pathboost.dashboard.widgets import show_header

show_header("Train", "Is it learning, and when should it stop?")
with st.container():
    show_interrupted_runs()
show_plan_form()
with st.container():
    is_training = show_training_status(state.TRAINING_JOB)

record = state.get_run_record()
if is_training:
    st.stop()
if record is None:
    show_model_uploader()
    st.stop()

learning_tab, replay_tab, runs_tab, compare_tab = st.tabs(
    ["Learning", "Replay", "Runs", "Compare"], key="tab", bind="query-params", on_change="rerun"
)
if learning_tab.open:
    with learning_tab:
        show_training_result(record, state.open_run(record))
if replay_tab.open:
    with replay_tab:
        show_replay(record, state.open_run(record))
if runs_tab.open:
    with runs_tab:
        show_runs()
        show_model_uploader()
if compare_tab.open:
    with compare_tab:
        show_comparison()
