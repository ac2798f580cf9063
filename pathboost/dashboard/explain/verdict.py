"""The warning that every page which explains or uses a model shows if the model failed validation."""

import streamlit as st

from pathboost.dashboard.widgets import escape_markdown
from pathboost.study.run import Run
from pathboost.study.verdict import describe_verdict


def show_failure_warning(run: Run) -> bool:
    """Show a warning if the model of `run` does not beat its baseline, and return whether it was shown."""
    verdict = describe_verdict(run)
    if verdict.is_failed:
        st.warning(
            f"**{escape_markdown(verdict.headline)}** {escape_markdown(verdict.detail)} "
            "The figures below show its arithmetic, and are no evidence of any effect.",
            icon=":material/warning:",
        )
    return verdict.is_failed
