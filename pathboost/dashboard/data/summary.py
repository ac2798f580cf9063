"""Statistics of a data set, computed once per data set and target."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import streamlit as st

from pathboost.dashboard import state
from pathboost.dashboard.workspace import DatasetRecord
from pathboost.exceptions import InputError
from pathboost.molecules.dataset import Dataset
from pathboost.study.data_warnings import collect_warnings
from pathboost.study.fitting import get_target_values
from pathboost.study.plan import Plan
from pathboost.study.search import MoleculeSearch
from pathboost.study.splits import get_principal_metals


@dataclass
class DatasetSummary:
    """A data set with lazily computed statistics. If the target is usable, `data` omits rows without a value."""

    key: str  # a cache key for this data set and target
    data: Dataset
    default_plan: Plan | None = None  # the target with default settings; None if the target is unusable
    target_error: str = ""  # the reason why the target is unusable

    @cached_property
    def observed(self) -> np.ndarray | None:
        """The target value of each row."""
        return None if self.default_plan is None else get_target_values(self.data, self.default_plan)

    @cached_property
    def censoring(self) -> np.ndarray:
        """For each row, -1 or +1 if the target is an upper or a lower bound, and otherwise 0."""
        plan = self.default_plan
        return np.zeros(len(self.data), np.int8) if plan is None else self.data.get_censoring(plan.target)

    @cached_property
    def metals(self) -> np.ndarray:
        """The principal metal of each row, or "" for none."""
        return get_principal_metals(self.data.molecules)

    @cached_property
    def rows_by_metal(self) -> dict[str, list[int]]:
        """The row indices of each metal. A complex of two different metals is listed under both."""
        rows: dict[str, list[int]] = {}
        for row, molecule in enumerate(self.data.molecules):
            for metal in set(molecule.metals):
                rows.setdefault(metal, []).append(row)
        return rows

    @cached_property
    def geometry_count(self) -> int:
        """The number of molecules with 3D coordinates."""
        return sum(molecule.coordinates is not None for molecule in self.data.molecules)

    @cached_property
    def median_atom_count(self) -> float:
        return float(np.median([molecule.n_atoms for molecule in self.data.molecules]))

    @cached_property
    def problems(self) -> pd.DataFrame:
        return self.data.tabulate_problems()

    @cached_property
    def warnings(self) -> list[str]:
        """The data warnings for training with default settings."""
        if self.default_plan is None:
            return []
        return [
            warning.message for warning in collect_warnings(self.data, self.default_plan, metals=self.metals)
        ]

    @cached_property
    def search(self) -> MoleculeSearch:
        return MoleculeSearch(self.data.molecules, self.data.table)

    def list_node_labels(self, attribute: str | None) -> list[str]:
        """Return the distinct values of a node `attribute`, or of the nodes' elements if it is None."""
        labels = (
            molecule.node_attributes.get(attribute, ()) if attribute else molecule.elements
            for molecule in self.data
        )
        return sorted(map(str, set().union(*labels)))


def get_dataset_summary(record: DatasetRecord) -> DatasetSummary:
    """Return the cached summary of the data set and target of `record`."""
    data = state.open_dataset(record)
    return _build_summary(state.get_dataset_key(record), record.target, record.is_classification, data)


@st.cache_resource(max_entries=12, ttl="2h", show_spinner=False)
def _build_summary(dataset_key: str, target: str | None, classes: bool, _data: Dataset) -> DatasetSummary:
    key = f"{dataset_key} {target} {classes}"
    if target is None:
        message = "Choose a target: the column that holds the property to predict."
        return DatasetSummary(key, _data, target_error=message)
    try:
        return DatasetSummary(key, _data.with_target(target, classes=classes), Plan(target, classes=classes))
    except InputError as error:
        return DatasetSummary(key, _data, target_error=str(error))
