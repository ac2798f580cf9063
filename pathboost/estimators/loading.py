"""Loading a saved model."""

import os
from pathlib import Path

import numpy as np

from pathboost.estimators.classifier import PathBoostClassifier
from pathboost.estimators.model_file import read_record
from pathboost.estimators.regressor import PathBoostRegressor
from pathboost.estimators.state import FittedState
from pathboost.exceptions import InputError


def load_model(path: str | os.PathLike[str]) -> PathBoostRegressor | PathBoostClassifier:
    """Load a model that `save` wrote, in this release or an earlier one. No code in the file is ever run.

    Parameters
    ----------
    path : str or path-like
        The model file.

    Returns
    -------
    PathBoostRegressor or PathBoostClassifier
        The fitted model, with the saved metadata in `metadata_`.

    Raises
    ------
    InputError
        If the file is not a model, is damaged, or is in a newer format.

    Examples
    --------
    >>> from pathboost import PathBoostRegressor, load_model
    >>> model = PathBoostRegressor("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], [3, 1])
    >>> model.save("gap.pathboost")
    >>> load_model("gap.pathboost").predict(["Cl[Pt]Cl"]).round(2)
    array([3.])
    """
    record = read_record(path)
    try:
        # The stored keys are the constructor's public parameter names.
        parameters = record["parameters"]
        model: PathBoostRegressor | PathBoostClassifier
        if record["classes"] is None:
            model = PathBoostRegressor(**parameters)
        else:
            model = PathBoostClassifier(**parameters)
            model.classes_ = np.array(record["classes"])
            if isinstance(parameters["class_weight"], list):
                model.class_weight = dict(parameters["class_weight"])
        model.state_ = FittedState.from_record(record["state"])
        model.metadata_ = dict(record["metadata"])
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{Path(path).name} does not hold a whole PathBoost model ({error!r}).") from error
    return model
