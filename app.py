"""Start the dashboard with `pathboost app`, or with `streamlit run app.py`.

Routing is in `pathboost/dashboard/shell.py`, which has no pages/ directory beside it. If this script did the routing,
Streamlit would discover pages/ itself, and a deep link as the first request would run a page without the shell.
"""

from importlib.resources import files

import streamlit as st

from pathboost.dashboard.server import MIDDLEWARE, handle_script_error, run_background_work

app = st.App(
    str(files("pathboost") / "dashboard" / "shell.py"),
    middleware=MIDDLEWARE,
    lifespan=run_background_work,
    on_script_error=handle_script_error,
)
