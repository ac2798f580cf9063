"""Learn a molecular property from the labelled paths of molecular graphs, and see exactly why."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING

__version__ = version("pathboost")

__all__ = [
    "Dataset",
    "Goal",
    "InputError",
    "Molecule",
    "PathBoostClassifier",
    "PathBoostRegressor",
    "PathFeaturizer",
    "QuasarCluster",
    "enumerate_complexes",
    "load_example",
    "load_model",
    "rank_candidates",
    "read_dataset",
    "scan_substituents",
]

if TYPE_CHECKING:
    from pathboost.design.enumeration import enumerate_complexes
    from pathboost.design.goals import Goal
    from pathboost.design.ranking import rank_candidates
    from pathboost.design.substituents import scan_substituents
    from pathboost.estimators import PathBoostClassifier, PathBoostRegressor, PathFeaturizer, load_model
    from pathboost.exceptions import InputError
    from pathboost.molecules.dataset import Dataset
    from pathboost.molecules.example import load_example
    from pathboost.molecules.molecule import Molecule
    from pathboost.molecules.reading import read_dataset
    from pathboost.space.quasar import QuasarCluster
else:
    # At run time, names are imported on first use, so that `pathboost --help` does not load numba and RDKit.
    _MODULE_BY_NAME = {
        "Dataset": "molecules.dataset",
        "Goal": "design.goals",
        "InputError": "exceptions",
        "Molecule": "molecules.molecule",
        "PathBoostClassifier": "estimators",
        "PathBoostRegressor": "estimators",
        "PathFeaturizer": "estimators",
        "QuasarCluster": "space.quasar",
        "enumerate_complexes": "design.enumeration",
        "load_example": "molecules.example",
        "load_model": "estimators",
        "rank_candidates": "design.ranking",
        "read_dataset": "molecules.reading",
        "scan_substituents": "design.substituents",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULE_BY_NAME:
            raise AttributeError(f"module 'pathboost' has no attribute {name!r}")
        return getattr(import_module(f"pathboost.{_MODULE_BY_NAME[name]}"), name)


def __dir__() -> list[str]:
    return __all__
