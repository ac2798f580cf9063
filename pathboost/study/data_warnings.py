"""Warnings about data that harms a model or inflates its scores. The CLI and the dashboard show this list."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score

from pathboost.molecules.dataset import Dataset
from pathboost.molecules.diagnostics import format_list, quote_value
from pathboost.study.fitting import get_target_values
from pathboost.study.grouping import to_labels
from pathboost.study.plan import Plan
from pathboost.study.splits import get_principal_metals

_MIN_MOLECULES = 100
_MIN_EXAMPLES = 10  # per class or metal
_OUTLIER_FENCE = 4  # interquartile ranges beyond the quartiles: six standard deviations, for normal data
_LEAKAGE_R2 = 0.9  # an input that predicts the target this well is reported
_SIGN_LEAKAGE_R2 = 0.8  # likewise for the sign of the target


class WarningKind(Enum):
    LEAKAGE = auto()  # an input almost determines the target
    NO_METAL = auto()  # the recipe starts paths at metals, and some molecules have none
    MOVED_TO_TEST = auto()  # training rows were moved because they duplicate a test molecule
    DATA_QUALITY = auto()  # size, duplicates, outliers, or rare classes or metals


class DataWarning(NamedTuple):
    kind: WarningKind
    message: str


def collect_warnings(
    data: Dataset, plan: Plan, moved_names: Sequence[str] = (), metals: np.ndarray | None = None
) -> list[DataWarning]:
    """List every warning about training on `data` with `plan`.

    `data` must come from `Dataset.with_target`, and `moved_names` from `choose_test_rows`. `metals` is the
    result of `get_principal_metals`, if the caller has it already.
    """
    observed = get_target_values(data, plan)
    metals = get_principal_metals(data.molecules) if metals is None else metals
    leaks = detect_target_leakage(get_tabular_inputs(data, plan), observed)
    warnings = [DataWarning(WarningKind.LEAKAGE, message) for message in leaks]
    if plan.recipe.needs_anchors and 0 < (count := (metals == "").sum()) < len(data):
        message = (
            f"{count:,} molecules have no metal for this recipe's paths to start from. Enriched needs none."
        )
        warnings.append(DataWarning(WarningKind.NO_METAL, message))
    if moved_names:
        message = (
            f"{len(moved_names):,} of your training rows have the same atoms and bonds as a test molecule, if "
            "perhaps another charge, spin or shape. They are tested too, since training on them would give the "
            f"answer away: {format_list(list(moved_names), 10)}."
        )
        warnings.append(DataWarning(WarningKind.MOVED_TO_TEST, message))
    messages = _check_data(data, plan.target, observed, metals)
    return warnings + [DataWarning(WarningKind.DATA_QUALITY, message) for message in messages]


def get_tabular_inputs(data: Dataset, plan: Plan) -> pd.DataFrame:
    """Return the table columns, charge and multiplicity that the planned model reads, one column each."""
    if not plan.recipe.supports_columns:
        return data.table[[]]
    columns = plan.parameters.get("columns")
    inputs = data.table[columns if isinstance(columns, list) else []]
    for name in ("charge", "multiplicity"):
        if plan.parameters.get(f"use_{name}", True):
            inputs[name] = pd.Series([getattr(molecule, name) for molecule in data.molecules], dtype=float)
    return inputs


def detect_target_leakage(inputs: pd.DataFrame, observed: np.ndarray) -> list[str]:
    """Return a message for each column of `inputs` that almost determines `observed` (floats or classes).

    If no single column does, the numeric columns are tested together with a linear model.
    """
    is_numeric = observed.dtype.kind == "f"
    target = observed[:, None] if is_numeric else pd.get_dummies(observed, dtype=float).to_numpy()
    if len(observed) < 2 * _MIN_EXAMPLES or not np.ptp(target, axis=0).any():
        return []
    signs = (target > 0).astype(float)
    has_both_signs = is_numeric and 0.1 < signs.mean() < 0.9
    messages = []
    for name, column in inputs.items():
        if _score_group_means(column, target) >= _LEAKAGE_R2:
            messages.append(f"{quote_value(name)} alone all but gives the target away.")
        elif has_both_signs and _score_group_means(column, signs) >= _SIGN_LEAKAGE_R2:
            messages.append(f"{quote_value(name)} alone all but fixes the sign of the target.")
    numbers = inputs.select_dtypes("number").astype(float).replace([np.inf, -np.inf], np.nan)
    numbers = numbers.loc[:, numbers.nunique() > 1]
    if not messages and numbers.shape[1] > 1 and _score_linear_fit(numbers, target) >= _LEAKAGE_R2:
        messages.append(
            f"Together, {format_list(list(map(quote_value, numbers)))} all but give the target away."
        )
    return [f"{message} Use as inputs only what you would know for a new molecule." for message in messages]


def _score_group_means(column: pd.Series, target: np.ndarray) -> float:
    """Compute the leave-one-out R² of the mean of `target` per value, or per quantile bin, of `column`.

    Leaving each row out keeps a column of unique ids from scoring well.
    """
    bin_count = min(32, len(column) // 4)
    if pd.api.types.is_numeric_dtype(column) and column.nunique() > bin_count:
        column = np.ceil(column.astype(float).rank(pct=True) * bin_count)
    groups = pd.DataFrame(target).groupby(to_labels(column).to_numpy())
    other_counts = groups[0].transform("size").to_numpy()[:, None] - 1
    means = (groups.transform("sum").to_numpy() - target) / np.maximum(other_counts, 1)
    predicted = np.where(other_counts > 0, means, target.mean(axis=0))
    return r2_score(target, predicted, multioutput="variance_weighted")


def _score_linear_fit(numbers: pd.DataFrame, target: np.ndarray) -> float:
    """Compute the two-fold cross-validated R² (even against odd rows) of a least-squares fit."""
    design = np.column_stack([np.ones(len(target)), numbers.fillna(numbers.mean())])
    predicted = np.empty_like(target)
    is_even = np.arange(len(target)) % 2 == 0
    for is_train in (is_even, ~is_even):
        predicted[~is_train] = design[~is_train] @ np.linalg.lstsq(design[is_train], target[is_train])[0]
    return r2_score(target, predicted, multioutput="variance_weighted")


def _check_data(data: Dataset, target: str, observed: np.ndarray, metals: np.ndarray) -> list[str]:
    """Return messages on duplicates, size, a constant target, outliers, and rare classes or metals."""
    messages = []
    duplicate_count, conflict_count = data.count_duplicates(target)
    if duplicate_count:
        messages.append(
            f"Rows that repeat an earlier molecule: {duplicate_count:,}, of which {conflict_count:,} with another "
            f"value of {quote_value(target)}. They are listed under Problems, and always stay on one side of a split."
        )
    if len(data) < _MIN_MOLECULES:
        messages.append(
            f"With only {len(data)} molecules, expect wide intervals and few significant effects."
        )
    if len(np.unique(observed)) == 1:
        messages.append("The target has the same value in every row, so there is nothing to learn.")
    messages += (
        _check_outliers(data, observed) if observed.dtype.kind == "f" else _check_rare("classes", observed)
    )
    return messages + _check_rare("metals", metals[metals != ""])


def _check_outliers(data: Dataset, observed: np.ndarray) -> list[str]:
    """Return one message that names the molecules beyond `_OUTLIER_FENCE`, or no message."""
    lower_quartile, median, upper_quartile = np.percentile(observed, [25, 50, 75])
    fence = _OUTLIER_FENCE * (upper_quartile - lower_quartile)
    rows = np.flatnonzero((observed < lower_quartile - fence) | (observed > upper_quartile + fence))
    if fence == 0 or not len(rows):
        return []
    rows = rows[np.argsort(-np.abs(observed[rows] - median))]
    names = format_list([f"{data.molecules[row].name} ({observed[row]:.4g})" for row in rows])
    return [f"Far from all other values, and able to pull the model off course: {names}. Check their unit."]


def _check_rare(plural_noun: str, labels: np.ndarray) -> list[str]:
    """Return one message that names the `labels` with fewer than `_MIN_EXAMPLES` rows, or no message."""
    counts = pd.Series(labels).value_counts()
    rare = [f"{label} ({count})" for label, count in counts.items() if count < _MIN_EXAMPLES]
    message = f"These {plural_noun} have fewer than {_MIN_EXAMPLES} examples, too few to learn or test well"
    return [f"{message}: {format_list(rare, 12)}."] if rare else []
