"""Simulation lab: does it find a truth that I plant?"""

import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.simulation.results import show_results
from pathboost.dashboard.simulation.setup import JOB_KEY, get_last_simulation, show_setup
from pathboost.dashboard.widgets import show_error, show_header, show_job_progress

show_header("Simulation lab", "Does it find a truth that I plant?")
job = state.get_job(JOB_KEY)
is_running = job is not None and job.is_active
settings = show_setup(is_running)
simulation = job.partial_result if job and is_running else get_last_simulation()
if job and job.error_message:
    show_error(job.error_message)
if simulation and simulation.settings != settings:
    st.info("The settings have changed. The results below are those of the earlier settings.")
if job and is_running:
    show_job_progress(job, show_results)
elif simulation:
    show_results(simulation)
else:
    st.markdown(
        "With real data, nobody knows which paths truly matter. Here you do: the lab makes up a target for "
        "real molecules from a few paths plus noise, trains on it again and again, and checks what is found."
    )
