"""Checks that refit a run's plan on its training rows: other groupings, shuffled targets and fewer molecules."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pathboost.estimators.validation import Validation, estimate_mean
from pathboost.exceptions import InputError
from pathboost.study.fitting import Examples
from pathboost.study.grouping import find_source_column
from pathboost.study.metrics import compute_row_losses
from pathboost.study.run import Run
from pathboost.study.splits import compute_validation_units

# Called with the completed fraction and a status line. Returning True stops, and keeps the results so far.
type ProgressCallback = Callable[[float, str], bool | None]

_TRAINING_FRACTIONS = (0.125, 0.25, 0.5, 1.0)
_MIN_TRAINING_ROWS = 10
_HELD_OUT_ROW_TARGET = 500  # the learning curve uses more folds until it has scored this many rows
_FOLD_COUNT = 5


class ShuffleCheck(NamedTuple):
    """The cross-validated error of a run, and those of the same plan on shuffled targets."""

    error: float
    shuffled_errors: list[float]

    @property
    def p_value(self) -> float:
        """The permutation test's probability of so low an error if the structures say nothing about the target."""
        return (1 + sum(error <= self.error for error in self.shuffled_errors)) / (
            1 + len(self.shuffled_errors)
        )

    @property
    def summary(self) -> str:
        if not self.shuffled_errors:
            return "No shuffled fit was finished."
        conclusion = "is real" if self.p_value <= 0.05 else "could be chance"
        return (
            f"The cross-validated error is {self.error:.3g}. With the target shuffled {len(self.shuffled_errors)} "
            f"times it is {min(self.shuffled_errors):.3g} to {max(self.shuffled_errors):.3g}, so what the model "
            f"found {conclusion} (p = {self.p_value:.2g})."
        )


def run_shuffled_target_check(
    run: Run, repeat_count: int = 19, callback: ProgressCallback | None = None
) -> ShuffleCheck:
    """Refit `repeat_count` times with the target permuted among the training rows."""
    examples = _get_training_examples(run)
    generator = np.random.default_rng(run.plan.seed)
    errors = []
    for _ in _iterate_with_progress(range(repeat_count), "Shuffled fit", callback):
        order = generator.permutation(len(examples.data))
        shuffled = replace(examples, observed=examples.observed[order], censoring=examples.censoring[order])
        errors.append(_cross_validate(shuffled).error)
    assert run.model.validation_ is not None
    return ShuffleCheck(run.model.validation_.error, errors)


def compare_groupings(run: Run, callback: ProgressCallback | None = None) -> pd.DataFrame:
    """Cross-validate with random folds, and with whole sources, ligands and scaffolds held out.

    Returns `held_out`, the error (`MAE` or `Log loss`) and its `standard_error`. A grouping that these molecules
    do not allow, such as ligands with no metal, is left out.
    """
    examples = _get_training_examples(run)
    plans = {"Random molecules": replace(run.plan, group_by="none")}
    if column := run.plan.group_column or find_source_column(examples.data, run.target):
        plans[f"A new {column}"] = replace(run.plan, group_by="column", group_column=column)
    plans["A new largest ligand"] = replace(run.plan, group_by="ligand")
    plans["A new scaffold"] = replace(run.plan, group_by="scaffold")
    rows = []
    for label in _iterate_with_progress(list(plans), "Validation", callback):
        try:
            validation = _cross_validate(Examples.from_plan(examples.data, plans[label]))
        except InputError:
            continue
        rows.append((label, validation.error, validation.standard_error))
    return pd.DataFrame(
        rows, columns=["held_out", "Log loss" if run.is_classifier else "MAE", "standard_error"]
    )


def compute_learning_curve(run: Run, callback: ProgressCallback | None = None) -> pd.DataFrame:
    """Score models trained on growing subsets of the training rows, all on the same held-out folds.

    Returns `molecules`, `error` (MAE or log loss), `standard_error` and `baseline_error`, fewest molecules first.
    """
    examples = _get_training_examples(run)
    row_count = len(examples.data)
    folds = examples.split_folds(_FOLD_COUNT, run.plan.seed)
    folds = folds[: int(np.ceil(_HELD_OUT_ROW_TARGET * _FOLD_COUNT / row_count))]
    units = np.unique(compute_validation_units(examples.data, run.plan), return_inverse=True)[1]
    # Whole units are added in a random order, as new papers would be.
    ranks = np.random.default_rng(run.plan.seed).permutation(units.max() + 1)[units]
    fractions = [each for each in _TRAINING_FRACTIONS if each * (~folds[0]).sum() >= _MIN_TRAINING_ROWS]
    points = []
    for fraction in _iterate_with_progress(fractions, "Training size", callback):
        masks = [~fold & (ranks <= np.quantile(ranks[~fold], fraction)) for fold in folds]
        try:
            models = [examples.fit(is_train) for is_train in masks]
        except InputError:  # the subset has a single class or group
            continue
        rows = pd.concat(map(examples.predict, models, folds, strict=True))
        error, standard_error = estimate_mean(compute_row_losses(rows), np.ones(len(rows)), units[rows.index])
        baseline_error = compute_row_losses(rows, "baseline").mean()
        points.append((round(np.sum(masks) / len(masks)), error, standard_error, baseline_error))
    return pd.DataFrame(points, columns=["molecules", "error", "standard_error", "baseline_error"])


def describe_learning_curve(curve: pd.DataFrame) -> str:
    """Say whether more data would help, from a power law through the last three points of `curve`."""
    tail = curve[curve["error"] > 0].tail(3)
    if tail["molecules"].nunique() < 2:
        return "There are too few molecules to tell whether more would help."
    exponent = np.polyfit(np.log(tail["molecules"]), np.log(tail["error"]), 1)[0]
    reduction = 1 - 2**exponent
    if reduction < 0.03:
        return "The error has stopped falling, so more molecules of the same kind are unlikely to help much."
    return f"More data would help: each doubling of the molecules has lowered the error by about {reduction:.0%}."


def _get_training_examples(run: Run) -> Examples:
    """Return the training rows of `run`, so that no check looks at its test rows."""
    if run.data is None or run.model.validation_ is None:
        raise InputError("This check needs a run that has its data and was cross-validated.")
    return Examples.from_plan(run.data.subset(~run.is_test), run.plan)


def _cross_validate(examples: Examples) -> Validation:
    validation = examples.fit(np.ones(len(examples.data), bool)).validation_
    assert validation is not None
    return validation


def _iterate_with_progress[Item](
    items: Sequence[Item], noun: str, callback: ProgressCallback | None
) -> Iterator[Item]:
    """Yield `items`, reporting to `callback` before each, until it returns True."""
    for index, item in enumerate(items):
        if callback and callback(index / len(items), f"{noun} {index + 1} of {len(items)}"):
            return
        yield item
