"""QuaSAR-Cluster applied to a data set: the logic behind the Chemical space page and `pathboost cluster`."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, count

import numpy as np
import pandas as pd
from sklearn.base import clone

from pathboost.exceptions import InputError
from pathboost.molecules.batch import compute_graph_hashes
from pathboost.molecules.chemistry.rdkit_conversion import to_smiles
from pathboost.molecules.dataset import Dataset
from pathboost.molecules.diagnostics import format_list, quote_value
from pathboost.molecules.tables.column_detection import require_column
from pathboost.space.quasar import QuasarCluster
from pathboost.space.selection import cluster_split, diverse_subset


@dataclass(frozen=True)
class Clustering:
    """The clusters of some rows of a data set. Frames and series are indexed by the data set's row index."""

    data: Dataset
    model: QuasarCluster
    components: pd.DataFrame  # the whitened principal components
    descriptors: pd.DataFrame
    sample_weight: np.ndarray | None

    @property
    def codes(self) -> pd.Series:
        """The cluster code of each row."""
        return pd.Series(self.model.codes_, self.components.index)

    @property
    def effective_size(self) -> float:
        """Kish's effective sample size of the cluster weights."""
        return float(self.model.weights_.sum() ** 2 / (self.model.weights_**2).sum())

    def list_notes(self) -> list[str]:
        """Return a sentence each on the constant, collinear and incomplete descriptors, if there are any."""
        missing_counts = [f"{name} ({size:,})" for name, size in self.model.missing_.items()]
        findings = {
            "Left out, as they do not vary": self.model.constant_,
            "Redundant, as they follow from other descriptors": self.model.collinear_,
            "Missing values count as the mean in": missing_counts,
        }
        return [f"{finding}: {format_list(names, 12)}." for finding, names in findings.items() if names]

    def list_members(self, code: str) -> np.ndarray:
        """Return the row indices of cluster `code`, sorted by distance from its centroid."""
        points = self.components[self.model.codes_ == code]
        return ((points - points.mean()) ** 2).sum(axis=1).sort_values(kind="stable").index.to_numpy()

    def select_diverse_rows(self, k: int) -> np.ndarray:
        """Return the row indices of a `diverse_subset` of `k` molecules, in order of selection."""
        selected = diverse_subset(self.components.to_numpy(), self.model.codes_, k)
        return self.components.index.to_numpy()[selected]

    def build_diverse_table(self, table: pd.DataFrame, k: int) -> pd.DataFrame:
        """Return the rows `select_diverse_rows(k)` of `table`, with a `smiles` column if the data set lacks one."""
        rows = self.select_diverse_rows(k)
        molecules = [self.data.molecules[row] for row in rows]
        if self.data.roles.smiles or "smiles" in table or not all(mol.is_chemical for mol in molecules):
            return table.iloc[rows]
        return table.iloc[rows].assign(smiles=[to_smiles(molecule) for molecule in molecules])

    def split_by_cluster(self, test_share: float = 0.2, random_state: int = 0) -> pd.Series:
        """Return a test mask: the rows of whole clusters, and every row with the same graph as one of those."""
        keys = compute_graph_hashes([self.data.molecules[row] for row in self.components.index])
        return pd.Series(cluster_split(self.model.codes_, test_share, keys, random_state), self.codes.index)

    def compute_training_weights(self, is_test: np.ndarray) -> np.ndarray:
        """Refit on the training rows, so that test rows cannot leak, and return the weights; NaN for `is_test`."""
        sample_weight = None if self.sample_weight is None else self.sample_weight[~is_test]
        refitted = clone(self.model).fit(self.descriptors[~is_test], sample_weight=sample_weight)
        weights = np.full(len(is_test), np.nan)
        weights[~is_test] = refitted.weights_
        return weights

    def build_table(
        self,
        prefix: str = "PCA",
        code: str = "cluster",
        weight: str = "cluster_weight",
        is_test: pd.Series | None = None,
    ) -> pd.DataFrame:
        """Return the data set's table with the components, code, weight and (as `cluster_split`) `is_test`.

        `prefix`, `code` and `weight` name the new columns; an empty name omits that output. Rows that were not
        clustered get empty cells. A name that the table already has gets a suffix: see `describe_renaming`.
        """
        table = self._build_base_table()
        added = self._build_added_columns(prefix, code, weight, is_test)
        table = pd.concat([table, added], axis=1)
        return table.set_axis(_deduplicate_titles(table.columns, table.shape[1] - added.shape[1]), axis=1)

    def describe_renaming(self, prefix: str, code: str, weight: str, is_test: pd.Series | None = None) -> str:
        """Return a sentence on the columns that `build_table` renames, or "" if there are none."""
        existing = self._build_base_table().columns
        requested = self._build_added_columns(prefix, code, weight, is_test).columns
        titles = _deduplicate_titles(existing.append(requested), len(existing))[len(existing) :]
        renamed = [quote_value(title) for title, name in zip(titles, requested, strict=True) if title != name]
        return (
            f"To avoid repeating a column's name, the table gets {format_list(renamed)}." if renamed else ""
        )

    def _build_base_table(self) -> pd.DataFrame:
        """Return the data set's table with its bounds, and with the molecules' names if no column identifies them."""
        table = self.data.format_table()
        if self.data.roles.id or self.data.roles.smiles or "name" in table:
            return table
        return table.assign(name=[molecule.name for molecule in self.data.molecules])[["name", *table]]

    def _build_added_columns(
        self, prefix: str, code: str, weight: str, is_test: pd.Series | None
    ) -> pd.DataFrame:
        added = [self.components.iloc[:, :0]]
        if prefix:
            titles = [f"{prefix}{index + 1}" for index in range(self.model.n_components_)]
            added.append(self.components.set_axis(titles, axis=1))
        if code:
            added.append(self.codes.rename(code))
        if weight:
            added.append(pd.Series(self.model.weights_, self.components.index, name=weight))
        if is_test is not None:
            added.append(is_test.map({True: "test", False: "train"}).rename("cluster_split"))
        return pd.concat(added, axis=1)


def cluster_dataset(
    data: Dataset,
    descriptors: pd.DataFrame,
    model: QuasarCluster,
    weight_field: str | None = None,
    rows: Sequence[int] | np.ndarray | None = None,
) -> Clustering:
    """Fit `model` to the `descriptors` (one row per molecule) of all molecules, or of those at `rows`.

    `weight_field` is the table column that holds the sample weights.
    """
    selected = np.arange(len(data)) if rows is None else np.unique(np.asarray(rows, int))
    if len(selected) < 2:
        raise InputError(f"Clustering needs at least two molecules, not {len(selected)}.")
    if not descriptors.shape[1]:
        raise InputError("There are no descriptors to cluster by. Choose at least one.")
    weights = None if weight_field is None else _read_weights(data, weight_field, selected)
    # A table column may share its title with a computed descriptor.
    values = descriptors.iloc[selected].set_axis(_deduplicate_titles(descriptors.columns), axis=1)
    scores = model.fit(values, sample_weight=weights).transform(values)
    components = pd.DataFrame(scores, selected, model.get_feature_names_out())
    return Clustering(data, model, components, values, weights)


def _deduplicate_titles(titles: pd.Index, start: int = 0) -> list[str]:
    """Append " (2)", " (3)" and so on to each title from index `start` that repeats an earlier one in any case."""
    unique_titles = list(titles[:start])
    used = {title.casefold() for title in unique_titles}
    for title in titles[start:]:
        candidates = chain([title], (f"{title} ({number})" for number in count(2)))
        unique_titles.append(next(each for each in candidates if each.casefold() not in used))
        used.add(unique_titles[-1].casefold())
    return unique_titles


def _read_weights(data: Dataset, field: str, rows: np.ndarray) -> np.ndarray:
    """Return the values of column `field` at `rows`, or raise InputError if one is not a finite number."""
    title = require_column(field, list(data.table.columns))
    weights = pd.to_numeric(data.table[title], errors="coerce").to_numpy(float, na_value=np.nan)[rows]
    if len(invalid_rows := rows[~np.isfinite(weights)]):
        names = format_list([data.molecules[row].name for row in invalid_rows], 3)
        raise InputError(f"The weight field {quote_value(title)} has no number for {names}.")
    return weights
