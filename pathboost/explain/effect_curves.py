"""A summary of each term's contributions against its values in the training data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from pathboost.boosting.base import Scores
from pathboost.jit import kernel

_MAX_BINS = 48  # a quantity with more distinct values is binned by quantile


@dataclass(frozen=True)
class EffectCurves:
    """A table with one row per term, metal and bin of the term's value. Each array is one of its columns."""

    metals: list[str]
    term_indices: np.ndarray
    metal_indices: np.ndarray  # into `metals`
    molecule_counts: np.ndarray
    mean_values: np.ndarray  # of the term; NaN where it is absent
    bins: np.ndarray  # shared by all metals; -1 where the term is absent
    sums: np.ndarray  # of the contributions
    squared_sums: np.ndarray  # of the squared contributions

    @classmethod
    def from_scores(
        cls, scores: Scores, is_count: np.ndarray, metals: np.ndarray, row_mask: np.ndarray, scale: float
    ) -> Self:
        """Summarise the training `scores` of the rows in `row_mask`, with contributions multiplied by `scale`."""
        names, codes = np.unique(metals, return_inverse=True)
        values = scores.values
        contributions = scores.contributions
        table = _aggregate_contributions(
            values=(values.indptr, values.indices, values.data),
            contributions=(contributions.indptr, contributions.indices, contributions.data * scale),
            bins=_assign_bins(values, is_count),
            metal_codes=np.where(row_mask, codes, -1),
            metal_count=len(names),
        ).reshape(-1, 7)
        term_indices, metal_indices, molecule_counts, bins = table[:, :4].T.astype(np.int32)
        mean_values, sums, squared_sums = table[:, 4:].T.copy()
        return cls(
            metals=names.tolist(),
            term_indices=term_indices,
            metal_indices=metal_indices,
            molecule_counts=molecule_counts,
            mean_values=mean_values,
            bins=bins,
            sums=sums,
            squared_sums=squared_sums,
        )

    def count_support(self, term_count: int, metal: str | None) -> np.ndarray:
        """Count the training molecules, of `metal` if it is given, that have each term."""
        rows = self._select_metal(metal) & (self.bins >= 0)
        return np.bincount(self.term_indices[rows], self.molecule_counts[rows], term_count).astype(int)

    def compute_standard_deviations(self, term_count: int, metal: str | None) -> np.ndarray:
        """Compute the standard deviation of each term's contribution over the training molecules."""
        rows = self._select_metal(metal)
        counts, sums, squared_sums = (
            np.bincount(self.term_indices[rows], column[rows], term_count)
            for column in (self.molecule_counts, self.sums, self.squared_sums)
        )
        counts = np.maximum(counts, 1)
        variance = squared_sums / counts - (sums / counts) ** 2
        return np.sqrt(
            np.where(variance > 1e-12 * squared_sums / counts, variance, 0)
        )  # 0 for rounding error

    def compute_centred_squares(self, term_count: int, metal: str | None) -> np.ndarray:
        """Compute each term's sum of squared contributions, centred within each metal."""
        rows = self._select_metal(metal)
        cells = self.term_indices[rows] * len(self.metals) + self.metal_indices[rows]
        counts, sums, squared_sums = (
            np.bincount(cells, column[rows], term_count * len(self.metals)).reshape(
                term_count, len(self.metals)
            )
            for column in (self.molecule_counts, self.sums, self.squared_sums)
        )
        squares = squared_sums - sums**2 / np.maximum(counts, 1)
        return np.where(squares > 1e-12 * squared_sums, squares, 0).sum(axis=1)  # 0 for rounding error

    def build_table(self, term_index: int, is_count: bool, metal: str | None) -> pd.DataFrame:
        """Tabulate one term's mean `value`, mean `effect` and `molecules` per bin. An absent count is 0."""
        rows = self._select_metal(metal) & (self.term_indices == term_index) & (is_count | (self.bins >= 0))
        bins = np.unique(self.bins[rows], return_inverse=True)[1]
        counts = np.bincount(bins, self.molecule_counts[rows])
        values = (
            np.bincount(bins, np.nan_to_num(self.mean_values[rows]) * self.molecule_counts[rows]) / counts
        )
        effects = np.bincount(bins, self.sums[rows]) / counts
        return pd.DataFrame({"value": values, "effect": effects, "molecules": counts.astype(int)})

    def _select_metal(self, metal: str | None) -> np.ndarray:
        """Return a mask of the rows of `metal`; of all rows if it is None or has none."""
        if metal not in self.metals:
            return np.ones(len(self.bins), bool)
        return self.metal_indices == self.metals.index(metal)

    def to_record(self) -> dict[str, Any]:
        return {
            "metals": self.metals,
            "term": self.term_indices,
            "metal": self.metal_indices,
            "molecules": self.molecule_counts,
            "value": self.mean_values,
            "bin": self.bins,
            "total": self.sums,
            "squares": self.squared_sums,
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        return cls(
            metals=record["metals"],
            term_indices=record["term"],
            metal_indices=record["metal"],
            molecule_counts=record["molecules"],
            mean_values=record["value"],
            bins=record["bin"],
            sums=record["total"],
            squared_sums=record["squares"],
        )


def _assign_bins(values: sparse.csc_array, is_count: np.ndarray) -> np.ndarray:
    """Return the bin, int32 from 1, of each entry of `values`. The bin of a count is the count."""
    bins = np.where(np.repeat(is_count, np.diff(values.indptr)), values.data, 0).astype(np.int32)
    for term in np.flatnonzero(~is_count):
        entries = slice(values.indptr[term], values.indptr[term + 1])
        ordered = np.sort(values.data[entries])
        edges = _remove_repeats(ordered)
        if len(edges) > _MAX_BINS:
            edges = _remove_repeats(ordered[np.arange(_MAX_BINS) * len(ordered) // _MAX_BINS])
        bins[entries] = np.searchsorted(edges, values.data[entries], side="right")
    return bins


def _remove_repeats(ordered: np.ndarray) -> np.ndarray:
    """Return the distinct values of the sorted array `ordered`, without the second sort of `np.unique`."""
    return np.concatenate((ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]]))


@kernel
def _aggregate_contributions(
    values: tuple[np.ndarray, np.ndarray, np.ndarray],
    contributions: tuple[np.ndarray, np.ndarray, np.ndarray],
    bins: np.ndarray,
    metal_codes: np.ndarray,
    metal_count: int,
) -> np.ndarray:
    """Sum the contributions of each term by metal and by bin of the term's value.

    `values` and `contributions` are the (indptr, indices, data) of CSC matrices of shape (rows, terms).
    `bins` is from `_assign_bins`. `metal_codes` is int64 (rows,), with -1 for a row to skip.

    Returns a flattened float64 table whose 7 columns are term, metal, molecule count, bin, mean value, sum of
    contributions and sum of their squares.
    """
    value_offsets, value_rows, value_data = values
    contribution_offsets, contribution_rows, contribution_data = contributions
    metal_sizes = np.zeros(metal_count)
    for metal in metal_codes:
        if metal >= 0:
            metal_sizes[metal] += 1
    pending = np.zeros(len(metal_codes))  # each row's contribution of the current term, until it is summed
    table = [0.0 for _ in range(0)]  # an empty list whose item type numba can infer
    for term in range(len(value_offsets) - 1):
        bin_count = 1
        for entry in range(value_offsets[term], value_offsets[term + 1]):
            bin_count = max(bin_count, bins[entry] + 1)
        # Shape (metals, bins, 4): the molecule count and the sums of values, contributions and their squares.
        # Bin 0 is for molecules that lack the term: it starts with all of them, and the others are subtracted.
        sums = np.zeros((metal_count, bin_count, 4))
        for metal in range(metal_count):
            sums[metal, 0, 0] = metal_sizes[metal]
        entries = range(contribution_offsets[term], contribution_offsets[term + 1])
        for entry in entries:
            pending[contribution_rows[entry]] = contribution_data[entry]
        for entry in range(value_offsets[term], value_offsets[term + 1]):
            row = value_rows[entry]
            metal = metal_codes[row]
            if metal >= 0:
                sums[metal, 0, 0] -= 1
                increments = (1.0, np.float64(value_data[entry]), pending[row], pending[row] ** 2)
                for field, increment in enumerate(increments):
                    sums[metal, bins[entry], field] += increment
            pending[row] = 0
        for entry in entries:  # what is still pending belongs to molecules that lack the term
            row = contribution_rows[entry]
            if metal_codes[row] >= 0:
                sums[metal_codes[row], 0, 2] += pending[row]
                sums[metal_codes[row], 0, 3] += pending[row] ** 2
            pending[row] = 0
        for metal in range(metal_count):
            for bin_index in range(bin_count):
                count, value_sum, total, squared_total = sums[metal, bin_index]
                if count:
                    mean = value_sum / count if bin_index else np.nan
                    for cell in (1.0 * term, 1.0 * metal, count, bin_index - 1.0, mean, total, squared_total):
                        table.append(cell)
    return np.array(table)
