"""The region that the training data covered, and the comparison of new molecules with it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

from pathboost.boosting.base import CONNECTIVITY, Task, TrainingResult
from pathboost.estimators.training_set import TrainingSet
from pathboost.explain.fitted_model import FittedModel
from pathboost.explain.model_range import ModelRange
from pathboost.explain.reference_set import HeldOutSearch, ReferenceSet
from pathboost.explain.sketches import Neighbours
from pathboost.explain.training_range import Finding, TrainingRange
from pathboost.explain.unknown_isomers import IsomerEffects
from pathboost.paths.graphs import Graphs

_MIN_ISOMER_EFFECT = 0.05  # in standard deviations of the target, or in log-odds


class Assessment(NamedTuple):
    """One model's scores for a batch of molecules, with the reasons to doubt them."""

    scores: np.ndarray  # (molecules, outputs), in the model's scale
    findings: list[Finding]
    neighbours: Neighbours | None

    @property
    def extrapolation(self) -> np.ndarray:
        """The largest `Finding.extrapolation` of each molecule, or 0."""
        values = np.zeros(len(self.scores))
        for row, _, extrapolation in self.findings:
            values[row] = max(values[row], extrapolation)
        return values


@dataclass(frozen=True)
class TrainingRegion:
    """The region that the training data covered. A model file in format 1 has none."""

    training_range: TrainingRange
    references: ReferenceSet
    model_ranges: dict[str, ModelRange]  # by model name, for the last output
    isomer_effects: IsomerEffects  # of the connectivity model's last output

    @classmethod
    def fit(
        cls,
        rows: TrainingSet,
        task: Task,
        results: Mapping[str, Sequence[TrainingResult]],
        offset: float,
        scale: float,
    ) -> tuple[Self, HeldOutSearch]:
        """Summarise `rows`, and each model's `results` of `task`, whose targets `offset` and `scale` standardised."""
        fold_labels = rows.folds.scatter_to_rows(rows.folds.validation_pairs[1])
        references, search = ReferenceSet.fit(
            rows.graphs,
            np.where(np.isnan(fold_labels), len(rows.folds) + 1 + rows.units, fold_labels).astype(int),
        )
        model_ranges = {}
        for name, (*_, result) in results.items():
            outputs = task.targets[-1]
            if rows.censoring is not None:  # scores beyond a bound are expected
                outputs = np.append(outputs, result.training_scores.total)
            model_ranges[name] = ModelRange.fit(
                result.model.vocabulary, result.training_scores.values, offset + scale * outputs
            )
        # An isomer matters if it changes the score by half of the model's error, or by half a unit of log-odds.
        result = results[CONNECTIVITY][-1]
        errors = np.abs(task.targets[-1] - result.out_of_fold_scores)
        error = 1.0 if rows.is_classification else np.nansum(errors) / max(np.isfinite(errors).sum(), 1)
        isomer_effects = IsomerEffects.fit(result, rows.graphs, max(error / 2, _MIN_ISOMER_EFFECT))
        return cls(TrainingRange.from_graphs(rows.graphs), references, model_ranges, isomer_effects), search

    def assess(
        self,
        model_name: str,
        outputs: Sequence[FittedModel],
        graphs: Graphs,
        is_additive: bool,
        is_classification: bool,
    ) -> Assessment:
        """Score `graphs` with the `outputs` of the model `model_name`, and compare them with the training data."""
        model_range = self.model_ranges[model_name]
        *others, last = outputs
        vocabulary = last.model.vocabulary
        if is_additive:  # the decomposition costs no more than the prediction, and has the values
            decomposition = last.model.compute_scores(graphs)
            last_scores = last.offset + last.scale * decomposition.total
            values = decomposition.values[:, model_range.terms]
        else:
            last_scores = last.predict(graphs)
            values = vocabulary.take(model_range.terms).compute_values(graphs)
        findings = [
            *self.training_range.check_metal_centres(graphs),
            *self.training_range.check_multiplicities(graphs),
            *self.training_range.check_size(graphs),
            *self.training_range.check_columns(graphs),
        ]
        # Those flags name the cause of most terms that are outside their range.
        flagged_rows = {finding.row for finding in findings}
        neighbours = self.references.find_neighbours(graphs)
        novelty = self.references.compute_novelty(neighbours)
        findings += chain(
            (each for each in model_range.check_terms(vocabulary, values) if each.row not in flagged_rows),
            self.isomer_effects.check_isomers(graphs),
            () if is_classification else model_range.check_predictions(last_scores),
            (
                Finding(row, "no near neighbour in the training data", novelty[row])
                for row in np.flatnonzero(novelty).tolist()
            ),
        )
        scores = np.column_stack([*(fitted.predict(graphs) for fitted in others), last_scores])
        return Assessment(scores, findings, neighbours)

    def to_record(self) -> dict[str, Any]:
        return {
            "training_range": self.training_range.to_record(),
            "references": self.references.to_record(),
            "isomer_effects": self.isomer_effects.to_record(),
            "model_ranges": {name: each.to_record() for name, each in self.model_ranges.items()},
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any], models: Mapping[str, Sequence[FittedModel]]) -> Self:
        return cls(
            training_range=TrainingRange.from_record(record["training_range"]),
            references=ReferenceSet.from_record(record["references"]),
            isomer_effects=IsomerEffects.from_record(record["isomer_effects"]),
            model_ranges={
                name: ModelRange.from_record(record["model_ranges"][name], outputs[-1].model.vocabulary)
                for name, outputs in models.items()
            },
        )
