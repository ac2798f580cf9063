"""The learner of the `enriched` recipe: sparse steps over all term families, then an average with a dense part."""

import sys
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from pathboost.boosting.additive_model import AdditiveModel, Effects
from pathboost.boosting.base import (
    CONNECTIVITY,
    Learner,
    LearningCurve,
    LossReductions,
    Options,
    Task,
    TrainingResult,
)
from pathboost.boosting.enriched.class_means import (
    TermPartition,
    convert_intercepts_to_effects,
    find_partitions,
    has_significant_means,
)
from pathboost.boosting.enriched.columns import MIN_ROWS, build_columns
from pathboost.boosting.enriched.dense import LARGE_SET_ROWS, MAX_ROWS, DenseModel, fit_dense_model
from pathboost.boosting.enriched.linear import LinearCandidates
from pathboost.boosting.enriched.working_set import Snapshot, WorkingSet
from pathboost.boosting.feature_sets import FeatureSet, build_feature_sets
from pathboost.boosting.scopes import Scopes
from pathboost.parallel import map_in_threads
from pathboost.paths.pairs import NO_PAIRS
from pathboost.paths.vocabulary import Vocabulary

DENSE_WEIGHTS = (0.5, 0.25, 0.35, 0.65, 0.8, 0.95)  # below 1, so that every sparse step stays in the model
# Few rows cannot tell the weights apart, so errors are multiplied by 1 + this / rows × (weight − expected weight)².
WEIGHT_PRIOR_ROWS = 100
EXPECTED_DENSE_WEIGHT = 0.7
SMALL_SET_MIN_SUPPORT = 2  # at 1, a model file would hold fragments that identify a training molecule
PENALTY_FACTOR_PER_ATOM = 1.3  # multiplies the ridge penalty of a path for each atom after the second


def create_learners(task: Task, options: Options) -> list[Learner]:
    """Return one learner per output of `task`."""
    min_support = SMALL_SET_MIN_SUPPORT if len(task.graphs) <= LARGE_SET_ROWS else MIN_ROWS
    feature_sets = build_feature_sets(task, options, min_support)
    matrices = map_in_threads(
        lambda features: DesignMatrix(task, features, min_support), feature_sets.values(), options.n_jobs
    )
    designs = dict(zip(feature_sets, matrices, strict=True))
    return [EnrichedLearner(task, output, options, designs) for output in range(len(task.targets))]


class DesignMatrix:
    """The candidate columns and the scopes of one feature set, shared by the learners of all outputs."""

    def __init__(self, task: Task, features: FeatureSet, min_support: int) -> None:
        self.features = features
        self.scopes = Scopes.from_graphs(task.graphs)
        self.membership = self.scopes.compute_membership(task.graphs)
        self.eval_memberships = [self.scopes.compute_membership(each.graphs) for each in task.eval_sets]
        self.row_scopes = self.scopes.assign_scopes(self.membership)
        self.partitions = find_partitions(features, self.scopes, self.membership)
        self.columns = build_columns(
            features.vocabulary, features.values, features.distinct_terms, self.row_scopes, min_support
        )
        path_lengths = features.vocabulary.path_lengths[self.columns.term]
        self.penalty_factors = PENALTY_FACTOR_PER_ATOM ** np.maximum(path_lengths - 2, 0)
        self.linear_candidates = LinearCandidates.from_features(features)

    def build_effects(self, selected: np.ndarray, coefficients: np.ndarray) -> Effects:
        """Convert the `selected` columns and their `coefficients` to effects."""
        columns = self.columns
        fields = columns.term, columns.scope, columns.side, columns.threshold, columns.span
        return Effects._make([*(values[selected] for values in fields), coefficients])


class Blend(NamedTuple):
    """The dense part, with its weight in the average with the sparse steps."""

    dense: DenseModel
    weight: float

    def mix(self, sparse_values: np.ndarray, dense_values: np.ndarray) -> np.ndarray:
        """Return the weighted average of corresponding scores or coefficients."""
        return (1 - self.weight) * sparse_values + self.weight * dense_values


@dataclass
class StageState:
    """The training state of one stage."""

    working_set: WorkingSet
    snapshots: dict[int, Snapshot] = field(default_factory=dict)  # by step
    blend: Blend | None = None  # applies to the last step

    @property
    def last_step(self) -> int:
        return max(self.snapshots)

    def get_blend(self, step: int) -> Blend | None:
        """Return the dense part of the model at `step`, if it has one."""
        return self.blend if step == self.last_step else None


class EnrichedLearner:
    """A `DistributedLearner` and `RefiningLearner` with one stage per feature set.

    A step adds one column or linear term, and `advance` runs one round of steps.
    """

    def __init__(self, task: Task, output: int, options: Options, designs: dict[str, DesignMatrix]) -> None:
        self.task = task
        self.output = output
        self.options = options
        self.designs = designs
        self._states: dict[str, StageState] = {}

    @property
    def stages(self) -> list[str]:
        return list(self.designs)

    def advance(self, stage: str) -> LearningCurve | None:
        design = self.designs[stage]
        if stage not in self._states:
            step = 0
            working_set = WorkingSet(
                design.columns,
                design.linear_candidates,
                membership=design.membership,
                targets=self.task.targets[self.output],
                censoring=self.task.censoring,
                fit_weights=self.task.fit_weights * design.features.row_mask,
                penalty_factors=design.penalty_factors,
                loss=self.task.loss,
                options=self.options,
            )
            self._states[stage] = StageState(working_set)
        else:
            step = self._states[stage].last_step
            working_set = self._states[stage].working_set
            remaining_steps = self.options.n_iter - step if self.options.n_iter else sys.maxsize
            added_count = working_set.add_columns(remaining_steps) if remaining_steps else 0
            if not added_count:
                return None
            working_set.update_coefficients()
            step += added_count
        self._states[stage].snapshots[step] = working_set.take_snapshot(self.task.folds)
        return self._evaluate(stage, step, working_set.scores)

    def refine_last_step(self, stage: str) -> LearningCurve | None:
        """Average the sparse steps with the dense part, at the weight with the lowest cross-validated error."""
        state = self._states[stage]
        working_set = state.working_set
        is_full = len(np.unique(working_set.step_terms[0])) >= (self.options.max_terms or np.inf)
        if is_full or not len(working_set.selected[0]) or not self._allows_dense_part(stage):
            return None
        dense = fit_dense_model(working_set, self.designs[stage].features, self.options.random_state)
        sparse_scores = working_set.scores
        blends = [Blend(dense, weight) for weight in DENSE_WEIGHTS]
        errors = [
            self._compute_validation_errors(stage, blend.mix(sparse_scores, dense.scores))[
                self.task.loss.robust_metric
            ]
            for blend in blends
        ]
        penalties = WEIGHT_PRIOR_ROWS * (np.array(DENSE_WEIGHTS) - EXPECTED_DENSE_WEIGHT) ** 2
        # Without folds every error is NaN, which selects the first weight.
        state.blend = blends[np.argmin(errors * (1 + penalties / self.count_rows(stage)))]
        return self._evaluate(stage, state.last_step, state.blend.mix(sparse_scores, dense.scores))

    def count_rows(self, stage: str) -> int:
        return int(self.designs[stage].features.row_mask.sum())

    def discard_refinement(self, stage: str) -> None:
        self._states[stage].blend = None

    def extract_stage(self, stage: str) -> Self:
        extracted = copy(self)
        extracted.designs = {stage: self.designs[stage]}
        extracted._states = {name: state for name, state in self._states.items() if name == stage}
        return extracted

    def merge_stage(self, stage: str, other: Self) -> None:
        self._states[stage] = other._states[stage]

    def build_results(self, stop_steps: Mapping[str, int]) -> dict[str, TrainingResult]:
        results = map_in_threads(
            lambda stage: self._build_result(stage, stop_steps[stage]), self.stages, self.options.n_jobs
        )
        return dict(zip(self.stages, results, strict=True))

    def _allows_dense_part(self, stage: str) -> bool:
        """Return whether the dense part is worth its time. A large set fits it for its main model alone."""
        row_count = self.count_rows(stage)
        is_fallback = (
            stage == CONNECTIVITY
            and self.task.should_fit_geometry(self.options)
            and self.task.graphs.has_geometry.mean() > 0.9
        )
        if self.task.loss.is_classification or (is_fallback and row_count > LARGE_SET_ROWS):
            return False
        # The limit spares a large design, not a large table of few molecules.
        return row_count <= MAX_ROWS or len(self.designs[stage].columns.term) <= MAX_ROWS

    def _build_model(self, stage: str, step: int) -> tuple[AdditiveModel, np.ndarray]:
        """Return the model of `stage` at `step`, and the index among the candidates of each of its base terms."""
        design = self.designs[stage]
        state = self._states[stage]
        snapshot = state.snapshots[step]
        effects, intercepts = self._build_effects(stage, snapshot, state.get_blend(step))
        vocabulary = design.features.vocabulary
        candidate_count = len(vocabulary)
        if blend := state.get_blend(step):
            vocabulary = Vocabulary(vocabulary.blocks, blend.dense.pairs)
        terms = np.union1d(effects.term, vocabulary.pair_members)
        effects = effects._replace(term=np.searchsorted(terms, effects.term)).sort_by_term()
        return AdditiveModel(vocabulary.take(terms), design.scopes, intercepts, effects), terms[
            terms < candidate_count
        ]

    def _build_effects(
        self, stage: str, snapshot: Snapshot, blend: Blend | None
    ) -> tuple[Effects, np.ndarray]:
        """Return the effects, over all candidate terms and then the pairs, and the intercepts."""
        design = self.designs[stage]
        working_set = self._states[stage].working_set
        selected = working_set.selected[0][: len(snapshot.coefficients)]
        coefficients = snapshot.coefficients
        slopes = snapshot.slopes
        intercepts = snapshot.intercepts
        parts = []
        if blend:
            sparse_coefficients = np.bincount(selected, coefficients, len(design.columns.term))
            coefficients = blend.mix(sparse_coefficients, blend.dense.coefficients)
            selected = np.flatnonzero(coefficients)
            coefficients = coefficients[selected]
            slopes = blend.mix(slopes, blend.dense.slopes)
            intercepts = blend.mix(intercepts, blend.dense.intercepts)
            sizes = blend.weight * blend.dense.pair_coefficients
            pair_terms = len(design.features.vocabulary) + np.arange(len(sizes))
            parts.append(Effects.from_lines(pair_terms, np.zeros(len(sizes)), sizes))
        lines = working_set.linear_fits[0].selected[: len(slopes)]
        candidates = design.linear_candidates
        parts.append(Effects.from_lines(candidates.terms[lines], candidates.origins[lines], slopes))
        parts.append(design.build_effects(selected, coefficients))
        effects = Effects._make(map(np.concatenate, zip(*parts, strict=True)))
        partitions = self._select_partitions(stage, snapshot, effects.term)
        intercepts, effects = convert_intercepts_to_effects(partitions, intercepts, effects)
        return effects, intercepts

    def _select_partitions(self, stage: str, snapshot: Snapshot, terms: np.ndarray) -> list[TermPartition]:
        """Return the partitions whose intercepts are reported as effects, in a model that has `terms`."""
        scope_weights = self._states[stage].working_set.groups[0].scope_weights[:, 0]
        return [
            partition
            for partition in self.designs[stage].partitions
            if has_significant_means(partition, snapshot.class_means, scope_weights, snapshot.noise_variance)
            and (self.options.max_terms is None or partition.term in terms)
        ]

    def _count_terms(self, stage: str, step: int) -> int:
        """Return the number of terms in the model at the latest `step`."""
        state = self._states[stage]
        if state.get_blend(step):
            return len(self._build_model(stage, step)[0].vocabulary)
        terms = state.working_set.step_terms[0]
        partition_terms = [each.term for each in self._select_partitions(stage, state.snapshots[step], terms)]
        return int(np.count_nonzero(np.bincount(np.append(terms, np.array(partition_terms, int)))))

    def _evaluate(self, stage: str, step: int, scores: np.ndarray) -> LearningCurve:
        """Return the point of the learning curve at `step`, given the (rows, fits) `scores` there."""
        task = self.task
        design = self.designs[stage]
        targets = task.targets[self.output]
        weights = task.weights * design.features.row_mask
        errors = [
            task.loss.average_errors(targets, scores[:, 0].astype(float), weights, task.censoring),
            self._compute_validation_errors(stage, scores),
        ]
        term_count = self._count_terms(stage, step)
        if task.eval_sets:
            model, terms = self._build_model(stage, step)
        row_sets = zip(task.eval_sets, design.features.eval_sets, design.eval_memberships, strict=True)
        for eval_set, (values, row_mask), membership in row_sets:
            eval_scores = model.score_values(
                model.vocabulary.append_pair_values(values[:, terms]), membership
            ).total
            errors.append(
                task.loss.average_errors(
                    eval_set.targets[self.output], eval_scores, row_mask.astype(float), eval_set.censoring
                )
            )
        return LearningCurve(np.array([step]), np.array([term_count]), np.array([errors]))

    def _compute_validation_errors(self, stage: str, scores: np.ndarray) -> np.ndarray:
        """Return both mean cross-validation errors of the (rows, fits) `scores`."""
        task = self.task
        rows, fits = task.folds.validation_pairs
        return task.loss.average_errors(
            task.targets[self.output, rows],
            scores[rows, fits].astype(float),
            (task.weights * self.designs[stage].features.row_mask)[rows],
            None if task.censoring is None else task.censoring[rows],
        )

    def _build_result(self, stage: str, step: int) -> TrainingResult:
        """Return the model of `stage` at `step`, with its training statistics."""
        design = self.designs[stage]
        features = design.features
        state = self._states[stage]
        snapshot = state.snapshots[step]
        model, terms = self._build_model(stage, step)
        validation_scores = snapshot.validation_scores
        if blend := state.get_blend(step):
            validation_scores = blend.mix(
                validation_scores, blend.dense.scores[self.task.folds.validation_pairs]
            )
        # The model's pairs are appended to the candidates.
        pair_terms = len(features.vocabulary) + np.arange(len(model.vocabulary) - len(terms))
        values = model.vocabulary.append_pair_values(features.values[:, terms])
        step_terms = state.working_set.step_terms[0][: len(snapshot.coefficients) + len(snapshot.slopes)]
        return TrainingResult(
            model=model,
            training_scores=model.score_values(values, design.membership),
            out_of_fold_scores=np.where(
                features.row_mask, self.task.folds.scatter_to_rows(validation_scores), np.nan
            ),
            candidate_vocabulary=Vocabulary(
                features.vocabulary.blocks, blend.dense.pairs if blend else NO_PAIRS
            ),
            selected_terms=np.append(terms, pair_terms),
            duplicate_columns=np.append(features.duplicate_columns, pair_terms),
            loss_reductions=LossReductions.from_step_terms(step_terms),
        )
