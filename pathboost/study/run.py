"""Training a model from a plan, and the `Run` that holds the model with its data and predictions."""

from dataclasses import dataclass, field, replace
from enum import Enum
from typing import TYPE_CHECKING
from uuid import uuid4

import numpy as np
import pandas as pd

from pathboost.boosting.training import Progress
from pathboost.exceptions import InputError
from pathboost.molecules.tables.column_detection import require_column
from pathboost.study.fitting import Examples
from pathboost.study.grouping import resolve_grouping
from pathboost.study.metadata import ModelMetadata
from pathboost.study.nested import cross_validate_nested, has_outer_predictions
from pathboost.study.plan import Plan
from pathboost.study.splits import choose_test_rows, needs_nested_validation

if TYPE_CHECKING:
    from pathboost.boosting.training import Callback
    from pathboost.estimators.base import BasePathBoost
    from pathboost.molecules.dataset import Dataset
    from pathboost.molecules.molecule import Molecule


class Evaluation(Enum):
    """The rows that a run's scores are computed on. The value is a label for display."""

    TEST = "Test"
    NESTED = "Nested cross-validation"
    TRAINING = "Training"
    NONE = "No data"

    @property
    def label(self) -> str:
        return self.value

    @property
    def is_held_out(self) -> bool:
        """Whether each scored row was predicted by a model that had not seen it."""
        return self in (Evaluation.TEST, Evaluation.NESTED)


@dataclass(eq=False)
class Run:
    """A trained model with its plan, data and predictions.

    Attributes
    ----------
    name : str
        The name that pages and reports show.
    plan : Plan
        The target, the split and the estimator parameters.
    model : PathBoostRegressor or PathBoostClassifier
        The fitted estimator.
    data : Dataset or None
        The rows with a usable target. None for a run made from a model file.
    predictions : DataFrame
        The model's `predict_table` for every row of `data`, with the columns `observed`, `metal`, `rows`
        ("train" or "test") and `baseline` (the prediction from the metal alone). For classes there is also
        one `baseline p(CLASS)` per class, and a target with bounds has `censoring`. Empty when there is no data.
    key : str
        A unique identifier, to use as a cache key for results computed from the run.
    """

    name: str
    plan: Plan
    model: BasePathBoost
    data: Dataset | None = None
    predictions: pd.DataFrame = field(default_factory=pd.DataFrame)
    key: str = field(default_factory=lambda: uuid4().hex)

    @classmethod
    def from_model(cls, model: BasePathBoost, name: str) -> Run:
        """Create a run without data for a model that was loaded from a file."""
        metadata = ModelMetadata.from_record(model.metadata_)
        target = metadata.target or "property"
        is_classifier = bool(model.class_labels_)
        plan = Plan(
            target,
            metadata.unit,
            is_classifier,
            split="none",
            parameters={"recipe": model.recipe},
            group_by="none",
        )
        return cls(name, plan, model)

    @property
    def target(self) -> str:
        return self.plan.target

    @property
    def unit(self) -> str:
        return self.plan.unit

    @property
    def axis_title(self) -> str:
        """The target with its unit: "gap / eV"."""
        return self.plan.axis_title

    @property
    def is_classifier(self) -> bool:
        return self.plan.classes

    @property
    def is_test(self) -> np.ndarray:
        """For each row of `data`, whether it was held out from training."""
        return np.asarray(self.predictions.get("rows", np.array([], str)) == "test")

    @property
    def evaluation(self) -> Evaluation:
        """The rows that `scores` uses."""
        if self.predictions.empty:
            return Evaluation.NONE
        if self.is_test.any():
            return Evaluation.TEST
        return Evaluation.NESTED if has_outer_predictions(self.predictions) else Evaluation.TRAINING

    @property
    def baseline_label(self) -> str:
        """The name of the baseline on pages: it knows the metal, or for molecules with none, only the mean."""
        return "Metal-only" if self.model.metals_ else "Mean-only"

    @property
    def training_molecules(self) -> list[Molecule]:
        """The molecules that the model was trained on; empty without data."""
        return [self.data.molecules[row] for row in np.flatnonzero(~self.is_test)] if self.data else []


def train(
    data: Dataset,
    plan: Plan,
    name: str = "",
    callback: Callback | None = None,
    is_test: np.ndarray | None = None,
) -> Run:
    """Split a data set, fit a model on the training rows and predict every row.

    The error on the test rows is recorded during training, but never affects the model.

    Parameters
    ----------
    data : Dataset
        The molecules and their table. Rows without a usable target are left out and listed as problems.
    plan : Plan
        The target, the split and the estimator parameters.
    name : str, optional
        The name of the run; by default the target.
    callback : callable, optional
        Passed to the estimator's `fit`. It receives the progress, and returns True to stop training.
    is_test : ndarray of bool, optional
        The test rows, to repeat the split of an earlier run instead of applying the plan's.

    Returns
    -------
    Run
        The fitted `model`, the `data` that was used and its `predictions`.

    Examples
    --------
    >>> from pathboost import load_example
    >>> from pathboost.study.plan import Plan
    >>> from pathboost.study.run import train
    >>> run = train(load_example().subset(slice(100)), Plan("gap", "eV", parameters={"n_iter": 10}))
    >>> run.predictions["rows"].value_counts().to_dict()
    {'train': 80, 'test': 20}
    """
    data, plan = prepare_training(data, plan)
    if is_test is None:
        is_test, _ = choose_test_rows(data, plan)
    examples = Examples.from_plan(data, plan)
    model = examples.fit(~is_test, is_test, callback)
    predictions = build_prediction_table(model, examples, is_test)
    if plan.split == "nested" and not is_test.any():

        def should_stop(fraction: float) -> bool:
            progress = Progress("Nested cross-validation", fraction, model.history_, model.m_stop_)
            return model.stopped_ or bool(callback and callback(progress))

        if (outer_predictions := cross_validate_nested(examples, should_stop)) is None:
            plan = replace(plan, split="none")
        else:
            predictions = predictions.join(outer_predictions)
    return Run(name or plan.target, plan, model, data, predictions)


def prepare_training(data: Dataset, plan: Plan) -> tuple[Dataset, Plan]:
    """Return the rows of `data` that have a usable target, and the result of `resolve_plan` for them."""
    plan = replace(plan, target=require_column(plan.target, list(data.table)))
    data = data.with_target(plan.target, classes=plan.classes)
    return data, resolve_plan(data, plan)


def resolve_plan(data: Dataset, plan: Plan) -> Plan:
    """Replace the automatic choices of `plan`, and switch off an input that is the target itself.

    `data` must come from `Dataset.with_target`.
    """
    parameters = dict(plan.parameters)
    if parameters.get("columns"):
        titles = [parameters["columns"]] if isinstance(parameters["columns"], str) else parameters["columns"]
        parameters["columns"] = [require_column(title, list(data.table)) for title in titles]
        if plan.target in parameters["columns"]:
            raise InputError(f"The target {plan.target!r} cannot also be an input.")
    suggested_columns = [title for title in data.suggest_input_columns() if title != plan.target]
    if suggested_columns and plan.recipe.supports_columns:
        parameters.setdefault("columns", suggested_columns)
    if plan.target == data.roles.multiplicity:
        parameters["use_multiplicity"] = False
    if plan.target in (data.roles.charge, data.roles.oxidation_state):
        parameters["use_charge"] = False
    plan = resolve_grouping(data, replace(plan, parameters=parameters))
    if plan.split == "auto":
        return replace(plan, split="nested" if needs_nested_validation(data, plan) else "random")
    return plan


def build_prediction_table(model: BasePathBoost, examples: Examples, is_test: np.ndarray) -> pd.DataFrame:
    """Predict every row of `examples`, in the format of `Run.predictions`."""
    table = examples.predict(model, np.ones(len(is_test), bool)).reset_index(drop=True)
    table.insert(table.columns.get_loc("metal") + 1, "rows", np.where(is_test, "test", "train"))
    return table
