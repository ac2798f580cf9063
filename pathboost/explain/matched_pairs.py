"""Measured differences between complexes that differ in one ligand alone. No model is involved."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

from pathboost.explain.ligand_index import LigandIndex
from pathboost.paths.families.table import get_cell_text

_MAX_PAIRS = 100_000


def find_matched_pairs(
    index: LigandIndex, y: ArrayLike, key: int, metal: str | None = None, columns: Sequence[str] = ()
) -> pd.DataFrame:
    """List the pairs of complexes in which the ligand `key` replaces another that takes the same sites.

    The two have one metal atom, and the same metal, oxidation state, spin, other ligands and `columns`.

    Parameters
    ----------
    index : LigandIndex
        The complexes.
    y : array-like of shape (n_molecules,)
        The measured values. Complexes with NaN are skipped.
    key : int
        A ligand of `index`.
    metal : str, optional
        Use only the complexes of this metal.
    columns : sequence of str, default=()
        Table columns, such as the solvent, that must be equal too.

    Returns
    -------
    DataFrame
        The `row` of the complex with the ligand, the `other_row`, the `other_key` and `other_name` of the ligand
        that it replaces, the `copies` replaced, and the `difference` per copy. At most 100,000 pairs.

    Examples
    --------
    >>> from pathboost.molecules.io.convert import as_molecule
    >>> index = LigandIndex([as_molecule("Cl[Au]<-N"), as_molecule("Br[Au]<-N")])
    >>> find_matched_pairs(index, [3, 1], index.ligands["key"].iloc[0])[["other_name", "difference"]]
      other_name  difference
    0        Br⁻         2.0
    """
    contexts = _list_contexts(index, y, metal, columns)
    own = contexts[contexts["key"] == key]
    others = contexts[contexts["key"] != key].drop(columns="copies").add_prefix("other_")
    pair_counts = own["context"].map(others["other_context"].value_counts()).fillna(0)
    own = own[pair_counts.cumsum() - pair_counts < _MAX_PAIRS]
    pairs = own.merge(others, left_on="context", right_on="other_context").head(_MAX_PAIRS)
    pairs["other_name"] = pd.Series(map(index.get_name, pairs["other_key"]), dtype=str)
    pairs["difference"] = (pairs["y"] - pairs["other_y"]) / pairs["copies"]
    return pairs[["row", "other_row", "other_key", "other_name", "copies", "difference"]]


def summarise_matched_pairs(
    index: LigandIndex, y: ArrayLike, metal: str | None = None, columns: Sequence[str] = ()
) -> pd.DataFrame:
    """Summarise `find_matched_pairs` for every ligand that has a pair.

    Parameters
    ----------
    index, y, metal, columns
        As for `find_matched_pairs`.

    Returns
    -------
    DataFrame
        Indexed by `key`: the number of `pairs`, and the mean `difference` per copy with its 95% interval,
        `difference_low` and `difference_high`. Each remainder of a complex counts once, however many pairs share
        it, and the interval is NaN if there is only one.

    Examples
    --------
    >>> from pathboost.molecules.io.convert import as_molecule
    >>> index = LigandIndex([as_molecule("Cl[Au]<-N"), as_molecule("Br[Au]<-N")])
    >>> sorted(summarise_matched_pairs(index, [3, 1])["difference"])
    [-2.0, 2.0]
    """
    contexts = _list_contexts(index, y, metal, columns)
    cells = contexts.groupby(["context", "copies", "key"])["y"].agg(["size", "sum"]).reset_index()
    others = cells.groupby("context")[["size", "sum"]].transform("sum") - cells[["size", "sum"]]
    cells = cells.assign(
        pairs=cells["size"] * others["size"],
        difference=(cells["sum"] / cells["size"] - others["sum"] / others["size"]) / cells["copies"],
    )
    grouped = cells[cells["pairs"] > 0].groupby("key")
    means = grouped["difference"].mean()
    half_widths = special.stdtrit(grouped.size() - 1, 0.975) * grouped["difference"].sem()
    return pd.DataFrame(
        {
            "pairs": grouped["pairs"].sum(),
            "difference": means,
            "difference_low": means - half_widths,
            "difference_high": means + half_widths,
        }
    )


def _list_contexts(
    index: LigandIndex, y: ArrayLike, metal: str | None, columns: Sequence[str]
) -> pd.DataFrame:
    """List every way to remove `copies` of a ligand `key` from a complex (`row`), with its `y`.

    `context` identifies what remains. Only contexts that several ligands share are listed.
    """
    y = np.asarray(y, float)
    is_used = np.isfinite(y) & (index.metal_counts == 1) & (True if metal is None else index.metals == metal)
    sums = np.zeros(len(y), np.int64)  # the sum of the keys identifies a multiset of fragments
    np.add.at(sums, index.fragments["row"].to_numpy(), index.fragments["key"].to_numpy())
    table = index.ligands[is_used[index.ligands["row"]]]
    table = table.assign(copies=table.groupby(["row", "key"]).cumcount() + 1)
    table["context"] = sums[table["row"]] - table["copies"] * table["key"]
    table = _refine_contexts(table, [table["metal"], table["sites"], table["copies"]])
    rows = table["row"].to_numpy()
    if len(rows):
        cells = [np.array([get_cell_text(index.molecules[row], name) for row in rows]) for name in columns]
        table = _refine_contexts(table, [*index.electronic_states[rows].T, *cells])
    return table.assign(y=y[table["row"]])[["context", "row", "key", "copies", "y"]]


def _refine_contexts(table: pd.DataFrame, labels: list[pd.Series | np.ndarray]) -> pd.DataFrame:
    """Split the contexts of `table` by `labels`, and drop those that hold a single ligand."""
    grouped = table.groupby([table["context"], *labels], dropna=False, sort=False)
    return table.assign(context=grouped.ngroup())[grouped["key"].transform("nunique") > 1]
