"""The ranges that one model's measured terms and predictions had in training, and flags for what is beyond."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from pathboost.boosting.base import check_indices
from pathboost.explain.training_range import Finding, compute_excess, describe_excess
from pathboost.paths.vocabulary import Vocabulary

_MIN_SUPPORT = 20  # training molecules; with fewer, the range of a term says little
_TERM_MARGIN = 0.5  # how far a term may pass its range, in range widths. A model has hundreds of such terms.
_PREDICTION_MARGIN = 0.05


@dataclass(frozen=True)
class ModelRange:
    """The training ranges of a model's terms that are quantities, and of its output."""

    terms: np.ndarray  # ascending indices in the model's vocabulary
    term_limits: np.ndarray  # (2, terms): the minimum and the maximum
    output_limits: np.ndarray  # the minimum and maximum of the targets, in the model's scale

    @classmethod
    def fit(cls, vocabulary: Vocabulary, values: sparse.csc_array, outputs: np.ndarray) -> Self:
        """Summarise the training `values` of the terms of `vocabulary`, and the `outputs`."""
        is_checked = ~vocabulary.is_count & (np.diff(values.indptr) >= _MIN_SUPPORT)
        terms = np.flatnonzero(is_checked[: vocabulary.base_term_count])
        columns = values[:, terms]
        limits = [bound.reduceat(columns.data, columns.indptr[:-1]) for bound in (np.minimum, np.maximum)]
        return cls(terms, np.array(limits, float), np.array([outputs.min(), outputs.max()]))

    def check_terms(self, vocabulary: Vocabulary, values: sparse.csc_array) -> Iterator[Finding]:
        """Flag each molecule's term that is farthest outside its range. `values` has a column per item of `terms`."""
        entries = values.tocoo()
        excesses = compute_excess(entries.data, *self.term_limits[:, entries.col])
        outside = np.flatnonzero(excesses > _TERM_MARGIN)
        entry_by_row = {int(entries.row[entry]): entry for entry in outside[np.argsort(excesses[outside])]}
        for row, entry in entry_by_row.items():
            column = entries.col[entry]
            name = vocabulary.names[self.terms[column]]
            yield Finding(row, describe_excess(name, entries.data[entry], *self.term_limits[:, column]), 0.0)

    def check_predictions(self, scores: np.ndarray) -> Iterator[Finding]:
        """Flag a regressor's score that is outside the range of the training targets."""
        lowest, highest = self.output_limits
        excesses = compute_excess(scores, lowest, highest)
        for row in np.flatnonzero(excesses > _PREDICTION_MARGIN).tolist() if highest > lowest else ():
            side = "above" if scores[row] > highest else "below"
            yield Finding(row, f"prediction {side} the training range", excesses[row])

    def to_record(self) -> dict[str, Any]:
        return {"terms": self.terms, "term_limits": self.term_limits, "output_limits": self.output_limits}

    @classmethod
    def from_record(cls, record: Mapping[str, Any], vocabulary: Vocabulary) -> Self:
        check_indices(record["terms"], len(vocabulary))
        return cls(**record)
