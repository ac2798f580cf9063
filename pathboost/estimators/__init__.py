"""The scikit-learn estimators, and the loader of their model files."""

from pathboost.estimators.classifier import PathBoostClassifier
from pathboost.estimators.featurizer import PathFeaturizer
from pathboost.estimators.loading import load_model
from pathboost.estimators.regressor import PathBoostRegressor

__all__ = ["PathBoostClassifier", "PathBoostRegressor", "PathFeaturizer", "load_model"]
