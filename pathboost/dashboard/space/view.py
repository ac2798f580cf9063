"""The cached clustering that the settings of the page define."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.workspace import DatasetRecord
from pathboost.molecules.dataset import Dataset
from pathboost.space.clustering import Clustering, cluster_dataset
from pathboost.space.descriptors import STRUCTURE_DESCRIPTORS, select_table_descriptors
from pathboost.space.excluded_columns import ExcludedColumns, find_excluded_columns
from pathboost.space.quasar import QuasarCluster
from pathboost.study.splits import get_principal_metals


@dataclass(frozen=True)
class ClusteringSettings:
    """The values of the form."""

    fields: dict[str, list[str]]  # by source; an empty list means the source's default descriptors
    weight_column: str | None
    rows: np.ndarray
    parameters: dict[str, Any]  # of `QuasarCluster`


@dataclass(frozen=True)
class ClusteringView:
    """A clustering, with the context that the sections of the page need."""

    key: str  # unique to the data set and the settings
    record: DatasetRecord
    clustering: Clustering
    metals: pd.Series  # of every molecule in the data set
    notes: list[str]  # on the table columns that are left out
    uses_target: bool
    leak_warning: str  # empty unless the clusters depend on the target, or on columns that reveal it


def build_view(data: Dataset, record: DatasetRecord, settings: ClusteringSettings) -> ClusteringView:
    """Cluster `data`. Raise InputError if the `settings` allow no clustering."""
    dataset_key = state.get_dataset_key()
    excluded = ExcludedColumns(None, [], [])
    if "table" in settings.fields or settings.weight_column:
        excluded = _find_excluded_columns(
            dataset_key, data, record.target, record.is_classification, record.added_columns
        )
    frames = {}
    for source, fields in settings.fields.items():
        frame = get_descriptors(data, source)
        left_out = [*excluded.titles, settings.weight_column] if source == "table" else []
        frames[source] = frame[fields or [title for title in frame if title not in left_out]]
    selection = tuple((source, *frame) for source, frame in frames.items())
    key_parts = (selection, settings.weight_column, settings.rows.tobytes(), *settings.parameters.items())
    key = f"{dataset_key}-{hash(key_parts)}"
    used_titles = [*frames.get("table", ()), *filter(None, [settings.weight_column])]
    return ClusteringView(
        key=key,
        record=record,
        clustering=_compute_clustering(key, data, list(frames.values()), settings),
        metals=get_metals(data),
        notes=excluded.list_notes() if settings.fields.get("table") == [] else [],
        uses_target=record.target in used_titles,
        leak_warning=excluded.describe_leak(used_titles),
    )


def get_descriptors(data: Dataset, source: str) -> pd.DataFrame:
    """Return every descriptor of `source` for the current data set."""
    if source == "table":
        return select_table_descriptors(data)
    return _compute_descriptors(state.get_dataset_key(), source, data)


def get_metals(data: Dataset) -> pd.Series:
    """Return the principal metal of each molecule of the current data set."""
    return _find_metals(state.get_dataset_key(), data)


# Streamlit does not hash parameters that start with an underscore, so `key` must identify them.
@st.cache_resource(max_entries=12, ttl="2h", show_spinner=False)
def _find_metals(key: str, _data: Dataset) -> pd.Series:
    return pd.Series(get_principal_metals(_data.molecules), name="metal")


@st.cache_resource(max_entries=12, ttl="2h", show_spinner="Computing descriptors")
def _compute_descriptors(key: str, source: str, _data: Dataset) -> pd.DataFrame:
    return STRUCTURE_DESCRIPTORS[source](_data.molecules)


@st.cache_resource(max_entries=12, ttl="2h", show_spinner="Checking the columns")
def _find_excluded_columns(
    key: str, _data: Dataset, target: str | None, is_classification: bool, added_columns: list[str]
) -> ExcludedColumns:
    return find_excluded_columns(_data, target, is_classification, added_columns)


@st.cache_resource(max_entries=12, ttl="2h", show_spinner="Clustering")
def _compute_clustering(
    key: str, _data: Dataset, _frames: list[pd.DataFrame], _settings: ClusteringSettings
) -> Clustering:
    descriptors = pd.concat([_data.table.iloc[:, :0], *_frames], axis=1)
    model = QuasarCluster(**_settings.parameters)
    return cluster_dataset(_data, descriptors, model, _settings.weight_column, _settings.rows)
