"""Saving a run's model with its metadata, and evaluating a saved model on labelled data."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from pathboost.estimators.base import BasePathBoost
from pathboost.molecules.dataset import Dataset
from pathboost.molecules.tables.column_detection import require_column
from pathboost.study.fitting import Examples
from pathboost.study.grouping import resolve_grouping
from pathboost.study.metadata import HASH_DTYPE, ModelMetadata
from pathboost.study.metrics import scores
from pathboost.study.run import Run, build_prediction_table
from pathboost.study.splits import compute_row_hashes, get_reactant_columns


def save_model(run: Run, path: Path, read_options: Mapping[str, Any] | None = None) -> ModelMetadata:
    """Write `run.model` to `path` with the run's name, target, scores and hashes of the training molecules.

    `read_options` are the keyword arguments that `read_dataset` was given, for data that was stored without its
    `reading`. A run without data keeps the
    scores, options and hashes that its model was loaded with. Returns the metadata that was written.
    """
    metadata = replace(read_metadata(run.model), name=run.name, target=run.target, unit=run.unit)
    if run.data is not None:
        options = read_options or {}
        explicit_roles = {role: options[role] for role in ("charge", "multiplicity") if role in options}
        reactant_columns = get_reactant_columns(run.data, run.plan)
        hashes = compute_row_hashes(run.training_molecules, reactant_columns)
        metadata = replace(
            metadata,
            scores=scores(run),
            is_test_score=run.evaluation.is_held_out,
            read_options=run.data.reading | explicit_roles,
            training_hashes=np.unique(hashes.astype(HASH_DTYPE)),
            reactant_columns=reactant_columns,
        )
    run.model.save(path, metadata.to_record())
    return metadata


def read_metadata(model: BasePathBoost) -> ModelMetadata:
    """Return what `save_model` stored with a loaded model. One saved from Python has only its `reading_`."""
    metadata = ModelMetadata.from_record(model.metadata_)
    return replace(metadata, read_options=metadata.read_options or model.reading_)


def get_prediction_read_options(model: BasePathBoost, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keywords with which `read_dataset` reads new files as the training data was read."""
    return {"reading": read_metadata(model).read_options, **given}


def judge(
    model: BasePathBoost, name: str, data: Dataset, target: str | None = None, unseen: bool = False
) -> Run:
    """Evaluate a saved model on labelled data. The molecules that it was not trained on are the test rows.

    Parameters
    ----------
    model : PathBoostRegressor or PathBoostClassifier
        A fitted model, usually from `pathboost.load_model`.
    name : str
        The name of the resulting run.
    data : Dataset
        The molecules and their observed values.
    target : str, optional
        The column of observed values; by default the target that the model file names.
    unseen : bool, default=False
        Applies only if the model file does not identify its training molecules: True makes every row a test
        row, and False a training row.

    Returns
    -------
    Run
        The model's predictions for `data`, to pass to `pathboost.study.metrics.scores`.

    Examples
    --------
    >>> from pathboost import PathBoostRegressor, load_example
    >>> from pathboost.study.saved import judge
    >>> data = load_example()
    >>> model = PathBoostRegressor(n_iter=10).fit(data.molecules[:80], data.table["gap"][:80])
    >>> run = judge(model, "gap model", data.subset(slice(80, 100)), "gap", unseen=True)
    >>> int(run.is_test.sum())
    20
    """
    plan = Run.from_model(model, name).plan
    plan = replace(plan, target=require_column(target or plan.target, list(data.table)))
    data = data.with_target(plan.target, plan.classes)
    plan = resolve_grouping(data, replace(plan, group_by="auto"))
    is_test = np.full(len(data), unseen)
    metadata = read_metadata(model)
    if metadata.training_hashes is not None:
        hashes = compute_row_hashes(data.molecules, metadata.reactant_columns)
        is_test = ~np.isin(hashes.astype(HASH_DTYPE), metadata.training_hashes)
    return Run(
        name, plan, model, data, build_prediction_table(model, Examples.from_plan(data, plan), is_test)
    )
