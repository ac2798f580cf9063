"""The form that locks each ligand of the parent, or gives it a list of replacements."""

from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import streamlit as st

from pathboost.dashboard import query_params
from pathboost.dashboard.data.importing import store_files
from pathboost.dashboard.widgets import escape_markdown, is_dark_theme
from pathboost.design.ligand_files import fit_ligands, read_ligand_files
from pathboost.design.parents import LigandSet, list_ligand_sets
from pathboost.design.replacements import DEFAULT_LIST_LENGTH, LigandInput, LigandPool, select_replacements
from pathboost.molecules.ligands import build_common_ligands
from pathboost.molecules.molecule import Molecule
from pathboost.plots.depiction.ligand_sketch import draw_ligand
from pathboost.study.scale import format_count

_SKETCH_SIZE = (220, 130)
_MAX_LIST_LENGTH = 2000
_MAX_SHOWN_MESSAGES = 5


class Source(StrEnum):
    """Where the list of one ligand comes from."""

    DATA = "Ligands of the data"
    LIBRARY = "The built-in library"
    OWN = "My own list"
    LOCKED = "Locked"


def choose_replacements(
    parent: Molecule, pool: LigandPool | None
) -> tuple[dict[Molecule, list[Molecule]], bool]:
    """Show a card per ligand of `parent`. Return the lists, and whether copies are replaced separately."""
    ligand_sets = list_ligand_sets(parent)
    cards = st.grid(3, min_column_width=230)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        limit = st.number_input(
            "Most ligands per list",
            2,
            _MAX_LIST_LENGTH,
            DEFAULT_LIST_LENGTH,
            step=50,
            key="length",
            bind="query-params",
            help="Of the data's ligands, the most frequent come first.",
            width=170,
        )
        filters = {
            "limit": limit,
            "same_charge": st.toggle("Same charge", True, key="same-charge", bind="query-params"),
            "same_donors": st.toggle("Same donor atoms", key="same-donors", bind="query-params"),
        }
        mix_copies = any(len(each.sites) > 1 for each in ligand_sets) and st.toggle(
            "Replace equal ligands separately", key="mix", bind="query-params"
        )
    replacements = {}
    for ligand_set in ligand_sets:
        with cards, st.container(border=True):
            if ligands := _choose_list(ligand_set, pool, filters):
                replacements[ligand_set.ligand] = ligands
    return replacements, mix_copies


def _choose_list(ligand_set: LigandSet, pool: LigandPool | None, filters: dict[str, Any]) -> list[Molecule]:
    """Show the card of one ligand, and return its list, which is empty if it is locked."""
    ligand, graph_hash, sites = ligand_set
    key = f"{graph_hash:x}"[:8]
    is_shared = pool is not None and graph_hash in pool.shared_hashes
    options = [source.value for source in Source if pool is not None or source is not Source.DATA]
    source = query_params.get_option(f"list-{key}", [Source.LOCKED.value] * is_shared + options)
    st.image(draw_ligand(ligand, ligand.name, _SKETCH_SIZE, is_dark_theme()))
    label = escape_markdown(ligand.name + f" ×{len(sites)}" * (len(sites) > 1))
    query_params.show_selectbox(label, f"list-{key}", options, source)
    if source == Source.LOCKED:
        st.caption("Every complex in the data has it." if is_shared else "It stays in every candidate.")
        return []
    if source == Source.OWN:
        return _read_own_list(ligand, key)
    source_pool = pool if source == Source.DATA else None
    ligands = _select_ligands(graph_hash, id(source_pool), filters, ligand, source_pool)[1]
    by_name = {each.name: each for each in ligands}
    parameter = f"only-{key}"
    selected = st.session_state[parameter] = [
        name for name in st.query_params.get_all(parameter) if name in by_name
    ]
    st.multiselect(
        "Only these",
        list(by_name),
        key=parameter,
        placeholder=f"{'All' if len(ligands) < filters['limit'] else 'The commonest'} {len(ligands):,}, or pick some",
        label_visibility="collapsed",
        on_change=lambda: query_params.set_values(**{parameter: st.session_state[parameter]}),
    )
    return [by_name[name] for name in selected] or ligands


def _read_own_list(original: Molecule, key: str) -> list[Molecule]:
    """Show a text area and an uploader, and return their ligands that can replace `original`."""
    text = st.text_area(
        "SMILES or names, one to a line",
        key=f"own-{key}",
        bind="query-params",
        max_chars=2000,
        help="Write each ligand with its charge. To choose its donors, mark them as in [S-:1]C#N.",
    )
    files = st.file_uploader(
        "Or a file of ligands or complexes", accept_multiple_files=True, key=f"upload-{key}"
    )
    ligands, messages = _fit_own_list(key, text, [(file.name, file.getvalue()) for file in files], original)
    if messages:
        lines = "\n".join(f"- {escape_markdown(message)}" for message in messages[:_MAX_SHOWN_MESSAGES])
        st.warning(f"Left out: {len(messages):,}\n{lines}")
    st.caption(format_count(len(ligands), "ligand") if ligands else "With an empty list, it is locked.")
    return ligands


@st.cache_resource(max_entries=16, ttl="1h", show_spinner="Reading the ligands")
def _fit_own_list(
    key: str, text: str, files: Sequence[tuple[str, bytes]], _original: Molecule
) -> tuple[list[Molecule], list[str]]:
    items: list[LigandInput] = [line for line in text.splitlines() if line.strip()]
    messages: list[str] = []
    if files:
        with TemporaryDirectory() as directory:
            file_items, messages = read_ligand_files(*store_files(Path(directory), list(files)))
        items += file_items
    ligands, fit_messages = fit_ligands(items, _original)
    return ligands, messages + fit_messages


@st.cache_resource(max_entries=64, ttl="1h", show_spinner=False)
def _select_ligands(
    graph_hash: int, pool_id: int, filters: dict[str, Any], _original: Molecule, _pool: LigandPool | None
) -> tuple[LigandPool | None, list[Molecule]]:
    """Return `_pool` too, so that its id is not reused while the entry exists. None selects the library."""
    ligands = build_common_ligands().values() if _pool is None else _pool.ligands
    return _pool, select_replacements(_original, ligands, **filters)
