"""scikit-learn's estimator checks. They pass rows of numbers, so here each row is first converted to a graph."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import estimator_checks_generator
from sklearn.utils.validation import validate_data

from pathboost import PathBoostClassifier, PathBoostRegressor, PathFeaturizer
from pathboost.molecules.molecule import Molecule
from tests.estimators.labelled_graphs import RECIPES

# These test how a table of numbers is validated: its width, shape, type, sparsity and column names.
TABULAR_INPUT_CHECKS = {
    "check_array_api_input",
    "check_complex_data",
    "check_dtype_object",
    "check_estimator_sparse_array",
    "check_estimator_sparse_matrix",
    "check_estimator_sparse_tag",
    "check_estimators_empty_data_messages",
    "check_estimators_nan_inf",
    "check_fit1d",
    "check_fit2d_predict1d",
    "check_n_features_in",
    "check_n_features_in_after_fitting",
    "check_transformer_preserve_dtypes",
}
# Only these two treat a weight exactly as copies. The others count rows for a minimum support, or as a prior.
WEIGHT_EQUIVALENT_MODELS = {("Regressor", "classic"), ("Regressor", "attributes")}


class TabularInputMixin:
    """Converts each row to a star graph: the larger column 3 is, the more leaves are labelled `x3`."""

    def to_star_graphs(self, X, reset=False):
        stars = []
        for row in validate_data(self, X, reset=reset, dtype=float):
            leaves = np.repeat(
                [f"x{column}" for column in range(len(row))], (8 + 7 * np.tanh(row / 2)).astype(int)
            )
            bonds = np.column_stack((np.zeros(len(leaves)), 1 + np.arange(len(leaves)))).astype(np.int32)
            stars.append(
                Molecule(np.zeros(len(leaves) + 1, np.uint8), bonds, labels=("hub", *leaves.tolist()))
            )
        return stars

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = True
        tags.input_tags.one_d_array = False
        tags.input_tags.string = False
        return tags


class SupervisedTabularMixin(TabularInputMixin):
    def fit(self, X, y, sample_weight=None):
        return super().fit(self.to_star_graphs(X, reset=True), y, sample_weight)

    def _to_molecules(self, X):
        return self.to_star_graphs(X)


class Regressor(SupervisedTabularMixin, PathBoostRegressor):
    pass


class Classifier(SupervisedTabularMixin, PathBoostClassifier):
    pass


class Featurizer(TabularInputMixin, PathFeaturizer):
    def fit(self, X, y=None):
        return super().fit(self.to_star_graphs(X, reset=True))

    def transform(self, X):
        return super().transform(self.to_star_graphs(X))


SHARED_PARAMETERS = {"anchors": ["hub"], "max_path_length": 2, "n_jobs": 1}
ESTIMATORS = [
    estimator_class(recipe, n_iter=25, learning_rate=0.3, **SHARED_PARAMETERS)
    for estimator_class in (Regressor, Classifier)
    for recipe in RECIPES
]


def generate_cases():
    for prototype in [*ESTIMATORS, Featurizer(**SHARED_PARAMETERS)]:
        key = type(prototype).__name__, prototype.recipe
        for estimator, check in estimator_checks_generator(prototype):
            name = getattr(check, "func", check).__name__
            if name not in TABULAR_INPUT_CHECKS and (
                "weight_equivalence" not in name or key in WEIGHT_EQUIVALENT_MODELS
            ):
                yield pytest.param(estimator, check, id="-".join((*key, name)))


@pytest.mark.parametrize(("estimator", "check"), list(generate_cases()))
def test_on_rows_converted_to_graphs(estimator, check):
    check(estimator)
