"""Run the `classic` recipe one step at a time and record its intermediate values, for the tutorial page."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pathboost.boosting.anchored.candidates import evaluate_stumps
from pathboost.boosting.anchored.classic import ClassicLearner
from pathboost.boosting.anchored.learner import ALL_METALS, STEP_DTYPE, AnchoredPaths
from pathboost.boosting.base import Options, Task
from pathboost.boosting.folds import Folds
from pathboost.boosting.losses import SquaredError
from pathboost.molecules.molecule import Molecule
from pathboost.paths.graphs import Graphs, Inputs


@dataclass(frozen=True)
class Step:
    """One boosting step. `counts`, `gains` and `residuals` are the values before the step."""

    counts: pd.DataFrame  # a row per molecule and a column per candidate path
    gains: pd.Series  # per candidate: the reduction in squared error of its best stump, before shrinkage
    residuals: np.ndarray
    path: str  # the selected candidate
    metal: str  # the step updates only the molecules of this metal
    forced: bool  # whether this is the metal's first step, which moves to its mean without shrinkage
    threshold: float  # `right` is added where the count exceeds this, and `left` elsewhere
    left: float
    right: float
    absolute: float  # the absolute importance that the step adds to `path`
    relative: float  # the relative importance that it adds
    predictions: np.ndarray  # after the step
    new_paths: list[str]  # the candidates that the step added


def trace_steps(
    molecules: Sequence[Molecule],
    y: Sequence[float] | np.ndarray,
    steps: int,
    learning_rate: float = 0.3,
    max_path_length: int = 6,
) -> list[Step]:
    """Fit `y` for up to `steps` steps, starting from its mean, and return a record of each step."""
    target = np.asarray(y, float)
    graphs = Graphs(molecules, Inputs(max_path_length))
    task = Task(graphs, target[None], np.ones(len(target)), Folds.empty(len(target)), SquaredError())
    paths = AnchoredPaths(task)
    learner = ClassicLearner(task, 0, Options(learning_rate, n_iter=steps), paths)
    stage = learner.stage_by_name[ALL_METALS]
    state = stage.states[0]
    names = paths.vocabulary.names
    counts = pd.DataFrame(paths.training_counts.toarray().astype(int), columns=names)

    def compute_candidate_gains() -> pd.Series:
        gains = {}
        for anchor, name in enumerate(paths.anchors):
            gains[name] = state.best_gain[anchor] if np.isfinite(state.forced_update[anchor]) else 0.0
            candidates, stump_gains, _ = evaluate_stumps(stage.path_index, state.histograms, anchor)
            gains |= {names[path]: gain for path, gain in zip(candidates, stump_gains, strict=True)}
        return pd.Series(gains)

    trace = []
    for _ in range(steps):
        gains = compute_candidate_gains()
        residuals = target - state.row_score
        records = np.zeros(1, STEP_DTYPE)
        if not learner.take_steps(stage, 0, records, np.empty((1, *state.error_sums.shape))):
            break
        fields = dict(zip(STEP_DTYPE.names or (), records[0].tolist(), strict=True))
        fields["path"] = names[fields["path"]]
        fields["metal"] = names[fields.pop("anchor")]
        fields["new_paths"] = [name for name in compute_candidate_gains().index if name not in gains]
        trace.append(
            Step(counts[gains.index], gains, residuals, predictions=state.row_score.copy(), **fields)
        )
    return trace
