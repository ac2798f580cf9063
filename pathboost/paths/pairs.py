"""Pair terms: products of two factors, each of which is a step or a ramp function of an ordinary term."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from pathboost.jit import kernel
from pathboost.paths.terms import PAIR_FAMILY, Factor, Term


class Factors(NamedTuple):
    """The fields of `Factor` as parallel arrays, with each term as its index in a vocabulary."""

    term: np.ndarray
    side: np.ndarray
    threshold: np.ndarray
    span: np.ndarray

    def compute_values(self, term_values: sparse.csc_array) -> sparse.csc_array:
        """Return the float32 (molecules, factors) values, given the (molecules, terms) `term_values`."""
        values = term_values[:, self.term]
        _apply_factors(
            values.indptr.astype(np.int64),
            values.data,
            self.side.astype(float),
            self.threshold.astype(float),
            self.span.astype(float),
        )
        values.eliminate_zeros()
        return values


class Pairs(NamedTuple):
    """The pair terms of a vocabulary."""

    factors: Factors
    factor_indices: np.ndarray  # int (pairs, 2)

    @classmethod
    def from_terms(cls, pairs: Sequence[Term], index_of: Mapping[Term, int]) -> Pairs:
        """Convert the terms `pairs`, whose members have the indices `index_of`."""
        factors = [factor for pair in pairs for factor in pair.factors]
        table = np.reshape([(index_of[term], *shape) for term, *shape in factors], (-1, 4)).T
        return cls(Factors(*table[:2].astype(int), *table[2:]), np.arange(len(factors)).reshape(-1, 2))

    def take(self, indices: np.ndarray) -> Pairs:
        """Return the pairs at `indices`, without the factors that none of them uses."""
        used, factor_indices = np.unique(self.factor_indices[indices], return_inverse=True)
        return Pairs(Factors._make(field[used] for field in self.factors), factor_indices.reshape(-1, 2))

    def build_terms(self, base_terms: Sequence[Term]) -> list[Term]:
        """Return every pair as a `Term`. `base_terms` are the terms that `factors` index."""
        fields = (field.tolist() for field in self.factors)
        factors = [Factor(base_terms[term], *shape) for term, *shape in zip(*fields, strict=True)]
        return [
            Term(PAIR_FAMILY, (), (factors[first], factors[second]))
            for first, second in self.factor_indices.tolist()
        ]

    def compute_values(self, term_values: sparse.csc_array) -> sparse.csc_array:
        """Return the float32 (molecules, pairs) values, given the (molecules, terms) `term_values`."""
        return multiply_columns(self.factors.compute_values(term_values), self.factor_indices)

    def to_record(self) -> dict[str, Any]:
        term, side, threshold, span = self.factors
        factors = {"term": term, "side": side, "threshold": threshold, "span": span}
        return {"family": PAIR_FAMILY.key, "factors": factors, "pairs": self.factor_indices}

    @classmethod
    def from_record(cls, record: Mapping[str, Any], base_term_count: int) -> Pairs:
        """Invert `to_record`. Raise ValueError for an index that is out of range."""
        factors = Factors(*(record["factors"][key] for key in ("term", "side", "threshold", "span")))
        for indices, size in ((factors.term, base_term_count), (record["pairs"], len(factors.term))):
            if ((indices < 0) | (indices >= size)).any():
                raise ValueError("a pair refers to a term that the model does not have")
        return cls(factors, record["pairs"])


NO_PAIRS = Pairs.from_terms([], {})


def multiply_columns(matrix: sparse.csc_array, column_pairs: np.ndarray) -> sparse.csc_array:
    """Return the elementwise product of each of the `column_pairs` (pairs, 2) of the float32 `matrix`.

    It is fastest if pairs with the same first column are consecutive.
    """
    row_count = matrix.shape[0]
    product = _multiply_columns(
        matrix.indptr.astype(np.int64),
        matrix.indices.astype(np.uint32),
        matrix.data,
        np.array(column_pairs, np.int64, order="C"),
        row_count,
    )
    return sparse.csc_array(product, shape=(row_count, len(column_pairs)))


@kernel
def _apply_factors(
    indptr: np.ndarray, values: np.ndarray, sides: np.ndarray, thresholds: np.ndarray, spans: np.ndarray
) -> None:
    """Replace the float32 `values` of each CSC column with those of its factor, whose fields are float64."""
    for factor in range(len(sides)):
        span = max(spans[factor], 1e-30)  # a step is a ramp with a negligible span
        for entry in range(np.uint64(indptr[factor]), np.uint64(indptr[factor + 1])):
            values[entry] = min(max(sides[factor] * (values[entry] - thresholds[factor]) / span, 0.0), 1.0)


@kernel
def _multiply_columns(
    indptr: np.ndarray, rows: np.ndarray, values: np.ndarray, column_pairs: np.ndarray, row_count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the CSC data, indices and indptr for `multiply_columns`."""
    capacity = 1
    for pair in range(len(column_pairs)):
        first = column_pairs[pair, 0]
        second = column_pairs[pair, 1]
        capacity += min(indptr[first + 1] - indptr[first], indptr[second + 1] - indptr[second])
    products = np.empty(capacity, np.float32)
    product_rows = np.empty(capacity, np.int32)
    ends = np.zeros(len(column_pairs) + 1, np.int32)
    first_values = np.zeros(row_count, np.float32)
    size = np.uint64(0)
    for pair in range(len(column_pairs)):
        first = column_pairs[pair, 0]
        second = column_pairs[pair, 1]
        if pair == 0 or first != column_pairs[pair - 1, 0]:
            first_values[:] = 0
            for entry in range(indptr[first], indptr[first + 1]):
                first_values[rows[entry]] = values[entry]
        for position in range(np.uint64(indptr[second]), np.uint64(indptr[second + 1])):
            # A product of 0 is overwritten by the next one, which avoids an unpredictable branch.
            product = values[position] * first_values[rows[position]]
            products[size] = product
            product_rows[size] = rows[position]
            size += np.uint64(product != 0)
        ends[pair + 1] = size
    return products[: ends[-1]], product_rows[: ends[-1]], ends
