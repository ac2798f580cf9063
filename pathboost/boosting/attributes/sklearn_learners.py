"""Use any scikit-learn regressor as the `selector` or the `base_learner` of the `attributes` recipe."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from pathboost.boosting.base import Regressor
from pathboost.exceptions import InputError


def check_regressor(parameter_name: str, value: object) -> None:
    """Raise InputError unless `value` is None or a regressor instance."""
    if value is not None and (isinstance(value, type) or not isinstance(value, Regressor)):
        raise InputError(
            f"{parameter_name} must be a scikit-learn regressor with its parameters set, such as Ridge(alpha=1), "
            f"not {value!r}."
        )


def fit_clone(template: Regressor, X: np.ndarray, y: np.ndarray, weights: np.ndarray, seed: int) -> Regressor:
    """Fit and return a clone of `template`, with `seed` for every `random_state` that is None."""
    regressor = clone(template)
    unseeded = [
        name for name, value in regressor.get_params().items() if value is None and "random_state" in name
    ]
    regressor.set_params(**dict.fromkeys(unseeded, seed))
    fit_parameters = {}
    if np.ptp(weights) > 0:
        step_name, final_step = regressor.steps[-1] if isinstance(regressor, Pipeline) else ("", regressor)
        if not has_fit_parameter(final_step, "sample_weight"):
            raise InputError(
                f"{type(final_step).__name__} takes no weights. Choose another learner, or drop them."
            )
        fit_parameters[f"{step_name}__sample_weight" if step_name else "sample_weight"] = weights
    with _reraise_as_input_error(regressor, X):
        return regressor.fit(X, y, **fit_parameters)


def predict_rows(regressor: Regressor, X: np.ndarray) -> np.ndarray:
    """Return one prediction per row of `X`, which may be empty."""
    with _reraise_as_input_error(regressor, X):
        return np.ravel(regressor.predict(X)) if len(X) else np.zeros(0)


def score_candidate_paths(
    selector: Regressor, counts: np.ndarray, gradients: np.ndarray, weights: np.ndarray, seed: int
) -> np.ndarray:
    """Score each column of `counts` by `feature_importances_`, or else by its univariate squared error reduction."""
    fitted = fit_clone(selector, counts, gradients, weights, seed)
    if hasattr(fitted, "feature_importances_"):
        return np.asarray(fitted.feature_importances_, float)
    # Coefficients are not used: among correlated counts, a large one can belong to a path that is useless alone.
    errors = [
        weights
        @ (gradients - predict_rows(fit_clone(selector, column, gradients, weights, seed), column)) ** 2
        for column in counts.T[:, :, None]
    ]
    return np.maximum(weights @ gradients**2, max(errors)) - np.array(errors)


@contextmanager
def _reraise_as_input_error(regressor: Regressor, X: np.ndarray) -> Iterator[None]:
    """Convert a ValueError from `regressor` to an InputError that names it and, for NaN in `X`, the remedy."""
    try:
        yield
    except ValueError as error:
        cause = str(error).splitlines()[0]
        if "NaN" in cause and np.isnan(X).any():
            cause = (
                "the attributes of an absent path are NaN, which it does not accept. Set replace_nan_with."
            )
        raise InputError(f"{type(regressor).__name__} failed on {len(X):,} molecule(s): {cause}") from error
