"""Cross-validating candidate transforms cheaply: on a sample, from connectivity, with one search for terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pathboost.boosting.base import CONNECTIVITY, Options, Task
from pathboost.boosting.recipes import Recipe
from pathboost.boosting.training import (
    Callback,
    MonitorConfig,
    Progress,
    StageTrainer,
    build_history,
    train_stages,
)
from pathboost.estimators.target_transform import TargetTransform
from pathboost.estimators.training_set import TrainingSet, compute_standardisation
from pathboost.estimators.transform_selection import TrialScores

_MAX_ROWS = 1000
_MESSAGE = "Choosing the scale of the target"


@dataclass
class TransformTrial:
    """Trains `recipe` on a sample of `rows`, once per candidate transform."""

    rows: TrainingSet
    recipe: Recipe
    options: Options
    config: MonitorConfig  # of the main fit
    callback: Callback | None
    is_interrupted: bool = False

    def run(self, candidates: Sequence[TargetTransform]) -> TrialScores:
        """Return the out-of-fold scores of `candidates`."""
        rows = self.rows
        if len(rows.weights) > _MAX_ROWS:
            random = np.random.default_rng(self.options.random_state)
            rows = rows.take_rows(np.sort(random.choice(len(rows.weights), _MAX_ROWS, replace=False)))
        targets = np.array([candidate.apply(rows.targets[0]) for candidate in candidates])
        offsets, scales = np.array([compute_standardisation(each, rows.weights) for each in targets]).T[
            ..., None
        ]
        task = Task(
            graphs=rows.graphs,
            targets=(targets - offsets) / scales,
            weights=rows.weights,
            folds=rows.folds,
            loss=self.config.loss,
            censoring=rows.censoring,
        )
        scores = offsets + scales * self._cross_validate(task)
        is_compared = np.isfinite(scores).all(axis=0)
        if rows.censoring is not None:
            is_compared &= rows.censoring == 0
        return TrialScores(
            target=rows.targets[0, is_compared],
            scores=scores[:, is_compared],
            weights=rows.weights[is_compared],
            units=rows.units[is_compared],
        )

    def wrap_callback(self) -> Callback | None:
        """Return the callback for the main fit, which stops at once if the trial was interrupted."""
        return (lambda _: True) if self.is_interrupted else self.callback

    def _cross_validate(self, task: Task) -> np.ndarray:
        """Return the out-of-fold scores of each output of `task`: (outputs, rows)."""
        stopping = self.config.early_stopping
        config = replace(
            self.config,
            set_names=self.config.set_names[:2],
            early_stopping=stopping and replace(stopping, target_error=None),
            allows_refinement=False,
        )
        learners = self.recipe.create_learners(task, replace(self.options, use_coordinates=False))
        trainers = {
            f"{output} {stage}": StageTrainer(learner, stage, config)
            for output, learner in enumerate(learners)
            for stage in learner.stages
        }
        train_stages(trainers, config, self._report_progress, self.options.n_jobs)
        results = [
            learner.build_results({stage: trainers[f"{output} {stage}"].m_stop for stage in learner.stages})
            for output, learner in enumerate(learners)
        ]
        return np.array([result[CONNECTIVITY].out_of_fold_scores for result in results])

    def _report_progress(self, _: Progress) -> bool:
        """Call `callback` without the trial's learning curves, which are not those of the model."""
        if self.callback and self.callback(Progress(_MESSAGE, 0, build_history({}, self.config))):
            self.is_interrupted = True
        return self.is_interrupted
