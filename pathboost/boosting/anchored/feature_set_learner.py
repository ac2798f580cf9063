"""Combine one anchored learner per feature set into a single learner."""

from collections.abc import Mapping
from copy import copy
from typing import Self

from pathboost.boosting.anchored.learner import ALL_METALS, AnchoredLearner
from pathboost.boosting.base import CONNECTIVITY, LearningCurve, TrainingResult


class FeatureSetLearner:
    """A `DistributedLearner` that delegates each stage to one of `learners`, which are keyed by feature set."""

    def __init__(self, learners: Mapping[str, AnchoredLearner]) -> None:
        self.learners = learners
        self._routes: dict[str, tuple[str, str]] = {}  # stage name -> (feature set, stage of its learner)
        for feature_set, learner in learners.items():
            for inner_stage in learner.stages:
                qualified_name = feature_set if inner_stage == ALL_METALS else f"{feature_set}: {inner_stage}"
                self._routes[qualified_name if len(learners) > 1 else inner_stage] = feature_set, inner_stage

    @property
    def stages(self) -> list[str]:
        return list(self._routes)

    def advance(self, stage: str) -> LearningCurve | None:
        feature_set, inner_stage = self._routes[stage]
        return self.learners[feature_set].advance(inner_stage)

    def extract_stage(self, stage: str) -> Self:
        feature_set, inner_stage = self._routes[stage]
        extracted = copy(self)
        extracted.learners = {feature_set: self.learners[feature_set].extract_stage(inner_stage)}
        return extracted

    def merge_stage(self, stage: str, other: Self) -> None:
        feature_set, inner_stage = self._routes[stage]
        self.learners[feature_set].merge_stage(inner_stage, other.learners[feature_set])

    def build_results(self, stop_steps: Mapping[str, int]) -> dict[str, TrainingResult]:
        inner_stops: dict[str, dict[str, int]] = {feature_set: {} for feature_set in self.learners}
        for stage, (feature_set, inner_stage) in self._routes.items():
            inner_stops[feature_set][inner_stage] = stop_steps[stage]
        # An anchored learner returns its only result under the key CONNECTIVITY.
        return {
            name: self.learners[name].build_results(stops)[CONNECTIVITY]
            for name, stops in inner_stops.items()
        }
