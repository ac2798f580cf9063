"""The explanation of one molecule's prediction: a drawing linked to a waterfall of its groups, paths or terms."""

import pandas as pd
import streamlit as st

from pathboost.dashboard import query_params, state
from pathboost.dashboard.explain.drawings import CARD_SIZE, Card, show_drawings, show_molecule_gallery
from pathboost.dashboard.explain.elements import show_effect_table
from pathboost.dashboard.explain.scope import SELECTION_PARAMETERS as SELECTION_PARAMETERS
from pathboost.dashboard.explain.scope import open_row, read_scope, show_scope_controls, show_waterfall
from pathboost.dashboard.explain.structure import ColouredMolecule, View, choose_view, show_structures
from pathboost.dashboard.widgets import escape_markdown, is_dark_theme
from pathboost.explain.contributions import Explanation
from pathboost.explain.groups import GroupKind
from pathboost.molecules.molecule import Molecule
from pathboost.plots.charts.waterfall import plot_explanation_waterfall
from pathboost.plots.colouring import colour_rows, draw_input_molecules, select_drawn_rows
from pathboost.plots.drawing import Colouring, draw_thumbnail, format_atom_name
from pathboost.study.descriptions import (
    describe_metal_centre,
    describe_observation,
    format_interval,
    format_target_value,
)
from pathboost.study.explainer import Explainer
from pathboost.study.fitting import INTERVAL_COVERAGE
from pathboost.study.levels import Level, Scope, tabulate_atom
from pathboost.study.scale import ScaleKind, format_path

VALUE_COLUMN = st.column_config.NumberColumn(format="%.4g")
_DEFAULT_BAR_COUNT = 12


def show_prediction(explainer: Explainer, molecule: Molecule, row: int | None = None) -> None:
    """Show the prediction and its applicability flags, and the observed value if `row` is given."""
    run = explainer.run
    predicted = explainer.predict(molecule)

    with st.container(horizontal=True, gap="large"):
        prediction = format_target_value(run, predicted["prediction"])
        st.metric(f"Predicted {escape_markdown(run.target)}", escape_markdown(prediction), width="content")
        if run.is_classifier:
            probability = predicted[f"p({explainer.target_class})"]
            label = f"Probability of {escape_markdown(explainer.outcome_label)}"
            st.metric(label, f"{probability:.1%}", width="content")
        elif interval := format_interval(predicted):
            st.metric(f"{INTERVAL_COVERAGE:.0%} interval", interval, width="content")
        if row is not None:
            split_label = "a test molecule" if run.is_test[row] else "used in training"
            observed = describe_observation(run, row)
            st.metric(f"Observed ({split_label})", escape_markdown(observed), width="content")
        st.metric("Predicted from", str(predicted["model"]).capitalize(), width="content")
    show_metal_centre(molecule)
    show_flags(explainer.explain(molecule))
    if molecule.notes:
        st.caption(escape_markdown(f"When it was read: {'; '.join(molecule.notes)}"))


def show_metal_centre(molecule: Molecule) -> None:
    """Show a caption that describes the metal centre, if there is one."""
    if text := describe_metal_centre(molecule):
        help_text = "Worked out from the bonds and the charge. If it is not what you expect, check those two."
        st.caption(escape_markdown(text), help=help_text)


def show_flags(explanation: Explanation) -> None:
    """Warn if the molecule is outside the model's applicability domain."""
    if explanation.flags:
        flags = escape_markdown("; ".join(explanation.flags))
        st.warning(f"Treat with care: {flags}", icon=":material/warning:")


def choose_atom_colouring() -> bool:
    """Show the toggle for the query parameter "atoms", and return whether to colour each atom by its own value."""
    return st.toggle("Colour by atom", key="atoms", bind="query-params")


# As a fragment, a click does not rerun the rest of the page, whose select boxes are slow to render.
@st.fragment
def show_explanation(explainer: Explainer, molecule: Molecule) -> None:
    """Show the drawing and the contributions. `SELECTION_PARAMETERS` select a part of the molecule."""
    left, right = st.columns(2, gap="medium")
    with left, st.container(horizontal=True, vertical_alignment="center"):
        view = choose_view([molecule])
        colours_atoms = choose_atom_colouring()
    atom = query_params.get_index("atom", molecule.n_atoms)
    if atom is None:
        scope = read_scope(explainer, [molecule])
        table = explainer.get_table(molecule, scope)
    else:
        scope = Scope(Level.TERMS)
        table = tabulate_atom(explainer.explain(molecule), molecule, atom)
    with left:
        _show_structure(explainer, molecule, scope, table, view, colours_atoms, atom)
        show_input_molecules(explainer, molecule, key="input-molecules")
    with right:
        if atom is None:
            show_scope_controls(explainer, [molecule], scope)
            _show_contributions(explainer, molecule, scope, table)
            _show_cross_link(explainer, molecule, scope)
        else:
            _show_atom_terms(explainer, molecule, atom, table)


def show_input_molecules(explainer: Explainer, molecule: Molecule, key: str) -> None:
    """Draw the molecule of each SMILES input column, coloured by its terms."""
    drawings = draw_input_molecules(explainer, molecule, is_dark_theme())
    if drawings:
        show_drawings([Card(svg, title, title) for title, svg in drawings.items()], key)


def show_similar_molecules(explainer: Explainer, molecule: Molecule) -> None:
    """Show the four training molecules that are most similar to `molecule`, if the run has data."""
    data = explainer.run.data
    if data is None:
        return
    help_text = "By the atom environments, out to two bonds, that they share (Tanimoto similarity)."
    st.subheader("The most similar training molecules", anchor=False, help=help_text)
    drawings = {
        row: (draw_thumbnail(data.molecules[row], CARD_SIZE, is_dark_theme()), f"{similarity:.0%} similar")
        for row, similarity in explainer.find_similar_molecules(molecule, 4).items()
    }
    show_molecule_gallery(explainer, drawings, "similar")


def _show_structure(
    explainer: Explainer,
    molecule: Molecule,
    scope: Scope,
    table: pd.DataFrame,
    view: View,
    colours_atoms: bool,
    atom: int | None,
) -> None:
    """Draw the largest or selected rows of `table`, or the atoms' values, and say what the colours mean."""
    explanation = explainer.explain(molecule)
    selected = st.query_params.get_all("show")
    noun = "atom" if molecule.is_chemical else "node"
    if colours_atoms and atom is None and not table.index.isin(selected).any():
        colouring = Colouring(atom_values=explanation.atoms)
        caption = f"Each {noun} has its share of the terms that lie on it."
        caption += " Hydrogens count with their atom." * molecule.is_chemical
    else:
        drawn_level = scope.level
        rows = select_drawn_rows(table, scope.level, selected)
        if scope.path is not None and not table.index.isin(selected).any():
            drawn_level = Level.PATHS
            rows = explainer.get_table(molecule, Scope(Level.PATHS, scope.group)).loc[[scope.path]]
        colouring = colour_rows(rows, drawn_level)
        caption = _describe_rows(explainer, rows, drawn_level)

    def on_atom_click(clicked: int) -> None:
        if colours_atoms or atom is not None:
            query_params.set_values(
                **dict.fromkeys(SELECTION_PARAMETERS) | {"atom": None if clicked == atom else clicked}
            )
            return
        group = next(
            (name for name, atoms in explanation.groups[["group", "atoms"]].to_numpy() if clicked in atoms),
            None,
        )
        query_params.set_values(
            **dict.fromkeys(SELECTION_PARAMETERS) | {"group": None if group == scope.group else group}
        )

    show_structures(
        [ColouredMolecule(molecule, colouring)], explainer.scale, view, atom, on_atom_click=on_atom_click
    )
    if view is View.DRAWING:
        group_noun = "ligand" if molecule.metals else "group"
        caption += (
            f" Click any {noun} for its terms." if colours_atoms else f" Click a {group_noun} to open it."
        )
        caption += " The drawing shows bonds, not geometry." * molecule.is_chemical
    st.caption(caption)


def _describe_rows(explainer: Explainer, rows: pd.DataFrame, level: Level) -> str:
    """Return a caption for a drawing of `rows`."""
    if not rows["occurrences"].map(len).any():
        return "There is nothing to highlight: this lies on no particular atoms."
    if level is Level.GROUPS:
        return (
            "Each number is what that part adds to the baseline."
            if not explainer.scale.is_factor
            else "Each number is the factor of that part."
        )
    labels = (
        f"{format_path(name)} ({explainer.scale.format_change(value)})"
        for name, value in rows[["name", "contribution"]].to_numpy()
    )
    return f"Showing {escape_markdown('; '.join(labels))}."


def _show_contributions(explainer: Explainer, molecule: Molecule, scope: Scope, table: pd.DataFrame) -> None:
    """Show `table` as a waterfall or in full. Only the open tab is computed."""
    if table.empty:
        st.info("No term of the model contributes here.")
        return
    waterfall_tab, table_tab = st.tabs(
        ["Waterfall", "Table"], key="terms", on_change="rerun", bind="query-params"
    )
    baseline = explainer.explain(molecule).baseline
    if table_tab.open:
        with table_tab:
            _show_table(explainer, molecule, scope, table)
            if scope.is_whole_molecule:
                verb = "multiply" if explainer.scale.is_factor else "sum"
                st.caption(
                    f"The baseline, {explainer.scale.format_level(baseline)}, and these rows {verb} to the prediction."
                )
        return
    with waterfall_tab:
        chart_container = st.container()
        top = len(table)
        if len(table) > _DEFAULT_BAR_COUNT:
            top = st.number_input(
                "Bars to show",
                min_value=1,
                value=_DEFAULT_BAR_COUNT,
                step=4,
                key="steps",
                bind="query-params",
                width=130,
            )
        figure = plot_explanation_waterfall(
            table, scope, baseline, explainer.scale, top, st.query_params.get_all("show")
        )
        with chart_container:
            show_waterfall(figure, f"waterfall of {molecule.name}", "waterfall", scope, table.index[:top])
            if (
                scope.is_whole_molecule
                and explainer.scale.kind is ScaleKind.LOG_ODDS
                and not explainer.run.is_classifier
            ):
                total = explainer.scale.format_level(explainer.explain(molecule).prediction)
                prediction = format_target_value(explainer.run, explainer.predict(molecule)["prediction"])
                st.caption(f"Log-odds of {total} correspond to {escape_markdown(prediction)}.")


def _show_atom_terms(explainer: Explainer, molecule: Molecule, atom: int, table: pd.DataFrame) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        cleared = dict.fromkeys(SELECTION_PARAMETERS)
        st.button(
            "Clear selection", icon=":material/arrow_back:", on_click=query_params.set_values, kwargs=cleared
        )
        st.markdown(f"**Terms through {escape_markdown(format_atom_name(molecule, atom))}**")
    total = escape_markdown(explainer.scale.format_amount(table["contribution"].sum()))
    st.caption(f"Their shares here{', with any hydrogens,' * molecule.is_chemical} come to {total}.")
    _show_table(explainer, molecule, Scope(Level.TERMS), table)


def _show_table(explainer: Explainer, molecule: Molecule, scope: Scope, table: pd.DataFrame) -> None:
    """Show `table`. Ticking a group or path opens it, and ticked terms are the query parameter "show"."""

    def on_select(rows: list[int]) -> None:
        if scope.level is Level.TERMS:
            query_params.set_values(show=table.index[rows].tolist())
        elif rows:
            open_row(scope, table.index[rows[0]])

    details = {Level.GROUPS: ["kind"], Level.PATHS: ["value"], Level.TERMS: ["value", "kind"]}[scope.level]
    titles = {"name": scope.level.noun} | ({"value": "count"} if scope.level is Level.PATHS else {})
    is_selected = table.index.isin(st.query_params.get_all("show"))
    show_effect_table(
        table[["name", "contribution", *details]].rename(columns=titles),
        f"{scope.level.value.lower()} of {molecule.name}",
        explainer.scale,
        ["contribution"],
        selection_mode="multi-row",
        column_config={"value": VALUE_COLUMN},
        **query_params.bind_row_selection("terms-table", is_selected, on_select),
    )
    st.caption("Tick a row to see its atoms." if scope.level is Level.TERMS else "Tick a row to open it.")


def _show_cross_link(explainer: Explainer, molecule: Molecule, scope: Scope) -> None:
    """Link the selected term, path or ligand to the page that shows it across the data."""
    terms = st.query_params.get_all("show")
    groups = explainer.explain(molecule).groups.set_index("group")
    if len(terms) == 1 and explainer.has_term(terms[0]):
        state.show_page_link(
            "importance", "What this term does across the data", path=terms[0], level=Level.TERMS.value
        )
    elif scope.path is not None:
        if explainer.model.has_path_statistics_ and scope.path in explainer.get_path_ranking(None).index:
            state.show_page_link("importance", "What this path does across the data", path=scope.path)
    elif (
        scope.group is not None
        and groups.at[scope.group, "kind"] == GroupKind.LIGAND
        and explainer.data is not None
    ):
        state.show_page_link(
            "ligands", "What this ligand does across the data", ligand=groups.at[scope.group, "smiles"]
        )
