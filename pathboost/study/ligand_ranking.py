"""The ligands of a data set: their effects in the model, beside the differences measured between matched pairs."""

from enum import StrEnum
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pathboost.explain.ligand_index import LigandIndex
from pathboost.explain.matched_pairs import find_matched_pairs, summarise_matched_pairs

if TYPE_CHECKING:
    from pathboost.study.explainer import Explainer

LIGANDS_PER_PAGE = 10
_PLAIN_CHARACTERS = str.maketrans("₀₁₂₃₄₅₆₇₈₉⁻⁺–−", "0123456789-+--")
_MIN_INTERACTION_SUPPORT = 3  # complexes
_MIN_INTERACTION_RATIO = 0.25  # to the standard deviation of the effects of single ligands
_MAX_INTERACTING_LIGANDS = 8


class LigandOrder(StrEnum):
    """An order of the ligands. The values are labels, and values of the query parameter "order"."""

    CLEAREST = "Clearest"
    LOWERING = "Lowers most"
    RAISING = "Raises most"
    COMMONEST = "Commonest"


class LigandRanking:
    """Cached ligand tables for the molecules of `explainer.data`. Rows and keys are those of `index`."""

    def __init__(self, explainer: Explainer) -> None:
        assert explainer.data is not None
        self._explainer = explainer
        self._molecules = explainer.data.molecules
        self.index = LigandIndex(self._molecules)
        cache = lru_cache(maxsize=128)
        self.get_effects = cache(self._build_effects)
        self.get_pairs = cache(self._build_pairs)
        self.get_interactions = cache(self._build_interactions)
        self.get_ligand = cache(self.index.get_ligand)  # the same object each time, since layouts are cached

    @property
    def has_comparable_measurements(self) -> bool:
        """Whether measured differences exist and are in the model's scale. Those of classes are fractions."""
        run = self._explainer.run
        return run.data is not None and not run.is_classifier

    def count_by_metal(self) -> dict[str, int]:
        """Count the complexes of each metal that the model knows, in descending order."""
        counts = pd.Series(self._explainer.metals).value_counts()
        return counts[counts.index.isin(list(self._explainer.metal_counts))].to_dict()

    def _build_effects(self, metal: str | None) -> pd.DataFrame:
        """Join `compute_ligand_effects` with `summarise_matched_pairs`. The index is the ligand's key."""
        explainer = self._explainer
        effects = explainer.model.compute_ligand_effects(self.index, metal, explainer.target_class)
        measured = summarise_matched_pairs(self.index, self._observed, metal, self._input_columns)
        table = effects.set_index("key").join(measured)
        table["is_significant"] &= not explainer.verdict.is_failed
        return table.assign(pairs=table["pairs"].fillna(0).astype(int))

    def _build_pairs(self, key: int, metal: str | None) -> pd.DataFrame:
        """Summarise the matched pairs of the ligand `key` by the other ligand, most frequent first.

        The columns are `other_name`, `pairs`, the mean `measured` and `predicted` differences per copy, and the
        `row` and `other_row` of the pair with the median measured difference.
        """
        pairs = find_matched_pairs(self.index, self._observed, key, metal, self._input_columns)
        predicted = (
            self._predicted[pairs["row"].to_numpy(int)] - self._predicted[pairs["other_row"].to_numpy(int)]
        )
        by_ligand = (
            pairs.assign(predicted=predicted / pairs["copies"]).sort_values("difference").groupby("other_key")
        )
        table = by_ligand.agg(
            other_name=("other_name", "first"),
            pairs=("row", "size"),
            measured=("difference", "mean"),
            predicted=("predicted", "mean"),
            row=("row", _get_middle_value),
            other_row=("other_row", _get_middle_value),
        )
        return table.sort_values("pairs", ascending=False, kind="stable")

    def _build_interactions(self, metal: str | None) -> pd.DataFrame:
        """Return the rows of `compute_ligand_interactions` among the ligands with a strong one; often none."""
        explainer = self._explainer
        table = explainer.model.compute_ligand_interactions(self.index, metal, explainer.target_class)
        table = table[table["support"] >= _MIN_INTERACTION_SUPPORT]
        threshold = (
            np.inf
            if explainer.verdict.is_failed
            else _MIN_INTERACTION_RATIO * self.get_effects(metal)["effect"].std()
        )
        strong = table[table["interaction"].abs() > threshold].sort_values(
            "interaction", key=np.abs, ascending=False
        )
        keys = pd.unique(strong[["first_key", "second_key"]].to_numpy().ravel())[:_MAX_INTERACTING_LIGANDS]
        return table[table["first_key"].isin(keys) & table["second_key"].isin(keys)]

    @property
    def _input_columns(self) -> tuple[str, ...]:
        return tuple(self._explainer.model.columns or ())

    @cached_property
    def _observed(self) -> np.ndarray:
        """The observed values in the model's scale, or 0 or 1 for a class. NaN for a bound or without a table."""
        run = self._explainer.run
        if run.data is None:
            return np.full(len(self._molecules), np.nan)
        observed = run.predictions["observed"]
        if run.is_classifier:
            return (observed == str(self._explainer.target_class)).to_numpy(float)
        is_exact = run.predictions.get("censoring", 0) == 0
        return np.where(is_exact, run.model.state_.transform.apply(observed.to_numpy(float)), np.nan)

    @cached_property
    def _predicted(self) -> np.ndarray:
        """The predictions in the scale of `_observed`."""
        run = self._explainer.run
        if run.data is None:
            return self._observed
        if run.is_classifier:
            return run.predictions[f"p({self._explainer.target_class})"].to_numpy(float)
        return run.model.state_.transform.apply(run.predictions["prediction"].to_numpy(float))


def sort_by_evidence(effects: pd.DataFrame) -> pd.DataFrame:
    """Sort significant ligand `effects` by the distance of their intervals from zero, the furthest first."""
    return effects.iloc[np.argsort(-effects[["effect_low", "effect_high"]].abs().min(axis=1), kind="stable")]


def sort_ligands(effects: pd.DataFrame, order: LigandOrder) -> pd.DataFrame:
    """Sort ligand `effects`. An effect that is not significant counts as 0, and ties are broken by support."""
    effects = effects.sort_values("support", ascending=False, kind="stable")
    is_significant = effects["is_significant"]
    if order is LigandOrder.CLEAREST:
        # Each page takes the clearest effects of both signs in turn, and lists them from the lowest to the highest.
        significant = sort_by_evidence(effects[is_significant])
        significant = significant.iloc[
            np.argsort(significant.groupby(significant["effect"] > 0).cumcount(), kind="stable")
        ]
        pages = np.arange(len(significant)) // LIGANDS_PER_PAGE
        return pd.concat(
            [significant.iloc[np.lexsort((significant["effect"], pages))], effects[~is_significant]]
        )
    sign = {LigandOrder.LOWERING: 1, LigandOrder.RAISING: -1, LigandOrder.COMMONEST: 0}[order]
    return effects.iloc[np.argsort(sign * effects["effect"].where(is_significant, 0), kind="stable")]


def search_ligands(effects: pd.DataFrame, query: str) -> pd.DataFrame:
    """Select the ligands whose name or SMILES contains `query`, ignoring case. "PPh3" matches "PPh₃"."""
    query = query.strip().translate(_PLAIN_CHARACTERS).casefold()
    texts = (effects["name"] + " " + effects["ligand"]).str.translate(_PLAIN_CHARACTERS).str.casefold()
    return effects[texts.str.contains(query, regex=False)]


def _get_middle_value(values: pd.Series) -> int:
    return int(values.iloc[len(values) // 2])
