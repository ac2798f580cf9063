"""Input of molecules on the Predict page: typed, picked, drawn or uploaded, and read as the training table was."""

import json
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import streamlit as st

from pathboost.dashboard import query_params, state
from pathboost.dashboard.data.importing import store_files
from pathboost.dashboard.explain.input_fields import (
    INPUT_DEPENDENT_PARAMETERS,
    choose_cells,
    fill_example_cells,
    get_example_row,
    has_ligand_columns,
    list_form_columns,
)
from pathboost.dashboard.identity import generate_id
from pathboost.dashboard.widgets import show_problem_table
from pathboost.locations import ASSETS
from pathboost.molecules.chemistry.rdkit_conversion import to_smiles
from pathboost.molecules.dataset import Dataset
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.reading import read_dataset, read_rows
from pathboost.molecules.tables.column_detection import find_column
from pathboost.molecules.tables.number_parsing import parse_number
from pathboost.plots.templating import read_vendored_script
from pathboost.study.run import Run
from pathboost.study.saved import get_prediction_read_options
from pathboost.study.scale import format_count

_MAX_SMILES_IN_URL = 2000  # characters; the server rejects very long URLs
# In the page state. An uploader that is shown again gets a new key, so it cannot return files that it does not list.
_UPLOADER_KEY = "uploader-key"
_CISPLATIN = "[NH3]->[Pt](<-[NH3])(Cl)Cl cisplatin"

type NamedValues = tuple[tuple[str, Any], ...]  # a hashable dict


def choose_linked_molecule(run: Run) -> Molecule | None:
    """Return the data row in the query parameter "molecule", if any, and show a button that clears it."""
    if run.data is None or (row := query_params.get_index("molecule", len(run.data))) is None:
        return None
    state.get_page_state().pop(_UPLOADER_KEY, None)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown("Starting from a molecule of the data set.", width="content")
        cleared = dict.fromkeys(("molecule", *INPUT_DEPENDENT_PARAMETERS))
        st.button("Use other molecules", on_click=query_params.set_values, kwargs=cleared)
    return run.data.molecules[row]


def choose_molecules(run: Run) -> Dataset | None:
    """Show the input widgets and any read problems. Returns the same object on every rerun with the same input."""
    input_methods = {
        "Type SMILES": _read_typed_smiles,
        "Draw": _read_drawn_molecule,
        "Upload": _read_uploaded_files,
    }
    if has_ligand_columns(run):
        input_methods = {"Ligands": _read_form} | input_methods
    if run.data is not None and not run.data.molecules[0].is_chemical:
        input_methods = {"Upload": _read_uploaded_files}
    method = query_params.show_segmented_control(
        "Input", "input", list(input_methods), resets=INPUT_DEPENDENT_PARAMETERS
    )
    if method != "Upload":
        state.get_page_state().pop(_UPLOADER_KEY, None)
    data = input_methods[method](run)
    if data is None:
        return None
    if len(problems := data.tabulate_problems()):
        error_count = int((problems["severity"] == "error").sum())
        counts = {"error": error_count, "warning": len(problems) - error_count}
        summary = "Reading: " + ", ".join(
            format_count(count, noun) for noun, count in counts.items() if count
        )
        with st.expander(summary, expanded=True, icon=":material/warning:"):
            show_problem_table(problems)
    if not len(data) or method == "Ligands":
        return data
    return _fill_missing_values(data, *_collect_missing_values(run, data))


def _read_form(run: Run) -> Dataset | None:
    """Show a field for each column that the model reads, and read their texts as one row of a table."""
    titles = list_form_columns(run)
    cells = choose_cells(run, titles)
    if any(cells[title] for title in get_prediction_read_options(run.model, {})["reading"]["smiles"]):
        return _read_row(run.key, cells, run)
    if run.data is not None:
        st.button("Try an example", on_click=fill_example_cells, args=[run, titles])
    return None


def _read_typed_smiles(run: Run) -> Dataset | None:
    st.session_state.setdefault("smiles", st.query_params.get("smiles", ""))
    input_column, button_column = st.columns([5, 1], vertical_alignment="bottom")
    text = input_column.text_area(
        "SMILES, one to a line, each with an optional name after a space",
        key="smiles",
        persist_state="session",
        placeholder=_CISPLATIN if any(run.model.metals_) else "CC(=O)Oc1ccccc1C(=O)O aspirin",
        help="Bonds to a metal can be plain or dative (->). The charge is the sum of the formal charges.",
        height=80,
    )
    query_params.set_values(smiles=text if 0 < len(text) <= _MAX_SMILES_IN_URL else None)
    with button_column:
        # The text area submits when it loses focus, so the button needs no callback.
        st.button("Predict", type="primary", width="stretch")
        if not text.strip() and (example := _get_example_smiles(run)):
            st.button("Try an example", on_click=_fill_example, args=[run, example], width="stretch")
    return _read_input(run, text, [("typed.smi", text.encode())]) if text.strip() else None


def _fill_example(run: Run, smiles_line: str) -> None:
    st.session_state["smiles"] = smiles_line
    fill_example_cells(run, run.model.columns or ())


def _read_drawn_molecule(run: Run) -> Dataset | None:
    editor = st.components.v2.component("editor", js=_build_editor_script())
    previous = st.session_state.get("drawn", "")
    molfile = editor(key="editor", data={"molfile": previous}, on_molfile_change=lambda: None)["molfile"]
    st.caption(
        "To change an atom, point at it, type its symbol (such as Pt) and press Enter. A dashed bond to a "
        "metal is dative (an ammine); click it to make it plain (an alkyl). Hydrogens are filled in."
    )
    molfile = st.session_state["drawn"] = previous if molfile is None else molfile
    return _read_input(run, molfile, [("drawn.mol", molfile.encode())]) if molfile else None


def _read_uploaded_files(run: Run) -> Dataset | None:
    files = st.file_uploader(
        "Structures, or a table with the same columns as the training table, in any format that Data reads",
        accept_multiple_files=True,
        key=state.get_page_state().setdefault(_UPLOADER_KEY, f"upload-{generate_id()}"),
    )
    key = " ".join(file.file_id for file in files)
    return _read_input(run, key, ((file.name, file.getvalue()) for file in files)) if files else None


def _read_input(run: Run, key: str, files: Iterable[tuple[str, bytes]]) -> Dataset:
    """Read `files`, (name, content) pairs that `key` identifies. A new `key` clears the old selections."""
    if st.session_state.setdefault("input-key", key) != key:
        st.session_state["input-key"] = key
        query_params.set_values(**dict.fromkeys(INPUT_DEPENDENT_PARAMETERS))
    return _read_files(run.key, key, files, run)


def _get_example_smiles(run: Run) -> str:
    """Return an example input line, from a test molecule if there is one, or "" if none fits the model."""
    if run.data is None:
        return _CISPLATIN if any(run.model.metals_) else ""
    molecule = run.data.molecules[get_example_row(run)]
    return f"{to_smiles(molecule)} example"


def _collect_missing_values(run: Run, data: Dataset) -> tuple[NamedValues, NamedValues]:
    """Show widgets for the model inputs that `data` lacks.

    Returns (name, value) pairs for the fields of `Molecule`, and (name, text) pairs for the table columns.
    """
    model = run.model
    fields = {}
    with st.container(horizontal=True):
        if any(model.metals_) and data.molecules[0].is_chemical:
            for field, min_value in (("charge", None), ("multiplicity", 1)):
                is_missing = any(getattr(molecule, field) is None for molecule in data)
                if is_missing and getattr(model, f"use_{field}"):
                    fields[field] = st.number_input(
                        field.capitalize(),
                        min_value=min_value,
                        value=None,
                        step=1,
                        placeholder="Unknown",
                        width=150,
                        key=field,
                        bind="query-params",
                        help="For the molecules that do not state their own.",
                    )
    missing_titles = [title for title in model.columns or () if find_column(title, list(data.table)) is None]
    columns = choose_cells(run, missing_titles) if missing_titles else {}
    return tuple(fields.items()), tuple(columns.items())


@lru_cache(maxsize=16)
def _fill_missing_values(data: Dataset, fields: NamedValues, columns: NamedValues) -> Dataset:
    """Return `data` with `columns` added to its molecules, and `fields` set where they are None."""
    cells = {name: _parse_cell(text.strip()) for name, text in columns}
    molecules = [
        replace(
            molecule,
            values={**molecule.values, **cells},
            **{name: value for name, value in fields if getattr(molecule, name) is None},
        )
        for molecule in data
    ]
    return replace(data, molecules=molecules)


def _parse_cell(text: str) -> float | str | None:
    """Return `text` as a number if possible, or None if it is empty."""
    number = parse_number(text)
    return text or None if number is None else number


@st.cache_resource(max_entries=16, ttl="1h", show_spinner="Reading the molecules")
def _read_files(run_key: str, key: str, _files: Iterable[tuple[str, bytes]], _run: Run) -> Dataset:
    """Read (name, content) pairs as a data set. The cache uses only `run_key` and `key`."""
    with TemporaryDirectory() as directory:
        sources = store_files(Path(directory), list(_files))
        return read_dataset(*sources, **get_prediction_read_options(_run.model, {}))


@st.cache_resource(max_entries=16, ttl="1h", show_spinner="Building the complex")
def _read_row(run_key: str, cells: dict[str, str], _run: Run) -> Dataset:
    return read_rows([cells], **get_prediction_read_options(_run.model, {}))


@cache
def _build_editor_script() -> str:
    """Return editor.js, preceded by the source of OpenChemLib as the constant LIBRARY."""
    source = json.dumps(read_vendored_script("openchemlib.js"))
    return f"const LIBRARY = {source};\n{(ASSETS / 'editor.js').read_text(encoding='utf-8')}"
