"""The models of a running fit at the steps taken so far, for showing what it has learned by each step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pathboost.boosting.base import CONNECTIVITY, Learner, Model, Scores, Task
from pathboost.boosting.training import Callback, Progress, StageTrainer
from pathboost.explain.attribution import Attribution
from pathboost.explain.importance import build_path_importance_table
from pathboost.explain.path_statistics import NoiseLevels, PathStatistics
from pathboost.molecules.molecule import Molecule
from pathboost.paths.graphs import Graphs

_MAX_SAMPLE_SIZE = 400  # training molecules on which paths are ranked


@dataclass(frozen=True)
class Checkpoint:
    """The model of one output at one step. Its results are in the scale of the fitted model's explanations."""

    model: Model
    offset: float
    scale: float
    sample: Graphs  # of the training molecules

    def rank_paths(self, kind: str = "absolute") -> pd.DataFrame:
        """Return `importance(kind, bare_metals=False, level="path")` on `sample`, without intervals."""
        table = self._path_table
        return build_path_importance_table(table, kind=kind, bare_metals=False, term_table=None)

    def explain_atoms(self, molecule: Molecule) -> tuple[float, np.ndarray]:
        """Return the prediction for `molecule` and the contribution of each atom."""
        graphs = Graphs([molecule], self.sample.inputs)
        scores = self._compute_scores(graphs)
        atoms, _ = Attribution(self.model.vocabulary, graphs, scores.contributions).totals
        return float(scores.total[0]), atoms

    @cached_property
    def _path_table(self) -> pd.DataFrame:
        scores = self._compute_scores(self.sample)
        attribution = Attribution(self.model.vocabulary, self.sample, scores.contributions)
        paths = attribution.element_paths
        statistics = PathStatistics.from_contributions(
            paths.elements,
            paths.counts.tocsr(),
            attribution.totals[1],
            self.sample.metals,
            is_attributed=np.ones(len(self.sample), bool),
        )
        return statistics.build_table(None, NoiseLevels({}, np.nan), 1.0)

    def _compute_scores(self, graphs: Graphs) -> Scores:
        baseline, contributions, values = self.model.compute_scores(graphs)
        return Scores(self.offset + self.scale * baseline, contributions * self.scale, values)


@dataclass(frozen=True)
class CheckpointBuilder:
    """Builds checkpoints from a fit's learners. Use it inside the callback or after the fit, never concurrently."""

    learners: Sequence[Learner]  # one per output
    trainers: Mapping[str, StageTrainer]  # by the `stage` name in `history_`
    task: Task
    offset: float
    scale: float

    def build_checkpoint(
        self, max_steps: Mapping[str, int], output: int = -1, model_name: str = CONNECTIVITY
    ) -> Checkpoint:
        """Return the model of `output`, with each stage at its last recorded step up to `max_steps[stage]`."""
        learner = self.learners[output]
        stop_steps = {
            trainer.stage: int(trainer.steps[trainer.steps <= max_steps[name]].max(initial=0))
            for name, trainer in self.trainers.items()
            if trainer.learner is learner
        }
        model = learner.build_results(stop_steps)[model_name].model
        return Checkpoint(model, self.offset, self.scale, self._sample)

    def wrap_callback(self, callback: Callback | None) -> Callback | None:
        """Return a callback that passes `callback` a `CheckpointProgress`."""
        if callback is None:
            return None
        return lambda progress: callback(CheckpointProgress(**vars(progress), checkpoints=self))

    @cached_property
    def _sample(self) -> Graphs:
        graphs = self.task.graphs
        rows = np.random.default_rng(0).permutation(len(graphs))[:_MAX_SAMPLE_SIZE]
        return Graphs([graphs.molecules[row] for row in rows], graphs.inputs)


@dataclass(frozen=True, kw_only=True)
class CheckpointProgress(Progress):
    """The `Progress` of the boosting steps, with access to the models so far."""

    checkpoints: CheckpointBuilder
