"""The estimator for a numeric property."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from pathboost.estimators.base import BasePathBoost
from pathboost.estimators.input_validation import check_coverage, check_finite_vector, check_range
from pathboost.estimators.inputs import MoleculeInputs
from pathboost.estimators.predictive_distribution import PredictiveDistribution
from pathboost.estimators.training_region import Assessment
from pathboost.exceptions import InputError
from pathboost.explain.intervals import Queries
from pathboost.paths.graphs import Graphs


@dataclass(repr=False, eq=False, kw_only=True)
class PathBoostRegressor(RegressorMixin, BasePathBoost):
    """Predict a molecular property as a sum of effects of named paths and other terms.

    Parameters
    ----------
    recipe : {"enriched", "classic", "attributes", "trees"}, default="enriched"
        Which terms are searched, and which learner fits them.
    n_iter : int, optional
        The number of steps, over all metals together. By default it is chosen by cross-validation, which
        `validation_`, `predict_interval` and the significance of effects need.
    learning_rate : float, optional
        The shrinkage of each step, above 0 and at most 1. The default depends on the recipe.
    max_path_length : int, optional
        The longest path, in atoms: 6 by default, and at most 20.
    max_terms : int, optional
        The maximum number of distinct terms in the model. See `compact_curve`.
    cv : int, scikit-learn splitter or iterable of (train, test) indices, default=5
        The cross-validation folds. A number of at least 2 gives folds that are stratified by metal (or class)
        and keep identical molecules together; None means 5. Other splits are used as given.
    patience : int, optional
        Stop when the best error has not improved for this many steps. The default depends on the recipe.
    stop_on : {"cv", "eval_set"}, default="cv"
        With "eval_set", the first evaluation set decides when to stop, and `n_iter` is an upper limit.
    target_error : float, optional
        Stop as soon as the monitored error (see `stop_metric_`) is this low.
    separate : bool, default=False
        For "classic" and "attributes": train and stop each metal's sub-model independently.
    columns : list of str, optional
        Table columns to use as inputs, such as solvent or temperature. No other column is ever read.
    use_charge, use_multiplicity, use_coordinates : bool, default=True
        Whether these are inputs where molecules have them.
    label : str, optional
        A node attribute to label paths by, in place of the element.
    anchors : list, optional
        The labels that anchored paths start from. By default the metals; where there are none, "classic" and
        "attributes" use every label.
    selector, base_learner : scikit-learn regressor, optional
        For "attributes" only: what selects each step's path (by default a stump), and what is fitted on that
        path's columns (by default a tree of depth 3).
    replace_nan_with : float, optional
        For "attributes": the attribute value of an absent path, for learners that do not accept NaN.
    n_jobs : int, optional
        The number of cores to use; all by default. Results do not depend on it.
    random_state : int, RandomState or None, default=0
        Seeds the folds and any randomised learner.
    target_transform : {"auto", "none", "log", "logit"}, default="auto"
        The scale in which effects add up. "log" suits a positive target that spans orders of magnitude, and
        "logit" one that fills 0 to 1 or 0 to 100. "auto" takes one of them only if it is clearly better in
        cross-validation, and never predicts below 0 for such a target. Predictions are medians in the target's
        unit, and explanations are in the transformed scale.

    Attributes
    ----------
    validation_ : Validation or None
        The cross-validated `error`, its `standard_error`, the `baseline_error`, and `is_better_than_baseline`.
        None without cross-validation.
    target_transform_, target_transform_summary_ : str
        The transform that was used, and a sentence on why.
    reading_ : dict
        How the training `Dataset` was read, for the `reading` of `read_dataset`. Empty for any other `X`.
    history_ : DataFrame
        The learning curves: errors by `stage`, `step` and `rows` ("train", "cv", "test"). With a transform, they
        are scaled to the target's unit by one factor, which is exact for "cv" at the stop.
    m_stop_ : dict of str to int
        The step at which each stage was stopped.
    n_iter_, n_terms_ : int
        The number of steps, and of distinct terms, in the model.
    steps_ : DataFrame
        The `path` selected at each `step`.
    stop_metric_ : str
        The column of `history_` that early stopping monitors.
    stopped_ : bool
        Whether the callback interrupted training.
    metals_ : list of str
        The metals, or other anchors, seen in training.
    metadata_ : dict
        What was passed to `save`, for a loaded model. Empty after `fit`.
    recipe_ : Recipe
        The title, summary and defaults of the recipe that was fitted.
    importance_kinds_ : tuple of str
        The values of `kind` that `importance` accepts.
    has_geometry_model_ : bool
        Whether molecules with coordinates are predicted by a second model that uses them.
    has_calibrated_errors_ : bool
        Whether intervals and range probabilities are available. They need cross-validation.
    inputs_ : Inputs
        The table columns and other inputs that the model reads.
    uses_multiplicity_ : bool
        Whether spin multiplicity is among the inputs.
    class_labels_, default_class_
        An empty list and None. See `PathBoostClassifier`.

    Examples
    --------
    >>> from pathboost import PathBoostRegressor
    >>> model = PathBoostRegressor("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], [3, 1])
    >>> model.predict(["Cl[Pt]Cl"]).round(2)
    array([3.])
    """

    target_transform: str = "auto"

    def predict(self, X: MoleculeInputs) -> np.ndarray:
        """Predict the property of each molecule. `applicability` tells which predictions to doubt.

        Parameters
        ----------
        X : sequence of Molecule, SMILES, RDKit molecules or networkx graphs
            The molecules.

        Returns
        -------
        ndarray of shape (n_molecules,)
            The predictions, in the unit of the training target.

        Examples
        --------
        >>> from pathboost import PathBoostRegressor
        >>> model = PathBoostRegressor("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], [3, 1])
        >>> model.predict(["Cl[Pt]Cl", "Br[Pt]Br"]).round(2)
        array([3., 1.])
        """
        return self._state.transform.invert(self._predict_scores(X)[:, 0])

    def predict_interval(self, X: MoleculeInputs, coverage: float = 0.9) -> np.ndarray:
        """Compute conformal prediction intervals from the out-of-fold residuals of training.

        An interval is wider for a molecule that is far from the training molecules, whose neighbours were
        predicted poorly, or that is outside the training range.

        Parameters
        ----------
        X : sequence of Molecule, SMILES, RDKit molecules or networkx graphs
            The molecules.
        coverage : float, default=0.9
            The fraction of molecules like the training ones whose true value is to lie in its interval.

        Returns
        -------
        ndarray of shape (n_molecules, 2)
            The lower and upper bounds. They are infinite if there are too few residuals for `coverage`.

        Raises
        ------
        InputError
            If the model was fitted without cross-validation.

        Examples
        --------
        >>> from pathboost import PathBoostRegressor, load_example
        >>> data = load_example().subset(slice(None, None, 20))
        >>> model = PathBoostRegressor("classic", patience=5).fit(data.molecules, data.table["gap"])
        >>> model.predict_interval(["Cl[Pt](Cl)(<-N)<-N"], coverage=0.8).shape
        (1, 2)
        """
        check_coverage(coverage)
        self._require_error_models()

        def compute_bounds(name: str, graphs: Graphs) -> np.ndarray:
            return self._build_distribution(name, graphs, self._state.assess(name, graphs)).compute_bounds(
                coverage
            )

        return np.reshape(self._map_rows(X, compute_bounds), (-1, 2))

    def predict_range_probability(
        self, X: MoleculeInputs, minimum: float | None = None, maximum: float | None = None
    ) -> np.ndarray:
        """Compute the probability that each molecule's true value lies in a range.

        It comes from the same error distribution as `predict_interval`.

        Parameters
        ----------
        X : sequence of Molecule, SMILES, RDKit molecules or networkx graphs
            The molecules.
        minimum, maximum : float, optional
            The ends of the range, in the target's unit. None leaves that end open.

        Returns
        -------
        ndarray of shape (n_molecules,)
            The probabilities.

        Raises
        ------
        InputError
            If the model was fitted without cross-validation.

        Examples
        --------
        >>> from pathboost import PathBoostRegressor, load_example
        >>> data = load_example().subset(slice(None, None, 20))
        >>> model = PathBoostRegressor("classic", patience=5).fit(data.molecules, data.table["gap"])
        >>> model.predict_range_probability(["Cl[Pt](Cl)(<-N)<-N"], minimum=1, maximum=9) > 0.5
        array([ True])
        """
        limits = check_range(minimum, maximum)
        self._require_error_models()

        def compute_probabilities(name: str, graphs: Graphs) -> np.ndarray:
            distribution = self._build_distribution(name, graphs, self._state.assess(name, graphs))
            return distribution.compute_probabilities(*limits)

        return np.array(self._map_rows(X, compute_probabilities), float)

    def predict_table(
        self,
        X: MoleculeInputs,
        coverage: float = 0.9,
        *,
        minimum: float | None = None,
        maximum: float | None = None,
    ) -> pd.DataFrame:
        """Tabulate each molecule's prediction with its interval and applicability flags.

        Parameters
        ----------
        X : sequence of Molecule, SMILES, RDKit molecules or networkx graphs
            The molecules.
        coverage : float, default=0.9
            As for `predict_interval`.
        minimum, maximum : float, optional
            With either, the table has the `probability` of `predict_range_probability`.

        Returns
        -------
        DataFrame
            `name`, `prediction`, `lower` and `upper` (NaN without cross-validation), the `model` used
            ("connectivity" or "geometry"), and `flags`. Where any molecule has one, also `warnings` (what reading
            changed in it) and `error` (why it has no prediction, such as a size past the limit).

        Examples
        --------
        >>> from pathboost import PathBoostRegressor
        >>> model = PathBoostRegressor("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], [3, 1])
        >>> model.predict_table(["Cl[Pt]Cl"]).columns.tolist()
        ['name', 'prediction', 'lower', 'upper', 'model', 'flags']
        """
        check_coverage(coverage)
        limits = check_range(minimum, maximum)
        has_range = minimum is not None or maximum is not None

        def compute_columns(model_name: str, graphs: Graphs, assessment: Assessment) -> dict[str, np.ndarray]:
            columns = {"prediction": self._state.transform.invert(assessment.scores[:, 0])}
            distribution = self._build_distribution(model_name, graphs, assessment)
            columns["lower"], columns["upper"] = distribution.compute_bounds(coverage).T
            if has_range:
                columns["probability"] = distribution.compute_probabilities(*limits)
            return columns

        column_names = ["prediction", "lower", "upper", *["probability"] * has_range]
        return self._build_prediction_table(X, column_names, compute_columns)

    def metal_baseline(self, X: MoleculeInputs) -> np.ndarray:
        """Predict each molecule from its principal metal alone, as a reference for the model's errors.

        Parameters
        ----------
        X : sequence of Molecule, SMILES, RDKit molecules or networkx graphs
            The molecules.

        Returns
        -------
        ndarray of shape (n_molecules,)
            The weighted training mean of the molecule's metal, or the overall mean for an unseen metal.

        Examples
        --------
        >>> from pathboost import PathBoostRegressor
        >>> model = PathBoostRegressor("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], [3, 1])
        >>> model.metal_baseline(["Cl[Pt]Cl"])
        array([2.])
        """
        return self._state.metal_baseline.predict(self.metal_of(X))[:, 0]

    def _require_error_models(self) -> None:
        if not self.has_calibrated_errors_:
            raise InputError(
                "Prediction intervals and probabilities need the out-of-fold residuals of cross-validation. "
                'Fit with n_iter=None and stop_on="cv".'
            )

    def _build_distribution(
        self, model_name: str, graphs: Graphs, assessment: Assessment
    ) -> PredictiveDistribution:
        """Return the distribution of each molecule's true value, over every spin state that is possible."""
        state = self._state
        scores = assessment.scores[:, 0]
        if model_name not in state.error_models:
            return PredictiveDistribution(scores[None], None, state.transform)
        queries = Queries(graphs, scores, assessment.neighbours, assessment.extrapolation)
        centres = [scores]
        for rows, spin_state in state.domain.iter_higher_spin_states(graphs):
            centres.append(np.full(len(graphs), np.nan))
            centres[-1][rows] = state.models[model_name][0].predict(spin_state)
        errors = state.error_models[model_name].estimate_errors(queries)
        return PredictiveDistribution(np.array(centres), errors, state.transform)

    def _encode_target(self, y: ArrayLike, row_count: int) -> np.ndarray:
        return check_finite_vector(y, "y", row_count)[None]
