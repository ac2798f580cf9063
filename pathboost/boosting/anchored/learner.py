"""The base learner class of the `classic` and `attributes` recipes: stages, folds, curves and results."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from copy import copy
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from pathboost.boosting.anchored.candidates import PathIndex, build_path_index, find_parents
from pathboost.boosting.anchored.submodels import FitState, create_fit_state
from pathboost.boosting.base import (
    CONNECTIVITY,
    CV,
    TRAIN,
    LearningCurve,
    LossReductions,
    Model,
    Options,
    Scores,
    Task,
    TrainingResult,
)
from pathboost.boosting.losses import fit_constant
from pathboost.boosting.scopes import ANCHOR, Scopes
from pathboost.jit import kernel
from pathboost.parallel import map_in_threads
from pathboost.paths.families.walks import ANCHORED
from pathboost.paths.vocabulary import Vocabulary, find_duplicate_columns

ALL_METALS = "all metals"  # the name of the only stage, unless `separate` is set
_MIN_ENTRIES_FOR_THREADS = 30_000

# One step of one fit. `left` and `right` are the leaf values of a stump, which are equal in a forced step.
# `absolute` and `relative` are as in `LossReductions`.
STEP_DTYPE = np.dtype(
    [("anchor", np.int64), ("path", np.int64), ("forced", np.bool_)]
    + [(name, np.float64) for name in ("threshold", "left", "right", "absolute", "relative")],
    align=True,
)


class AnchoredPaths:
    """All anchored paths of the training molecules. `counts` has the training rows, then the evaluation sets."""

    def __init__(self, task: Task) -> None:
        self.vocabulary, self.training_counts = Vocabulary.discover(task.graphs, [ANCHORED])
        counts = [
            self.training_counts,
            *(self.vocabulary.compute_values(each.graphs) for each in task.eval_sets),
        ]
        self.counts = sparse.vstack(counts, format="csc") if task.eval_sets else self.training_counts
        _, labels, self.sequences = self.vocabulary.blocks[0]
        self.parent = find_parents(self.sequences)
        self.anchors = [labels[code].name for code in np.unique(self.sequences[:, 0])]
        self.scopes = Scopes({ANCHOR: self.anchors})
        self.membership = self.scopes.compute_membership(task.graphs)
        self.duplicate_columns = find_duplicate_columns(self.training_counts)


class Stage(NamedTuple):
    """The sub-models that share one sequence of steps: those of all anchors, or of one."""

    path_index: PathIndex
    path_ids: np.ndarray  # the vocabulary index of each path in `path_index`
    states: list[FitState]  # per fit
    set_weights: np.ndarray  # the total weight of each row set
    max_steps: int
    step_batches: list[list[np.ndarray]]  # per fit: the step records of each call of `take_steps`


class AnchoredLearner(ABC):
    """A `Learner` with one sub-model per anchor. Subclasses fit the steps and convert them to a model.

    `row_mask` selects the usable molecules among the training rows, followed by the evaluation sets.
    """

    step_dtype = STEP_DTYPE
    max_batch_size = 500  # steps per call of `advance`

    def __init__(
        self,
        task: Task,
        output: int,
        options: Options,
        paths: AnchoredPaths,
        row_mask: np.ndarray | None = None,
    ) -> None:
        self.task = task
        self.options = options
        self.paths = paths
        self._targets = task.concatenate_targets(output)
        self._row_mask = np.ones(len(self._targets), bool) if row_mask is None else row_mask
        self._fit_weights = task.fit_weights * self._row_mask[: len(task.graphs)]
        sums = zip(self._fit_weights @ task.targets[output], self._fit_weights.sum(axis=1), strict=True)
        self.initial_scores = [fit_constant(task.loss.code, *pair) for pair in sums]
        self._step_counts: dict[str, int] = {}
        self.stage_by_name: dict[str, Stage] = {}
        max_steps = options.n_iter or max(5000, 2 * len(task.graphs))
        if options.separate:
            # An explicit `n_iter` is divided among the anchors.
            for anchor, steps in enumerate(np.array_split(range(max_steps), len(paths.anchors))):
                path_ids = np.flatnonzero(paths.sequences[:, 0] == paths.sequences[anchor, 0])
                stage = self._create_stage(path_ids, len(steps) if options.n_iter else max_steps)
                self.stage_by_name[paths.anchors[anchor]] = stage
        else:
            self.stage_by_name[ALL_METALS] = self._create_stage(np.arange(len(paths.vocabulary)), max_steps)

    @abstractmethod
    def take_steps(self, stage: Stage, fit: int, steps: np.ndarray, errors: np.ndarray) -> int:
        """Take up to `len(steps)` steps in one fit, and return how many were taken.

        Record each in `steps` (of `step_dtype`), and `FitState.error_sums` in `errors` (steps, row sets, 2).
        """

    @abstractmethod
    def build_model(self, fit: int, steps: np.ndarray, selected: np.ndarray) -> tuple[Model, Scores]:
        """Return the model of `steps`, whose distinct paths are `selected`, and its scores on the training rows."""

    @property
    def stages(self) -> list[str]:
        return list(self.stage_by_name)

    def advance(self, stage: str) -> LearningCurve | None:
        current = self.stage_by_name[stage]
        if stage not in self._step_counts:
            self._step_counts[stage] = 0
            error_sums = np.sum([state.error_sums for state in current.states], axis=0)
            return _build_curve(current, np.array([0]), error_sums[None])
        step_count = self._step_counts[stage]
        batch_size = min(max(48, step_count // 6), self.max_batch_size, current.max_steps - step_count)

        def advance_fit(fit: int) -> np.ndarray:
            steps = np.zeros(batch_size, self.step_dtype)
            errors = np.empty((batch_size, len(current.set_weights), 2))
            taken = self.take_steps(current, fit, steps, errors)
            errors[taken:] = current.states[fit].error_sums
            current.step_batches[fit].append(steps[:taken])
            return errors

        n_jobs = self.options.n_jobs if len(current.path_index.entry_bin) > _MIN_ENTRIES_FOR_THREADS else 1
        error_sums = np.sum(map_in_threads(advance_fit, range(len(current.states)), n_jobs), axis=0)
        taken = max(len(batches[-1]) for batches in current.step_batches)
        self._step_counts[stage] += taken
        return _build_curve(current, step_count + 1 + np.arange(taken), error_sums[:taken]) if taken else None

    def extract_stage(self, stage: str) -> Self:
        extracted = copy(self)
        extracted.stage_by_name = {stage: self.stage_by_name[stage]}
        return extracted

    def merge_stage(self, stage: str, other: Self) -> None:
        self.stage_by_name[stage] = other.stage_by_name[stage]
        self._step_counts[stage] = other._step_counts[stage]

    def build_results(self, stop_steps: Mapping[str, int]) -> dict[str, TrainingResult]:
        paths = self.paths
        fit_steps = [self._collect_steps(fit, stop_steps) for fit in range(len(self.initial_scores))]
        rows, fits = self.task.folds.validation_pairs
        pair_scores = np.full(len(rows), np.nan)
        for fit, steps in enumerate(fit_steps[1:], start=1):
            pairs = (fits == fit) & self._row_mask[rows]
            pair_scores[pairs] = self.build_model(fit, steps, np.unique(steps["path"]))[1].total[rows[pairs]]
        all_steps = np.concatenate(fit_steps)
        loss_reductions = LossReductions(
            fit=np.repeat(np.arange(len(fit_steps)), list(map(len, fit_steps))),
            step=np.concatenate([1 + np.arange(len(steps)) for steps in fit_steps]),
            term=all_steps["path"],
            metal=np.array(paths.anchors)[all_steps["anchor"]],
            absolute=all_steps["absolute"],
            relative=all_steps["relative"],
        )
        selected = np.unique(fit_steps[0]["path"])
        model, scores = self.build_model(0, fit_steps[0], selected)
        counts = paths.training_counts
        correlations = np.zeros((len(selected), paths.sequences.shape[1]))
        _correlate_prefixes(counts.indptr, counts.indices, counts.data, paths.parent, selected, correlations)
        result = TrainingResult(
            model=model,
            training_scores=scores,
            out_of_fold_scores=self.task.folds.scatter_to_rows(pair_scores),
            candidate_vocabulary=paths.vocabulary,
            selected_terms=selected,
            duplicate_columns=paths.duplicate_columns,
            loss_reductions=loss_reductions,
            prefix_correlations=correlations,
        )
        return {CONNECTIVITY: result}

    def compute_intercepts(self, fit: int, steps: np.ndarray) -> np.ndarray:
        """Return one intercept per scope: the initial score, then the sum of `left` over each anchor's steps."""
        intercepts = np.bincount(steps["anchor"] + 1, steps["left"], len(self.paths.scopes)).astype(float)
        intercepts[0] = self.initial_scores[fit]
        return intercepts

    def _create_stage(self, path_ids: np.ndarray, max_steps: int) -> Stage:
        """Return a stage at step 0 that can select the paths `path_ids` of the vocabulary."""
        task = self.task
        if len(path_ids) < len(self.paths.sequences):
            sequences = self.paths.sequences[path_ids]
            index = build_path_index(sequences, find_parents(sequences), self.paths.counts[:, path_ids])
        else:
            index = build_path_index(self.paths.sequences, self.paths.parent, self.paths.counts)
        eval_sizes = [len(eval_set.graphs) for eval_set in task.eval_sets]
        eval_padding = (0, sum(eval_sizes))
        set_count = CV + 1 + len(eval_sizes)
        # With `separate`, the errors of a stage cover only the molecules that have its anchor.
        is_scored = np.full(len(self._targets), not self.options.separate)
        is_scored[index.member_row] = True
        row_weight = np.pad(task.weights, eval_padding, constant_values=1) * is_scored * self._row_mask
        # Fit 0 scores the training and evaluation sets, and each fold scores its validation rows.
        full_row_set = np.repeat([TRAIN, *range(CV + 1, set_count)], [len(task.graphs), *eval_sizes])
        fold_row_sets = [np.where(np.pad(mask, eval_padding), CV, -1) for mask in task.folds.validation]
        states = [
            create_fit_state(
                index,
                task.loss,
                initial_score=self.initial_scores[fit],
                targets=self._targets,
                censoring=task.concatenate_censoring(),
                training_weights=np.pad(self._fit_weights[fit], eval_padding),
                row_set=row_set,
                row_weight=row_weight,
                set_count=set_count,
            )
            for fit, row_set in enumerate([full_row_set, *fold_row_sets])
        ]
        set_weights = np.bincount(full_row_set, row_weight, set_count)
        set_weights[CV] = row_weight[task.folds.validation_pairs[0]].sum()
        step_batches = [[np.zeros(0, self.step_dtype)] for _ in states]
        return Stage(index, path_ids, states, set_weights, max_steps, step_batches)

    def _collect_steps(self, fit: int, stop_steps: Mapping[str, int]) -> np.ndarray:
        """Return the steps of `fit` up to `stop_steps`, with paths and anchors as vocabulary indices."""
        parts = []
        for name, stage in self.stage_by_name.items():
            steps = np.concatenate(stage.step_batches[fit], dtype=self.step_dtype)[: stop_steps[name]]
            steps["path"] = stage.path_ids[steps["path"]]
            steps["anchor"] = stage.path_ids[steps["anchor"]]
            parts.append(steps)
        return np.concatenate(parts, dtype=self.step_dtype)


def _build_curve(stage: Stage, steps: np.ndarray, error_sums: np.ndarray) -> LearningCurve:
    """Return the curve at `steps`, from `error_sums` (steps, row sets, 2) summed over all fits."""
    paths = np.concatenate([batch["path"] for batch in stage.step_batches[0]])
    first_steps = np.sort(np.unique(paths, return_index=True)[1])
    set_weights = np.where(stage.set_weights, stage.set_weights, np.nan)
    return LearningCurve(steps, np.searchsorted(first_steps, steps), error_sums / set_weights[:, None])


@kernel
def list_prefixes(parent: np.ndarray, path: int) -> np.ndarray:
    """Return the prefixes of `path` by increasing length, from its anchor to `path` itself."""
    prefixes = [np.int64(path)]
    while parent[prefixes[0]] >= 0:
        prefixes.insert(0, parent[prefixes[0]])
    return np.array(prefixes)


@kernel
def _correlate_prefixes(
    indptr: np.ndarray,
    rows: np.ndarray,
    counts: np.ndarray,
    parent: np.ndarray,
    paths: np.ndarray,
    correlations: np.ndarray,
) -> None:
    """Write the Pearson correlation of each of `paths` with its prefixes to `correlations` (paths, max length).

    (`counts`, `rows`, `indptr`) is the CSC count matrix. A correlation is computed over the molecules that have
    the path's anchor, and is left at 0 if a count is constant there.
    """
    dense_counts = np.zeros(rows.max() + 1)
    for position, path in enumerate(paths):
        prefixes = list_prefixes(parent, path)
        member_count = indptr[prefixes[0] + 1] - indptr[prefixes[0]]
        total = squares = 0.0
        for entry in range(indptr[path], indptr[path + 1]):
            dense_counts[rows[entry]] = counts[entry]
            total += dense_counts[rows[entry]]
            squares += dense_counts[rows[entry]] ** 2
        for length, prefix in enumerate(prefixes[:-1]):
            prefix_total = prefix_squares = products = 0.0
            for entry in range(indptr[prefix], indptr[prefix + 1]):
                count = np.float64(counts[entry])
                prefix_total += count
                prefix_squares += count**2
                products += count * dense_counts[rows[entry]]
            variances = (member_count * squares - total**2) * (
                member_count * prefix_squares - prefix_total**2
            )
            if variances > 0:
                covariance = member_count * products - total * prefix_total
                correlations[position, length] = covariance / np.sqrt(variances)
        for entry in range(indptr[path], indptr[path + 1]):
            dense_counts[rows[entry]] = 0
