"""The model of the `classic` and `enriched` recipes: intercepts plus a sum of one-dimensional effects."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from pathboost.boosting.base import Scores, check_indices
from pathboost.boosting.scopes import GLOBAL_SCOPE, Scopes
from pathboost.jit import kernel
from pathboost.paths.graphs import Graphs
from pathboost.paths.vocabulary import Vocabulary

LINEAR = 0  # the `Effects.side` of a linear effect
_EFFECT_KEYS = ("term", "scope", "side", "threshold", "span", "size")  # in model files, in field order


class Effects(NamedTuple):
    """Step, ramp and linear functions of single terms, as parallel arrays.

    A step or ramp is 0 until the value of its term passes `threshold` in the direction `side`. A linear effect
    is `size` × (value − `threshold`), without a bound.
    """

    term: np.ndarray  # int32
    scope: np.ndarray  # int32: the molecules that the effect applies to
    side: np.ndarray  # int32: 1 for above the threshold, -1 for below, or LINEAR
    threshold: np.ndarray  # float64, as are the rest
    span: np.ndarray  # 0 for a step; a ramp reaches `size` at this distance from the threshold
    size: np.ndarray

    @classmethod
    def from_lines(cls, terms: np.ndarray, origins: np.ndarray, slopes: np.ndarray) -> Effects:
        """Return a linear effect on all molecules for each of `terms`, which is 0 at its origin."""
        scopes, sides, spans = (np.full(len(terms), value) for value in (GLOBAL_SCOPE, LINEAR, 0.0))
        return cls(terms, scopes, sides, origins, spans, slopes)

    def sort_by_term(self) -> Effects:
        """Return a copy that is sorted by term and has the documented dtypes."""
        order = np.argsort(self.term, kind="stable")
        dtypes = (np.int32,) * 3 + (np.float64,) * 3
        return Effects(*(field[order].astype(dtype) for field, dtype in zip(self, dtypes, strict=True)))


@dataclass(frozen=True)
class AdditiveModel:
    """A `Model` whose score is the sum of the intercepts and effects of the scopes that a molecule is in."""

    vocabulary: Vocabulary
    scopes: Scopes
    intercepts: np.ndarray  # one per scope
    effects: Effects

    def compute_scores(self, graphs: Graphs, n_jobs: int | None = 1) -> Scores:
        return self.score_values(
            self.vocabulary.compute_values(graphs, n_jobs), self.scopes.compute_membership(graphs)
        )

    def predict(self, graphs: Graphs, n_jobs: int | None = 1) -> np.ndarray:
        return self.compute_scores(graphs, n_jobs).total

    def score_values(self, values: sparse.csc_array, membership: np.ndarray) -> Scores:
        """Score precomputed term `values` (rows, terms) and scope `membership` (scopes, rows)."""
        data = _evaluate_effects(self.effects, values.indptr, values.indices, values.data, membership)
        contributions = sparse.csc_array((data, values.indices, values.indptr), shape=values.shape)
        return Scores(self.intercepts @ membership, contributions, values)

    def to_record(self) -> dict[str, Any]:
        return {
            "vocabulary": self.vocabulary.to_record(),
            "scopes": self.scopes.classes,
            "intercepts": self.intercepts,
            "effects": dict(zip(_EFFECT_KEYS, self.effects, strict=True)),
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        vocabulary = Vocabulary.from_record(record["vocabulary"])
        scopes = Scopes(record["scopes"])
        effects = Effects(*(record["effects"][key] for key in _EFFECT_KEYS)).sort_by_term()
        check_indices(effects.term, len(vocabulary))
        check_indices(effects.scope, len(scopes))
        return cls(vocabulary, scopes, record["intercepts"], effects)


@kernel
def _evaluate_effects(
    effects: Effects, indptr: np.ndarray, rows: np.ndarray, values: np.ndarray, membership: np.ndarray
) -> np.ndarray:
    """Return the float64 contribution of each entry of the CSC matrix (`values`, `rows`, `indptr`).

    `membership` is float64 (scopes, rows).
    """
    contributions = np.zeros(len(values))
    for index, term in enumerate(effects.term):
        in_scope = membership[effects.scope[index]]
        side = effects.side[index]
        size = effects.size[index]
        threshold = effects.threshold[index]
        span = effects.span[index]
        if side == LINEAR:
            for position in range(indptr[term], indptr[term + 1]):
                contributions[position] += size * (values[position] - threshold) * in_scope[rows[position]]
            continue
        for entry in range(np.uint64(indptr[term]), np.uint64(indptr[term + 1])):
            distance = side * (values[entry] - threshold)
            height = min(max(distance / span, 0.0), 1.0) if span else 1.0 * (distance > 0)
            contributions[entry] += size * height * in_scope[np.uint64(rows[entry])]
    return contributions
