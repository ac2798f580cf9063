"""The effect of each ligand: its mean contribution, less that of a typical ligand in the same sites."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special

from pathboost.explain.ligand_index import LigandIndex
from pathboost.explain.path_statistics import ATTRIBUTION_ERROR, FAMILY_WISE_ERROR, NoiseLevels
from pathboost.molecules.ligands import name_isomer
from pathboost.molecules.molecule import Molecule

# The columns of `summarise_ligand_values`, with their types in model files.
LIGAND_COLUMNS: dict[str, type] = {
    "key": np.int64,
    "metal": str,
    "sites": np.int32,
    "complexes": np.int32,
    "squared_copies": np.int32,
    "mean": float,
    "variance": float,
}
MAX_LIGANDS = 1000  # in a table of effects, by default
_MIN_ALTERNATIVES = 3  # a metal with fewer distinct ligands in the same sites uses those of all metals
_MIN_SIGNIFICANT_SUPPORT = 3


def list_ligand_values(molecules: Sequence[Molecule], atom_values: np.ndarray) -> pd.DataFrame:
    """List the `copies` and the mean contribution (`value`) of each distinct ligand of each molecule."""
    index = LigandIndex(molecules)
    ligands = index.ligands.assign(value=index.sum_by_fragment(atom_values)[index.ligands.index])
    grouped = ligands.groupby(["row", "key", "metal", "sites"], as_index=False)
    return grouped.agg(copies=("value", "size"), value=("value", "mean"))


def summarise_ligand_values(values: pd.DataFrame) -> pd.DataFrame:
    """Reduce the rows of `list_ligand_values` to LIGAND_COLUMNS, with a row per ligand and metal that has a value."""
    grouped = values.assign(squared_copies=values["copies"] ** 2).groupby(["key", "metal"], as_index=False)
    table = grouped.agg(
        sites=("sites", "first"),
        complexes=("value", "size"),
        squared_copies=("squared_copies", "sum"),
        mean=("value", "mean"),
        variance=("value", "var"),
    )
    return table.dropna(subset="mean", ignore_index=True).fillna({"variance": 0.0})


def select_commonest_ligands(index: LigandIndex, metal: str | None, max_ligands: int) -> pd.DataFrame:
    """Count the `support` of each `key` and `metal`, for the `max_ligands` commonest keys over all metals."""
    support = index.support
    keys = support.groupby("key")["support"].sum().nlargest(max_ligands).index
    return support[support["key"].isin(keys) & (True if metal is None else support["metal"] == metal)]


def build_ligand_table(
    index: LigandIndex, support: pd.DataFrame, statistics: pd.DataFrame, noise: NoiseLevels
) -> pd.DataFrame:
    """Return the estimators' `compute_ligand_effects` for the rows of `select_commonest_ligands` in `support`.

    `statistics` has LIGAND_COLUMNS, and a row for every row of `support`.
    """
    typical, typical_variances = _compute_typical_values(statistics, noise)
    cells = statistics.assign(
        effect=statistics["mean"] - typical,
        variance=noise.get_variances(statistics["metal"]) / statistics["squared_copies"]
        + statistics["variance"] / statistics["complexes"]
        + typical_variances,
    ).merge(support, on=["key", "metal"])
    weights = cells["support"] / cells.groupby("key")["support"].transform("sum")
    cells = cells.assign(effect=cells["effect"] * weights, variance=cells["variance"] * weights**2)
    grouped = cells.groupby("key")
    sums = grouped[["effect", "variance", "support", "complexes"]].sum(skipna=False)
    sums = sums.assign(sites=grouped["sites"].first()).sort_values("support", ascending=False, kind="stable")

    standard_errors = np.sqrt(sums["variance"] + (ATTRIBUTION_ERROR * sums["effect"]) ** 2)
    is_tested = sums["complexes"] >= _MIN_SIGNIFICANT_SUPPORT
    threshold = special.ndtri(1 - FAMILY_WISE_ERROR / 2 / max(is_tested.sum(), 1))
    table = pd.DataFrame(
        {
            "ligand": pd.Series(map(index.get_smiles, sums.index), sums.index, str),
            "name": pd.Series(list_unique_names(index, sums.index), sums.index, str),
            "effect": sums["effect"],
            "effect_low": sums["effect"] - special.ndtri(0.975) * standard_errors,
            "effect_high": sums["effect"] + special.ndtri(0.975) * standard_errors,
            "support": sums["support"],
            "is_significant": is_tested & (sums["effect"].abs() > threshold * standard_errors),
            "sites": sums["sites"].astype(int),
            "key": sums.index,
        }
    )
    return table.sort_values("effect", ascending=False, kind="stable", ignore_index=True)


def build_interaction_table(index: LigandIndex, pairs: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    """Return the estimators' `compute_ligand_interactions`.

    `pairs` lists each complex (`row`) with two of its ligands, `key_x` and `key_y`. `values` has the `excess` of
    each `key` over its mean contribution, for a sample of the rows.
    """
    excess = values[["row", "key", "excess"]]
    sampled = pairs.merge(excess.merge(excess, on="row"), how="left")
    table = (
        sampled.assign(interaction=sampled["excess_x"] + sampled["excess_y"])
        .groupby(["key_x", "key_y"], as_index=False)
        .agg(interaction=("interaction", "mean"), support=("row", "size"))
        .rename(columns={"key_x": "first_key", "key_y": "second_key"})
    )
    keys = (
        index.ligands["key"][index.ligands["key"].isin([*pairs["key_x"], *pairs["key_y"]])]
        .value_counts()
        .index
    )
    names = dict(zip(keys, list_unique_names(index, keys), strict=True))
    table.insert(0, "first", table["first_key"].map(names).astype(str))
    table.insert(1, "second", table["second_key"].map(names).astype(str))
    return table.sort_values("interaction", key=abs, ascending=False, kind="stable", ignore_index=True)


def list_unique_names(index: LigandIndex, keys: Sequence[int] | pd.Index) -> list[str]:
    """Return the names of the ligands `keys`, numbering the isomers that share a formula."""
    counts: Counter[str] = Counter()
    names = []
    for name in map(index.get_name, keys):
        counts[name] += 1
        names.append(name_isomer(name, counts[name]))
    return names


def _compute_typical_values(statistics: pd.DataFrame, noise: NoiseLevels) -> tuple[np.ndarray, np.ndarray]:
    """Return, per row of `statistics`, the contribution of a typical ligand in the same sites, and its variance.

    It is a median over the ligands of the same metal and number of sites. Where those are too few it is over all
    metals and, failing that, over all ligands per site. Each ligand weighs the square root of its complexes, so
    that neither one common ligand nor the many rare ones decide it.
    """
    sites = statistics["sites"].to_numpy()
    values = statistics["mean"].to_numpy() / sites
    complexes = statistics["complexes"].to_numpy()
    keys = statistics["key"].to_numpy()
    typical, variances = np.zeros((2, len(statistics)))
    levels = [
        ([np.arange(len(statistics))] if len(statistics) else [], 1),
        (statistics.groupby("sites").indices.values(), 2),
        (statistics.groupby(["sites", "metal"]).indices.values(), _MIN_ALTERNATIVES),
    ]
    for strata, min_ligands in levels:  # each level overwrites the coarser one
        for rows in strata:
            if len(np.unique(keys[rows])) >= min_ligands:
                typical[rows] = _compute_weighted_median(values[rows], np.sqrt(complexes[rows]))
                variances[rows] = 1 / complexes[rows].sum()
    return typical * sites, variances * noise.get_variances(statistics["metal"])


def _compute_weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    """Return the median, interpolated so that it is the same for `values` and, negated, for their negatives."""
    distinct, codes = np.unique(values, return_inverse=True)
    weights = np.bincount(codes, weights)
    return float(np.interp(weights.sum() / 2, np.cumsum(weights) - weights / 2, distinct))
