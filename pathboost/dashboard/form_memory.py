"""Widget values that the server keeps per workspace, so that they survive a reload and a page switch."""

from collections.abc import Collection
from typing import Any

import streamlit as st

from pathboost.dashboard import state


def get_memory() -> dict[str, Any]:
    """Return the current workspace's remembered values by key. Like jobs, they last until the server stops."""
    return _get_workspace_memory(state.get_workspace().id)


def bind_widget(key: str, default: Any, options: Collection[Any] | None = None) -> dict[str, Any]:
    """Return the keywords for a widget that starts at its remembered value, or else at `default`.

    Only the user's change is stored. A value outside `options` is replaced by `default`, or dropped from a list.
    """
    memory = get_memory()
    value = st.session_state[key] if key in st.session_state else memory.get(key, default)
    if options is not None and isinstance(value, list):
        value = [item for item in value if item in options]
    elif options is not None and value not in options:
        value = default
    # Assign on every run: the browser may mount the widget only later, such as when its expander opens.
    st.session_state[key] = value
    return {"key": key, "on_change": lambda: memory.update({key: st.session_state[key]})}


@st.cache_resource(max_entries=256, show_spinner=False)
def _get_workspace_memory(workspace_id: str) -> dict[str, Any]:
    return {}
