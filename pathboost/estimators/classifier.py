"""The estimator for a class label."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import expit, log_expit, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.class_weight import compute_class_weight

from pathboost.estimators.base import BasePathBoost
from pathboost.estimators.input_validation import check_finite_vector, check_vector
from pathboost.estimators.inputs import MoleculeInputs
from pathboost.estimators.training_region import Assessment
from pathboost.exceptions import InputError
from pathboost.paths.graphs import Graphs

MAX_CLASSES = 50
_MAX_FRACTIONAL_CLASSES = 10  # more distinct non-integer labels than this suggest a regression target


@dataclass(repr=False, eq=False, kw_only=True)
class PathBoostClassifier(ClassifierMixin, BasePathBoost):
    """Predict a class, with log-odds that are a sum of effects of named paths and other terms.

    With more than two classes (at most 50), each has a one-against-the-rest model, and their probabilities
    are normalised. Explanations are in log-odds of a `target_class`.

    Parameters
    ----------
    class_weight : dict or "balanced", optional
        A factor on the sample weights of each class. "balanced" gives every class the same total weight.
    **parameters
        All parameters of `PathBoostRegressor` but `target_transform`.

    Attributes
    ----------
    classes_ : ndarray
        The class labels, sorted.
    class_labels_ : list
        `classes_` as Python values.
    default_class_ : object
        The class that is explained when `target_class` is None: the last of `classes_`.
    **attributes
        All other attributes of `PathBoostRegressor`.

    Examples
    --------
    >>> from pathboost import PathBoostClassifier
    >>> model = PathBoostClassifier("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], ["wide", "narrow"])
    >>> model.class_labels_, model.default_class_
    (['narrow', 'wide'], 'wide')
    """

    class_weight: Mapping[Any, float] | str | None = None

    def decision_function(self, X: MoleculeInputs) -> np.ndarray:
        """Compute the log-odds of the classes.

        Parameters
        ----------
        X : sequence of Molecule, SMILES, RDKit molecules or networkx graphs
            The molecules.

        Returns
        -------
        ndarray of shape (n_molecules,) or (n_molecules, n_classes)
            With two classes, the log-odds of ``classes_[1]``; otherwise those of each class against the rest.

        Examples
        --------
        >>> from pathboost import PathBoostClassifier
        >>> model = PathBoostClassifier("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], ["wide", "narrow"])
        >>> model.decision_function(["Cl[Pt]Cl", "Br[Pt]Br"]) > 0
        array([ True, False])
        """
        scores = self._predict_scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict_proba(self, X: MoleculeInputs) -> np.ndarray:
        """Predict the probability of each class.

        Parameters
        ----------
        X : sequence of Molecule, SMILES, RDKit molecules or networkx graphs
            The molecules.

        Returns
        -------
        ndarray of shape (n_molecules, n_classes)
            The columns are in the order of `classes_`, and each row sums to 1.

        Examples
        --------
        >>> from pathboost import PathBoostClassifier
        >>> model = PathBoostClassifier("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], ["wide", "narrow"])
        >>> model.predict_proba(["Cl[Pt]Cl"]).round()
        array([[0., 1.]])
        """
        return _to_probabilities(self._predict_scores(X))

    def predict(self, X: MoleculeInputs) -> np.ndarray:
        """Predict the most probable class of each molecule.

        Parameters
        ----------
        X : sequence of Molecule, SMILES, RDKit molecules or networkx graphs
            The molecules.

        Returns
        -------
        ndarray of shape (n_molecules,)
            Items of `classes_`.

        Examples
        --------
        >>> from pathboost import PathBoostClassifier
        >>> model = PathBoostClassifier("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], ["wide", "narrow"])
        >>> model.predict(["Cl[Pt]Cl", "Br[Pt]Br"]).tolist()
        ['wide', 'narrow']
        """
        class_indices = self.predict_proba(X).argmax(axis=1)
        return self.classes_[class_indices]

    def predict_table(self, X: MoleculeInputs, coverage: float = 0.9) -> pd.DataFrame:
        """Tabulate each molecule's class with its probabilities and applicability flags.

        Parameters
        ----------
        X : sequence of Molecule, SMILES, RDKit molecules or networkx graphs
            The molecules.
        coverage : float
            Ignored. It keeps the signature equal to the regressor's.

        Returns
        -------
        DataFrame
            `name`, `prediction`, one `p(CLASS)` per class, the `model` used, and `flags`; then `warnings` and `error`
            as for `PathBoostRegressor.predict_table`.

        Examples
        --------
        >>> from pathboost import PathBoostClassifier
        >>> model = PathBoostClassifier("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], ["wide", "narrow"])
        >>> model.predict_table(["Cl[Pt]Cl"]).columns.tolist()
        ['name', 'prediction', 'p(narrow)', 'p(wide)', 'model', 'flags']
        """
        probability_names = [f"p({label})" for label in self.classes_]

        def compute_columns(_: str, __: Graphs, assessment: Assessment) -> dict[str, np.ndarray]:
            probabilities = _to_probabilities(assessment.scores)
            columns = dict(zip(probability_names, probabilities.T, strict=True))
            return {"prediction": self.classes_[probabilities.argmax(axis=1)], **columns}

        return self._build_prediction_table(X, ["prediction", *probability_names], compute_columns)

    def metal_baseline(self, X: MoleculeInputs) -> np.ndarray:
        """Predict class probabilities from the principal metal alone, as a reference for the model's errors.

        Parameters
        ----------
        X : sequence of Molecule, SMILES, RDKit molecules or networkx graphs
            The molecules.

        Returns
        -------
        ndarray of shape (n_molecules, n_classes)
            The weighted class frequencies among the metal's training molecules, or among all of them for an
            unseen metal.

        Examples
        --------
        >>> from pathboost import PathBoostClassifier
        >>> model = PathBoostClassifier("classic", n_iter=30).fit(["Cl[Pt]Cl", "Br[Pt]Br"], ["wide", "narrow"])
        >>> model.metal_baseline(["Cl[Pt]Cl"])
        array([[0.5, 0.5]])
        """
        frequencies = self._state.metal_baseline.predict(self.metal_of(X))
        return np.hstack((1 - frequencies, frequencies)) if frequencies.shape[1] == 1 else frequencies

    @property
    def class_labels_(self) -> list[Any]:
        """`classes_` as Python values."""
        return self.classes_.tolist()

    @property
    def _output_classes(self) -> np.ndarray:
        """The classes that have a model. With two classes, one model of the second serves both."""
        return self.classes_[1:] if len(self.classes_) == 2 else self.classes_

    def _prepare_target(self, y: ArrayLike, weights: np.ndarray) -> tuple[list[str], np.ndarray]:
        """Set `classes_`, and multiply `weights` by the class weights."""
        labels = check_vector(y, "y", len(weights))
        if len({isinstance(label, str) for label in np.asarray(y, object).ravel()}) > 1:
            raise InputError("The classes mix text and numbers. Make them all one or the other.")
        is_fractional = labels.dtype.kind == "f" and (check_finite_vector(labels, "y", len(labels)) % 1).any()
        classes, codes = np.unique(labels, return_inverse=True)
        if len(classes) > (_MAX_FRACTIONAL_CLASSES if is_fractional else MAX_CLASSES):
            raise InputError(
                f"Unknown label type: y has {len(classes):,} different values, which looks continuous; the limit is "
                f"{MAX_CLASSES} classes. For a number, use PathBoostRegressor."
            )
        weights = weights * self._compute_class_weights(classes, labels, weights)[codes]
        if len(np.unique(codes[weights > 0])) < 2:
            raise InputError(
                "A classifier needs at least 2 classes, but at most 1 class has a weight above zero."
            )
        self.classes_ = classes
        return [str(label) for label in self._output_classes], weights

    def _compute_class_weights(
        self, classes: np.ndarray, labels: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Return one factor for each item of `classes`, according to `class_weight`."""
        message = (
            f'class_weight must be "balanced" or a dict from the classes {classes.tolist()} to numbers of at '
            f"least 0, not {self.class_weight!r}."
        )
        try:
            with np.errstate(divide="ignore"):
                factors = compute_class_weight(
                    self.class_weight, classes=classes, y=labels, sample_weight=weights
                )
        except (TypeError, ValueError) as error:
            raise InputError(f"{message} {error}") from error
        if self.class_weight == "balanced":
            factors[np.isinf(factors)] = 0  # a class whose sample weights are all 0
        if not (np.isfinite(factors) & (factors >= 0)).all():
            raise InputError(message)
        return factors

    def _encode_target(self, y: ArrayLike, row_count: int) -> np.ndarray:
        labels = check_vector(y, "y", row_count)
        if unknown := set(labels.tolist()) - set(self.class_labels_):
            raise InputError(
                f"The class {min(unknown, key=str)!r} of an evaluation set is not in the training data."
            )
        return np.array([labels == label for label in self._output_classes], float)

    def _resolve_output(self, target_class: object) -> tuple[int, float]:
        names = [str(label) for label in self.class_labels_]
        name = str(self.default_class_ if target_class is None else target_class)
        if name not in names:
            raise InputError(f"target_class must be one of {', '.join(names)}, not {target_class!r}.")
        if len(names) == 2:
            return 0, 1.0 if name == names[1] else -1.0
        return names.index(name), 1.0


def _to_probabilities(scores: np.ndarray) -> np.ndarray:
    """Convert log-odds of shape (molecules, outputs) to probabilities of shape (molecules, classes)."""
    return expit(np.hstack((-scores, scores))) if scores.shape[1] == 1 else softmax(log_expit(scores), axis=1)
