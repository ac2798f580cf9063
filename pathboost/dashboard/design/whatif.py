"""The What if view: swap a metal or a ligand, compare the predictions, and rank all swaps."""

from functools import lru_cache

import streamlit as st

from pathboost.dashboard import query_params
from pathboost.dashboard.explain.comparison import show_difference, show_pair_structures
from pathboost.dashboard.score_formatting import build_score_column_config
from pathboost.dashboard.widgets import escape_markdown, show_table
from pathboost.design.parents import to_designable
from pathboost.design.tables import list_input_columns
from pathboost.molecules.chemistry.rdkit_conversion import to_smiles
from pathboost.molecules.molecule import Molecule
from pathboost.study.descriptions import describe_prediction, format_target_value
from pathboost.study.explainer import Explainer
from pathboost.study.whatif import Swap, toward

# Return the same objects on every rerun, because the explainer's caches are keyed by identity.
_strip_geometry = lru_cache(maxsize=64)(to_designable)
_apply_swap = lru_cache(maxsize=256)(lambda swap: swap.build_molecule())


def show_what_if(explainer: Explainer, start: Molecule) -> None:
    """Show one swap of `start`, set by the query parameters "part" and "new", after the swaps in "kept"."""
    molecule = _strip_geometry(start)
    kept_labels: list[str] = []
    for label in st.query_params.get_all("kept"):
        if swap := next((swap for swap in explainer.list_swaps(molecule) if swap.label == label), None):
            molecule = _apply_swap(swap)
            kept_labels.append(label)
    swaps = explainer.list_swaps(molecule) if molecule.is_chemical else []
    if not swaps:
        st.info(
            "What if swaps a metal or a ligand, and there is none to swap here. Try its Substituents instead."
        )
        return
    shared_parts = _list_shared_parts(explainer, swaps)
    parts = sorted(dict.fromkeys(swap.removed for swap in swaps), key=shared_parts.__contains__)
    part = query_params.get_option("part", parts)
    options = {swap.added: swap for swap in swaps if swap.removed == part}
    swap = options[query_params.get_option("new", list(options))]
    changed = _apply_swap(swap)

    control_column, result_column = st.columns([4, 5], gap="medium")
    with control_column:
        with st.container(horizontal=True):
            query_params.show_selectbox("Replace", "part", parts, part, resets=("new", "show"))
            query_params.show_selectbox("With", "new", list(options), swap.added, resets=("show",))
        st.caption(_describe_swap(explainer, swap, molecule, changed))
        cleared = dict.fromkeys(("part", "new", "show"))
        with st.container(horizontal=True):
            keep = cleared | {"kept": [*kept_labels, swap.label]}
            st.button("Keep it and change more", on_click=query_params.set_values, kwargs=keep)
            if kept_labels:
                undo = cleared | {"kept": kept_labels[:-1]}
                st.button(
                    f"Undo {escape_markdown(kept_labels[-1])}", on_click=query_params.set_values, kwargs=undo
                )
    pair = (molecule, changed)
    names = (", ".join(kept_labels) or "Before", swap.label)
    with result_column:
        _show_predictions(explainer, molecule if kept_labels else start, molecule, changed)
        show_pair_structures(explainer, pair, names)
        st.code(to_smiles(changed), language=None)
    show_difference(explainer, pair, names)
    # Rendered last, so that the drawings appear before all swaps have been scored.
    with control_column:
        _show_ranking(explainer, molecule, swap)


def _list_shared_parts(explainer: Explainer, swaps: list[Swap]) -> list[str]:
    """Return the names of the ligands that `swaps` remove although every complex in the data has them."""
    shared_hashes = explainer.ligand_pool.shared_hashes if explainer.ligand_pool else ()
    return list(dict.fromkeys(swap.removed for swap in swaps if swap.ligand_hash in shared_hashes))


def _show_predictions(explainer: Explainer, original: Molecule, before: Molecule, after: Molecule) -> None:
    """Show the predictions before and after a swap, and for `original` if its geometry model differs.

    `before` is `original` without its coordinates.
    """
    shown = {"Before": before, "After": after}
    if models_differ := explainer.predict(original)["model"] != explainer.predict(before)["model"]:
        shown = {
            "Before, with its geometry": original,
            "Before, from connectivity": before,
            "After, from connectivity": after,
        }
    with st.container(border=True, gap=None):
        for column, (label, molecule) in zip(st.columns(len(shown)), shown.items(), strict=True):
            value = format_target_value(explainer.run, explainer.predict(molecule)["prediction"])
            uncertainty = describe_prediction(explainer, molecule).removeprefix(value)
            column.markdown(
                f":small[{label}]  \n**{escape_markdown(value)}**  \n{escape_markdown(uncertainty)}"
            )
        if models_differ:
            st.caption("A swap has no geometry, so it is compared with the value from connectivity.")


def _list_tracked_fields(explainer: Explainer) -> list[str]:
    """Return the fields of `Molecule` to compare across a swap. Multiplicity counts if the model uses it."""
    return ["charge", "multiplicity"] if explainer.model.uses_multiplicity_ else ["charge"]


def _describe_swap(explainer: Explainer, swap: Swap, before: Molecule, after: Molecule) -> str:
    """Return a caption with the assumptions of `swap` and any change in charge or multiplicity."""
    text = f"**This replaces one of the {swap.copy_count} identical ligands.** " * (swap.copy_count > 1)
    text += "Both are scored from their connectivity alone, and the metal keeps its oxidation state."
    for name in _list_tracked_fields(explainer):
        old = getattr(before, name)
        new = getattr(after, name)
        number_format = "+d" if name == "charge" else "d"
        if old != new:
            text += f" **The {name} goes from {old:{number_format}} to {new:{number_format}}.**"
    return text.replace("+0", "0")


def _show_ranking(explainer: Explainer, molecule: Molecule, current: Swap) -> None:
    """Show all swaps of `molecule`, sorted by distance to a goal value. Selecting a row applies it."""
    run = explainer.run
    swaps = explainer.list_swaps(molecule)
    scored = explainer.score_swaps(molecule)
    tracked_fields = _list_tracked_fields(explainer)
    title = f"probability of {explainer.outcome_label}" if run.is_classifier else run.axis_title
    with st.container(horizontal=True, vertical_alignment="bottom"):
        goal = st.number_input(
            f"Rank all swaps toward this {escape_markdown(title)}",
            value=None,
            format="%g",
            placeholder="Highest first",
            key="goal",
            bind="query-params",
            width=400,
        )
        keep_charge_and_spin = st.toggle(
            "Same charge" + " and spin" * ("multiplicity" in tracked_fields), key="same", bind="query-params"
        )
        exclude_flagged = st.toggle("No flags", key="trusted", bind="query-params")
        locked_parts = _list_shared_parts(explainer, swaps)
        label = f"Keep {escape_markdown(', '.join(locked_parts))}"
        help_text = "Every complex in the data has it."
        if locked_parts and not st.toggle(
            label, True, key="keep-shared", bind="query-params", help=help_text
        ):
            locked_parts = []
    ranked = toward(scored, scored["score"].max() if goal is None else goal)
    ranked = ranked[[swaps[row].removed not in locked_parts for row in ranked.index]]
    if keep_charge_and_spin:
        for name in tracked_fields:
            ranked = ranked[ranked[name].isna() | (ranked[name] == getattr(molecule, name))]
    if exclude_flagged:
        ranked = ranked[ranked["flags"] == ""]
    if ranked.empty:
        st.info("No swap is left with these filters.")
        return
    columns = ["swap", "prediction", "score", "change", "lower", "upper", *tracked_fields, "flags", "smiles"]
    shown = ranked[scored.dropna(axis=1, how="all").filter(columns).columns]
    shown = (
        shown.rename(columns={"score": "probability"}) if run.is_classifier else shown.drop(columns="score")
    )
    shown = shown.assign(
        **{
            title: molecule.values.get(title)
            for title in list_input_columns([explainer.model])
            if title not in shown
        }
    )
    # A selection holds row numbers, so each ordering of the rows needs a table widget of its own.
    key = f"swaps-{hash(tuple(ranked['swap']))}"

    def on_select(rows: list[int]) -> None:
        for row in rows:
            swap = swaps[ranked.index[row]]
            query_params.set_values(part=swap.removed, new=swap.added, show=None)

    show_table(
        shown,
        "swaps",
        **query_params.bind_row_selection(key, ranked["swap"] == current.label, on_select),
        height=250,
        selection_mode="single-row",
        column_config=build_score_column_config(shown),
    )
    st.caption(f"{len(shown):,} swaps. Tick one to see it. The model cannot tell what can be made.")
