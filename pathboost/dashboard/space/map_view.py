"""The scatter plot of chemical space, the selected molecule, and the members of its cluster."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.explain.drawings import CARD_SIZE, Card, show_drawings
from pathboost.dashboard.form_memory import get_memory
from pathboost.dashboard.space.settings import bind_setting
from pathboost.dashboard.space.view import ClusteringView
from pathboost.dashboard.widgets import escape_markdown, is_dark_theme, show_chart
from pathboost.plots.charts.space import MAX_MAP_POINTS, format_cluster_code, plot_map
from pathboost.plots.drawing import draw_thumbnail
from pathboost.space.evenness import measure_evenness
from pathboost.study.grouping import to_labels
from pathboost.study.run import Run
from pathboost.study.scale import format_count

_PAGE_SIZE = 4
_ERROR_COLOURING = "Error"


def show_summary(view: ClusteringView) -> None:
    """Show the cluster statistics, and a sentence on how biased the data set is."""
    clustering = view.clustering
    sizes = clustering.codes.value_counts()
    evenness = measure_evenness(clustering)
    variance_ratio = clustering.model.explained_variance_ratio_.sum()
    metrics = [
        ("Molecules", f"{sizes.sum():,}", "The rows that are clustered."),
        ("Clusters", f"{len(sizes):,}", "The codes that at least one molecule has."),
        (
            "In the fullest tenth",
            f"{evenness.share:.0%}",
            "The share of molecules in the fullest 10% of the clusters or, with one component, of its range.",
        ),
        (
            "Effective size",
            f"{clustering.effective_size:,.0f}",
            "What the molecules are worth once they are weighted.",
        ),
        ("Variance kept", f"{variance_ratio:.0%}", "By all components together."),
    ]
    st.markdown(f"**{evenness.headline}:** {evenness.evidence}")
    with st.container(border=True, gap=None):
        with st.grid(len(metrics), min_column_width=130):
            for label, value, help_text in metrics:
                st.metric(label, value, help=help_text)
        component_summary = (
            f"{format_count(clustering.model.n_components_, 'component')} from "
            f"{format_count(len(clustering.model.loadings_), 'descriptor')}."
        )
        st.caption(escape_markdown(" ".join([component_summary, *view.notes, *clustering.list_notes()])))


def show_map(view: ClusteringView) -> None:
    """Show the map beside the selected molecule, and below them the members of its cluster."""
    clustering = view.clustering
    row = get_memory().get(f"space-selected-row-{view.record.id}", -1)
    if row not in clustering.components.index:
        row = int(clustering.list_members(clustering.codes.value_counts().index[0])[0])
    run, run_rows = _find_matching_run(view)
    # On a narrow screen, the molecule moves below the map.
    grid = st.grid(3, min_column_width=250, gap="medium")
    left, right = grid.cell(column_span=2), grid.cell()
    with left:
        _show_scatter_plot(view, row, run, run_rows)
    with right:
        code = clustering.codes[row]
        st.space("large")
        selected_card = _build_card(view, row, (340, 320))
        # The column is too narrow for the caption to share a line with the card's SVG link.
        show_drawings([selected_card._replace(caption="")], "picked")
        st.caption(escape_markdown(selected_card.caption), text_alignment="center")
        size = (clustering.codes == code).sum()
        st.markdown(f"In cluster **{format_cluster_code(code)}**, which has {size:,} of the molecules.")
        if run_rows[row] >= 0 and st.button("Explain its prediction", icon=":material/hub:"):
            state.open_molecule(int(run_rows[row]))
    _show_cluster_members(view, code)


def _build_card(view: ClusteringView, row: int, size: tuple[int, int] = CARD_SIZE) -> Card:
    """Return the drawing of the molecule in `row`, captioned with its formula and target value."""
    molecule = view.clustering.data.molecules[row]
    record = view.record
    value = molecule.values.get(record.target or "")
    censoring = view.clustering.data.bounds.get(record.target or "")
    relation = "" if censoring is None else ("< ", "", "> ")[censoring[row] + 1]
    formatted_value = (
        f"{relation}{value:.4g} {record.unit}" if isinstance(value, float) else f"{relation}{value}"
    )
    details = [molecule.formula, f"{record.target} {formatted_value}" if pd.notna(value) else ""]
    svg = draw_thumbnail(molecule, size, is_dark_theme())
    return Card(svg, file_stem=molecule.name, title=molecule.name, caption=" · ".join(filter(None, details)))


def show_gallery(view: ClusteringView, rows: Sequence[int] | np.ndarray, key: str) -> None:
    """Show paginated drawings of the molecules in `rows`. Clicking one selects it on the map."""
    container = st.container()
    page = st.pagination(-(-len(rows) // _PAGE_SIZE), key=f"{key}-page-{view.key}-{rows[0]}-{len(rows)}")
    page_rows = [int(row) for row in rows[(page - 1) * _PAGE_SIZE : page * _PAGE_SIZE]]
    with container:
        show_drawings(
            [_build_card(view, row) for row in page_rows],
            key,
            click_target="cards",
            on_click=lambda index: _select_row(view, page_rows[index]),
        )


def _select_row(view: ClusteringView, row: int) -> None:
    get_memory()[f"space-selected-row-{view.record.id}"] = row


def _find_matching_run(view: ClusteringView) -> tuple[Run | None, np.ndarray]:
    """Return the current run if it uses this data set, and each molecule's row in the run (-1 if absent)."""
    record = state.get_run_record()
    data = view.clustering.data
    run = state.open_run(record) if record and record.dataset_id == view.record.id else None
    if run is None or run.data is None:
        return None, np.full(len(data), -1)
    # A run lacks the rows that have no target.
    rows = {origin: row for row, origin in enumerate(run.data.origins)}
    return run, np.array([rows.get(origin, -1) for origin in data.origins])


def _build_colourings(view: ClusteringView, run: Run | None, run_rows: np.ndarray) -> dict[str, pd.Series]:
    """Return the values that the map can be coloured by, keyed by their label on the page."""
    record = view.record
    table = view.clustering.data.table
    options = {"Metal": view.metals} if view.metals.any() else {}
    if record.target in table and record.is_classification:
        options["Target"] = to_labels(table[record.target]).replace("", "unknown")
    elif record.target in table:
        title = " / ".join(filter(None, [record.target, record.unit]))
        options["Target"] = pd.to_numeric(table[record.target], errors="coerce").astype(float).rename(title)
    if run is not None:
        predicted = run.predictions["prediction"]
        observed = run.predictions["observed"]
        if run.is_classifier:
            correctness = (predicted == observed).map({True: "right", False: "wrong"})
            errors = correctness.reindex(run_rows, fill_value="unknown")
        else:
            title = " / ".join(filter(None, ["predicted − observed", run.unit]))
            errors = (predicted - observed).reindex(run_rows).rename(title)
        options[_ERROR_COLOURING] = errors.reset_index(drop=True)
    return options or {"Nothing": view.metals}


def _show_scatter_plot(view: ClusteringView, row: int, run: Run | None, run_rows: np.ndarray) -> None:
    component_names = list(view.clustering.components)
    colourings = _build_colourings(view, run, run_rows)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        help_text = (
            "Error is offered once a model is trained on this data set. It is smaller on training rows."
        )
        options = list(colourings)
        binding = bind_setting("colour", view.record, options[0], options)
        colour = st.segmented_control("Colour by", options, required=True, help=help_text, **binding)
        defaults = {"Across": component_names[0], "Up": component_names[:2][-1]}
        axes = [
            st.selectbox(
                label,
                component_names,
                width=120,
                **bind_setting(f"{label}-of-{len(component_names)}", view.record, default),
            )
            for label, default in defaults.items()
        ]
    key = f"map-{view.key}"

    def select_clicked_point() -> None:
        for point in st.session_state[key].selection.points:
            if "customdata" in point:
                _select_row(view, int(point["customdata"][0]))

    is_signed = colour == _ERROR_COLOURING
    figure = plot_map(view.clustering, axes, colourings[colour or options[0]], is_signed, circled_rows=[row])
    show_chart(figure, "chemical space", key=key, on_select=select_clicked_point, selection_mode="points")
    sampling_note = (
        f" A random {MAX_MAP_POINTS:,} are drawn." if len(view.clustering.codes) > MAX_MAP_POINTS else ""
    )
    st.caption(
        "Dashed lines cut each component into equally probable bins, whose letters spell a cluster's code. "
        f"Click a point to open its molecule.{sampling_note}"
    )


def _show_cluster_members(view: ClusteringView, code: str) -> None:
    sizes = view.clustering.codes.value_counts()
    key = f"cluster-{view.key}-{code}"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.subheader("Members of a cluster", anchor=False, help="The most central come first.")
        st.selectbox(
            "Cluster",
            options := sizes.index.tolist(),
            options.index(code),
            format_func=lambda option: f"{format_cluster_code(option)} ({sizes[option]:,})",
            key=key,
            on_change=lambda: _select_row(view, int(view.clustering.list_members(st.session_state[key])[0])),
            label_visibility="collapsed",
            width=200,
        )
    show_gallery(view, view.clustering.list_members(code), "members")
