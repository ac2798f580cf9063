"""A button that starts a job, and whose click survives an interrupted script run."""

from typing import Any

import streamlit as st

from pathboost.dashboard import state


def show_job_button(label: str, key: str, *, submits_form: bool = False, **options: Any) -> bool:
    """Show a button, and return True once per click. `options` are those of `st.button`.

    `st.button` returns True only in the script run that the click triggers, so the click is lost if the user's next
    action interrupts that run above the button. A callback that started the job would get the settings of the
    previous run, without a value that was typed just before the click. So the callback only records the click.
    """
    pending_keys: set[str] = state.get_page_state().setdefault("pending-clicks", set())
    show_button = st.form_submit_button if submits_form else st.button
    show_button(label, key=key, on_click=pending_keys.add, args=[key], **options)
    is_clicked = key in pending_keys
    pending_keys.discard(key)
    return is_clicked and not options.get("disabled")
