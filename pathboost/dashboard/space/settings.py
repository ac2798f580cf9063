"""The controls for descriptors, rows and clustering parameters."""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pathboost.dashboard import state
from pathboost.dashboard.form_memory import bind_widget, get_memory
from pathboost.dashboard.query_params import bind_row_selection
from pathboost.dashboard.space.view import (
    ClusteringSettings,
    ClusteringView,
    build_view,
    get_descriptors,
    get_metals,
)
from pathboost.dashboard.widgets import show_error
from pathboost.dashboard.workspace import DatasetRecord
from pathboost.exceptions import InputError
from pathboost.molecules.dataset import Dataset
from pathboost.space.quasar import MAX_CODES, QuasarCluster

_SOURCE_LABELS = {"computed": "Computed", "table": "Table columns", "paths": "Path counts"}


def choose_clustering(data: Dataset, record: DatasetRecord) -> ClusteringView:
    """Show the settings in an expander, and return their clustering, or else that of the last valid ones."""
    memory = get_memory()
    expander = st.expander(
        "Descriptors, rows and settings", icon=":material/tune:", **bind_setting("is-open", record, False)
    )
    with expander:
        grid = st.grid(3, min_column_width=250, gap="medium")
        left, middle, right = (grid.container() for _ in range(3))
        table_container = st.container()
        with left:
            fields = _choose_fields(data, record)
        with middle:
            numeric_columns = list(data.table.select_dtypes("number"))
            weight_column = st.selectbox(
                "Weight field",
                numeric_columns,
                None,
                placeholder="None: equal weights",
                help="A row of weight 2 shapes the components and the bins as two rows would.",
                **bind_setting("weight", record, None, numeric_columns),
            )
            rows = _choose_rows(data, record, table_container)
        with right:
            settings = ClusteringSettings(fields, weight_column, rows, _choose_parameters(record))
    last_valid_key = f"space-last-valid-{state.get_dataset_key()}"
    try:
        view = build_view(data, record, settings)
    except InputError as error:
        if last_valid_key not in memory:
            raise
        show_error(f"{error} The results below are those of the last valid settings.")
        return build_view(data, record, memory[last_valid_key])
    memory[last_valid_key] = settings
    return view


def bind_setting(
    name: str, record: DatasetRecord, default: Any, options: Collection[Any] | None = None
) -> dict[str, Any]:
    """Return the keywords for a widget of this page whose value is remembered per data set."""
    return bind_widget(f"space-{name}-{record.id}", default, options)


def _choose_fields(data: Dataset, record: DatasetRecord) -> dict[str, list[str]]:
    """Return the chosen descriptors of each chosen source."""
    sources = st.pills(
        "Descriptors",
        list(_SOURCE_LABELS),
        selection_mode="multi",
        format_func=_SOURCE_LABELS.__getitem__,
        help=(
            "Computed: size, polarity, aromaticity and the coordination sphere. Table columns: by default, "
            "not the target, those that give it away, or those of an earlier clustering. "
            "Path counts: the 200 commonest."
        ),
        **bind_setting("sources", record, ["computed"]),
    )
    fields: dict[str, list[str]] = {source: [] for source in sources}
    for source in sources:
        with suppress(InputError):  # `build_view` raises it again, outside the expander
            titles = list(get_descriptors(data, source))
            fields[source] = st.multiselect(
                f"Fields: {_SOURCE_LABELS[source].lower()}",
                titles,
                placeholder="All that are safe to use" if source == "table" else f"All {len(titles)}",
                **bind_setting(f"fields-{source}", record, [], titles),
            )
    return fields


def _choose_rows(data: Dataset, record: DatasetRecord, table_container: DeltaGenerator) -> np.ndarray:
    """Return the indices of the rows to cluster, filtered by metal and by an optional table selection."""
    metals = get_metals(data)
    options = sorted(set(metals) - {""})
    selected_metals = []
    if options:
        selected_metals = st.multiselect(
            "Metals", options, placeholder="All", **bind_setting("metals", record, [], options)
        )
    rows = np.flatnonzero(metals.isin(selected_metals)) if selected_metals else np.arange(len(data))
    if not st.toggle(
        "Selected rows only", help="Tick rows in a table.", **bind_setting("selected", record, False)
    ):
        return rows
    memory = get_memory()
    key = f"space-rows-{record.id}-{len(data)}"
    is_ticked = np.isin(rows, memory.get(key, []))
    binding = bind_row_selection(
        f"{key}-{selected_metals}", is_ticked, lambda indices: memory.update({key: rows[indices]})
    )
    table_container.dataframe(data.format_table().iloc[rows], height=250, hide_index=True, **binding)
    if is_ticked.sum() < 2:
        table_container.caption("Tick two or more rows. Until then, all are used.")
        return rows
    return rows[is_ticked]


def _choose_parameters(record: DatasetRecord) -> dict[str, Any]:
    """Return the keyword arguments for `QuasarCluster`."""
    default = QuasarCluster()
    input_specs: dict[str, tuple[str, float, float, str]] = {
        "maxcomp": (
            "Component limit",
            0,
            50,
            "The most components, and so letters in a code. 0 means no limit.",
        ),
        "ncodes": ("Code count", 2, MAX_CODES, "The number of equally probable bins along each component."),
        "swidth": (
            "Smoothing",
            0.0,
            5.0,
            "How much each histogram is blurred before it is cut, in whitened units.",
        ),
        "maxcond": (
            "Condition limit",
            1.01,
            1e12,
            "Leaves out components this many times weaker than the first.",
        ),
    }
    parameters = {}
    grid = st.grid(2, min_column_width=130)
    for name, (label, low, high, help_text) in input_specs.items():
        number_format = "%g" if isinstance(low, float) else None
        parameters[name] = grid.number_input(
            label,
            low,
            high,
            format=number_format,
            help=help_text,
            **bind_setting(name, record, getattr(default, name)),
        )
    help_text = "Gives each descriptor the same spread first, so that its unit does not matter."
    standardize = st.toggle("Standardise", help=help_text, **bind_setting("scale", record, True))
    return parameters | {"standardize": standardize}
