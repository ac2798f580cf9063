"""Small page elements that the explanation pages share: findings, tables of effects, clickable charts and paging."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from pathboost.dashboard import query_params, state
from pathboost.dashboard.widgets import escape_markdown, show_chart, show_table
from pathboost.study.explainer import Explainer
from pathboost.study.scale import EffectScale


def show_findings(findings: Sequence[str], title: str) -> None:
    """Show the plain-text sentences `findings` as a list in a box."""
    with st.container(border=True, key="findings", gap="xsmall"):
        st.markdown(f"**{escape_markdown(title)}**")
        st.markdown("\n".join(f"- {escape_markdown(finding)}" for finding in findings))


def show_borrowed_data_note(explainer: Explainer) -> None:
    """Name the data set whose molecules are used, if the run has none of its own."""
    if explainer.run.data is None and explainer.data is not None and (record := state.get_dataset_record()):
        st.caption(f"This model came from a file. The molecules are those of {escape_markdown(record.name)}.")


def name_download(explainer: Explainer, view: str, metal: str | None) -> str:
    """Return a name for a download that states the `view`, the `metal` and any class."""
    metal_label = metal or ("all metals" if len(explainer.metal_counts) > 1 else "")
    class_label = explainer.outcome_label if explainer.run.is_classifier else ""
    return " ".join(filter(None, (view, metal_label, class_label)))


def show_clickable_chart(
    figure: go.Figure, name: str, key: str, on_click: Callable[[dict[str, Any]], None]
) -> None:
    """Show `figure`, with downloads called `name`. `on_click` receives the clicked point, or {} on deselection."""

    def on_select() -> None:
        on_click(next(iter(st.session_state[key].selection.points), {}))

    show_chart(
        figure, name, key=key, on_select=on_select, selection_mode="points", config={"displayModeBar": False}
    )


def show_effect_table(
    table: pd.DataFrame, name: str, scale: EffectScale, effect_columns: Sequence[str], **options: Any
) -> Any:
    """Call `show_table`. The `effect_columns` are in the model's scale; logarithms are converted to factors."""
    column_config = options.pop("column_config", {})
    if scale.is_factor:
        titles = {column: f"{column} (factor)" for column in effect_columns}
        table = table.assign(**{column: np.exp(table[column]) for column in effect_columns}).rename(
            columns=titles
        )
        formats = {
            title: st.column_config.NumberColumn(column, format="×%.3g") for column, title in titles.items()
        }
    else:
        formats = {
            column: st.column_config.NumberColumn(format="%+.3g", help=escape_markdown(scale.axis_title))
            for column in effect_columns
        }
    return show_table(table, name, column_config=column_config | formats, placeholder="–", **options)


def choose_page(parameter: str, page_size: int, count_items: Callable[[int], int]) -> slice:
    """Show Previous and Next buttons for the query `parameter`, and return the slice of items on its page.

    `count_items(n)` returns the number of items, or any number from n up if there are at least n.
    """
    requested_page = query_params.get_index(parameter, 10**6) or 0
    item_count = count_items((requested_page + 1) * page_size + 1)
    page = min(requested_page, max(item_count - 1, 0) // page_size)
    if item_count > page_size:
        for label, target_page, is_enabled in (
            ("Previous", page - 1, page > 0),
            ("Next", page + 1, item_count > (page + 1) * page_size),
        ):
            parameters = {parameter: target_page or None}
            st.button(
                label,
                key=f"{label}-{parameter}",
                on_click=query_params.set_values,
                kwargs=parameters,
                disabled=not is_enabled,
            )
    return slice(page * page_size, (page + 1) * page_size)
