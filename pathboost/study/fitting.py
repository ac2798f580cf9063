"""Fitting a plan's estimator on some rows of a data set, and tabulating its predictions."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

import pathboost
from pathboost.boosting.folds import make_grouped_folds
from pathboost.exceptions import InputError
from pathboost.molecules.tables.column_detection import require_column
from pathboost.study.grouping import compute_groups, to_labels
from pathboost.study.plan import Plan
from pathboost.study.splits import compute_row_hashes, get_reactant_columns, get_strata

if TYPE_CHECKING:
    from pathboost.boosting.training import Callback
    from pathboost.estimators.base import BasePathBoost
    from pathboost.molecules.dataset import Dataset

INTERVAL_COVERAGE = 0.9


@dataclass(frozen=True)
class Examples:
    """A data set with the per-row arrays that `fit` takes. Methods select rows by a Boolean mask."""

    data: Dataset
    plan: Plan
    observed: np.ndarray
    censoring: np.ndarray  # int8: -1 for an upper bound, +1 for a lower bound, else 0
    groups: np.ndarray | None

    @classmethod
    def from_plan(cls, data: Dataset, plan: Plan) -> Self:
        """Read the target and the groups that `plan` names. `data` must come from `Dataset.with_target`."""
        censoring = np.zeros(len(data), np.int8) if plan.classes else data.get_censoring(plan.target)
        return cls(data, plan, get_target_values(data, plan), censoring, compute_groups(data, plan))

    def fit(
        self, is_train: np.ndarray, is_test: np.ndarray | None = None, callback: Callback | None = None
    ) -> BasePathBoost:
        """Fit the planned estimator on `is_train`. The rows `is_test` are only scored, for the learning curve."""
        eval_set: Any = None
        if is_test is not None and is_test.any():
            eval_set = (self.data.subset(is_test), self.observed[is_test])
            eval_set += (self.censoring[is_test],) if self.censoring.any() else ()
        return create_estimator(self.plan).fit(
            self.data.subset(is_train),
            self.observed[is_train],
            sample_weight=get_training_weights(self.data, self.plan, is_train),
            eval_set=eval_set,
            callback=callback,
            groups=None if self.groups is None else self.groups[is_train],
            censoring=self.censoring[is_train] if self.censoring.any() else None,
        )

    def predict(self, model: BasePathBoost, row_mask: np.ndarray) -> pd.DataFrame:
        """Return the predictions and baselines of the rows in `row_mask`, indexed by their row in `data`."""
        rows = np.flatnonzero(row_mask)
        molecules = [self.data.molecules[row] for row in rows]
        table = model.predict_table(molecules, coverage=INTERVAL_COVERAGE).set_axis(rows)
        table["observed"] = self.observed[rows]
        if self.censoring.any():
            table["censoring"] = self.censoring[rows]
        table["metal"] = model.metal_of(molecules)
        baseline = model.metal_baseline(molecules)
        if not (labels := model.class_labels_):
            return table.assign(baseline=baseline)
        probabilities = {f"baseline p({label})": baseline[:, index] for index, label in enumerate(labels)}
        return table.assign(baseline=np.array(labels)[baseline.argmax(axis=1)], **probabilities)

    def split_folds(self, fold_count: int, seed: int) -> np.ndarray:
        """Return the masks (folds, rows) of a partition that keeps groups and duplicates together."""
        hashes = compute_row_hashes(self.data.molecules, get_reactant_columns(self.data, self.plan))
        strata = np.unique(get_strata(self.data, self.plan), return_inverse=True)[1]
        return make_grouped_folds(hashes, self.groups, strata, fold_count, seed).validation


def create_estimator(plan: Plan) -> BasePathBoost:
    """Create the unfitted estimator that `plan` describes."""
    estimator_class = pathboost.PathBoostClassifier if plan.classes else pathboost.PathBoostRegressor
    parameters: dict[str, Any] = {"random_state": plan.seed} | plan.parameters
    if plan.classes and parameters.pop("target_transform", "auto") not in ("auto", "none"):
        raise InputError(f"Only numbers can be transformed, but {plan.target!r} is read as classes.")
    return estimator_class(**parameters)


def get_target_values(data: Dataset, plan: Plan) -> np.ndarray:
    """Return the target column as floats, or as text for classes. `data` must come from `with_target`."""
    column = data.table[plan.target]
    return to_labels(column).to_numpy(str) if plan.classes else column.to_numpy(float)


def get_training_weights(data: Dataset, plan: Plan, is_train: np.ndarray) -> np.ndarray | None:
    """Return the validated `plan.weight_column` of the training rows, or None if there is no such column."""
    if plan.weight_column is None:
        return None
    column = data.table[require_column(plan.weight_column, list(data.table))]
    weights = pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)
    invalid_rows = np.flatnonzero(is_train & ~(np.isfinite(weights) & (weights >= 0)))
    if len(invalid_rows):
        raise InputError(
            f"Weights must be numbers of at least 0, but {plan.weight_column!r} has none for "
            f"{len(invalid_rows):,} of the training rows, starting with {data.molecules[invalid_rows[0]].name}."
        )
    return weights[is_train]
