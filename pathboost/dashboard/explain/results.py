"""The Predict page's table of predictions, in which molecules are selected to be explained."""

from functools import lru_cache

import pandas as pd
import streamlit as st

from pathboost.dashboard import query_params
from pathboost.dashboard.explain.input_fields import INPUT_DEPENDENT_PARAMETERS
from pathboost.dashboard.score_formatting import build_score_column_config
from pathboost.dashboard.widgets import escape_markdown, show_download_button, show_table
from pathboost.molecules.dataset import Dataset
from pathboost.molecules.io.export import to_csv
from pathboost.molecules.molecule import Molecule
from pathboost.study.explainer import Explainer
from pathboost.study.fitting import INTERVAL_COVERAGE
from pathboost.study.scale import format_count
from pathboost.study.screening import screen_molecules

_MESSAGE_COLUMNS = ["flags", "warnings", "error"]


def show_predictions(explainer: Explainer, data: Dataset) -> list[Molecule]:
    """Show a row per input row, and return up to two selected molecules (by default the first predicted one)."""
    with st.spinner("Predicting"):
        table, molecule_by_row = _build_table(explainer, data)
    rows = query_params.get_indices("row", len(table))[-2:]

    def on_select(selected_rows: list[int]) -> None:
        newest_last = sorted(selected_rows, key=lambda row: row not in rows)
        cleared = dict.fromkeys(INPUT_DEPENDENT_PARAMETERS)
        query_params.set_values(**cleared | {"row": [str(row) for row in newest_last[-2:]]})

    if len(table) > 1 and (summary := _summarise_messages(table)):
        st.warning(
            f"Of {len(table):,} rows, {summary}. The table and its CSV say why.", icon=":material/warning:"
        )
    show_table(
        table,
        "predictions",
        **query_params.bind_row_selection("predictions", table.index.isin(rows), on_select),
        selection_mode="multi-row",
        column_config=build_score_column_config(table),
        placeholder="",
    )
    molecules = list(molecule_by_row.values())
    if molecules:
        _show_footer(explainer, molecules, has_intervals="lower" in table)
    selected_rows = rows or list(molecule_by_row)[:1]
    for row in selected_rows:
        if row not in molecule_by_row:
            st.error(
                f"This row has no prediction: {escape_markdown(table['error'][row])}", icon=":material/error:"
            )
    return [molecule_by_row[row] for row in selected_rows if row in molecule_by_row]


def _show_footer(explainer: Explainer, molecules: list[Molecule], has_intervals: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        note = f"Lower and upper bound a {INTERVAL_COVERAGE:.0%} interval. " if has_intervals else ""
        if not note and not explainer.run.is_classifier:
            note = "There are no intervals, because this model was trained without cross-validation. "
        st.caption(note + "Tick a row to explain it, or two to compare them." * (len(molecules) > 1))
        show_download_button(
            "Every term of every molecule",
            lambda: to_csv(explainer.build_contribution_table(molecules)),
            "contributions",
            "csv",
            type="tertiary",
        )


def _summarise_messages(table: pd.DataFrame) -> str:
    """Count the rows with an error, a flag or a reading warning: "1 has no prediction, 2 are flagged"."""
    counts = (table.reindex(columns=_MESSAGE_COLUMNS).fillna("") != "").sum()
    phrases = {
        "error": ("has no prediction", "have no prediction"),
        "flags": ("is flagged", "are flagged"),
        "warnings": ("has a reading warning", "have a reading warning"),
    }
    return ", ".join(format_count(counts[name], *forms) for name, forms in phrases.items() if counts[name])


@lru_cache(maxsize=8)
def _build_table(explainer: Explainer, data: Dataset) -> tuple[pd.DataFrame, dict[int, Molecule]]:
    """Return a row per input row, unreadable ones included, and the molecule of each row with a prediction."""
    (table,) = screen_molecules(explainer.model, [data])
    molecule_by_position = {
        origin.position: molecule for origin, molecule in zip(data.origins, data, strict=True)
    }
    positions = table.index[table["prediction"].notna()]
    molecules = tuple(molecule_by_position[position] for position in positions)
    if molecules:
        details = explainer.get_prediction_table(molecules).set_axis(positions)
        table = table.join(details[details.columns.difference(table.columns, sort=False)])
    table = table.drop(columns=["file", "row"] if table["file"].nunique() < 2 else [])
    is_empty = (table.isna() | (table == "")).all() & (table.columns != "flags")
    molecule_by_row = dict(zip(table.index.get_indexer(positions).tolist(), molecules, strict=True))
    return table.loc[:, ~is_empty].reset_index(drop=True), molecule_by_row
