"""Repeated nested cross-validation, which scores data sets that are too small to set test rows aside.

Each outer fold is predicted by a model that chose its own stop, transform and intervals without that fold.
The outer predictions are stored in `Run.predictions`, in columns named "repeat N: COLUMN".
"""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

from pathboost.exceptions import InputError
from pathboost.study.fitting import Examples

OUTER_FOLD_COUNT = 5
REPEAT_COUNT = 3
_SHARED_COLUMNS = ["name", "observed", "censoring", "metal"]  # equal in all repeats


def cross_validate_nested(examples: Examples, should_stop: Callable[[float], bool]) -> pd.DataFrame | None:
    """Return the outer predictions of all repeats side by side.

    `should_stop` is called with the completed fraction before each fit. Returns None if it returns True, or if
    the rows of some outer fold's complement cannot be fitted, as when they hold a single class or group.
    That case also gives a warning with the cause.
    """
    repeats = []
    for repeat in range(REPEAT_COUNT):
        tables = []
        try:
            for fold, is_held_out in enumerate(
                examples.split_folds(OUTER_FOLD_COUNT, examples.plan.seed + repeat)
            ):
                if should_stop((repeat + fold / OUTER_FOLD_COUNT) / REPEAT_COUNT):
                    return None
                tables.append(examples.predict(examples.fit(~is_held_out), is_held_out))
        except InputError as error:
            warnings.warn(
                f"Nested cross-validation is skipped, as one fold cannot be fitted: {error}", stacklevel=2
            )
            return None
        table = pd.concat(tables).sort_index().drop(columns=_SHARED_COLUMNS, errors="ignore")
        # A class that is absent from a fold's training rows has probability 0 there.
        table = table.fillna({title: 0.0 for title in table if title.startswith(("p(", "baseline p("))})
        repeats.append(table.add_prefix(_format_prefix(repeat)))
    return pd.concat(repeats, axis=1)


def has_outer_predictions(predictions: pd.DataFrame) -> bool:
    """Return whether `predictions` has the columns of `cross_validate_nested`."""
    return f"{_format_prefix(0)}prediction" in predictions


def get_outer_predictions(predictions: pd.DataFrame, repeat: int = 0) -> pd.DataFrame:
    """Return the outer predictions of one `repeat`, with the usual columns of `Run.predictions`."""
    prefix = _format_prefix(repeat)
    names = {title: title.removeprefix(prefix) for title in predictions if title.startswith(prefix)}
    shared = predictions[np.intersect1d(_SHARED_COLUMNS, predictions.columns)]
    return shared.join(predictions[list(names)].rename(columns=names)).assign(rows="held out")


def _format_prefix(repeat: int) -> str:
    return f"repeat {repeat + 1}: "
