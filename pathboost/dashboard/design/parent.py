"""The choice of the molecule that a design starts from, and links that carry one to the Design page."""

from collections.abc import Sequence
from dataclasses import replace

import streamlit as st

from pathboost.dashboard import query_params, state
from pathboost.dashboard.explain.input_fields import choose_cells, get_parameter_name
from pathboost.dashboard.explain.molecule_picker import choose_row
from pathboost.dashboard.explain.scope import SELECTION_PARAMETERS
from pathboost.dashboard.widgets import escape_markdown
from pathboost.design.parents import read_designables, set_inputs
from pathboost.design.tables import list_input_columns
from pathboost.exceptions import InputError
from pathboost.molecules.chemistry.rdkit_conversion import to_smiles
from pathboost.molecules.molecule import Molecule
from pathboost.molecules.tables.number_parsing import cell_to_text
from pathboost.study.descriptions import describe_observation
from pathboost.study.explainer import Explainer
from pathboost.study.run import Run

# Query parameters that refer to the parent or to one of its products.
PARENT_DEPENDENT_PARAMETERS = ("kept", "part", "new", "substitution", "candidate", *SELECTION_PARAMETERS)
_WHAT_IF_PARAMETERS = ("part", "new", "goal", "same", "trusted", "class")


def choose_parent(explainer: Explainer) -> Molecule | None:
    """Show the widgets for the query parameters "molecule" (a row) and "parent" (a SMILES, which wins)."""
    run = explainer.run
    data = explainer.data
    text = st.query_params.get("parent", "").strip()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if data is not None:
            row = choose_row(
                "Start from",
                data.molecules,
                run.key if run.data is not None else state.get_dataset_key(),
                default_row=None if text else int(run.is_test.argmax()) if run.data is not None else 0,
                resets=("parent", *PARENT_DEPENDENT_PARAMETERS),
                notes=_list_observations(run.key, run),
            )
        st.session_state["parent"] = text
        st.text_input(
            "Or from a SMILES" if data is not None else "Start from this SMILES",
            key="parent",
            placeholder="A whole molecule. To draw or upload one, use Predict.",
            on_change=_on_smiles_change,
        )
    if text:
        cells = choose_cells(run, list_input_columns([run.model])) if run.model.columns else {}
        if run.model.uses_multiplicity_:
            multiplicity = st.number_input(
                "Multiplicity",
                1,
                value=None,
                placeholder="Unknown",
                key="multiplicity",
                bind="query-params",
                width=150,
            )
            cells["multiplicity"] = cell_to_text(multiplicity)
        molecule = _read_smiles(run.key, text, cells, run)
        for note in molecule.notes:
            st.warning(escape_markdown(note[:1].upper() + note[1:]), icon=":material/warning:")
        return molecule
    return None if data is None or row is None else data.molecules[row]


def show_input_values(molecule: Molecule, runs: Sequence[Run]) -> None:
    """State the cells of the parent's row that every designed molecule takes over."""
    if titles := list_input_columns([run.model for run in runs]):
        cells = [f"{title}: {cell_to_text(molecule.values.get(title)) or 'not given'}" for title in titles]
        st.caption(escape_markdown(f"As for the starting molecule, {'; '.join(cells)}."))


def build_link_parameters(run: Run, molecule: Molecule) -> dict[str, str]:
    """Return the query parameters with which the Design page starts from `molecule`."""
    if run.data is not None and molecule in run.data.molecules:
        return {"molecule": str(run.data.molecules.index(molecule))}
    cells = {
        get_parameter_name(title): molecule.values.get(title) for title in list_input_columns([run.model])
    }
    cells |= {"parent": to_smiles(molecule), "multiplicity": molecule.multiplicity}
    return {name: text for name, cell in cells.items() if (text := cell_to_text(cell))}


def show_design_link(run: Run, molecule: Molecule) -> None:
    """Link to What if for `molecule`, or go there at once if the URL is one of its former address on Predict."""
    if not molecule.is_chemical:
        return
    parameters = build_link_parameters(run, molecule)
    if st.query_params.get("ask") == "What if":
        names = ("kept", *_WHAT_IF_PARAMETERS, *SELECTION_PARAMETERS)
        carried = {name: st.query_params.get_all(name) for name in names if name in st.query_params}
        state.switch_page("design", task="What if", **parameters, **carried)
    state.show_page_link(
        "design", "What if…", task="What if" if molecule.metals else "Substituents", **parameters
    )


@st.cache_resource(max_entries=16, ttl="2h", show_spinner=False)
def _list_observations(run_key: str, _run: Run) -> list[str]:
    return [describe_observation(_run, row) for row in _run.predictions.index]


def _on_smiles_change() -> None:
    cleared = dict.fromkeys(("molecule", *PARENT_DEPENDENT_PARAMETERS))
    query_params.set_values(parent=st.session_state["parent"].strip() or None, **cleared)


@st.cache_resource(max_entries=32, ttl="1h", show_spinner=False)
def _read_smiles(run_key: str, text: str, cells: dict[str, str], _run: Run) -> Molecule:
    """Return the same object for the same input, because the explainer's caches are keyed by identity."""
    try:
        molecule = read_designables([text], _run.model)[0]
    except InputError as error:
        raise InputError(f"This SMILES cannot be used: {str(error).partition(': ')[2]}") from error
    return set_inputs(replace(molecule, name="Your molecule"), cells, list_input_columns([_run.model]))
