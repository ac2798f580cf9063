"""Linear terms: unbounded, unpenalised lines in a count or quantity, which extrapolate where steps level off."""

from copy import copy
from typing import NamedTuple

import numpy as np

from pathboost.boosting.feature_sets import FeatureSet
from pathboost.paths.terms import TermKind

MAX_LINEAR_TERMS = 40
MIN_F_STATISTIC = 20.0  # high, because the best of hundreds of candidates is tested
MIN_GAIN_RATIO = 0.8  # to the gain of the best step column
# A line must remove this fraction of the squared residuals, unless it is in a numeric column of the table. Weaker
# lines predict worse than steps, except for an additive target: one that lines alone explain to ADDITIVE_R_SQUARED.
MIN_EXPLAINED_FRACTION = 0.6
ADDITIVE_MIN_EXPLAINED_FRACTION = 0.08
ADDITIVE_R_SQUARED = 0.93
_MIN_STEP_TO_LINE_RATIO = 0.02  # if no step has this share of the gain that a line needs, no line is searched
_MAX_COUNT_CANDIDATES = 250
_MIN_DISTINCT_VALUES = 3
_MIN_INDEPENDENT_FRACTION = 1e-4  # of a candidate's variance, after projecting out the selected terms
# Other quantities, such as angles and orbital levels, have a bounded range or no linear trend beyond it.
_QUANTITY_KINDS = (TermKind.TABLE_COLUMN, TermKind.WHOLE_MOLECULE, TermKind.GRAPH_ATTRIBUTE)
# These lump several elements together, which would misattribute their lines; the composition spans them.
_LUMPED_FAMILY_KEY = "molecule"


class LinearCandidates(NamedTuple):
    """The terms that may get a linear effect. A missing value is treated as the term's origin."""

    terms: np.ndarray
    origins: np.ndarray  # where the effect is 0: at 0 for a count, and otherwise at the training median
    values: np.ndarray  # float32 (candidates, rows): value − origin
    is_table_column: np.ndarray

    @classmethod
    def from_features(cls, features: FeatureSet) -> LinearCandidates:
        """Collect the unbounded quantities, and the counts that are shortest or occur most often."""
        vocabulary = features.vocabulary
        matrix = features.values
        kinds = [
            block.family.kind in _QUANTITY_KINDS and block.family.key != _LUMPED_FAMILY_KEY
            for block in vocabulary.blocks
        ]
        has_kind = np.repeat(np.array(kinds, bool), [len(block.sequences) for block in vocabulary.blocks])
        distinct = features.distinct_terms
        counts = distinct[vocabulary.is_count[distinct]]
        counts = counts[np.maximum.reduceat(matrix.data, matrix.indptr[:-1])[counts] > 1]
        priorities = np.diff(matrix.indptr)[counts] / 3.0 ** (vocabulary.path_lengths[counts] - 3).clip(-2)
        counts = counts[np.argsort(-priorities, kind="stable")[:_MAX_COUNT_CANDIDATES]]
        terms = np.union1d(counts, distinct[(has_kind & ~vocabulary.is_count)[distinct]])
        is_size = vocabulary.is_size
        origins = np.zeros(len(terms))
        values = np.zeros((len(terms), matrix.shape[0]), np.float32)
        is_table_column = np.zeros(len(terms), bool)
        for index, term in enumerate(vocabulary.take(terms).terms):
            is_table_column[index] = term.family.key == "column"
            entries = slice(*matrix.indptr[terms[index] : terms[index] + 2])
            if not (term.is_count or is_size[terms[index]]):
                origins[index] = np.median(matrix.data[entries])
            values[index, matrix.indices[entries]] = matrix.data[entries] - origins[index]
        has_line = np.count_nonzero(np.diff(np.sort(values)), axis=1) + 1 >= _MIN_DISTINCT_VALUES
        return cls(terms[has_line], origins[has_line], values[has_line], is_table_column[has_line])


class LinearFit:
    """The linear terms of one fit: forward selection, and exact weighted least squares on the residuals."""

    def __init__(self, candidates: LinearCandidates, weights: np.ndarray) -> None:
        self.values = candidates.values
        self._is_table_column = candidates.is_table_column
        self.min_fraction = ADDITIVE_MIN_EXPLAINED_FRACTION
        self.weights = weights / max(weights.sum(), 1e-12)
        self.row_count = np.count_nonzero(weights)
        self.selected = np.zeros(0, int)  # indices of candidates
        self.slopes = np.zeros(0)
        self._means = np.einsum("ij,j->i", self.values, self.weights)
        self._variances = np.einsum("ij,ij,j->i", self.values, self.values, self.weights) - self._means**2
        self._min_variances = _MIN_INDEPENDENT_FRACTION * self._variances + 1e-9 * self._means**2
        # The selected terms, centred and orthonormalised, are the rows of `basis`. `_loadings` holds the
        # covariance of each with every candidate.
        self.basis = np.zeros((0, len(weights)))
        self._loadings = np.zeros((0, len(self.values)))

    @property
    def intercept(self) -> float:
        """The constant that centres the linear effects."""
        return -float(self.slopes @ self._means[self.selected])

    def adapt_to_target(self, residuals: np.ndarray) -> None:
        """Admit weak lines only if a trial with lines alone shows that the initial `residuals` are additive."""
        trial = copy(self)
        residuals = residuals - self.weights @ residuals
        limit = (1 - ADDITIVE_R_SQUARED) * self.weights @ residuals**2
        while self.weights @ residuals**2 > limit:
            if not trial.try_add_term(residuals, competing_gain=0):
                self.min_fraction = MIN_EXPLAINED_FRACTION
                return
            residuals = residuals - trial.regress(residuals)

    def try_add_term(self, residuals: np.ndarray, competing_gain: float) -> bool:
        """Add the best candidate for `residuals` if it is significant and outdoes the best step column.

        `competing_gain` is that column's reduction in the weighted mean square of the residuals.
        """
        degrees_of_freedom = self.row_count - len(self.selected) - 2
        is_independent = self._variances > self._min_variances
        if len(self.selected) == MAX_LINEAR_TERMS or degrees_of_freedom < 3 or not is_independent.any():
            return False
        residuals = residuals - self.weights @ residuals
        residuals -= self.basis @ (self.weights * residuals) @ self.basis
        mean_square = self.weights @ residuals**2
        if (
            0 < competing_gain < _MIN_STEP_TO_LINE_RATIO * self.min_fraction * mean_square
            and not self._is_table_column.any()
        ):
            return False
        covariances = self.values @ (self.weights * residuals).astype(np.float32)
        gains = covariances**2 / np.where(is_independent, self._variances, np.inf)
        gains[(gains < self.min_fraction * mean_square) & ~self._is_table_column] = 0
        best = int(gains.argmax())
        is_significant = gains[best] * degrees_of_freedom > MIN_F_STATISTIC * (mean_square - gains[best])
        if not is_significant or gains[best] <= MIN_GAIN_RATIO * competing_gain:
            return False
        direction = self.values[best] - self._means[best] - self._loadings[:, best] @ self.basis
        direction /= np.sqrt(self.weights @ direction**2)
        loadings = np.einsum("ij,j->i", self.values, self.weights * direction)
        self.basis = np.vstack((self.basis, direction))
        self._loadings = np.vstack((self._loadings, loadings))
        self._variances = self._variances - loadings**2
        self.selected = np.append(self.selected, best)
        self.slopes = np.append(self.slopes, 0.0)
        return True

    def regress(self, residuals: np.ndarray) -> np.ndarray:
        """Add the least-squares fit of `residuals` to `slopes`, and return the centred change in the scores."""
        coordinates = self.basis @ (self.weights * residuals)
        self.slopes = self.slopes + np.linalg.solve(self._loadings[:, self.selected], coordinates)
        return coordinates @ self.basis
