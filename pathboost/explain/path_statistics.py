"""The contributions of the element paths in the training data, and the effects and intervals that follow."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse, special

from pathboost.boosting.base import Scores
from pathboost.explain.effect_curves import EffectCurves
from pathboost.explain.element_paths import Elements
from pathboost.explain.redundancy import compute_unique_fractions

FAMILY_WISE_ERROR = 0.05
ATTRIBUTION_ERROR = 0.05  # the relative standard error of an effect: correlated terms share its credit
_MAX_PATHS_PER_METAL = 1000  # the most important ones are stored
_MAX_CORRELATION_ROWS = 3000
_MIN_CONTRAST_MOLECULES = 5  # a significant path's count must differ from the commonest one in this many


@dataclass(frozen=True)
class NoiseLevels:
    """The variance of one training molecule's error in the model's scale, by metal; NaN if it is unknown."""

    variances: dict[str, float]
    pooled_variance: float  # for any other metal

    def get_variances(self, metals: list[str] | pd.Series) -> np.ndarray:
        return np.array([self.variances.get(metal, self.pooled_variance) for metal in metals], float)


@dataclass(frozen=True)
class PathStatistics:
    """Each path's contribution against its count, by metal. The "terms" of `curves` are indices into `elements`."""

    elements: list[Elements]
    curves: EffectCurves
    # Per row of `curves`, for its path and metal:
    unique_fractions: np.ndarray  # see `compute_unique_fractions`
    deviations: np.ndarray  # the mean absolute deviation of the contribution from its mean

    @classmethod
    def from_contributions(
        cls,
        elements: list[Elements],
        counts: sparse.csr_array,
        contributions: sparse.csr_array,
        metals: np.ndarray,
        is_attributed: np.ndarray,
    ) -> Self:
        """Summarise the `counts` and `contributions`, both (molecules, paths), of molecules with these `metals`.

        Only the rows in the mask `is_attributed` need contributions. They stand in for the others.
        """
        names = np.unique(metals).tolist()
        parts = []
        for code, metal in enumerate(names):
            rows = np.flatnonzero((metals == metal) & is_attributed)
            values = contributions[rows]
            squares = values.power(2).sum(axis=0) - values.sum(axis=0) ** 2 / len(rows)
            path_count = min(np.count_nonzero(squares > 0), _MAX_PATHS_PER_METAL)
            paths = np.argsort(-squares, kind="stable")[:path_count]
            values = values[:, paths]
            curves = _summarise_by_count(counts[rows][:, paths], values)
            if len(rows) < np.count_nonzero(metals == metal):
                curves = _extend_to_population(curves, counts[metals == metal][:, paths])
            sample = values[:: len(rows) // _MAX_CORRELATION_ROWS + 1]
            fractions = compute_unique_fractions(sample, np.zeros(sample.shape[0]))
            parts.append(
                (
                    paths[curves.term_indices],
                    curves.metal_indices + code,
                    curves.molecule_counts,
                    curves.mean_values,
                    curves.bins,
                    curves.sums,
                    curves.squared_sums,
                    fractions[curves.term_indices].astype(np.float32),
                    _compute_mean_deviations(values)[curves.term_indices],
                )
            )
        paths, *columns, fractions, deviations = map(np.concatenate, zip(*parts, strict=True))
        kept, paths = np.unique(paths, return_inverse=True)
        return cls(
            [elements[path] for path in kept],
            EffectCurves(names, paths.astype(np.int32), *columns),
            fractions,
            deviations,
        )

    @classmethod
    def from_term_curves(cls, elements: list[Elements], curves: EffectCurves) -> Self:
        """Use the `curves` of a model whose terms are the paths. Its importance is not taken from them."""
        return cls(elements, curves, *np.full((2, len(curves.bins)), np.nan))

    @cached_property
    def names(self) -> list[str]:
        """The name of each path, such as "Pt-N-C"."""
        return list(map("-".join, self.elements))

    def build_table(self, metal: str | None, noise: NoiseLevels, sign: float) -> pd.DataFrame:
        """Return a row per path, indexed by name, from the molecules of `metal` (None: all metals).

        The columns are `elements`, `absolute`, `relative`, `contribution`, `support`, `effect`, `effect_low`,
        `effect_high` and `is_significant`. The intervals hold for all rows at once. Effects
        are multiplied by `sign`.
        """
        cells = self._sum_cells(metal, noise)
        paths = cells.groupby("path").sum(skipna=False)
        spreads = paths["count_squares"].to_numpy()
        effects = np.divide(
            sign * paths["products"].to_numpy(), spreads, out=np.zeros(len(paths)), where=spreads > 0
        )
        # A count that never varies says no more about the effect than one molecule would.
        mean_variances = paths["weighted_noise"] / paths["molecules"]
        variances = np.where(
            spreads > 0, paths["slope_noise"] / np.where(spreads > 0, spreads, 1) ** 2, mean_variances
        )
        variances += (ATTRIBUTION_ERROR * effects) ** 2
        # Weighted Bonferroni. The weights depend on the counts alone, and favour the paths that many molecules test.
        weights = np.maximum(paths["contrast"], 1)
        tails = FAMILY_WISE_ERROR / 2 * weights / weights.sum()
        half_widths = -special.stdtrit(np.maximum(paths["molecules"] - 2, 1), tails) * np.sqrt(variances)
        table = pd.DataFrame(
            {
                "elements": pd.Series([self.elements[path] for path in paths.index], paths.index, object),
                "absolute": paths["absolute"],
                "relative": paths["relative"],
                "contribution": np.sqrt(paths["squares"] / paths["molecules"]),
                "support": paths["support"].astype(int),
                "effect": effects,
                "effect_low": effects - half_widths,
                "effect_high": effects + half_widths,
                "is_significant": (abs(effects) > half_widths)
                & (paths["contrast"] >= _MIN_CONTRAST_MOLECULES),
            }
        )
        return table.set_axis(pd.Index([self.names[path] for path in paths.index], dtype=str, name="path"))

    def build_curve(self, path: str, metal: str | None, noise: NoiseLevels, sign: float) -> pd.DataFrame:
        """Tabulate the mean `effect` of `path` at each count (`value`), with a 95% band and its `molecules`."""
        bins = self._select_bins(metal)
        bins = bins[bins["path"] == (self.names.index(path) if path in self.names else -1)]
        bins = bins.assign(noise=bins["molecules"] * noise.get_variances(bins["metal"]))
        sums = bins.groupby("count")[["molecules", "sum", "squares", "noise"]].sum(skipna=False)
        effects = sign * sums["sum"] / sums["molecules"] + 0.0  # adding 0.0 turns -0.0 into 0.0
        spreads = (sums["squares"] - sums["sum"] ** 2 / sums["molecules"]).clip(lower=0)
        half_widths = special.ndtri(0.975) * np.sqrt(sums["noise"] + spreads) / sums["molecules"]
        table = {
            "effect": effects,
            "effect_low": effects - half_widths,
            "effect_high": effects + half_widths,
            "molecules": sums["molecules"].astype(int),
        }
        return pd.DataFrame(table).reset_index(names="value")

    def _select_bins(self, metal: str | None) -> pd.DataFrame:
        """Return the rows of `curves` for `metal`, without those of a path that a metal never has."""
        curves = self.curves
        bins = pd.DataFrame(
            {
                "path": curves.term_indices,
                "metal": np.array(curves.metals, object)[curves.metal_indices],
                "count": np.nan_to_num(curves.mean_values),
                "molecules": curves.molecule_counts.astype(float),
                "sum": curves.sums,
                "squares": curves.squared_sums,
                "unique_fraction": self.unique_fractions,
                "deviation": self.deviations,
            }
        )
        cells = curves.term_indices * len(curves.metals) + curves.metal_indices
        is_selected = np.isin(cells, cells[curves.bins >= 0])
        return bins[is_selected if metal is None else is_selected & (bins["metal"] == metal)]

    def _sum_cells(self, metal: str | None, noise: NoiseLevels) -> pd.DataFrame:
        """Return sums of squares and products, centred within the metal, with a row per path and metal."""
        bins = self._select_bins(metal)
        bins = bins.assign(
            count_sum=bins["count"] * bins["molecules"],
            count_squares=bins["count"] ** 2 * bins["molecules"],
            products=bins["count"] * bins["sum"],
            support=(bins["count"] > 0) * bins["molecules"],
        )
        grouped = bins.groupby(["path", "metal"])
        sums = grouped.sum().reset_index()
        maxima = grouped[["molecules", "unique_fraction", "deviation"]].max().reset_index()
        sizes = sums["molecules"]
        squares = sums["squares"] - sums["sum"] ** 2 / sizes
        squares *= squares > 1e-12 * sums["squares"]  # 0 for rounding error
        contrast = sizes - maxima["molecules"]
        count_squares = (sums["count_squares"] - sums["count_sum"] ** 2 / sizes) * (contrast > 0)
        products = (sums["products"] - sums["count_sum"] * sums["sum"] / sizes) * (contrast > 0)
        # The contribution also scatters around its line, because it depends on more than the count.
        scatter = (squares - products**2 / count_squares.where(contrast > 0, np.inf)).clip(lower=0)
        variances = noise.get_variances(sums["metal"]) + scatter / sizes
        # A sum of squares would be led by a few extreme molecules, which differ from sample to sample.
        absolute = sizes * maxima["deviation"] ** 2
        return sums[["path", "molecules", "support"]].assign(
            squares=squares,
            absolute=absolute,
            relative=absolute * maxima["unique_fraction"],
            contrast=contrast,
            count_squares=count_squares,
            products=products,
            slope_noise=variances * count_squares,
            weighted_noise=variances * sizes,
        )

    def to_record(self) -> dict[str, Any]:
        return {
            "elements": self.elements,
            "curves": self.curves.to_record(),
            "unique_fractions": self.unique_fractions,
            "deviations": self.deviations,
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        return cls(
            elements=list(map(tuple, record["elements"])),
            curves=EffectCurves.from_record(record["curves"]),
            unique_fractions=record["unique_fractions"],
            deviations=record["deviations"],
        )


def _compute_mean_deviations(matrix: sparse.csr_array) -> np.ndarray:
    """Return the mean absolute deviation of each column of `matrix` from its mean."""
    means = matrix.mean(axis=0)
    entry_means = means[matrix.indices]
    excess = np.bincount(matrix.indices, abs(matrix.data - entry_means) - abs(entry_means), len(means))
    return abs(means) + excess / matrix.shape[0]


def _summarise_by_count(counts: sparse.csr_array, contributions: sparse.csr_array) -> EffectCurves:
    """Return the curves of the molecules of one metal."""
    row_count, path_count = counts.shape
    scores = Scores(np.zeros(row_count), contributions.tocsc(), counts.tocsc())
    return EffectCurves.from_scores(
        scores, np.ones(path_count, bool), np.full(row_count, ""), np.ones(row_count, bool), scale=1.0
    )


def _extend_to_population(sample: EffectCurves, counts: sparse.csr_array) -> EffectCurves:
    """Return curves with the exact `counts` of all molecules, and the mean contributions of the `sample`.

    A count that the sample lacks gets the path's mean contribution per occurrence.
    """
    curves = _summarise_by_count(counts, counts.astype(float))
    occurrences = np.bincount(sample.term_indices, np.nan_to_num(sample.mean_values) * sample.molecule_counts)
    per_occurrence = (np.bincount(sample.term_indices, sample.sums) / occurrences)[curves.term_indices]
    sums = curves.sums * per_occurrence
    squared_sums = curves.squared_sums * per_occurrence**2
    cells = pd.MultiIndex.from_arrays([curves.term_indices, curves.bins])
    sampled = cells.get_indexer(pd.MultiIndex.from_arrays([sample.term_indices, sample.bins]))
    factors = curves.molecule_counts[sampled] / sample.molecule_counts
    sums[sampled] = sample.sums * factors
    squared_sums[sampled] = sample.squared_sums * factors
    return replace(curves, sums=sums, squared_sums=squared_sums)
