"""Finding pairs by gain: products of the columns that a fit's sparse steps selected first.

A fit uses only pairs that its own training rows proposed, so that cross-validation stays unbiased. The ridge
penalty applies to products of centred factors, which are nearly independent of the factors themselves.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from pathboost.boosting.enriched.columns import MIN_ROWS, Columns
from pathboost.boosting.enriched.ridge import ColumnMatrix
from pathboost.boosting.enriched.simd import create_lane_array
from pathboost.boosting.feature_sets import FeatureSet
from pathboost.boosting.scopes import GLOBAL_SCOPE
from pathboost.parallel import map_in_threads
from pathboost.paths.families.smiles_columns import get_term_column
from pathboost.paths.pairs import Factors, Pairs, multiply_columns
from pathboost.paths.terms import TermKind
from pathboost.paths.vocabulary import Vocabulary

PAIRS_PER_ROW = 4
_MAX_PAIR_CELLS = 40_000_000  # pairs × rows, which bounds the memory on large sets
FIRST_FACTOR_COUNT = 100  # a pair has one of these leading factors, and one of the first SECOND_FACTOR_COUNT
SECOND_FACTOR_COUNT = 600
RESERVE_COUNT = 30  # factors per table input that need no main effect
RANK_SCALE = 30
RANK_EXPONENT = 0.7
# A pair's prior variance grows with its squared z-score above this, so that a strong interaction stays in one term.
NULL_SQUARED_SCORE = 4.0


class FactorPool:
    """The columns that the fits of one lane group may multiply. `selected` has each fit's columns, in order."""

    def __init__(self, columns: Columns, features: FeatureSet, selected: Sequence[np.ndarray]) -> None:
        # Thresholds this close would give two factors the same name.
        is_repeat = np.abs(np.diff(columns.threshold, prepend=np.inf)) < 2e-4 * np.abs(columns.threshold)
        is_repeat &= (np.diff(columns.start, prepend=-1) == 0) & (columns.span == 0)
        is_factor = (columns.scope == GLOBAL_SCOPE) & ~is_repeat
        sources = _identify_sources(features.vocabulary)[columns.term]
        reserves = []
        for source in range(1, sources.max() + 1):
            members = np.flatnonzero(is_factor & (sources == source))
            reserves.append(np.random.default_rng(0).permutation(members)[:RESERVE_COUNT])
        ranked = []  # the inputs alternate, so that each has leading factors
        for fit_columns in selected:
            candidates = pd.unique(np.concatenate([fit_columns[is_factor[fit_columns]], *reserves]))
            ranks = pd.Series(candidates).groupby(sources[candidates]).cumcount().to_numpy()
            ranked.append(candidates[np.argsort(ranks, kind="stable")[:SECOND_FACTOR_COUNT]])
        self.columns = np.unique(np.concatenate(ranked))
        self.rankings = [
            np.searchsorted(self.columns, each) for each in ranked
        ]  # per fit: indices of factors
        fields = columns.term, columns.side, columns.threshold, columns.span
        self.factors = Factors._make(field[self.columns] for field in fields)
        self.values = self.factors.compute_values(features.values)
        self.means = self.values.mean(axis=0)

    def compute_half_kernel(self, lane: int, sample: np.ndarray) -> np.ndarray:
        """Return the half kernel of all candidate pairs of `lane` on the rows `sample`."""
        ranking = self.rankings[lane]
        centred = self.values[:, ranking][sample].toarray() - self.means[ranking]
        scaled = centred * np.sqrt(_compute_rank_weights(len(ranking)))
        first = scaled[:, :FIRST_FACTOR_COUNT]
        first_kernel = first @ first.T
        # Count each pair of two first factors once, and no factor with itself.
        return (first_kernel * (scaled @ scaled.T - first_kernel / 2) - first**2 @ (first**2).T / 2) / 2

    def find_pairs(self, lane: int, duals: np.ndarray, max_pairs: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the (pairs, 2) factors of highest gain for the residuals `duals`, and their relative variances."""
        ranking = self.rankings[lane]
        centred = self.values[:, ranking].toarray()
        centred -= self.means[ranking]
        first = centred[:, :FIRST_FACTOR_COUNT]
        rank_weights = _compute_rank_weights(len(ranking))
        variances = np.outer(rank_weights[:FIRST_FACTOR_COUNT], rank_weights)
        terms = self.factors.term[ranking]
        weighted = first * duals[:, None]
        squares = (weighted.T @ centred) ** 2
        squared_scores = squares / ((weighted**2).T @ centred**2 + 1e-30)
        variances *= 1 + np.maximum(squared_scores - NULL_SQUARED_SCORE, 0)
        gains = squares * variances
        gains = np.triu(gains * (terms[:FIRST_FACTOR_COUNT, None] != terms), 1).ravel()
        limit = min(max_pairs, PAIRS_PER_ROW * int(np.count_nonzero(duals)), _MAX_PAIR_CELLS // len(duals))
        count = min(limit, int(np.count_nonzero(gains)))
        best = np.argpartition(-gains, count)[:count] if count else np.zeros(0, int)
        return ranking[np.column_stack(np.unravel_index(best, variances.shape))], variances.ravel()[best]


class PairDesign(NamedTuple):
    """The pairs of all fits of a lane group. A centred pair is its product plus `centring` @ the base columns."""

    pairs: Pairs
    matrix: ColumnMatrix  # the products of the uncentred factors
    centring: sparse.csr_array  # (pairs, base columns)
    variances: np.ndarray  # a lane array: the relative prior variance, or 0 in a fit that lacks the pair

    @classmethod
    def from_duals(
        cls, pool: FactorPool, duals: np.ndarray, max_pairs: int, base_column_count: int, n_jobs: int | None
    ) -> PairDesign:
        """Find the pairs of each fit, given the lane array `duals` of its additive ridge model."""
        found = map_in_threads(
            lambda lane: pool.find_pairs(lane, duals[:, lane], max_pairs), range(len(pool.rankings)), n_jobs
        )
        factor_indices = np.vstack([indices for indices, _ in found])
        # The factor with more rows comes first, since the product scans the rows of the second.
        order = np.argsort(-np.diff(pool.values.indptr), kind="stable")
        ranks = np.sort(np.argsort(order)[factor_indices])
        keys, inverse = np.unique(ranks @ [len(order), 1], return_inverse=True)
        factor_indices = order[np.column_stack(np.divmod(keys, max(len(order), 1)))]
        variances = create_lane_array(len(keys))
        lanes = np.repeat(np.arange(len(found)), [len(indices) for indices, _ in found])
        variances[inverse, lanes] = np.concatenate([lane_variances for _, lane_variances in found])

        products = multiply_columns(pool.values, factor_indices)
        # A product that is rare, or equal to a factor, is no interaction.
        sizes = np.diff(products.indptr)
        is_step = pool.factors.span[factor_indices] == 0
        equals_factor = (sizes[:, None] == np.diff(pool.values.indptr)[factor_indices]) & is_step[:, ::-1]
        variances[(sizes < MIN_ROWS) | equals_factor.any(axis=1)] = 0
        unused = np.zeros(len(keys), np.int32)
        columns = Columns(
            rows=products.indices.astype(np.uint32),
            heights=products.data,
            start=products.indptr[:-1].astype(np.int32),
            stop=products.indptr[1:].astype(np.int32),
            term=unused,
            scope=unused,
            centring_scope=unused,
            side=unused,
            threshold=np.zeros(len(keys)),
            span=np.ones(len(keys)),
        )
        centring = sparse.csr_array(
            (
                -pool.means[factor_indices[:, ::-1]].ravel(),
                pool.columns[factor_indices].ravel(),
                2 * np.arange(len(keys) + 1),
            ),
            shape=(len(keys), base_column_count),
        )
        return cls(
            Pairs(pool.factors, factor_indices),
            ColumnMatrix(columns, len(duals), n_jobs),
            centring,
            variances,
        )

    def compute_coefficients(self, duals: np.ndarray, base_sums: np.ndarray) -> np.ndarray:
        """Return the pair coefficients for `duals`, which sum to 0 and have the dot products `base_sums`."""
        return self.variances * (self.matrix.multiply_transposed(duals) + self.centring @ base_sums)


def _compute_rank_weights(count: int) -> np.ndarray:
    """Return the relative prior variance of each of `count` factors, in the order of their selection."""
    return (1 + np.arange(count, dtype=np.float32) / RANK_SCALE) ** -RANK_EXPONENT


def _identify_sources(vocabulary: Vocabulary) -> np.ndarray:
    """Number the input of each term: 0 for the molecule, then each SMILES column and the rest of the table."""
    is_table = [block.family.kind is TermKind.TABLE_COLUMN for block in vocabulary.blocks]
    table_terms = np.flatnonzero(np.repeat(is_table, [len(block.sequences) for block in vocabulary.blocks]))
    names = [get_term_column(term) or "" for term in vocabulary.take(table_terms).terms]
    sources = np.zeros(len(vocabulary), int)
    sources[table_terms] = 1 + np.unique(names, return_inverse=True)[1]
    return sources
