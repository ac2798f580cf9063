"""The inputs and outputs of a recipe, and the `Learner` and `Model` protocols that every recipe implements.

A *fit* is one training run: fit 0 is the final model, on all training rows, and fit k is cross-validation
fold k - 1. A *stage* is a part of a learner that has its own learning curve and stopping step.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np
import pandas as pd
from scipy import sparse

from pathboost.boosting.folds import Folds
from pathboost.boosting.losses import Loss
from pathboost.paths.graphs import Graphs
from pathboost.paths.vocabulary import Vocabulary

# The feature sets: terms from the bond graph alone, and those plus terms from coordinates.
CONNECTIVITY = "connectivity"
GEOMETRY = "geometry"
# Indices of the row sets in a learning curve. Evaluation set i has the index CV + 1 + i.
TRAIN = 0
CV = 1
NO_STEP = -1  # `LossReductions.step` of a reduction that belongs to no single step


@runtime_checkable
class Regressor(Protocol):
    """The part of scikit-learn's regressor interface that the `attributes` recipe calls."""

    def fit(self, X: np.ndarray, y: np.ndarray, **fit_parameters: np.ndarray) -> Self: ...

    def predict(self, X: np.ndarray) -> np.ndarray: ...

    def get_params(self, deep: bool = True) -> dict[str, Any]: ...


@dataclass(frozen=True)
class Options:
    """The estimator parameters that learners read, with the recipe's defaults filled in."""

    learning_rate: float
    n_iter: int | None = None
    max_terms: int | None = None
    separate: bool = False
    use_coordinates: bool = True
    selector: Regressor | None = None
    base_learner: Regressor | None = None
    replace_nan_with: float | None = None
    n_jobs: int | None = None
    random_state: int = 0


class EvalSet(NamedTuple):
    """Molecules that are scored after each step but never trained on."""

    graphs: Graphs
    targets: np.ndarray  # float64 (outputs, rows)
    censoring: np.ndarray | None = None  # as in `Task`


@dataclass(frozen=True)
class Task:
    """Training data with one target per output: a standardised property, or 0/1 for a class against the rest."""

    graphs: Graphs
    targets: np.ndarray  # float64 (outputs, rows)
    weights: np.ndarray  # float64 (rows,), positive, with mean 1
    folds: Folds
    loss: Loss
    eval_sets: tuple[EvalSet, ...] = ()
    censoring: np.ndarray | None = None  # int8 (rows,): -1 for "<", 0 for an exact target, 1 for ">"

    @property
    def fit_weights(self) -> np.ndarray:
        """The training weight of each row in each fit, 0 where a fold excludes it: float64 (fits, rows)."""
        return np.vstack((self.weights, self.folds.train * self.weights))

    def concatenate_targets(self, output: int) -> np.ndarray:
        """Return the targets of `output` for the training rows, followed by those of each evaluation set."""
        return np.concatenate([self.targets[output], *(each.targets[output] for each in self.eval_sets)])

    def concatenate_censoring(self) -> np.ndarray:
        """Return the int8 censoring of the rows of `concatenate_targets`."""
        row_sets: list[Task | EvalSet] = [self, *self.eval_sets]
        parts = [
            np.zeros(len(each.graphs)) if each.censoring is None else each.censoring for each in row_sets
        ]
        return np.concatenate(parts).astype(np.int8)

    def should_fit_geometry(self, options: Options) -> bool:
        """Return whether to fit a GEOMETRY model too, which needs coordinates for half of the molecules."""
        return bool(options.use_coordinates and self.graphs.has_geometry.mean() >= 0.5)


class LearningCurve(NamedTuple):
    """A segment of a learning curve, with k points."""

    steps: np.ndarray  # int (k,)
    term_counts: np.ndarray  # int (k,): distinct terms in the model after each step
    errors: np.ndarray  # (k, row sets, 2): weighted means of `losses.compute_errors`; NaN for an empty set


class Scores(NamedTuple):
    """Raw model outputs, decomposed: a row's score is its baseline plus its row of `contributions`."""

    baseline: np.ndarray  # float64 (rows,)
    contributions: sparse.csc_array  # float64 (rows, terms)
    values: sparse.csc_array  # (rows, terms): the count or value of each term

    @property
    def total(self) -> np.ndarray:
        return self.baseline + self.contributions.sum(axis=1)


class Model(Protocol):
    """A fitted model of one output. Higher layers use this protocol and never check the recipe."""

    @property
    def vocabulary(self) -> Vocabulary:
        """The terms that the model uses, in the column order of `Scores`."""

    def compute_scores(self, graphs: Graphs, n_jobs: int | None = 1) -> Scores:
        """Return the raw scores of `graphs`, decomposed by term."""

    def predict(self, graphs: Graphs, n_jobs: int | None = 1) -> np.ndarray:
        """Return `compute_scores(graphs).total`, skipping the decomposition where that is faster."""

    def to_record(self) -> dict[str, Any]:
        """Return JSON values and NumPy arrays, nested in dicts and lists, for the model file."""

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Rebuild a model from the output of `to_record`. Raise ValueError if `record` is inconsistent."""


@runtime_checkable
class ExtendedMatrixModel(Model, Protocol):
    """A model that reads node and edge attributes along its paths."""

    def build_extended_matrix(self, graphs: Graphs) -> pd.DataFrame:
        """Return the model's inputs, with a row per molecule and a column per path and attribute."""


def check_indices(indices: np.ndarray, size: int | np.ndarray) -> None:
    """Raise ValueError unless 0 <= `indices` < `size`. Loaders call this because kernels skip bounds checks."""
    if ((indices < 0) | (indices >= size)).any():
        raise ValueError("the model refers to a term, metal or node index that it does not have")


class LossReductions(NamedTuple):
    """Reductions in training loss, as parallel arrays with one entry per fit, step, term and metal."""

    fit: np.ndarray
    step: np.ndarray  # counted from 1, or NO_STEP
    term: np.ndarray  # index in `TrainingResult.candidate_vocabulary`
    metal: np.ndarray  # str
    absolute: np.ndarray
    relative: np.ndarray  # the part of `absolute` that no other term could have achieved

    @classmethod
    def from_step_terms(cls, terms: np.ndarray) -> LossReductions:
        """Record only the term of each step of fit 0, for a recipe whose importance comes from the final model."""
        count = len(terms)
        return cls(
            np.zeros(count, int), 1 + np.arange(count), terms, np.full(count, ""), *np.zeros((2, count))
        )


class TrainingResult(NamedTuple):
    """A fitted model, with the training statistics that its explanations need."""

    model: Model
    training_scores: Scores
    out_of_fold_scores: np.ndarray  # (rows,): see `Folds.scatter_to_rows`
    candidate_vocabulary: Vocabulary  # every term that training could have selected
    selected_terms: np.ndarray  # indices of the model's terms in `candidate_vocabulary`
    duplicate_columns: np.ndarray  # per candidate term: the first term with the same training values
    loss_reductions: LossReductions
    # (terms, path length): the correlation of each path's count with that of each prefix, by prefix length
    prefix_correlations: np.ndarray = np.zeros((0, 0))


class Learner(Protocol):
    """The training state of one recipe for one output. Stages advance independently, each with all fits."""

    @property
    def stages(self) -> list[str]:
        """The names of the stages."""

    def advance(self, stage: str) -> LearningCurve | None:
        """Take a batch of steps, or return None if no step is possible. The first call returns step 0."""

    def build_results(self, stop_steps: Mapping[str, int]) -> dict[str, TrainingResult]:
        """Return the model of each feature set, with each stage truncated at `stop_steps[stage]`."""
