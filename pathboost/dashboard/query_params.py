"""Page state in URL query parameters, so that widgets, chart clicks and links can all set it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import streamlit as st


def set_values(**parameters: object) -> None:
    """Set query parameters. A value of None or [] removes the parameter, and a list of strings repeats it."""
    for name, value in parameters.items():
        if value is None or value == []:
            st.query_params.pop(name, None)
        elif (texts := value if isinstance(value, list) else [str(value)]) != st.query_params.get_all(name):
            st.query_params[name] = texts


def get_indices(name: str, count: int) -> list[int]:
    """Return the values of the parameter `name` that are integers in `range(count)`."""
    texts = st.query_params.get_all(name)
    return [int(text) for text in texts if text.isdecimal() and len(text) < 10 and int(text) < count]


def get_index(name: str, count: int) -> int | None:
    """Return the first value of the parameter `name` that is in `range(count)`, or None."""
    return next(iter(get_indices(name, count)), None)


def get_option(name: str, options: Sequence[str]) -> str:
    """Return the parameter `name` if it is one of `options`, and otherwise the first option."""
    value = st.query_params.get(name, options[0])
    return value if value in options else options[0]


def show_selectbox[T](
    label: str, name: str, options: Sequence[T], value: T | None, resets: Sequence[str] = (), **keywords: Any
) -> None:
    """Show a select box at `value`. A change sets the parameter `name` and removes those in `resets`."""
    st.selectbox(label, options, **_bind_widget(f"select-{name}", name, value, resets), **keywords)


def show_segmented_control(
    label: str, name: str, options: Sequence[str], resets: Sequence[str] = (), **keywords: Any
) -> str:
    """Show a segmented control for the parameter `name`, and return its value (by default `options[0]`).

    `label` is hidden by default. A change removes the parameters in `resets`.
    """
    value = get_option(name, options)
    binding = _bind_widget(f"segments-{name}", name, value, resets)
    keywords.setdefault("label_visibility", "collapsed")
    st.segmented_control(label, options, required=True, **binding, **keywords)
    return value


def bind_row_selection(
    key: str, mask: Iterable[bool], on_change: Callable[[list[int]], None]
) -> dict[str, Any]:
    """Return `st.dataframe` keywords that select the rows in `mask` and pass user changes to `on_change`."""
    selected_rows = [row for row, is_selected in enumerate(mask) if is_selected]
    st.session_state[key] = {"selection": {"rows": selected_rows}}

    def on_select() -> None:
        # Streamlit also calls this when the browser reports the selection that was set above.
        if (rows := sorted(st.session_state[key].selection.rows)) != selected_rows:
            on_change(rows)

    return {"key": key, "on_select": on_select}


def _bind_widget(key: str, name: str, value: object, resets: Sequence[str]) -> dict[str, Any]:
    """Set the widget `key` to `value`, and return its keywords that copy changes to the parameter `name`."""
    st.session_state[key] = value
    return {
        "key": key,
        "on_change": lambda: set_values(**{name: st.session_state[key]}, **dict.fromkeys(resets)),
    }
