"""The reductions in training loss that are credited to each term, by metal and by fold."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from pathboost.boosting.base import NO_STEP, TrainingResult
from pathboost.paths.vocabulary import Vocabulary


@dataclass(frozen=True)
class ImportanceStatistics:
    """What importance tables are computed from. Terms are indexed as in the model's vocabulary."""

    metals: list[str]
    absolute: np.ndarray  # (fits, terms, metals): loss reductions; fit 0 is the model, the others its folds
    relative: np.ndarray  # the same shape: the part of each reduction that no other term could have given
    step_terms: np.ndarray  # (steps,): the term that each step of the model selected
    update_counts: np.ndarray  # (terms, metals): the steps that changed the scores of a metal's molecules
    aliases: Vocabulary  # unused terms whose training values were identical to those of a model term
    aliased_terms: np.ndarray  # (aliases,): the model term that each alias equals

    @classmethod
    def from_result(cls, result: TrainingResult, scale: float) -> Self:
        """Sum the loss reductions of `result`, and convert them to the target's unit with `scale`."""
        reductions = result.loss_reductions
        selected = result.selected_terms
        # Map each candidate to the model term that it equals, or -1: a fold may have selected an alias instead.
        term_indices = np.full(len(result.duplicate_columns), -1)
        term_indices[result.duplicate_columns[selected]] = np.arange(len(selected))
        term_indices = term_indices[result.duplicate_columns]
        is_alias = term_indices >= 0
        is_alias[selected] = False
        term_indices[selected] = np.arange(len(selected))

        metals, metal_codes = np.unique(reductions.metal, return_inverse=True)
        terms = term_indices[reductions.term]
        in_model = terms >= 0
        shape = (reductions.fit.max(initial=0) + 1, len(selected), len(metals))
        cells = np.ravel_multi_index(
            (reductions.fit[in_model], terms[in_model], metal_codes[in_model]), shape
        )

        def sum_by_cell(values: np.ndarray) -> np.ndarray:
            return np.bincount(cells, values[in_model], np.prod(shape)).reshape(shape)

        is_final_fit = reductions.fit == 0
        is_step = is_final_fit & (reductions.step != NO_STEP)
        return cls(
            metals=metals.tolist(),
            # Ridge shrinkage can leave a term's net reduction slightly below zero.
            absolute=np.maximum(sum_by_cell(reductions.absolute), 0) * scale**2,
            relative=np.maximum(sum_by_cell(reductions.relative), 0) * scale**2,
            step_terms=terms[is_step][np.unique(reductions.step[is_step], return_index=True)[1]],
            update_counts=sum_by_cell(is_final_fit)[0].astype(np.int32),
            aliases=result.candidate_vocabulary.take(np.flatnonzero(is_alias)),
            aliased_terms=term_indices[is_alias],
        )

    @cached_property
    def alias_names(self) -> dict[int, list[str]]:
        """The names of the aliases of each model term that has any."""
        names: dict[int, list[str]] = {}
        for term, name in zip(self.aliased_terms.tolist(), self.aliases.names, strict=True):
            names.setdefault(term, []).append(name)
        return names

    def to_record(self) -> dict[str, Any]:
        return {
            "metals": self.metals,
            "absolute": self.absolute,
            "relative": self.relative,
            "steps": self.step_terms,
            "updates": self.update_counts,
            "alias_of": self.aliased_terms,
            "aliases": self.aliases.to_record(),
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        return cls(
            metals=record["metals"],
            absolute=record["absolute"],
            relative=record["relative"],
            step_terms=record["steps"],
            update_counts=record["updates"],
            aliased_terms=record["alias_of"],
            aliases=Vocabulary.from_record(record["aliases"]),
        )
