"""The Predict page's fields for the columns of the training table. Their values are kept in the URL."""

from collections.abc import Sequence

import streamlit as st

from pathboost.dashboard import query_params
from pathboost.dashboard.explain.scope import SELECTION_PARAMETERS
from pathboost.dashboard.widgets import escape_markdown
from pathboost.molecules.tables.number_parsing import cell_to_text
from pathboost.study.run import Run
from pathboost.study.saved import read_metadata

# Query parameters that refer to the current input, and are cleared when it changes.
INPUT_DEPENDENT_PARAMETERS = ("row", *SELECTION_PARAMETERS)
_MAX_OPTIONS = 2000
_ROLE_KEYS = ("metal_column", "charge", "multiplicity", "oxidation_state", "counterion")


def has_ligand_columns(run: Run) -> bool:
    """Return whether the training table gave a molecule in several columns, or as ligands without their metal."""
    reading = read_metadata(run.model).read_options
    titles = reading.get("smiles") or ()
    return len(titles) > 1 or bool(titles and (reading.get("metal") or reading.get("metal_column")))


def list_form_columns(run: Run) -> list[str]:
    """Return the titles of the training table's columns that built the molecule or were further inputs."""
    reading = read_metadata(run.model).read_options
    titles = [*reading.get("smiles", ()), *map(reading.get, _ROLE_KEYS), *(run.model.columns or ())]
    return [title for title in dict.fromkeys(titles) if title]


def choose_cells(run: Run, titles: Sequence[str]) -> dict[str, str]:
    """Show a field per title, which offers the column's training values and takes new ones. Return the texts."""
    cells = {}
    with st.grid(3, min_column_width=220):
        for title in titles:
            parameter = get_parameter_name(title)
            cells[title] = st.query_params.get(parameter, "")
            query_params.show_selectbox(
                escape_markdown(title),
                parameter,
                list(dict.fromkeys(filter(None, [cells[title], *_list_values(run.key, title, run)]))),
                cells[title] or None,
                resets=INPUT_DEPENDENT_PARAMETERS,
                index=None,
                accept_new_options=True,
                placeholder="Pick or type",
            )
    return cells


def fill_example_cells(run: Run, titles: Sequence[str]) -> None:
    """Set the fields of `titles` to the cells of the example row, if `run` has data."""
    if run.data is not None:
        row = run.data.table.iloc[get_example_row(run)]
        cells = {get_parameter_name(title): cell_to_text(row.get(title)) or None for title in titles}
        query_params.set_values(**cells)


def get_example_row(run: Run) -> int:
    """Return the first test row of `run.data`, or else its first row."""
    return int(run.is_test.argmax())


def get_parameter_name(title: str) -> str:
    """Return the query parameter that holds the cell of the column `title`."""
    return f"column {title}"


@st.cache_data(max_entries=64, show_spinner=False)
def _list_values(run_key: str, title: str, _run: Run) -> list[str]:
    """Return the most frequent cells of the column `title` of the run's data, as text."""
    if _run.data is None or title not in _run.data.table:
        return []
    return [cell_to_text(cell) for cell in _run.data.table[title].value_counts().index[:_MAX_OPTIONS]]
