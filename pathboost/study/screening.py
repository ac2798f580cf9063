"""Predicting any number of molecules in constant memory, with one output row per input row."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pathboost.exceptions import InputError
from pathboost.molecules.dataset import Dataset
from pathboost.molecules.tables.column_detection import find_column, require_column
from pathboost.molecules.tables.number_parsing import cell_to_text
from pathboost.study.fitting import INTERVAL_COVERAGE

if TYPE_CHECKING:
    from pathboost.estimators.base import BasePathBoost

_READING_COLUMNS = ("error", "warnings", "formula", "file", "row")


def screen_molecules(
    model: BasePathBoost,
    chunks: Iterable[Dataset],
    coverage: float = INTERVAL_COVERAGE,
    keep: Sequence[str] = (),
) -> Iterator[pd.DataFrame]:
    """Predict the chunks of `stream_dataset`, as tables that all have the same columns.

    Parameters
    ----------
    model : a fitted estimator
    chunks : iterable of Dataset
    coverage : float
        The coverage of the prediction intervals.
    keep : list of str
        Input columns to copy, besides the SMILES.

    Yields
    ------
    DataFrame
        The columns of `predict_table`, then `error` (why a row has no prediction), `warnings` from reading,
        `formula`, `file`, `row` and the copied columns. Where structures are joined to a table, the rows come
        in that table's order, so they are buffered until the last chunk.
    """
    if not 0 < coverage < 1:
        raise InputError(f"The coverage must be between 0 and 1, such as 0.9, not {coverage}.")
    copied_columns: list[str] | None = None
    buffered_tables = []
    table_order = []
    for data in chunks:
        if copied_columns is None:
            kept_columns = [require_column(title, list(data.table)) if len(data) else title for title in keep]
            copied_columns = list(dict.fromkeys([*data.roles.smiles, *kept_columns]))
        table = _predict_chunk(model, data, coverage, copied_columns)
        if data.table_order:
            buffered_tables.append(table)
            table_order += data.table_order
        else:
            yield table
    if buffered_tables:
        yield pd.concat(buffered_tables).iloc[np.argsort(table_order, kind="stable")]


def _predict_chunk(
    model: BasePathBoost, data: Dataset, coverage: float, copied_columns: list[str]
) -> pd.DataFrame:
    """Predict one chunk and add its unreadable rows. The index is the position among all input rows."""
    uncertainty_columns = [f"p({label})" for label in model.class_labels_] or ["lower", "upper"]
    titles = ["name", "prediction", *uncertainty_columns, "model", "flags", *_READING_COLUMNS]
    source_by_title = {
        f"input {title}" if find_column(title, titles) else title: title for title in copied_columns
    }
    warnings_by_position: dict[int, list[str]] = {}
    errors_by_position = {}
    for problem in data.problems:
        if problem.position is not None and problem.severity == "error":
            location = {"name": problem.name, "file": problem.file, "row": problem.row}
            errors_by_position[problem.position] = location | {"error": problem.cause}
        elif problem.position is not None:
            warnings_by_position.setdefault(problem.position, []).append(problem.cause)
    parts = [pd.DataFrame.from_dict(errors_by_position, orient="index")] if errors_by_position else []
    if len(data):
        positions, files, rows = zip(*data.origins, strict=True)
        table = model.predict_table(data.molecules, coverage).set_axis(positions)
        if model.class_labels_:  # otherwise the NaN of an unreadable row would turn the class 1 into 1.0
            table["prediction"] = table["prediction"].astype(object)
        if "error" in table:
            table["error"] = table["error"].replace("", None)
        table = table.assign(
            warnings=["; ".join(warnings_by_position.get(position, ())) for position in positions],
            formula=[molecule.formula for molecule in data],
            file=files,
            row=rows,
        )
        for title, source in source_by_title.items():
            table[title] = [cell_to_text(molecule.values.get(source)) for molecule in data]
        parts.append(table)
    return pd.concat(parts or [pd.DataFrame()]).reindex(columns=[*titles, *source_by_title]).sort_index()
