"""A run's model at some earlier steps, from one refit without cross-validation, to replay its training."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pathboost.boosting.base import CONNECTIVITY, GEOMETRY
from pathboost.boosting.training import Progress
from pathboost.estimators.checkpoints import Checkpoint, CheckpointBuilder, CheckpointProgress
from pathboost.molecules.molecule import Molecule
from pathboost.study.diagnostics import ProgressCallback
from pathboost.study.fitting import Examples
from pathboost.study.run import Run

_MAX_FRAME_COUNT = 16
_REFIT_FRACTION = 0.6  # the part of the progress that is assigned to the refit


@dataclass(frozen=True)
class Replay:
    """The frames of a replay. The last frame is the model of `run` itself, for its default class."""

    run: Run
    stage: str  # the stage of `history_` that `steps` are taken from
    steps: list[int]  # of each frame, from 0 to the stop
    checkpoints: list[Checkpoint]  # of each frame but the last

    def rank_paths(self, frame: int, kind: str) -> pd.DataFrame:
        """Return the path importance of this `kind` at `frame`."""
        if frame < len(self.checkpoints):
            return self.checkpoints[frame].rank_paths(kind)
        molecules = self.run.training_molecules
        return self.run.model.importance(kind, bare_metals=False, level="path", molecules=molecules)

    def explain_atoms(self, molecule: Molecule) -> list[tuple[float, np.ndarray]]:
        """Return each frame's prediction for `molecule`, in the model's scale, and its atoms' contributions."""
        explanation = self.run.model.explain(molecule)
        frames = [checkpoint.explain_atoms(molecule) for checkpoint in self.checkpoints]
        return [*frames, (explanation.prediction, explanation.atoms)]


def get_primary_model_name(run: Run) -> str:
    """Return the value of `predictions["model"]` for the molecules that a replay can show."""
    return GEOMETRY if run.model.has_geometry_model_ else CONNECTIVITY


def build_replay(run: Run, callback: ProgressCallback) -> Replay | None:
    """Refit `run` up to its stop, and build its frames. Return None if `callback` stops it."""
    assert run.data is not None
    model = run.model
    stage = _choose_stage(run)
    steps = _choose_steps(run, stage)
    builder = _refit(run, callback)
    if builder is None:
        return None
    labels = model.class_labels_
    output = labels.index(model.default_class_) if len(labels) > 2 else 0
    checkpoints = []
    for index, step in enumerate(steps[:-1]):
        if callback(
            _REFIT_FRACTION + (1 - _REFIT_FRACTION) * index / len(steps), f"Explaining step {step:,}"
        ):
            return None
        max_steps = {name: min(step, m_stop) for name, m_stop in model.m_stop_.items()}
        checkpoints.append(builder.build_checkpoint(max_steps, output, get_primary_model_name(run)))
        checkpoints[-1].rank_paths()  # fills its cache, so that playing does not wait
    return Replay(run, stage, steps, checkpoints)


def _choose_stage(run: Run) -> str:
    """Return the stage with the most steps among those of the primary model and the default class."""
    model = run.model
    stages = list(model.m_stop_)
    if len(model.class_labels_) > 2:
        label = str(model.default_class_)
        stages = [stage for stage in stages if stage == label or stage.startswith(f"{label}: ")]
    stages = [stage for stage in stages if stage.endswith(get_primary_model_name(run))] or stages
    return max(stages, key=model.m_stop_.__getitem__)


def _choose_steps(run: Run, stage: str) -> list[int]:
    """Return step 0 and recorded steps of `stage` up to its stop, evenly spaced on a logarithmic axis."""
    history = run.model.history_
    recorded = np.unique(history["step"][history["stage"] == stage])
    m_stop = run.model.m_stop_[stage]
    ideal = np.geomspace(1, max(m_stop, 1), _MAX_FRAME_COUNT - 1)
    chosen = recorded[np.searchsorted(recorded, np.minimum(np.round(ideal), m_stop))]
    return np.unique([0, *chosen]).tolist()


def _refit(run: Run, callback: ProgressCallback) -> CheckpointBuilder | None:
    """Take the run's steps again, with its transform and without folds. Return None if `callback` stops it."""
    assert run.data is not None
    builders: list[CheckpointBuilder] = []

    def record_progress(progress: Progress) -> bool | None:
        if isinstance(progress, CheckpointProgress):
            builders.append(progress.checkpoints)
        return callback(_REFIT_FRACTION * progress.fraction, f"Taking the steps again. {progress.message}")

    parameters = {
        "n_iter": max(1, *run.model.m_stop_.values()),
        "target_transform": run.model.target_transform_,
    }
    examples = Examples.from_plan(run.data, replace(run.plan, parameters=run.plan.parameters | parameters))
    model = examples.fit(~run.is_test, callback=record_progress)
    return None if model.stopped_ else builders[-1]
