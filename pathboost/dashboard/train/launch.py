"""Submission of training jobs, and selection of the run that a job produces."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from pathboost.boosting.training import Progress
from pathboost.dashboard import state
from pathboost.dashboard.jobs import Job, describe_error
from pathboost.dashboard.widgets import escape_markdown, make_unique_name
from pathboost.dashboard.workspace import DatasetRecord, RunRecord, Workspace
from pathboost.estimators.checkpoints import CheckpointProgress
from pathboost.exceptions import InputError
from pathboost.molecules.dataset import Dataset
from pathboost.study.metrics import compute_baseline_errors
from pathboost.study.plan import Plan
from pathboost.study.run import Evaluation, Run, train
from pathboost.study.saved import read_metadata

# The estimator parameters that determine a model's inputs. A reference run copies these and no others.
_INPUT_PARAMETERS = ("columns", "use_charge", "use_multiplicity", "use_coordinates", "label", "anchors")
_LEADING_PATH_COUNT = 10
# The interval between two rankings of the paths: a multiple of the last one's duration, within these limits.
_RANKING_INTERVAL_FACTOR = 6
_RANKING_INTERVAL_LIMITS_SECONDS = (0.4, 10)


@dataclass(frozen=True)
class TrainingSnapshot:
    """The `partial_result` of a training job."""

    plan: Plan
    baseline_errors: dict[str, float]  # the errors of predicting from the metal alone, by metric name
    baseline_label: str
    progress: Progress | None = None  # None until the estimator reports
    leading_paths: pd.DataFrame | None = None  # the first rows of `Checkpoint.rank_paths`


@dataclass
class TrainingReporter:
    """The `callback` of a training job, which publishes a `TrainingSnapshot` for each `Progress`."""

    job: Job
    snapshot: TrainingSnapshot
    ranks_paths: bool
    next_ranking_time: float = 0.0

    def __call__(self, progress: Progress) -> bool:
        # The plain `Progress` does not keep the learners in memory after the job.
        plain = Progress(progress.message, progress.fraction, progress.history, progress.m_stop)
        self.snapshot = replace(self.snapshot, progress=plain)
        if self.job.report_progress(progress.fraction, progress.message, self.snapshot):
            return True
        start_time = time.monotonic()
        if (
            self.ranks_paths
            and isinstance(progress, CheckpointProgress)
            and start_time >= self.next_ranking_time
        ):
            paths = progress.checkpoints.build_checkpoint(progress.m_stop).rank_paths()
            leading_paths = paths[paths["raw"] > 0].head(_LEADING_PATH_COUNT)
            self.snapshot = self.job.partial_result = replace(self.snapshot, leading_paths=leading_paths)
            interval = _RANKING_INTERVAL_FACTOR * (time.monotonic() - start_time)
            self.next_ranking_time = time.monotonic() + np.clip(interval, *_RANKING_INTERVAL_LIMITS_SECONDS)
        return self.job.stop_requested


@dataclass
class TrainedRun:
    """The `result` of a training job. It keeps the run in memory, so that a failed save can be retried."""

    record: RunRecord
    run: Run
    read_options: Mapping[str, Any]
    save_error: str = ""

    def save(self, workspace: Workspace) -> None:
        """Save the run, and set `save_error` to the message of any OSError."""
        try:
            workspace.save_run(self.record, self.run, self.read_options)
            self.save_error = ""
        except OSError as error:
            self.save_error = describe_error(error)


def build_plan(record: DatasetRecord) -> Plan:
    """Return the plan for a data set's target and its most recent Train settings."""
    plan = Plan.from_record({"split": "auto"} | record.plan_defaults | {"target": record.target or ""})
    return replace(plan, unit=record.unit, classes=record.is_classification)


def get_job_name(reference_for_id: str | None) -> str:
    """Return the name of the job that trains the reference of this run, or for None, of the main training job."""
    return f"reference-{reference_for_id}" if reference_for_id else state.TRAINING_JOB


def start_training(dataset_record: DatasetRecord, plan: Plan) -> None:
    """Start a background job that trains on the data set of `dataset_record`."""
    record = RunRecord(name=_generate_run_name(plan), plan=plan, dataset_id=dataset_record.id)
    _submit_training(record, state.open_dataset(dataset_record), dataset_record.read_options)


def start_reference_training(record: RunRecord, run: Run) -> None:
    """Start a background job that trains the non-additive `trees` recipe on the split and inputs of `run`."""
    assert run.data is not None
    parameters = {name: value for name, value in run.plan.parameters.items() if name in _INPUT_PARAMETERS}
    plan = replace(run.plan, parameters=parameters | {"recipe": "trees"})
    reference = RunRecord(
        name=_generate_run_name(plan), plan=plan, dataset_id=record.dataset_id, reference_for_id=record.id
    )
    _submit_training(reference, run.data, read_metadata(run.model).read_options, run.is_test)


def select_trained_run() -> None:
    """If the training job has saved a run, make it the current one. The shell calls this before every page."""
    job = state.get_job(state.TRAINING_JOB)
    if job is not None and not job.is_active and job.result is not None and not job.result.save_error:
        state.remove_job(state.TRAINING_JOB)
        state.select_record(job.result.record)
        st.toast(f"{escape_markdown(job.result.record.name)} is ready.", icon=":material/check_circle:")


def _generate_run_name(plan: Plan) -> str:
    return make_unique_name(
        f"{plan.target} · {plan.recipe.title}", {record.name for record in state.list_runs()}
    )


def _submit_training(
    record: RunRecord,
    data: Dataset,
    read_options: Mapping[str, Any],
    is_test: np.ndarray | None = None,
) -> None:
    """Start a job that trains `record.plan` and saves the run. `is_test` overrides the plan's split."""
    job_name = get_job_name(record.reference_for_id)
    if state.is_job_active(job_name):
        return
    workspace = state.get_workspace()
    plan = record.plan

    def train_and_save(job: Job) -> TrainedRun:
        job.report_progress(0, "Splitting the data", TrainingSnapshot(plan, {}, ""))
        try:
            baseline_label = "Metal-only" if any(molecule.metals for molecule in data) else "Mean-only"
            snapshot = TrainingSnapshot(plan, compute_baseline_errors(data, plan, is_test), baseline_label)
            reporter = TrainingReporter(job, snapshot, ranks_paths=record.reference_for_id is None)
            run = train(data, plan, name=record.name, callback=reporter, is_test=is_test)
        except Exception:
            workspace.delete_record(record)
            raise
        # A stop during nested cross-validation leaves a complete model without held-out scores.
        is_stopped = job.stop_requested and run.evaluation is Evaluation.TRAINING
        job.report_progress(1, "Summing the paths and saving the run")
        trained_run = TrainedRun(replace(record, is_stopped=is_stopped), run, read_options)
        trained_run.save(workspace)
        return trained_run

    # The unfinished record is written first, so that the run can be reported and restarted if the server is killed.
    workspace.write_record(record)
    try:
        state.start_job(job_name, train_and_save)
    except InputError:
        workspace.delete_record(record)
        raise
