"""A trained model of any recipe, scaled to the target's unit, with the statistics that explain it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from pathboost.boosting.base import Model, Scores, Task, TrainingResult
from pathboost.explain.effect_curves import EffectCurves
from pathboost.explain.importance_statistics import ImportanceStatistics
from pathboost.explain.training_summary import LazySummary, TrainingSummary
from pathboost.paths.graphs import Graphs
from pathboost.paths.terms import Term


@dataclass(frozen=True)
class FittedModel:
    """The model of one output. A prediction is `offset` plus `scale` times the prediction of `model`."""

    model: Model  # predicts the standardised target, or log-odds
    offset: float
    scale: float
    statistics: ImportanceStatistics
    effect_curves: EffectCurves
    prefix_correlations: np.ndarray  # see `TrainingResult.prefix_correlations`
    summary: LazySummary | None = None  # only for the primary model, and not in file format 1

    @classmethod
    def from_result(
        cls,
        result: TrainingResult,
        task: Task,
        output: int,
        row_mask: np.ndarray,
        offset: float,
        scale: float,
    ) -> Self:
        """Summarise the `result` for one `output` of `task`. `row_mask` marks the rows that it was trained on."""
        metals = task.graphs.metals
        is_count = result.model.vocabulary.is_count
        return cls(
            model=result.model,
            offset=offset,
            scale=scale,
            statistics=ImportanceStatistics.from_result(result, scale),
            effect_curves=EffectCurves.from_scores(result.training_scores, is_count, metals, row_mask, scale),
            prefix_correlations=result.prefix_correlations,
        )

    def compute_scores(self, graphs: Graphs) -> Scores:
        """Decompose each prediction into a baseline and a contribution per term."""
        baseline, contributions, values = self.model.compute_scores(graphs)
        return Scores(self.offset + self.scale * baseline, contributions * self.scale, values)

    def predict(self, graphs: Graphs) -> np.ndarray:
        return self.offset + self.scale * self.model.predict(graphs)

    def negate(self) -> Self:
        """Return a copy with the opposite sign. With two classes, it gives the log-odds of the other one."""
        return replace(self, offset=-self.offset, scale=-self.scale)

    @cached_property
    def term_index_by_name(self) -> dict[str, int]:
        """Each term's index in the model's vocabulary, by its own name and by those of its aliases."""
        aliases = dict(
            zip(self.statistics.aliases.names, self.statistics.aliased_terms.tolist(), strict=True)
        )
        return aliases | {name: index for index, name in enumerate(self.model.vocabulary.names)}

    @cached_property
    def term_by_name(self) -> dict[str, Term]:
        """Every term that an importance table can name: the model's terms, their prefixes and their aliases."""
        terms = self.model.vocabulary.terms
        prefixes = [prefix for term in terms for prefix in term.prefixes]
        return {term.name: term for term in (*prefixes, *self.statistics.aliases.terms, *terms)}

    @cached_property
    def term_table(self) -> pd.DataFrame:
        """`describe_terms` for the model's vocabulary."""
        return describe_terms(self.model.vocabulary.terms)

    @cached_property
    def term_aliases(self) -> pd.Series:
        """For each term, a tuple with the distinct names of its aliases."""
        alias_names = self.statistics.alias_names
        aliases = [
            tuple(dict.fromkeys(alias for alias in alias_names.get(index, ()) if alias != name))
            for index, name in enumerate(self.term_table["path"].tolist())
        ]
        return pd.Series(aliases, dtype=object)

    @cached_property
    def is_bare_metal(self) -> np.ndarray:
        """`Term.is_bare_metal` for each term."""
        return np.array([term.is_bare_metal for term in self.model.vocabulary.terms], bool)

    def to_record(self) -> dict[str, Any]:
        return {
            "model": self.model.to_record(),
            "centre": self.offset,
            "scale": self.scale,
            "ledger": self.statistics.to_record(),
            "profiles": self.effect_curves.to_record(),
            "nesting": self.prefix_correlations,
            "summary": self.summary and self.summary.get_summary().to_record(),
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any], model_class: type[Model]) -> Self:
        return cls(
            model=model_class.from_record(record["model"]),
            offset=record["centre"],
            scale=record["scale"],
            statistics=ImportanceStatistics.from_record(record["ledger"]),
            effect_curves=EffectCurves.from_record(record["profiles"]),
            prefix_correlations=record["nesting"],
            summary=LazySummary(TrainingSummary.from_record(record["summary"]))
            if record.get("summary")
            else None,
        )


def describe_terms(terms: list[Term]) -> pd.DataFrame:
    """Return the columns of an importance table that depend on the terms alone."""
    elements = [term.elements for term in terms]
    return pd.DataFrame(
        {
            "path": pd.Series([term.name for term in terms], dtype=str),
            "kind": pd.Series([term.kind for term in terms], dtype=str),
            "length": np.array(list(map(len, elements)), int),
            "elements": pd.Series(elements, dtype=object),
            "parent": pd.Series([term.parent for term in terms], dtype=str),
        }
    )
