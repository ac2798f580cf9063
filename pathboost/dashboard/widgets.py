"""Widgets that all pages share: charts and tables with downloads, job progress, and escaping of user text."""

import re
import time
from collections.abc import Callable, Container, Sequence
from itertools import chain, count
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from pathboost.dashboard.compilation import describe_compilation
from pathboost.dashboard.jobs import JOB_QUEUE, Job
from pathboost.dashboard.workspace import Record
from pathboost.molecules.io.export import to_csv

# assets/export.js handles these clicks in the browser, so saving a chart needs no rerun or server-side rendering.
_EXPORT_BUTTONS_HTML = """<div class="pb-export" data-name="{name}">
<button type="button" data-format="svg" title="Download this chart as SVG">SVG</button>
<button type="button" data-format="png" title="Download this chart as PNG">PNG</button></div>"""
# Lowercase names of the table columns that are in the target's unit: its values, and differences between values.
_VALUE_COLUMNS = ("observed", "prediction", "lower", "upper")
_DIFFERENCE_COLUMNS = (
    "error",
    "change",
    "contribution",
    "share",
    "mae",
    "metal-only mae",
    "mean-only mae",
    "rmse",
)
_MAX_PROBLEMS_SHOWN = 200


def escape_markdown(text: object) -> str:
    """Return `str(text)` on one line, escaped so that Streamlit's Markdown renders it literally."""
    escaped = re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", " ".join(str(text).split()))
    # Streamlit detects links, icons, emoji and arrows after unescaping. An invisible word joiner (U+2060) inside
    # each such pattern prevents the match.
    return re.sub(
        r"(\\:(?=\S)|\\@|www(?=\\\.)|\\[-<>](?=\\[-=>]))", "\\1\u2060", escaped, flags=re.IGNORECASE
    )


def sanitize_file_name(name: str) -> str:
    """Convert `name` to a file name stem that is valid on every operating system."""
    return re.sub(r"[\W_]+", "-", name).strip("-")[:80] or "pathboost"


def make_unique_name(name: str, existing_names: Container[str], suffix: str = " {}") -> str:
    """Return `name`, followed if it is in `existing_names` by `suffix` with the first unused number from 2."""
    candidates = chain([name], (name + suffix.format(number) for number in count(2)))
    return next(candidate for candidate in candidates if candidate not in existing_names)


def is_dark_theme() -> bool:
    return st.context.theme.type == "dark"


def show_header(title: str, question: str) -> None:
    """Show a page's `title` and the `question` that the page answers."""
    with st.container(horizontal=True, vertical_alignment="bottom", key="header"):
        st.title(title, anchor=False, width="content")
        st.caption(question, width="content")


def show_error(message: str) -> None:
    st.error(escape_markdown(message), icon=":material/error:")


def confirm_delete(question: str, key: str) -> bool:
    """Show a Delete button that asks `question` (Markdown), and return whether the user confirmed."""
    with st.popover("Delete", key=f"delete-{key}"):
        st.markdown(question)
        return st.button("Yes, delete it", type="primary", key=f"confirm-{key}")


def index_by_unique_name[RecordT: Record](records: Sequence[RecordT]) -> dict[str, RecordT]:
    """Map names to `records`, which are newest first. Newer records with a repeated name get "(2)", "(3)", …."""
    records_by_name: dict[str, RecordT] = {}
    for record in reversed(records):
        records_by_name[make_unique_name(record.name, records_by_name, suffix=" ({})")] = record
    return dict(reversed(records_by_name.items()))


def show_record_selector(
    label: str, records: Sequence[Record], current: Record, on_select: Callable[[Record], None]
) -> None:
    """Show a select box of `records`, set to `current`. A change calls `on_select` with the chosen record."""
    by_name = index_by_unique_name(records)
    key = f"pick-{current.directory_name}"
    current_name = next((name for name, record in by_name.items() if record.id == current.id), None)
    # The poll of a job can deliver a change first. The rerun that follows then has no callback, and its URL still
    # selects the previous record.
    shown_name = st.session_state.get(key)
    if shown_name in by_name and shown_name not in (current_name, st.session_state.get(f"{key}-assigned")):
        on_select(by_name[shown_name])
        st.session_state[f"{key}-assigned"] = shown_name
        st.rerun()
    st.session_state[key] = st.session_state[f"{key}-assigned"] = current_name
    st.selectbox(label, list(by_name), key=key, on_change=lambda: on_select(by_name[st.session_state[key]]))


def choose_optional_column(label: str, columns: Sequence[str], current: str | None, **options: Any) -> str:
    """Show a select box of `columns` plus "None", set to `current`. Return the selected column, or "" for none."""
    names = ["", *columns]
    index = names.index(current) if current in names else 0
    return st.selectbox(label, names, index, format_func=lambda name: name or "None", **options)


def show_chart(figure: go.Figure, name: str, **options: Any) -> Any:
    """Show `figure` with SVG and PNG downloads. `options` and the return value are those of `st.plotly_chart`."""
    config = {"displaylogo": False, "modeBarButtonsToRemove": ["toImage", "autoScale2d"]}
    options.setdefault("key", f"chart-{name}")
    with st.container(gap=None):
        event = st.plotly_chart(figure, config=config | options.pop("config", {}), **options)
        st.html(_EXPORT_BUTTONS_HTML.format(name=sanitize_file_name(name)))
    return event


def show_table(frame: pd.DataFrame, name: str, **options: Any) -> Any:
    """Show `frame` with a CSV download. `options` and the return value are those of `st.dataframe`."""
    options.setdefault("hide_index", True)
    if column_config := options.get("column_config"):
        options["column_config"] = column_config | align_decimals(frame, column_config)
    with st.container(gap=None, horizontal_alignment="right"):
        event = st.dataframe(frame, **options)
        _show_csv_button(frame, name, key=options.get("key", name))
    return event


def count_decimals(magnitude: float) -> int:
    """Return the number of decimals, at most 8, that shows a positive `magnitude` to three significant figures."""
    return int(np.clip(2 - np.floor(np.log10(magnitude)), 0, 8))


def align_decimals(frame: pd.DataFrame, column_config: dict[str, Any]) -> dict[str, Any]:
    """Return the entries of `column_config` that are in the target's unit, with a common number of decimals.

    That number gives three significant figures to the largest value, to the largest entry of each difference
    column, and to the widest prediction interval.
    """
    floats = frame.select_dtypes("float")
    columns = [
        column
        for column in floats
        if str(column).lower() in _VALUE_COLUMNS + _DIFFERENCE_COLUMNS
        and column_config.get(column, {}).get("type_config", {}).get("type") == "number"
    ]
    maxima = floats[columns].abs().max()
    is_value = np.array([str(column).lower() in _VALUE_COLUMNS for column in columns], dtype=bool)
    magnitudes = [maxima[is_value].max(), *maxima[~is_value]]
    if {"lower", "upper"} <= set(columns):
        magnitudes.append((floats["upper"] - floats["lower"]).max())
    decimals = count_decimals(
        min((magnitude for magnitude in magnitudes if 0 < magnitude < np.inf), default=1)
    )
    aligned = {}
    for column in columns:
        type_config = column_config[column]["type_config"]
        sign = "+" if "+" in (type_config.get("format") or "") else ""
        aligned[column] = column_config[column] | {
            "type_config": type_config | {"format": f"%{sign}.{decimals}f"}
        }
    return aligned


def show_problem_table(problems: pd.DataFrame) -> None:
    """Show a `Dataset.problem_table()`. It uses `st.table`, which wraps long cells that `st.dataframe` truncates."""
    shown = problems.head(_MAX_PROBLEMS_SHOWN)
    locations = [", ".join(filter(None, parts)) for parts in shown[["file", "row", "name"]].to_numpy()]
    cells = pd.DataFrame({"severity": shown["severity"], "where": locations, "cause": shown["cause"]})
    with st.container(gap=None, horizontal_alignment="right"):
        with st.container(height=320 if len(shown) > 6 else "content", border=False):
            st.table(cells.map(escape_markdown), hide_index=True)
        _show_csv_button(problems, "problems", key="problems")
    if len(shown) < len(problems):
        st.caption(f"These are the first {len(shown)} of {len(problems):,}. The CSV has all.")


def _show_csv_button(frame: pd.DataFrame, name: str, key: str) -> None:
    show_download_button("CSV", lambda: to_csv(frame), name, "csv", key=f"csv-{key}", type="tertiary")


def show_download_button(
    label: str, create_content: Callable[[], bytes | str], name: str, extension: str, **options: Any
) -> None:
    """Show a button that downloads `name.extension`. `create_content` is called only when it is clicked."""
    options.setdefault("key", f"download-{name}.{extension}")
    options.setdefault("icon", ":material/download:")
    file_name = f"{sanitize_file_name(name)}.{extension}"
    st.download_button(label, create_content, file_name, on_click="ignore", **options)


def show_job_progress(
    job: Job, show_partial_result: Callable[[Any], None] | None = None, *, stoppable: bool = True
) -> None:
    """Poll an active `job`: show its progress, a Stop button and its partial result. Rerun the page when it ends."""

    # Charts of a partial result take CPU time from the job, on the server and in the browser.
    @st.fragment(run_every=0.5 if show_partial_result is None else 1)
    def poll_job() -> None:
        if not job.is_active:
            st.rerun()
        message = f"Stopping. {job.message}" if job.stop_requested else job.message
        if compilation_message := describe_compilation():
            message = f"{message.rstrip('.')}. {compilation_message}"
        if job.is_queued:
            message = f"Waiting for a free worker: number {JOB_QUEUE.get_position(job)} in the queue"
        with st.container(horizontal=True, vertical_alignment="bottom"):
            # The elapsed time keeps changing during a long step that reports no progress.
            elapsed_seconds = time.monotonic() - job.submitted_at
            st.progress(job.fraction, escape_markdown(f"{message} · {elapsed_seconds:.0f} s"))
            if stoppable:
                icon = ":material/stop_circle:"
                st.button(
                    "Stop",
                    key=f"stop-{id(job)}",
                    icon=icon,
                    on_click=job.request_stop,
                    disabled=job.stop_requested,
                )
        if show_partial_result is not None and job.partial_result is not None:
            show_partial_result(job.partial_result)

    poll_job()
