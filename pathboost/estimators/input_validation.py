"""Validation of an estimator's parameters and arguments. Errors name the value and the rule that it breaks."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.model_selection import BaseCrossValidator

from pathboost.boosting.recipes import RECIPES
from pathboost.estimators.inputs import MoleculeInputs
from pathboost.estimators.target_transform import TARGET_TRANSFORMS
from pathboost.exceptions import InputError

type CrossValidation = int | BaseCrossValidator | Iterable[tuple[ArrayLike, ArrayLike]] | None
type EvalSet = tuple[MoleculeInputs, ArrayLike] | tuple[MoleculeInputs, ArrayLike, ArrayLike | None]

MAX_PATH_LENGTH = 20  # atoms
_MINIMUM_BY_PARAMETER = {
    "n_iter": 1,
    "max_terms": 1,
    "patience": 1,
    "cv": 2,
    "max_path_length": 1,
    "min_support": 1,
}


def check_parameters(parameters: Mapping[str, Any]) -> None:
    """Raise InputError for an invalid value in the `get_params()` of a model or of a `PathFeaturizer`."""
    for name, allowed in (
        ("recipe", tuple(RECIPES)),
        ("stop_on", ("cv", "eval_set")),
        ("target_transform", TARGET_TRANSFORMS),
    ):
        if name in parameters and parameters[name] not in allowed:
            raise InputError(f"{name} must be one of {', '.join(allowed)}, not {parameters[name]!r}.")
    for name, minimum in _MINIMUM_BY_PARAMETER.items():
        value = parameters.get(name)
        if value is None or (name == "cv" and _provides_splits(value)):
            continue
        if not (isinstance(value, Integral) and int(value) >= minimum):
            raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")
    if (parameters["max_path_length"] or 0) > MAX_PATH_LENGTH:
        raise InputError(f"max_path_length is limited to {MAX_PATH_LENGTH} atoms.")
    rate = parameters.get("learning_rate")
    if rate is not None and not (isinstance(rate, Real) and 0 < float(rate) <= 1):
        raise InputError(f"learning_rate must be above 0 and at most 1, not {rate!r}.")

    recipe = RECIPES[parameters["recipe"]]
    if parameters["columns"] is not None and len(parameters["columns"]) and not recipe.supports_columns:
        raise InputError(
            f"The {parameters['recipe']} recipe learns from paths alone. For columns, use enriched or trees."
        )
    for name in ("selector", "base_learner"):
        if parameters.get(name) is not None and not recipe.supports_custom_learners:
            raise InputError(
                f"The {parameters['recipe']} recipe takes no {name}, but got {parameters[name]!r}. "
                'Use recipe="attributes".'
            )


def check_vector(values: ArrayLike | None, name: str, row_count: int) -> np.ndarray:
    """Return the argument `name` as an array of shape (row_count,) with no missing value. Any index is ignored."""
    if values is None:
        raise InputError(f"This estimator requires {name} to be passed, but the target {name} is None.")
    array = np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim != 1:
        raise InputError(f"{name} must hold one value per molecule, but its shape is {array.shape}.")
    if len(array) != row_count:
        raise InputError(f"There are {row_count:,} molecules, but {name} has {len(array):,} values.")
    _raise_if_any(pd.isna(np.asarray(values, object).ravel()), array, f"{name} is missing (NaN)")
    return array


def check_finite_vector(values: ArrayLike, name: str, row_count: int) -> np.ndarray:
    """Return the argument `name` as finite floats of shape (row_count,)."""
    array = check_vector(values, name, row_count)
    numbers = np.asarray(pd.to_numeric(array, errors="coerce"))
    _raise_if_any(~np.isfinite(numbers) | np.iscomplex(numbers), array, f"{name} is not a finite number")
    return numbers.astype(float)


def check_sample_weight(values: ArrayLike | None, row_count: int) -> np.ndarray:
    """Return non-negative weights of shape (row_count,). None means 1, and a scalar applies to every row."""
    if values is None:
        return np.ones(row_count)
    if np.isscalar(values):
        values = np.full(row_count, values)
    weights = check_finite_vector(values, "sample_weight", row_count)
    _raise_if_any(weights < 0, weights, "sample_weight is negative")
    return weights


def check_censoring(values: ArrayLike | None, row_count: int, is_classifier: bool) -> np.ndarray | None:
    """Return `censoring` as int8 of shape (row_count,), or None if no value is a bound."""
    if values is None:
        return None
    censoring = check_finite_vector(values, "censoring", row_count)
    _raise_if_any(~np.isin(censoring, (-1, 0, 1)), censoring, "censoring is not -1, 0 or 1")
    if is_classifier and censoring.any():
        raise InputError("censoring marks bounds on a number, so a classifier cannot use it.")
    return censoring.astype(np.int8) if censoring.any() else None


def check_eval_sets(
    eval_set: EvalSet | Sequence[EvalSet] | None,
) -> list[tuple[MoleculeInputs, ArrayLike, ArrayLike | None]]:
    """Return the `eval_set` argument of `fit` as a list of (X, y, censoring)."""
    if eval_set is None:
        return []
    items: list[Any] = [eval_set] if isinstance(eval_set, tuple) else list(eval_set)
    if not all(isinstance(item, tuple | list) and len(item) in (2, 3) for item in items):
        raise InputError("eval_set must be a tuple (X, y) or (X, y, censoring), or a list of such tuples.")
    return [(X, y, censoring[0] if censoring else None) for X, y, *censoring in items]


def check_coverage(coverage: float) -> None:
    """Raise InputError unless `coverage` is strictly between 0 and 1."""
    if not 0 < coverage < 1:
        raise InputError(f"coverage must be between 0 and 1, such as 0.9, not {coverage!r}.")


def check_range(minimum: float | None, maximum: float | None) -> tuple[float, float]:
    """Return `minimum` and `maximum`, with an infinity for None."""
    limits = -np.inf if minimum is None else minimum, np.inf if maximum is None else maximum
    if not limits[0] <= limits[1]:
        raise InputError(
            f"minimum must be a number that is at most maximum, but they are {minimum} and {maximum}."
        )
    return limits


def _provides_splits(cv: object) -> bool:
    """Return whether `cv` is a splitter or an iterable of splits. A string has both traits, but is neither."""
    return not isinstance(cv, str | type) and (hasattr(cv, "split") or isinstance(cv, Iterable))


def _raise_if_any(is_invalid: np.ndarray, values: np.ndarray, message: str) -> None:
    """Raise InputError with the count of invalid rows and the first invalid value, if there is any."""
    if is_invalid.any():
        first = int(is_invalid.argmax())
        raise InputError(
            f"{message} for {is_invalid.sum():,} of {len(is_invalid):,} molecules, "
            f"first at position {first}: {values[first]}."
        )
