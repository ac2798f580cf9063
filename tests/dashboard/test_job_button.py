from streamlit.testing.v1 import AppTest


def show_button_page():
    import streamlit as st

    from pathboost.dashboard import state
    from pathboost.dashboard.job_button import show_job_button

    state.enter_page("page")
    if st.session_state.pop("interrupt", False):
        st.stop()
    if show_job_button("Start", "start"):
        st.session_state["start_count"] = st.session_state.get("start_count", 0) + 1


def test_a_click_is_reported_once_although_its_run_is_interrupted():
    app = AppTest.from_function(show_button_page, default_timeout=60).run()
    app.session_state["interrupt"] = True
    assert "start_count" not in app.button[0].click().run().session_state
    assert app.run().session_state["start_count"] == 1
    assert app.run().session_state["start_count"] == 1
