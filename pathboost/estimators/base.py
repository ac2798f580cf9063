"""The parameters, fitting and saving that the regressor and the classifier share."""

import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import Tags

from pathboost.boosting.training import Callback
from pathboost.estimators.dataset_context import find_censoring, read_like_training_table
from pathboost.estimators.explanation_mixin import ExplanationMixin
from pathboost.estimators.fitting import EvalData, TrainingData, fit_state
from pathboost.estimators.input_validation import (
    CrossValidation,
    EvalSet,
    check_censoring,
    check_eval_sets,
    check_parameters,
    check_sample_weight,
    check_vector,
)
from pathboost.estimators.inputs import MoleculeInputs, to_labelled_molecules
from pathboost.estimators.model_file import write_record
from pathboost.exceptions import InputError
from pathboost.molecules.dataset import Dataset


# The generated `__init__` only stores its arguments, and scikit-learn reads the parameters from its signature.
@dataclass(repr=False, eq=False)
class BasePathBoost(ExplanationMixin, BaseEstimator, ABC):
    """The type of any PathBoost model. `PathBoostRegressor` documents the parameters and attributes."""

    recipe: str = "enriched"
    _: KW_ONLY
    n_iter: int | None = None
    learning_rate: float | None = None
    max_path_length: int | None = None
    max_terms: int | None = None
    cv: CrossValidation = 5
    patience: int | None = None
    stop_on: str = "cv"
    target_error: float | None = None
    separate: bool = False
    columns: Sequence[str] | None = None
    use_charge: bool = True
    use_multiplicity: bool = True
    use_coordinates: bool = True
    label: str | None = None
    anchors: Sequence[object] | None = None
    selector: BaseEstimator | None = None
    base_learner: BaseEstimator | None = None
    replace_nan_with: float | None = None
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = 0

    def fit(
        self,
        X: MoleculeInputs,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        eval_set: EvalSet | Sequence[EvalSet] | None = None,
        callback: Callback | None = None,
        groups: ArrayLike | None = None,
        *,
        censoring: ArrayLike | None = None,
    ) -> Self:
        """Learn `y` from `X`.

        Parameters
        ----------
        X : Dataset, or sequence of Molecule, SMILES, RDKit molecules or networkx graphs
            The molecules. A model fitted on a `Dataset` remembers how its table was read, so its other methods
            also take that table's rows (dicts or a DataFrame), and dot-joined ligands if a metal was given.
        y : array-like of shape (n_molecules,)
            The property or class of each molecule, matched to `X` by position.
        sample_weight : array-like of shape (n_molecules,), optional
            Non-negative weights. A molecule with a weight of 0 is left out.
        eval_set : (X, y), (X, y, censoring) or a list of them, optional
            Scored after each step, for `history_`. They have no influence unless ``stop_on="eval_set"``.
        callback : callable, optional
            Called with a `Progress` several times a second. Return True to stop and keep the model so far.
        groups : array-like of shape (n_molecules,), optional
            If `cv` is a number, molecules of one group stay in one fold, as identical molecules always do.
            If `cv` is a splitter, `groups` is passed to its `split` method. The stop, `validation_` and the
            intervals then describe molecules of a new group.
        censoring : array-like of shape (n_molecules,), optional
            For a regressor: -1 where the true value is below `y` ("<0.01"), +1 where it is above (">100"), and 0
            where `y` is exact. A prediction that satisfies a bound has no error. By default, if `X` is a
            `Dataset` and `y` one of its columns, or a monotonic function of one, the bounds of that column.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> from pathboost import PathBoostRegressor
        >>> model = PathBoostRegressor("classic", n_iter=30)
        >>> model.fit(["Cl[Pt]Cl", "Br[Pt]Br"], [3, 1], eval_set=(["Cl[Pt]Br"], [2]))
        PathBoostRegressor(n_iter=30, recipe='classic')
        """
        parameters = self.get_params(deep=False)
        check_parameters(parameters)
        molecules = to_labelled_molecules(X, self.label)
        reading = dict(X.reading) if isinstance(X, Dataset) else {}
        row_count = len(molecules)
        if row_count < 2:
            raise InputError(f"Training needs at least 2 molecules, but has {row_count} sample(s).")
        output_names, weights = self._prepare_target(y, check_sample_weight(sample_weight, row_count))
        if np.count_nonzero(weights) < 2:
            raise InputError("Training needs at least 2 molecules whose weight is not zero.")
        eval_sets = []
        for eval_X, eval_y, eval_censoring in check_eval_sets(eval_set):
            eval_molecules = to_labelled_molecules(read_like_training_table(eval_X, reading), self.label)
            if not eval_molecules:
                raise InputError("An evaluation set is empty.")
            eval_sets.append(
                EvalData(
                    molecules=eval_molecules,
                    targets=self._encode_target(eval_y, len(eval_molecules)),
                    censoring=self._resolve_censoring(eval_censoring, eval_X, eval_y, len(eval_molecules)),
                )
            )
        data = TrainingData(
            molecules=molecules,
            targets=self._encode_target(y, row_count),
            reading=reading,
            y=np.asarray(y).ravel(),
            weights=weights,
            censoring=self._resolve_censoring(censoring, X, y, row_count),
            groups=None if groups is None else check_vector(groups, "groups", row_count),
            eval_sets=eval_sets,
            output_names=output_names,
        )
        if np.asarray(y).ndim == 2:
            message = (
                "A column-vector y was passed when a 1d array was expected. Its one column is the target."
            )
            warnings.warn(message, DataConversionWarning, stacklevel=2)
        self.state_ = fit_state(parameters, data, callback)
        self.metadata_: dict[str, Any] = {}
        return self

    def save(self, path: str | os.PathLike[str], metadata: Mapping[str, Any] | None = None) -> None:
        """Write the model to a file that holds only data, for `load_model`.

        A `cv` or `random_state` that is not an integer is stored as None. Only refitting depends on them.

        Parameters
        ----------
        path : str or path-like
            The file to write. An existing file is replaced atomically.
        metadata : dict, optional
            JSON values, such as the target's unit, to add to the loaded model's `metadata_`.

        Raises
        ------
        InputError
            If the model has a custom `selector` or `base_learner`.

        Examples
        --------
        >>> from pathboost import load_model
        >>> from pathboost import PathBoostRegressor
        >>> model = PathBoostRegressor("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], [3, 1])
        >>> model.save("gap.pathboost", {"unit": "eV"})
        >>> load_model("gap.pathboost").metadata_
        {'unit': 'eV'}
        """
        state = self._state
        parameters = self.get_params(deep=False)
        for name in ("selector", "base_learner"):
            if parameters[name] is not None:
                raise InputError(
                    f"A model with {name}={type(parameters[name]).__name__} cannot be saved: a model file holds "
                    f"only data, never a scikit-learn object. Fit with the default {name} to save it."
                )
        for name in ("cv", "random_state"):
            if not isinstance(parameters[name], Integral):
                parameters[name] = None
        if isinstance(parameters.get("class_weight"), Mapping):
            # JSON keys are always strings, so pairs are needed to keep the type of the labels.
            parameters["class_weight"] = list(parameters["class_weight"].items())
        record = {
            "parameters": parameters,
            "metadata": self.metadata_ | dict(metadata or {}),
            "classes": self.class_labels_ or None,
            "state": state.to_record(),
        }
        write_record(record, path)

    @abstractmethod
    def predict(self, X: MoleculeInputs) -> np.ndarray:
        """Predict the value or class of each molecule."""

    @abstractmethod
    def predict_table(self, X: MoleculeInputs, coverage: float = 0.9) -> pd.DataFrame:
        """Tabulate each molecule's prediction with its uncertainty and applicability flags."""

    @abstractmethod
    def metal_baseline(self, X: MoleculeInputs) -> np.ndarray:
        """Predict each molecule's value or class probabilities from its principal metal alone."""

    @abstractmethod
    def _encode_target(self, y: ArrayLike, row_count: int) -> np.ndarray:
        """Validate `y` and convert it to floats of shape (outputs, row_count)."""

    def _prepare_target(self, y: ArrayLike, weights: np.ndarray) -> tuple[list[str] | None, np.ndarray]:
        """Return the class name of each output (None for regression), and the final sample weights."""
        return None, weights

    def _resolve_censoring(
        self, censoring: ArrayLike | None, X: MoleculeInputs, y: ArrayLike, row_count: int
    ) -> np.ndarray | None:
        """Validate `censoring`, which for a regressor defaults to the bounds that `y` has in the data set `X`."""
        if censoring is None and not is_classifier(self):
            censoring = find_censoring(X, y)
        return check_censoring(censoring, row_count, is_classifier(self))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.one_d_array = True
        tags.input_tags.string = True
        return tags
