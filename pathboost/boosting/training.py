"""The training loop: advance the stages of any recipe until early stopping, and report progress."""

import time
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol, Self, cast, runtime_checkable

import numpy as np
import pandas as pd

from pathboost.boosting.base import Learner, LearningCurve
from pathboost.boosting.early_stopping import EarlyStopping
from pathboost.boosting.losses import Loss
from pathboost.parallel import is_cluster_active, map_in_processes, map_in_threads

_REPORT_INTERVAL_SECONDS = 0.08
_UNREPORTED_INTERVAL_SECONDS = 2.0  # stages wait for each other after each interval; it also bounds Ctrl+C
_MIN_REFINEMENT_GAIN = 0.01  # the relative decrease in error that justifies a much larger model
# The lowest of many noisy errors is too low, so a refinement may exceed it by this / rows, up to the maximum.
SELECTION_BIAS_ROWS = 12
_MAX_SELECTION_BIAS = 0.2
_MIN_REMOTE_SECONDS = 0.5  # long enough to amortise the transfer to a worker
_MAX_REMOTE_SECONDS = 30


@dataclass(frozen=True)
class Progress:
    """The argument of the `callback` of `fit`.

    Attributes
    ----------
    message : str
        A status line, such as "Step 120".
    fraction : float
        An estimate of the completed part of training, from 0 to 1.
    history : DataFrame
        The learning curves so far, in the format of `history_`.
    m_stop : dict of str to int
        The best step so far of each stage, in the format of `m_stop_`.
    """

    message: str
    fraction: float
    history: pd.DataFrame
    m_stop: dict[str, int] = field(default_factory=dict)


type Callback = Callable[[Progress], bool | None]


@dataclass(frozen=True)
class MonitorConfig:
    """How learning curves are converted to metrics, and which curve decides early stopping."""

    loss: Loss
    target_scale: float  # the standard deviation that the target was divided by
    set_names: tuple[str, ...]  # "train", "cv", then the evaluation sets
    early_stopping: EarlyStopping | None  # None keeps every step
    stop_set: int  # index in `set_names`
    stop_metric: int  # index in `loss.metric_names`
    n_iter: int | None
    max_terms: int | None
    allows_refinement: bool = True  # see `RefiningLearner`


@runtime_checkable
class DistributedLearner(Learner, Protocol):
    """A learner whose stages can advance on the workers of a cluster."""

    def extract_stage(self, stage: str) -> Self:
        """Return a shallow copy that holds only `stage`, to be pickled and sent to a worker."""

    def merge_stage(self, stage: str, other: Self) -> None:
        """Replace the state of `stage` with its state in `other`, a copy that a worker has advanced."""


@runtime_checkable
class RefiningLearner(Learner, Protocol):
    """A learner that may improve the model of its last step, once early stopping has ended the steps."""

    def refine_last_step(self, stage: str) -> LearningCurve | None:
        """Replace the model of the last step and return its point of the curve, or return None."""

    def count_rows(self, stage: str) -> int:
        """Return the number of rows that `stage` trains on."""

    def discard_refinement(self, stage: str) -> None:
        """Undo `refine_last_step`."""


class StageTrainer:
    """Advances one stage of a learner, and records its learning curve in the unit of the target."""

    def __init__(self, learner: Learner, stage: str, config: MonitorConfig) -> None:
        self.learner = learner
        self.stage = stage
        self.config = config
        self.steps = np.zeros(0, int)
        self.term_counts = np.zeros(0, int)
        self.metrics = np.zeros((0, len(config.set_names), 2))  # (steps, row sets, metrics)
        self.best_index = 0
        self.is_done = False

    @property
    def m_stop(self) -> int:
        """The best step so far."""
        return int(self.steps[self.best_index])

    @property
    def completed_fraction(self) -> float:
        """An estimate from 0 to 1. Without `n_iter`, it assumes that 1000 steps remain."""
        return 1.0 if self.is_done else float(self.steps[-1] / (self.config.n_iter or self.steps[-1] + 1000))

    def advance(self, seconds: float = _REPORT_INTERVAL_SECONDS) -> Self:
        """Take steps for about `seconds`. The final `m_stop` depends only on the curve, not on timing."""
        config = self.config
        # The first call returns after one batch, so that even a short fit shows a curve and can be stopped.
        deadline = time.monotonic() + (seconds if len(self.steps) else 0)
        while not self.is_done and (time.monotonic() < deadline or len(self.steps) < 2):
            curve = self.learner.advance(self.stage)
            if curve is None:
                self.is_done = True
                break
            within_limit = curve.term_counts <= (config.max_terms or np.inf)
            errors = np.maximum(curve.errors[within_limit], 0)
            self.steps = np.append(self.steps, curve.steps[within_limit])
            self.term_counts = np.append(self.term_counts, curve.term_counts[within_limit])
            self.metrics = np.vstack(
                (self.metrics, config.loss.convert_to_metrics(errors, config.target_scale))
            )
            monitored = self.metrics[:, config.stop_set, config.stop_metric]
            self.best_index = len(self.steps) - 1
            if config.early_stopping and np.isfinite(monitored[0]):
                self.best_index, self.is_done = config.early_stopping.find_best_index(self.steps, monitored)
            self.is_done |= not within_limit.all()
        if self.is_done and config.allows_refinement and isinstance(self.learner, RefiningLearner):
            self._refine_last_step(self.learner)
        return self

    def _refine_last_step(self, learner: RefiningLearner) -> None:
        """Keep the learner's refinement of the last step if it beats the best step, allowing for selection bias."""
        config = self.config
        rule = config.early_stopping
        best_error = self.metrics[self.best_index, config.stop_set, config.stop_metric]
        if rule is None or not best_error > (rule.target_error or 0):
            return
        if (curve := learner.refine_last_step(self.stage)) is None:
            return
        metrics = np.vstack(
            (self.metrics[:-1], config.loss.convert_to_metrics(curve.errors, config.target_scale))
        )
        monitored = metrics[:, config.stop_set, config.stop_metric]
        bias = min(SELECTION_BIAS_ROWS / learner.count_rows(self.stage), _MAX_SELECTION_BIAS)
        is_better = monitored[-1] < min((1 - _MIN_REFINEMENT_GAIN + bias) * best_error, monitored[0])
        if (
            is_better
            and curve.steps[0] == self.steps[-1]
            and curve.term_counts[0] <= (config.max_terms or np.inf)
        ):
            self.metrics = metrics
            self.term_counts[-1] = curve.term_counts[0]
            self.best_index = len(self.steps) - 1
        else:
            learner.discard_refinement(self.stage)


def train_stages(
    trainers: Mapping[str, StageTrainer], config: MonitorConfig, callback: Callback | None, n_jobs: int | None
) -> bool:
    """Advance all `trainers` concurrently until they are done. Return whether `callback` interrupted them."""
    start_time = time.monotonic()
    use_cluster = is_cluster_active(n_jobs) and all(
        isinstance(trainer.learner, DistributedLearner) for trainer in trainers.values()
    )
    while running := [trainer for trainer in trainers.values() if not trainer.is_done]:
        if use_cluster:
            # Run each remote task for the elapsed time, to limit round trips and the work lost if a worker fails.
            elapsed = time.monotonic() - start_time
            _advance_on_cluster(running, min(max(_MIN_REMOTE_SECONDS, elapsed), _MAX_REMOTE_SECONDS))
        else:
            seconds = _REPORT_INTERVAL_SECONDS if callback else _UNREPORTED_INTERVAL_SECONDS
            map_in_threads(partial(StageTrainer.advance, seconds=seconds), running, n_jobs)
        if callback:
            step = max(trainer.steps[-1] for trainer in trainers.values())
            fraction = np.mean([trainer.completed_fraction for trainer in trainers.values()])
            m_stop = {name: trainer.m_stop for name, trainer in trainers.items()}
            if callback(Progress(f"Step {step:,}", float(fraction), build_history(trainers, config), m_stop)):
                return not all(trainer.is_done for trainer in trainers.values())
    return False


def _advance_on_cluster(trainers: list[StageTrainer], seconds: float) -> None:
    """Advance a copy of each trainer on a worker for `seconds`, and merge the returned state."""
    learners = [cast(DistributedLearner, trainer.learner) for trainer in trainers]
    copies = list(map(copy, trainers))
    for learner, trainer_copy in zip(learners, copies, strict=True):
        trainer_copy.learner = learner.extract_stage(trainer_copy.stage)
    results = list(map_in_processes(partial(StageTrainer.advance, seconds=seconds), copies))
    for trainer, learner, result in zip(trainers, learners, results, strict=True):
        learner.merge_stage(trainer.stage, cast(DistributedLearner, result.learner))
        vars(trainer).update(vars(result), learner=learner)


def build_history(trainers: Mapping[str, StageTrainer], config: MonitorConfig) -> pd.DataFrame:
    """Return the learning curves as a table with one row per stage, row set and step."""
    column_names = ("stage", "step", "terms", "rows", *config.loss.metric_names)
    chunks: dict[str, list[np.ndarray]] = {name: [] for name in column_names}
    for stage, trainer in trainers.items():
        size = len(trainer.steps)
        for set_name, metrics in zip(config.set_names, trainer.metrics.transpose(1, 2, 0), strict=True):
            columns = (
                np.full(size, stage),
                trainer.steps,
                trainer.term_counts,
                np.full(size, set_name),
                *metrics,
            )
            for name, values in zip(column_names, columns, strict=True):
                chunks[name].append(values[np.isfinite(metrics[0])])
    return pd.DataFrame({name: np.concatenate(chunks[name] or [np.zeros(0)]) for name in column_names})
