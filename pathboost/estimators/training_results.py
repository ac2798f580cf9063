"""The fitted attributes of an estimator, and the tables derived from its learning curves."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

from pathboost.boosting.base import GEOMETRY
from pathboost.boosting.recipes import RECIPES, Recipe
from pathboost.estimators.state import FittedState
from pathboost.estimators.validation import Validation
from pathboost.paths.graphs import Inputs


class TrainingResultsMixin:
    """Read-only views of `state_`. They raise NotFittedError before `fit`."""

    state_: FittedState

    @property
    def _state(self) -> FittedState:
        if not hasattr(self, "state_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self.state_

    @property
    def recipe_(self) -> Recipe:
        """The title, summary and defaults of the recipe that was fitted."""
        return RECIPES[self._state.recipe]

    @property
    def importance_kinds_(self) -> tuple[str, ...]:
        """The values of `kind` that `importance` accepts."""
        return self.recipe_.importance_kinds

    @property
    def has_geometry_model_(self) -> bool:
        """Whether molecules with coordinates are predicted by a second model that uses them."""
        return GEOMETRY in self._state.models

    @property
    def uses_multiplicity_(self) -> bool:
        """Whether spin multiplicity is among the inputs."""
        return self._state.inputs.multiplicity

    @property
    def class_labels_(self) -> list[Any]:
        """A classifier's `classes_` as Python values; empty for a regressor."""
        return []

    @property
    def default_class_(self) -> Any:
        """The class that is explained when `target_class` is None: the last one. None for a regressor."""
        return self.class_labels_[-1] if self.class_labels_ else None

    @property
    def validation_(self) -> Validation | None:
        """The cross-validated error and the verdict against a baseline. None without cross-validation."""
        return self._state.validation

    @property
    def target_transform_(self) -> str:
        """The scale in which the model is additive: "none", "log" or "logit"."""
        return self._state.transform.name

    @property
    def target_transform_summary_(self) -> str:
        """A sentence on which transform was chosen, and why."""
        return self._state.transform.summary

    @property
    def reading_(self) -> dict[str, Any]:
        """How the training `Dataset` was read, for the `reading` of `read_dataset`. Empty for any other `X`."""
        return self._state.reading

    @property
    def inputs_(self) -> Inputs:
        """The table columns and other inputs that the model reads."""
        return self._state.inputs

    @property
    def has_calibrated_errors_(self) -> bool:
        """Whether intervals and range probabilities are available: a regressor fitted with cross-validation."""
        return bool(self._state.error_models)

    @property
    def history_(self) -> pd.DataFrame:
        """The learning curves: errors by `stage`, `step` and `rows` ("train", "cv", "test")."""
        return self._state.history

    @property
    def m_stop_(self) -> dict[str, int]:
        """The step at which each stage was stopped."""
        return self._state.m_stop

    @property
    def stop_metric_(self) -> str:
        """The column of `history_` that early stopping monitors."""
        return self._state.stop_metric

    @property
    def stopped_(self) -> bool:
        """Whether the callback interrupted training."""
        return self._state.interrupted

    @property
    def metals_(self) -> list[str]:
        """The metals, or other anchors, seen in training."""
        return [anchor for anchor in self._state.domain.anchors if anchor]

    @property
    def n_iter_(self) -> int:
        """The number of steps in the model; with several classes, the maximum over their models."""
        return max(len(fitted.statistics.step_terms) for fitted in self._state.primary_models)

    @property
    def n_terms_(self) -> int:
        """The number of distinct terms in the model; with several classes, the maximum over their models."""
        return max(len(fitted.model.vocabulary) for fitted in self._state.primary_models)

    @property
    def steps_(self) -> pd.DataFrame:
        """The `path` selected at each `step`; with several classes, for `default_class_`."""
        fitted = self._state.primary_models[-1]
        paths = np.array(fitted.model.vocabulary.names, str)[fitted.statistics.step_terms]
        return pd.DataFrame({"step": 1 + np.arange(len(paths)), "path": paths})

    def elbow(self) -> pd.DataFrame:
        """Tabulate where training would have stopped with each `patience` up to the one used.

        Returns
        -------
        DataFrame
            `stage`, `patience`, `m_stop` and the validation `error`. Empty without validation, and for
            "enriched" and "trees", whose patience grows with the step count.

        Examples
        --------
        >>> from pathboost import PathBoostRegressor, load_example
        >>> data = load_example().subset(slice(None, None, 20))
        >>> model = PathBoostRegressor("classic", patience=5).fit(data.molecules, data.table["gap"])
        >>> model.elbow()["patience"].tolist()
        [1, 2, 3, 4, 5]
        """
        stopping = self._state.early_stopping
        rows = []
        if not stopping.growth:
            for stage, curve in self._get_monitored_history().groupby("stage", sort=False):
                steps = curve["step"].to_numpy()
                errors = curve[self.stop_metric_].to_numpy()
                for patience, index in enumerate(
                    stopping.find_best_index_per_patience(steps, errors), start=1
                ):
                    rows.append((stage, patience, steps[index], errors[index]))
        return pd.DataFrame(rows, columns=["stage", "patience", "m_stop", "error"])

    def compact_curve(self) -> pd.DataFrame:
        """Tabulate the validation error against the number of terms, to help choose `max_terms`.

        Returns
        -------
        DataFrame
            `terms`, `step` and `error`. The error is an upper estimate for a fit with that `max_terms`. Empty
            without validation, and when there is one stage per metal or class.

        Examples
        --------
        >>> from pathboost import PathBoostRegressor, load_example
        >>> data = load_example().subset(slice(None, None, 20))
        >>> model = PathBoostRegressor("classic", patience=5).fit(data.molecules, data.table["gap"])
        >>> model.compact_curve().columns.tolist()
        ['terms', 'step', 'error']
        """
        history = self._get_monitored_history()
        stage = self._state.primary_model_name
        if stage not in self.m_stop_:
            stage = next(iter(self.m_stop_))
            if len(self.m_stop_) > 1:
                history = history[:0]
        curve = history[(history["stage"] == stage) & history["step"].between(1, self.m_stop_[stage])]
        curve = curve.rename(columns={self.stop_metric_: "error"})[["terms", "step", "error"]]
        return curve.drop_duplicates("terms", keep="last", ignore_index=True)

    def _get_monitored_history(self) -> pd.DataFrame:
        """Return the rows of `history_` that early stopping monitored."""
        return self.history_[self.history_["rows"] == self._state.monitored_rows]
